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

/// The compiler cannot start one call's loads before the last call's stores. So a thread that has
/// several indices takes them in pairs, with a `run` of 2, and the second call finds its data in
/// L1. Longer runs would write each sector in too many parts.
template <class Tiling, int Rank, class F>
__global__ void __launch_bounds__(Tiling::threads)
    for_each_kernel(extents<Rank> shape, int run, F f) {
  const index_t n = shape.size();
  begin_kernel();
  for (const index_t i : grid_stride(run == 1 ? n : ceil_div(n, 2))) {
    GRIDSTRIDE_UNROLL_BY(1)
    for (index_t next = i * run; next < lesser((i + 1) * run, n); ++next) {
      const coordinates<Rank> at = shaped_space<Rank>{shape}(next);
      if constexpr (Rank == 1) call(f, at.x);
      else if constexpr (Rank == 2) call(f, at.y, at.x);
      else call(f, at.z, at.y, at.x);
    }
  }
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU

}  // namespace gridstride::detail
