// A device function that is told the size of its block reports a block of another size.
#include "support/data.hpp"

#include <gridstride/core/operators.hpp>
#include <gridstride/device/block.cuh>
#include <gridstride/device/shared_tile.cuh>
#include <gridstride/runtime/launch.cuh>

#include <iterator>

namespace {

constexpr const char* sized_calls[] = {"block_reduce", "block_inclusive_scan",
                                       "block_exclusive_scan", "load_tile", "store_tile"};

__global__ void call_for_64_threads(std::size_t call, gs::row_major_view<int> m) {
  __shared__ gs::shared_tile<int, 8, 8> t;
  gs::load_tile(t, m, 0, 0);
  if (call == 0) gs::block_reduce<64>(1, gs::plus{});
  if (call == 1) gs::block_inclusive_scan<64>(1, gs::plus{});
  if (call == 2) gs::block_exclusive_scan<64>(1, 0, gs::plus{});
  if (call == 3) gs::load_tile<64>(t, m, 0, 0);
  if (call == 4) gs::store_tile<64>(t, m, 0, 0);
}

}  // namespace

TEST_CASE("A block of another size than the one given is reported") {
  if (!gs::emulated) SKIP("on a GPU, the trap would fail every later test");
  gs::device_buffer<int> cells(64);
  for (std::size_t call = 0; call < std::size(sized_calls); ++call) {
    const auto error_with = [&](int threads) {
      return test::message_of<gs::cuda_error>([&] {
        gs::launch(call_for_64_threads, {.block = threads}, call, gs::row_major(cells, 8, 8));
        gs::check(cudaDeviceSynchronize());
      });
    };
    CHECK(error_with(64) == "nothing was thrown");
    test::check_mentions(error_with(32), {sized_calls[call], "32 threads, not the 64"});
    test::check_mentions(error_with(96), {sized_calls[call], "96 threads, not the 64"});
  }
}
