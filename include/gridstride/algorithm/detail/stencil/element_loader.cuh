// Copies the tile of a stencil of one or two dimensions into shared memory element by element.
// Where the elements suit `cp.async`, that takes no registers and any alignment.
#pragma once

#include <gridstride/algorithm/detail/stencil/tiling.cuh>
#include <gridstride/arch/async_copy.cuh>

namespace gridstride::detail {

/// A thread copies down a column of the tile. The threads then share the halo on either side.
template <class Problem, int Rows, int Cols>
class element_loader {
  using T = typename Problem::input;
  using tiling = stencil_tiling<Problem>;
  static constexpr int threads = stencil_tuning::threads;
  static constexpr int radius = tiling::halo_x;
  static constexpr int pitch = Cols + 2 * radius;
  static constexpr int lanes = lesser(Cols, threads);
  static constexpr int groups = threads / lanes;
  static constexpr int most_rows = Rows + 2 * tiling::halo_y;

 public:
  /// The tile's first output is at `(y, x)`.
  __device__ __forceinline__ element_loader(const Problem& p, index_t y, index_t x, T* /*ring*/)
      : p_(p),
        y_(y - tiling::halo_y),
        x_(x),
        rows_(static_cast<int>(lesser(p.shape[1] - y, Rows)) + 2 * tiling::halo_y),
        cols_(static_cast<int>(lesser(p.shape[2] - x, Cols))),
        has_whole_rows_(y_ >= 0 && y_ + most_rows <= p.shape[1]),
        has_whole_cols_(x >= radius && x + cols_ + radius <= p.shape[2]) {}

  /// The caller commits the copies and waits.
  __device__ __forceinline__ void load(T* plane, index_t /*z*/) const {
    GRIDSTRIDE_UNROLL_BY(4)
    for (int col = thread_x() % lanes; col < Cols; col += lanes) {
      if (col < cols_) load_column(plane + radius + col, x_ + col);
    }
    if constexpr (radius > 0) {
      GRIDSTRIDE_UNROLL_BY(1)
      for (int i = thread_x(); i < rows_ * 2 * radius; i += threads) {
        const int row = i / (2 * radius);
        const int col = i % (2 * radius) + (i % (2 * radius) < radius ? 0 : cols_);
        const index_t x = x_ + (col - radius);
        copy(plane + row * pitch + col, source_row(row),
             has_whole_cols_ ? x : p_.edges.source(x, p_.shape[2]));
      }
    }
  }

 private:
  [[nodiscard]] __device__ __forceinline__ index_t source_row(int row) const {
    return Problem::rank < 2 ? 0
           : has_whole_rows_ ? y_ + row
                             : p_.edges.source(y_ + row, p_.shape[1]);
  }

  __device__ __forceinline__ void load_column(T* column, index_t x) const {
    const int group = thread_x() / lanes;
    if constexpr (has_contiguous_rows<typename Problem::input_view>) {
      if (has_whole_rows_) {
        const T* from = &p_.element(p_.in, 0, y_ + group, x);
        const index_t step = groups * p_.ld(p_.in);
        GRIDSTRIDE_UNROLL
        for (int row = 0; row < most_rows; row += groups, from = arch::computed_once(from + step)) {
          if (row + groups <= most_rows || row + group < most_rows)
            copy(column + (row + group) * pitch, *from);
        }
        return;
      }
    }
    GRIDSTRIDE_UNROLL_BY(tiling::is_async ? 1 : 4)
    for (int row = group; row < rows_; row += groups)
      copy(column + row * pitch, source_row(row), x);
  }

  __device__ __forceinline__ void copy(T* to, index_t y, index_t x) const {
    if ((y | x) < 0) *to = p_.edges.fill;
    else copy(to, p_.element(p_.in, 0, y, x));
  }

  __device__ __forceinline__ static void copy(T* to, const T& from) {
    if constexpr (tiling::is_async) arch::copy_async<sizeof(T)>(to, &from, true);
    else *to = from;
  }

  const Problem& p_;
  index_t y_;  // of the plane's first row
  index_t x_;  // of the first output
  int rows_;   // with their halo
  int cols_;   // without
  bool has_whole_rows_;
  bool has_whole_cols_;
};

}  // namespace gridstride::detail
