// A plain .cpp file: host code owns buffers without nvcc.
#include "support/calls.hpp"
#include "support/data.hpp"
#include "support/resource.hpp"

#include <gridstride/runtime/device_buffer.hpp>
#include <gridstride/runtime/event.hpp>
#include <gridstride/runtime/pinned_buffer.hpp>

#include <array>
#include <chrono>
#include <future>
#include <optional>
#include <span>
#include <thread>

namespace {

struct foreign_stream {
  operator cudaStream_t() const { return nullptr; }
};

static_assert(!std::is_copy_constructible_v<gs::device_buffer<int>>);
static_assert(std::is_nothrow_move_constructible_v<gs::device_buffer<int>>);
static_assert(!std::is_constructible_v<gs::device_buffer<int>, std::initializer_list<int>>);
static_assert(!std::is_constructible_v<gs::device_buffer<int>, std::vector<float>>);
static_assert(std::is_convertible_v<foreign_stream, gs::exec> &&
              std::is_convertible_v<gs::stream&, gs::exec>);
static_assert(!std::is_convertible_v<int, gs::exec>);

using odd_record = test::record<char, 7>;

}  // namespace

TEMPLATE_TEST_CASE("A buffer holds what it was made with", "", std::uint8_t, int, test::affine,
                   odd_record) {
  const gs::stream stream;
  const auto zero = gs::detail::zero_bytes<TestType>();
  for (const gs::exec& on : {gs::exec{}, gs::exec{stream}}) {
    for (const index_t n : {0, 1, 1024, 1025, 5000}) {
      CAPTURE(n, on.names_stream());
      const auto host = test::random_data(n).patterns<TestType>(n + 1);
      CHECK_THAT(gs::device_buffer<TestType>(n, on),
                 test::same_bits(std::vector(test::at(n), zero)));
      CHECK_THAT(gs::device_buffer<TestType>(n, host[0], on),
                 test::same_bits(std::vector(test::at(n), host[0])));
      CHECK_THAT(gs::device_buffer(host, on).clone(), test::same_bits(host));
      CHECK(gs::device_buffer<TestType>(n, gs::uninitialized, on).size() == n);
    }
  }
}

TEST_CASE("A buffer tells a value from a stream") {
  const gs::stream stream;
  CHECK(gs::device_buffer<double>(2, 0).to_host() == std::vector{0.0, 0.0});
  CHECK(gs::device_buffer<float>(2U, 1.5).to_host() == std::vector{1.5F, 1.5F});
  CHECK(gs::device_buffer<bool>(2, true).to_host() == std::vector{true, true});
  CHECK(gs::device_buffer<bool>(2, stream.get()).to_host() == std::vector{false, false});
  CHECK(gs::pinned_buffer<float>(2U, 1.5)[1] == 1.5F);
  STATIC_CHECK_FALSE(std::is_constructible_v<gs::pinned_buffer<bool>, int, const gs::stream&>);
}

TEST_CASE("A buffer copies to and from any contiguous host range") {
  const int plain[] = {1, 2, 3};
  gs::device_buffer<int> buffer(plain);
  std::array<int, 3> back{};
  buffer.copy_to(std::span(back));
  CHECK(back == std::array{1, 2, 3});

  gs::pinned_buffer<int> pinned(3, 9);
  pinned[1] = 4;
  buffer.copy_from(pinned);
  CHECK(gs::to_host(buffer.span().subspan(1, 2)) == std::vector{4, 9});
  CHECK(gs::to_host(gs::pinned_buffer<int>(2)) == std::vector{0, 0});
  CHECK(gs::to_host(buffer, gs::stream()) == std::vector{9, 4, 9});

  CHECK_REFUSED(buffer.copy_from(std::vector{1, 2}), "copy_from", "3", "2");
  CHECK_REFUSED(buffer.copy_to(std::vector<int>(4)), "copy_to", "3", "4");
  CHECK(buffer.to_host() == std::vector{9, 4, 9});
}

TEST_CASE("resize keeps what fits and zeroes the rest") {
  const gs::stream stream;
  for (const gs::exec& on : {gs::exec{}, gs::exec{stream}}) {
    gs::device_buffer<int> buffer(3, 7, on);
    buffer.resize(5);
    CHECK(buffer.to_host() == std::vector{7, 7, 7, 0, 0});
    buffer.resize(2);
    CHECK(buffer.to_host() == std::vector{7, 7});
    buffer.resize(0);
    buffer.resize(1);
    CHECK(buffer.to_host() == std::vector{0});
  }
}

