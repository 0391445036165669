// The kernel of `for_each_index`.
#pragma once

#include <gridstride/algorithm/detail/linear_tiling.cuh>
#include <gridstride/core/callable.hpp>
#include <gridstride/device/grid_stride.cuh>
#include <gridstride/runtime/launch.cuh>

namespace gridstride::detail {

struct for_each_tuning {
  // Several indices a thread, because blocks that do very little cannot be started fast enough to
  // keep memory busy.
  using type = tile<256, 4>;

  // The function may be costly, so each thread takes just one index until the grid has this many
  // blocks for each SM, which is as many as one can hold.
  static constexpr index_t blocks_per_sm = 8;
};

namespace GRIDSTRIDE_DETAIL_PER_TU {

template <class Tiling, int Rank, class F>
__global__ void __launch_bounds__(Tiling::threads) for_each_kernel(extents<Rank> shape, F f) {
  begin_kernel();
  for (const coordinates<Rank> at : grid_stride(shape)) {
    if constexpr (Rank == 1) call(f, at.x);
    else if constexpr (Rank == 2) call(f, at.y, at.x);
    else call(f, at.z, at.y, at.x);
  }
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU

}  // namespace gridstride::detail
