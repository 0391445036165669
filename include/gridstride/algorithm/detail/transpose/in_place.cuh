// The kernels that transpose square matrices in place.
#pragma once

#include <gridstride/algorithm/detail/transpose/kernel.cuh>

namespace gridstride::detail {

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// A block exchanges a tile of the upper triangle with its mirror image. To make the grid a
/// rectangle, row i of the triangle is joined to row `count - 1 - i`: together they always have
/// `count + 1` tiles.
template <class Tiling, class T>
__global__ void __launch_bounds__(Tiling::threads)
    transpose_in_place_kernel(row_major_batch<T> matrices, extents<3> pairs) {
  constexpr int side = Tiling::rows;
  auto* const tiles = static_cast<typename Tiling::storage*>(arch::dynamic_shared_memory());
  const index_t count = pairs[2] - 1;
  begin_kernel();
  const auto [batch, row, at] = this_block(pairs);
  const bool folded = at >= count - row;
  if (folded && 2 * row + 1 == count) return;  // the middle row has no partner
  const index_t r0 = (folded ? count - 1 - row : row) * side;
  const index_t c0 = (folded ? at - 1 : row + at) * side;
  const row_major_view<T> m = matrices[batch];
  const auto for_each = [&](bool whole, auto visit) {
    for_each_cell<side, side, true, Tiling::threads>(thread_x(), [&](int r, int c) {
      if (whole || contains(m, r0 + r, c0 + c)) visit(m(r0 + r, c0 + c), 0, r, c);
      if (whole || contains(m, c0 + r, r0 + c)) visit(m(c0 + r, r0 + c), 1, r, c);
    });
  };
  const auto exchange = [&](bool whole) {
    for_each(whole, [&](const T& element, int tile, int r, int c) { tiles[tile](r, c) = element; });
    __syncthreads();
    for_each(whole, [&](T& element, int tile, int r, int c) { element = tiles[1 - tile](c, r); });
  };
  if (contains(m, r0, c0, side, side)) exchange(true);
  else exchange(false);
}

template <class T>
__global__ void swap_across_diagonal_kernel(row_major_batch<T> m) {
  begin_kernel();
  for (const auto [batch, r, c] : grid_stride(extents{m.count(), m.rows(), m.cols()})) {
    if (r >= c) continue;
    const T upper = m[batch](r, c);
    m[batch](r, c) = m[batch](c, r);
    m[batch](c, r) = upper;
  }
}

/// For square matrices that have been checked.
template <class Tile, class T>
void run_transpose_in_place(const char* call, row_major_batch<T> all, const exec& on) {
  using tuning = transpose_tuning<T>;
  using tiling = unskewed_tiling<T, Tile>;
  static_assert(tiling::rows == tiling::cols,
                "gridstride: a transpose in place needs a square tile");
  if (all.empty()) return;

  if constexpr (is_staged<T>) {
    if (2 * all.rows() > tiling::rows) {  // a smaller matrix would leave most of a block idle
      const index_t count = ceil_div(all.rows(), tiling::rows);
      const extents pairs{all.count(), ceil_div(count, 2), count + 1};
      return enqueue_all(call, transpose_in_place_kernel<stub::arg<tiling>, stub::arg<T>>,
                         pairs.size(), tiling::threads, 2 * sizeof(typename tiling::storage), on,
                         all, pairs);
    }
  }
  const index_t blocks =
      ceil_div(extents{all.count(), all.rows(), all.cols()}.size(), tuning::threads);
  enqueue(call, swap_across_diagonal_kernel<stub::arg<T>>, blocks, tuning::threads, 0, on, all);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU

}  // namespace gridstride::detail
