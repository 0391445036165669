#include "support/data.hpp"

#include <gridstride/device/grid_stride.cuh>
#include <gridstride/device/shared_memory.cuh>
#include <gridstride/runtime/launch.cuh>
#include <gridstride/runtime/pinned_buffer.hpp>

#include <cmath>
#include <thread>

namespace {

__global__ void scale(gs::span<const float> in, gs::span<float> out, float factor, int count) {
  for (const index_t i : gs::grid_stride(count)) out[i] = factor * in[i];
}

/// Fills shared memory with 0, 1, 2 and so on, and reports the last.
__global__ void last_shared(int count, gs::span<int> out) {
  int* const shared = gs::dynamic_shared<int>();
  for (const index_t i : gs::block_stride(count)) shared[i] = static_cast<int>(i);
  __syncthreads();
  if (threadIdx.x == 0) out[0] = shared[count - 1];
}

template <class T>
__global__ void store(T value, T* out) {
  *out = value;
}

}  // namespace

TEST_CASE("launch converts sizes and arguments") {
  const gs::device_buffer<float> in(100, 2.0F);
  gs::pinned_buffer<float> out(100);
  const gs::stream stream;
  const std::size_t n = 100;
  gs::launch(scale, {.grid = std::ceil(n / 64.0), .block = {8, 2U, 4L}, .stream = stream}, in, out,
             1.5, n);
  stream.synchronize();
  CHECK(std::vector(out.begin(), out.end()) == std::vector(n, 3.0F));

  gs::launch(scale, {.grid = dim3(1, 2), .block = n}, in, out, 2, n);
  CHECK(gs::to_host(out) == std::vector(n, 4.0F));
}

TEST_CASE("An impossible launch is refused before it runs") {
  gs::device_buffer<int> out(1, 7);
  const auto launch = [&](const gs::launch_config& config) {
    gs::launch(last_shared, config, 1, out);
  };
  CHECK_REFUSED(launch({.grid = 0}), "launch", "0x1x1");
  CHECK_REFUSED(launch({.grid = -1}), "launch", "-1");
  CHECK_REFUSED(launch({.grid = 1.5}), "launch", "1.5");
  CHECK_REFUSED(launch({.grid = (index_t{1} << 32) + 1}), "4294967297");
  CHECK_REFUSED(launch({.grid = {1, 65536}}), "1x65536x1");
  CHECK_REFUSED(launch({.block = 1025}), "1025x1x1", "1024");
  CHECK_REFUSED(launch({.block = {65536, 65536, 1}}), "65536x65536x1");
  CHECK_REFUSED(launch({.block = {1, 1, 65}}), "1x1x65");
  CHECK_REFUSED(launch({.shared_bytes = 1 << 20}), "1048576 bytes");
  CHECK_REFUSED(gs::launch(last_shared, {.shared_bytes = 4}, index_t{1} << 31, out), "2147483648",
                "4-byte");
  CHECK(out.to_host()[0] == 7);
}

TEST_CASE("launch refuses a number that its integer parameter cannot hold") {
  const auto passed_as = []<class T>(T /*type*/, auto argument) {
    gs::device_buffer<T> out(1);
    gs::launch(store<T>, {}, argument, out.data());
    return out.to_host()[0];
  };
  enum wide : std::int64_t { five = 5, huge = std::int64_t{1} << 40 };
  CHECK_REFUSED(passed_as(0, 3e9), "launch", "3000000000", "4-byte");
  CHECK_REFUSED(passed_as(0, 0x1p31F), "2147483648");
  CHECK_REFUSED(passed_as(0, -0x1p31 - 1), "-2147483649");
  CHECK_REFUSED(passed_as(0, NAN), "nan");
  CHECK_REFUSED(passed_as(0, huge), "1099511627776");
  CHECK_REFUSED(passed_as(std::uint64_t{}, -1.0), "-1", "8-byte");
  CHECK_REFUSED(passed_as(std::uint64_t{}, 0x1p64), "18446744073709551616");
  CHECK(passed_as(0, 0x1p31 - 0.5) == INT_MAX);
  CHECK(passed_as(0, -0x1p31F) == INT_MIN);
  CHECK(passed_as(0, five) == 5);
  CHECK(passed_as(std::uint64_t{}, -0.5) == 0);
  CHECK(passed_as(std::uint64_t{}, 0x1p63) == std::uint64_t{1} << 63);
}

TEST_CASE("Two host threads opt in to different amounts of shared memory") {
  const auto failures_at = [](int bytes) {
    const gs::stream stream;
    gs::device_buffer<int> out(1, stream);
    int failures = 0;
    for (int i = 0; i < 20; ++i) {
      gs::launch(last_shared, {.block = 64, .shared_bytes = bytes, .stream = stream}, bytes / 4 - i,
                 out);
      failures += out.to_host()[0] == bytes / 4 - i - 1 ? 0 : 1;
    }
    return failures;
  };
  int theirs = -1;
  std::thread other([&] { theirs = failures_at(50 << 10); });
  const int mine = failures_at(64 << 10);
  other.join();
  CHECK(mine == 0);
  CHECK(theirs == 0);
}

TEST_CASE("occupancy_config gives every item a thread") {
  for (const int n : {0, 1, 10000}) {
    const gs::launch_config config = gs::occupancy_config(scale, n);
    CHECK(config.grid.x ==
          std::max(1U, (static_cast<unsigned>(n) + config.block.x - 1) / config.block.x));
    const gs::device_buffer<float> in(n, 2.0F);
    gs::device_buffer<float> out(n);
    gs::launch(scale, config, in, out, 2, n);
    CHECK(out.to_host() == std::vector(test::at(n), 4.0F));
  }
  CHECK(gs::occupancy_config(scale, INT64_MAX).grid.x == INT_MAX);
  CHECK_REFUSED(gs::occupancy_config(scale, -1), "occupancy_config", "-1");
}