TEST_CASE("An impossible size is refused at once") {
  constexpr index_t too_many = (index_t{1} << 61) + 1;
  CHECK_REFUSED(gs::device_buffer<double>(too_many), "device_buffer", "2305843009213693953");
  CHECK_REFUSED(gs::device_buffer<double>(-1), "device_buffer", "-1");
  CHECK_REFUSED(gs::pinned_buffer<double>(too_many), "pinned_buffer");
  CHECK_REFUSED(gs::device_buffer<int>(4).resize(-2), "-2");
}

TEST_CASE("Running out of memory leaves buffers intact") {
  const gs::stream stream;
  for (const gs::exec& on : {gs::exec{}, gs::exec{stream}}) {
    gs::device_buffer<int> buffer(3, 7, on);
    test::check_mentions(
        test::message_of<gs::out_of_memory>([&] { buffer.resize(index_t{1} << 44); }),
        {"70368744177664 bytes"});
    CHECK(cudaGetLastError() == cudaSuccess);
    CHECK(buffer.to_host() == std::vector{7, 7, 7});
  }
}

TEST_CASE("A buffer keeps its stream alive, and survives moves") {
  test::counting_resource resource;
  {
    std::optional<gs::stream> stream(std::in_place);
    gs::device_buffer<int> buffer(2, 5, gs::exec{*stream, resource});
    stream.reset();
    gs::device_buffer<int>& alias = buffer;
    buffer = std::move(alias);
    buffer.resize(3);

    gs::device_buffer<int> other = buffer.clone();
    CHECK(resource.live == 24);
    other = std::move(buffer);
    CHECK(resource.live == 12);
    CHECK(other.to_host() == std::vector{5, 5, 0});

    resource.limit = 16;
    CHECK_THROWS_AS(other.clone(), gs::out_of_memory);
  }
  CHECK(resource.live == 0);
}

TEST_CASE("Events order streams and measure time") {
  const gs::stream producer;
  const gs::stream consumer;
  gs::event start;
  gs::event filled;
  start.record(producer);
  const gs::device_buffer<int> buffer(1 << 20, 3, producer);
  filled.record(producer);
  consumer.wait(filled);
  CHECK(gs::to_host(buffer.span(), consumer).back() == 3);
  CHECK(gs::elapsed_ms(start, filled) > 0);
  CHECK_THROWS_AS(gs::elapsed_ms(start, gs::event()), gs::cuda_error);
}

TEST_CASE("A buffer on one thread's own default stream can be used by another thread") {
  using buffer = gs::device_buffer<int>;
  const auto made_here = [] {
    buffer late(3, cudaStreamPerThread);
    const auto pause = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(50)); };
    if (!gs::emulated) gs::check(cudaLaunchHostFunc(cudaStreamPerThread, pause, nullptr));
    gs::check(cudaMemsetAsync(late.data(), 0xff, late.size_bytes(), cudaStreamPerThread));
    return late;
  };
  const auto elsewhere = [](const auto& work) {
    return std::async(std::launch::async, work).get();
  };
  const auto read = [](const buffer& b) { return b.to_host(); };
  const auto read_on_own = [](const buffer& b) { return b.to_host(cudaStreamPerThread); };
  const auto read_clone = [](const buffer& b) { return b.clone().to_host(); };
  for (const auto use : {+read, +read_on_own, +read_clone}) {
    const buffer late = made_here();
    CHECK(elsewhere([&] { return use(late); }) == std::vector{-1, -1, -1});
#ifdef GRIDSTRIDE_EMULATE  // where work is never late, so the wait itself is checked
    const auto here = [&](const auto& watch) { watch([&] { use(late); }); };
    CHECK_FALSE(test::makes_call("cudaDeviceSynchronize", here));
    CHECK(elsewhere([&] { return test::makes_call("cudaDeviceSynchronize", here); }));
#endif
  }
#ifdef GRIDSTRIDE_EMULATE
  CHECK(test::makes_call("cudaDeviceSynchronize", [&](const auto& watch) {
    buffer late = elsewhere(made_here);
    watch([&] { late = {}; });
  }));
#endif
}

TEST_CASE("An exec gives back the stream that it was given") {
  CHECK(gs::exec().stream() == nullptr);
  CHECK(gs::exec(cudaStream_t{}).stream() == nullptr);
  CHECK(gs::exec(cudaStreamPerThread).stream() == cudaStreamPerThread);
}
