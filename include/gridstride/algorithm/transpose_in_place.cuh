// Transposing a square matrix over itself.
#pragma once

#include <gridstride/algorithm/detail/transpose/kernel.cuh>

namespace gridstride {
namespace detail {
namespace GRIDSTRIDE_DETAIL_PER_TU {

/// A block exchanges a tile with its mirror image. The triangle of such pairs is folded into a
/// rectangle: each row of it is followed by the row that is as much shorter as it is longer.
template <class Tiling, class T>
__global__ void __launch_bounds__(Tiling::threads)
    transpose_in_place_kernel(row_major_batch<T> matrices, extents<3> pairs) {
  constexpr int side = Tiling::rows;
  auto* const tiles = static_cast<typename Tiling::storage*>(arch::dynamic_shared_memory());
  const index_t count = pairs[2] - 1;
  begin_kernel();
  const auto [batch, line, at] = this_block(pairs);
  const bool folded = at >= count - line;
  if (folded && 2 * line + 1 == count) return;  // the middle row has no partner
  const index_t r0 = (folded ? count - 1 - line : line) * side;
  const index_t c0 = (folded ? at - 1 : line + at) * side;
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

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace detail

inline namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Exchanges `m(r, c)` with `m(c, r)`, in a square matrix or each of a batch. It uses no scratch.
/// Throws `argument_error` if it is not square, or the matrices overlap.
template <tile_shape Tile = default_tile, matrix_or_batch M>
void transpose_in_place(const M& m, const exec& on = {}) {
  constexpr const char* call = "transpose_in_place";
  using T = typename M::value_type;
  using tuning = detail::transpose_tuning<T>;
  detail::require_writable<M>();
  detail::require(m.rows() == m.cols(), call, "the matrix is ", m.shape(), "; it must be square");
  const auto all = detail::as_stored(detail::as_batch(m));
  detail::require_distinct_elements(call, all);
  if (all.empty()) return;

  if constexpr (!tuning::direct && alignof(T) <= detail::arch::dynamic_shared_alignment) {
    using tiling = detail::transpose_tiling<T, detail::tile_or_t<Tile, typename tuning::type>,
                                            tuning::threads, 0>;
    static_assert(tiling::rows == tiling::cols,
                  "gridstride: a transpose in place needs a square tile");
    if (2 * m.rows() > tiling::rows) {  // a smaller matrix would leave most of a block idle
      const index_t count = detail::ceil_div(m.rows(), tiling::rows);
      const extents pairs{all.count(), detail::ceil_div(count, 2), count + 1};
      return detail::enqueue_all(call, detail::transpose_in_place_kernel<tiling, T>, pairs.size(),
                                 tiling::threads, 2 * sizeof(typename tiling::storage), on, all,
                                 pairs);
    }
  }
  const index_t blocks =
      detail::ceil_div(extents{all.count(), m.rows(), m.cols()}.size(), tuning::threads);
  detail::enqueue(call, detail::swap_across_diagonal_kernel<T>, blocks, tuning::threads, 0, on,
                  all);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride
