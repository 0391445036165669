// How a block's threads divide the cells of a matrix tile, so that their accesses coalesce.
#pragma once

#include <gridstride/core/matrix.hpp>
#include <gridstride/device/rank.cuh>

namespace gridstride::detail {

/// Shares a tile's cells among the threads of a block, of which this is `rank`, and calls
/// `visit(r, c)` for each. Neighbouring threads take neighbours in a row, or else in a column.
template <int Rows, int Cols, bool AlongRows, int Threads, class Visit>
__device__ __forceinline__ void for_each_cell(int rank, Visit visit) {
  constexpr int inner_size = AlongRows ? Cols : Rows;
  constexpr int outer_size = AlongRows ? Rows : Cols;
  const auto visit_at = [&](int outer, int inner) {
    AlongRows ? visit(outer, inner) : visit(inner, outer);
  };

  if constexpr (Threads != any_block_size && Threads % inner_size == 0) {
    // Each thread keeps its inner index, so its addresses differ by constants.
    constexpr int step = Threads / inner_size;
    GRIDSTRIDE_UNROLL
    for (int outer = 0; outer < outer_size; outer += step) {
      if (outer + step <= outer_size || outer + rank / inner_size < outer_size)
        visit_at(outer + rank / inner_size, rank % inner_size);
    }
  } else {
    GRIDSTRIDE_UNROLL_BY(4)
    for (int i = rank; i < Rows * Cols; i += block_size<Threads>())
      visit_at(i / inner_size, i % inner_size);
  }
}

/// Whether reading `M` along its rows coalesces.
template <class M>
constexpr bool runs_along_rows = [] {
  if constexpr (stored_matrix<M>) return M::is_row_major;
  else return true;
}();

// A computed matrix most likely reads memory along its own rows.
template <class T, class M>
constexpr bool runs_along_rows<computed_matrix<T, transposed_elements<M>>> = false;

/// Whether the `rows` by `cols` cells at `(r, c)` all lie in `m`.
template <class M>
__device__ __forceinline__ bool contains(const M& m, index_t r, index_t c, int rows = 1,
                                         int cols = 1) {
  return r >= 0 && c >= 0 && r + rows <= m.rows() && c + cols <= m.cols();
}

}  // namespace gridstride::detail
