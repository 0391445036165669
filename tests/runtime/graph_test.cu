#include "support/check.hpp"

#include <gridstride/algorithm/copy.cuh>
#include <gridstride/algorithm/reduce.cuh>
#include <gridstride/linalg/axpy.cuh>
#include <gridstride/runtime/event.hpp>
#include <gridstride/runtime/graph.hpp>
#include <gridstride/runtime/managed_buffer.hpp>

#include <stdexcept>

TEST_CASE("A graph runs nothing until it is launched, and then on any stream") {
  const gs::stream stream;
  const gs::stream side;
  const gs::device_buffer<int> ones(3, 1);
  gs::device_buffer<int> counts(3);
  gs::event fork;
  gs::event join;
  gs::graph count;
  count = gs::graph::capture(stream, [&] {
    gs::axpy(1, ones, counts, stream);
    fork.record(stream);
    side.wait(fork);
    gs::axpy(10, ones, counts, side);
    join.record(side);
    stream.wait(join);
  });
  CHECK_THAT(counts, test::equals({0, 0, 0}));
  count.launch(side);
  count.launch();
  const gs::graph moved = std::move(count);
  moved.launch(stream);
  CHECK_THAT(counts, test::equals({33, 33, 33}));
  CHECK_REFUSED(gs::graph().launch(), "graph::launch", "nothing");
}

TEST_CASE("A capture that fails leaves its stream usable") {
  const gs::stream stream;
  gs::device_buffer<int> ones(50000, 1);
  const auto capture = [&](auto work) { return gs::graph::capture(stream, work); };
  CHECK_REFUSED(gs::graph::capture({}, [] {}), "graph::capture", "default stream");
  CHECK_REFUSED(capture([&] { capture([] {}); }), "already being captured");
  CHECK_REFUSED(capture([&] { gs::sum(ones, stream); }), "sum", "cannot be captured");
  CHECK_REFUSED(capture([&] { static_cast<void>(ones.to_host(stream)); }), "cannot be captured");
  CHECK_THROWS_AS(capture([&] { stream.synchronize(); }), gs::cuda_error);
  CHECK_THROWS_AS(capture([&] {
                    gs::fill(ones, 2, stream);
                    throw std::domain_error("the caller's own");
                  }),
                  std::domain_error);
  CHECK(gs::sum(ones, stream) == 50000);
}

TEST_CASE("What CUDA cannot capture is refused with the reason, and the capture goes on") {
  const gs::stream stream;
  gs::device_buffer<int> values(3);
  const gs::managed_buffer<int> managed(3);
  const gs::graph inner = gs::graph::capture(stream, [&] { gs::fill(values, 1, stream); });
  const gs::graph outer = gs::graph::capture(stream, [&] {
    CHECK_REFUSED(inner.launch(stream), "graph::launch", "cannot capture");
    if (gs::detail::device_attribute(cudaDevAttrConcurrentManagedAccess) != 0) {
      CHECK_REFUSED(managed.prefetch(stream), "prefetch", "cannot capture");
      CHECK_REFUSED(managed.prefetch_to_host(stream), "prefetch", "cannot capture");
    }
    gs::fill(values, 2, stream);
  });
  outer.launch(stream);
  CHECK_THAT(values, test::equals({2, 2, 2}));
}

TEST_CASE("Each captured sum has counters of its own, which last as long as its graph") {
  const gs::stream stream;
  const gs::device_buffer<int> ones(50000, 1);
  gs::device_buffer<int> totals(2);
  const auto capture = [&](int* total) {
    return gs::graph::capture(stream, [&] { gs::sum_into(ones, total, stream); });
  };
  gs::graph first = capture(totals.data());
  for (int round = 0; round < 3; ++round) {
    const gs::graph second = capture(totals.data() + 1);
    gs::fill(totals, 0);
    gs::check(cudaDeviceSynchronize());
    first.launch(stream);
    second.launch();
    gs::check(cudaDeviceSynchronize());
    CHECK_THAT(totals, test::equals({50000, 50000}));
  }
}
