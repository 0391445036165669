// Calling a function for each index.
#pragma once

#include <gridstride/algorithm/detail/for_each.cuh>
#include <gridstride/core/batched.hpp>
#include <gridstride/core/callable.hpp>
#include <gridstride/device/grid_stride.cuh>
#include <gridstride/runtime/launch.cuh>

namespace gridstride {

inline namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Calls `f(x)`, `f(y, x)` or `f(z, y, x)` once for each point of `shape`, in no particular order.
template <tile_shape Tile = default_tile, int Rank, device_callable F>
  requires(Rank <= 3)
void for_each_index(extents<Rank> shape, F f, const exec& on = {}) {
  using tiling = detail::linear_tiling<detail::tile_or_t<Tile, detail::for_each_tuning::type>>;
  const index_t n = shape.size();
  if (n == 0) return;
  const index_t to_fill = detail::for_each_tuning::blocks_per_sm *
                          detail::device_attribute(cudaDevAttrMultiProcessorCount);
  const auto items = static_cast<int>(
      detail::lesser(detail::ceil_div(n, to_fill * tiling::threads), tiling::items));
  detail::enqueue("for_each_index", detail::for_each_kernel<tiling, Rank, detail::stub::arg<F>>,
                  detail::ceil_div(n, items * tiling::threads), tiling::threads, 0, on, shape,
                  items, f);
}

/// Calls `f(i)` once for each `i` in `[0, n)`. Throws `argument_error` if `n` is negative.
template <tile_shape Tile = default_tile, device_callable F>
void for_each_index(detail::any_index n, F f, const exec& on = {}) {
  gridstride::for_each_index<Tile>(extents{detail::checked_size<char>("for_each_index", n)}, f, on);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride
