// The rows of a matrix as one sequence in segments, for `scan_kernel`.
#pragma once

#include <gridstride/algorithm/detail/scan/kernel.cuh>
#include <gridstride/core/detail/small_divisor.hpp>
#include <gridstride/core/matrix.hpp>
#include <gridstride/device/grid_stride.cuh>

namespace gridstride::detail {

/// Maps the elements of a tile to rows and columns, where the sequence is the matrix row by row.
class row_window {
 public:
  /// A tile has at most this many elements. It spans at most two rows of this length or more, so
  /// only shorter rows need a division.
  static constexpr int longest = 1 << 15;

  __device__ row_window(index_t first, index_t cols, small_divisor short_cols)
      : cols_(cols), short_cols_(short_cols), row_(first / cols), col_(first - row_ * cols) {}

  template <class M>
  __device__ __forceinline__ decltype(auto) element(const M& m, int i) const {
    const auto [row, col] = (*this)[i];
    return m(row, col);
  }

  /// The row and column of the tile's element `i`.
  __device__ __forceinline__ coordinates<2> operator[](int i) const {
    const int down = cols_ < longest     ? (static_cast<int>(col_) + i) / short_cols_
                     : col_ + i >= cols_ ? 1
                                         : 0;
    return {row_ + down, col_ + i - down * cols_};
  }

 private:
  index_t cols_;
  small_divisor short_cols_;
  index_t row_;
  index_t col_;
};

/// One scan of all the rows, each a segment.
template <class Acc, class In, class Out, class Op>
struct row_scan {
  using accumulator = Acc;
  using cell = scan_cell_t<Acc, In, Out>;
  static constexpr int most_items = 64;
  static constexpr bool has_few_heads = Out::is_row_major && scan_tuning<Acc>::short_rows::fit;
  static constexpr bool exclusive = false;
  static constexpr bool seeded = false;

  row_scan(const In& from, const Out& to, const Op& fold)
      : in(from),
        out(to),
        op(fold),
        short_cols(static_cast<int>(lesser(to.cols(), row_window::longest))) {}

  [[nodiscard]] __host__ __device__ index_t size() const { return out.size(); }

  template <class Tile>
  __device__ __forceinline__ tile_segments stage(const Tile& tile, index_t first, int count) const {
    const row_window window(first, out.cols(), short_cols);
    load(tile, window, first, count);

    const auto [row, col] = window[thread_x() * Tile::items];
    typename Tile::head_flags heads = 0;
    for (auto i = static_cast<int>(lesser(col == 0 ? 0 : out.cols() - col, Tile::items));
         i < Tile::items; i += short_cols.value())
      heads |= decltype(heads){1} << i;
    const auto [first_row, first_col] = window[0];
    return {first - first_col, heads};
  }

  template <class Tile>
  __device__ __forceinline__ void finish(const Tile& tile, index_t first, int count) const {
    if constexpr (Out::is_row_major) {
      if (is_packed(out)) return tile.store(flattened(out), first, count);
    }
    const row_window window(first, out.cols(), short_cols);
    tile.template store_each<typename Out::value_type>(
        count, [&](int i) -> decltype(auto) { return window.element(out, i); });
  }

  template <class Tile>
  __device__ __forceinline__ void load(const Tile& tile, const row_window& window, index_t first,
                                       int count) const {
    if constexpr (is_row_major_view<In>) {
      if (is_packed(in)) return tile.load(flattened(in), first, count);
    }
    tile.load_each(count, [&](int i) { return window.element(in, i); });
  }

  In in;
  Out out;
  Op op;
  small_divisor short_cols;
};

}  // namespace gridstride::detail
