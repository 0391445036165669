#include "support/data.hpp"
#include "support/resource.hpp"

#include <gridstride/algorithm/copy.cuh>
#include <gridstride/algorithm/reduce.cuh>
#include <gridstride/algorithm/scan.cuh>
#include <gridstride/algorithm/transpose.cuh>

#include <thread>

TEST_CASE("A small reduction after a large one is right on dirty scratch") {
  test::counting_resource resource;
  const gs::stream stream;
  const gs::device_buffer<int> ones(300000, 1);
  for (const gs::exec& on : {gs::exec{stream}, gs::exec{stream, resource}}) {
    for (const index_t n : {300000, 20000, 5, 70000})
      CHECK(gs::sum(ones.span().subspan(0, n), on) == n);
  }
  CHECK(resource.peak > 0);
  CHECK(resource.live == 0);
}

TEST_CASE("Reductions use at most 1 MiB of scratch", "[many]") {
  using big = test::record<std::uint32_t, 128>;
  test::counting_resource resource;
  const auto in = gs::computed<big>(70000, [] __device__(index_t) { return big{{1, 1}}; });
  const big total = gs::reduce<gs::tile<32, 1>>(in, big{{1}}, test::join_records{},
                                                gs::exec{cudaStream_t{}, resource});
  CHECK(total.words[1] == 70000);
  CHECK(resource.peak <= 1 << 20);
}

TEST_CASE("copy and transpose use no scratch") {
  test::counting_resource resource;
  const gs::exec on{cudaStream_t{}, &resource};
  gs::device_buffer<int> a(9999, 1);
  gs::device_buffer<int> b(9999);
  gs::copy(a, b, on);
  gs::transpose(gs::row_major(a, 99, 101), gs::row_major(b, 101, 99), on);
  CHECK(resource.peak == 0);
}

TEST_CASE("A reduction with no room for scratch writes nothing, and the next one works") {
  test::counting_resource resource;
  resource.limit = 0;
  const gs::device_buffer<int> ones(100000, 1);
  gs::device_buffer<int> out(1, -1);
  CHECK_THROWS_AS(gs::sum_into(ones, out.data(), gs::exec{cudaStream_t{}, resource}),
                  gs::out_of_memory);
  CHECK(out.to_host()[0] == -1);
  CHECK(gs::sum(ones) == 100000);
}

TEST_CASE("Reductions run at once on more streams than have a workspace", "[many]") {
  const gs::device_buffer<int> ones(21000, 1);
  const std::vector<gs::stream> streams(70);
  gs::device_buffer<int> totals(2 * streams.size());
  std::vector<int> expected;
  for (int i = 0; i < totals.size(); ++i) {
    gs::sum_into(ones.span().subspan(i), totals.data() + i, streams[test::at(i) % streams.size()]);
    expected.push_back(21000 - i);
  }
  CHECK(totals.to_host() == expected);
}

TEST_CASE("Host threads reduce at once on one stream", "[many]") {
  const gs::device_buffer<int> ones(30000, 1);
  const gs::stream stream;
  std::vector<index_t> totals(4);
  std::vector<std::thread> threads(totals.size());
  for (std::size_t t = 0; t < threads.size(); ++t) {
    threads[t] = std::thread([&, t] {
      for (int i = 0; i < 10; ++i) totals[t] += gs::sum(ones.span().subspan(t), stream);
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(totals == std::vector<index_t>{300000, 299990, 299980, 299970});
}

#ifdef GRIDSTRIDE_EMULATE  // on a GPU, a fault ends the context
TEST_CASE("Sums and scans are right after one whose kernel faulted") {
  constexpr index_t n = 100000;
  const gs::device_buffer<int> ones(n, 1);
  gs::device_buffer<int> out(n);
  for (const index_t faulty : {index_t{0}, n / 2, n - 1}) {
    const auto bad = gs::computed<int>(n, [=] __device__(index_t i) {
      if (i == faulty) __trap();
      return 1000;
    });
    for (const bool in_scan : {false, true}) {
      CAPTURE(faulty, in_scan);
      const gs::stream stream;
      if (in_scan)
        CHECK_THROWS_AS(gs::inclusive_scan(bad, out, gs::plus{}, stream), gs::cuda_error);
      else CHECK_THROWS_AS(gs::sum(bad, stream), gs::cuda_error);
      CHECK(gs::sum(ones, stream) == n);
      gs::inclusive_scan(ones, out, gs::plus{}, stream);
      CHECK(out.to_host().back() == n);
    }
  }
}
#endif
