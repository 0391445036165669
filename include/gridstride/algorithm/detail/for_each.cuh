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
  using type = tile<256, 8>;

  // The function may be costly, so each thread takes just one index until the grid has this many
  // blocks for each SM, which is as many as one can hold.
  static constexpr index_t blocks_per_sm = 8;
};

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// A thread takes `items` indices. Those of a warp are consecutive, so where elements are small,
/// its later calls find that the earlier ones have brought them into the caches.
template <class Tiling, int Rank, class F>
__global__ void __launch_bounds__(Tiling::threads)
    for_each_kernel(extents<Rank> shape, int items, F f) {
  const index_t n = shape.size();
  const int size = items * Tiling::threads;
  begin_kernel();
  GRIDSTRIDE_UNROLL_BY(1)
  for (index_t first = index_t{blockIdx.x} * size; first < n; first += index_t{gridDim.x} * size) {
    const int start = thread_x() / warp_size * warp_size * items;
    const auto last = static_cast<int>(lesser(n - first, start + warp_size * items));
    GRIDSTRIDE_UNROLL_BY(1)
    for (int i = start + thread_x() % warp_size; i < last; i += warp_size) {
      const coordinates<Rank> at = shaped_space<Rank>{shape}(first + i);
      if constexpr (Rank == 1) call(f, at.x);
      else if constexpr (Rank == 2) call(f, at.y, at.x);
      else call(f, at.z, at.y, at.x);
    }
  }
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU

}  // namespace gridstride::detail
