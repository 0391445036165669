// Calling a function for each index.
#pragma once

#include <gridstride/algorithm/detail/elementwise.cuh>
#include <gridstride/core/callable.hpp>
#include <gridstride/device/grid_stride.cuh>
#include <gridstride/runtime/launch.cuh>

namespace gridstride {
namespace detail {

struct for_each_tuning {
  // Several indices a thread, because blocks that do very little cannot be started fast enough to
  // keep memory busy.
  using type = tile<256, 4>;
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
}  // namespace detail

inline namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Calls `f(x)`, `f(y, x)` or `f(z, y, x)` once for each point of `shape`, in no particular order.
template <tile_shape Tile = default_tile, int Rank, device_callable F>
  requires(Rank <= 3)
void for_each_index(extents<Rank> shape, F f, const exec& on = {}) {
  using tiling = detail::linear_tiling<detail::tile_or_t<Tile, detail::for_each_tuning::type>>;
  const index_t n = shape.size();
  if (n == 0) return;
  // A function may be costly, so threads take one index each until the GPU is full.
  const index_t to_fill = index_t{8} * detail::device_attribute(cudaDevAttrMultiProcessorCount);
  const index_t blocks =
      detail::greater(detail::ceil_div(n, tiling::size),
                      detail::lesser(detail::ceil_div(n, tiling::threads), to_fill));
  detail::enqueue("for_each_index", detail::for_each_kernel<tiling, Rank, F>, blocks,
                  tiling::threads, 0, on, shape, f);
}

/// Calls `f(i)` once for each `i` in `[0, n)`. Throws `argument_error` if `n` is negative.
template <tile_shape Tile = default_tile, device_callable F>
void for_each_index(detail::any_index n, F f, const exec& on = {}) {
  gridstride::for_each_index<Tile>(extents{detail::checked_size<char>("for_each_index", n)}, f, on);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride
