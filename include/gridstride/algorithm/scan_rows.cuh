// Scans of each row or column of a matrix.
#pragma once

#include <gridstride/algorithm/scan_kernel.cuh>
#include <gridstride/core/matrix.hpp>
#include <gridstride/core/operators.hpp>
#include <gridstride/core/overlap.hpp>
#include <gridstride/core/small_divisor.hpp>
#include <gridstride/device/grid_stride.cuh>

#include <cstdint>

namespace gridstride {
namespace detail {

/// A tile's part of a matrix whose rows are laid end to end.
class row_window {
 public:
  /// A tile has at most this many elements, so it meets at most two rows that are longer.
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

/// Calls `use` with a span of `m`, and returns true, if its rows lie end to end.
template <class M, class Use>
__device__ __forceinline__ bool if_packed([[maybe_unused]] const M& m, [[maybe_unused]] Use use) {
  if constexpr (stored_matrix<M>) {
    if (M::is_row_major && m.ld() == m.cols()) {
      use(span(m.data(), m.size()));
      return true;
    }
  }
  return false;
}

/// One scan of all the rows, each a segment.
template <class Acc, class In, class Out, class Op>
struct row_scan {
  using accumulator = Acc;
  static constexpr bool exclusive = false;

  row_scan(const In& from, const Out& to, const Op& fold)
      : in(from),
        out(to),
        op(fold),
        short_cols(static_cast<int>(lesser(to.cols(), row_window::longest))) {}

  [[nodiscard]] __host__ __device__ index_t size() const { return out.size(); }

  template <class Tile>
  __device__ __forceinline__ scan_place stage(const Tile& tile, index_t first, int count) const {
    const row_window window(first, out.cols(), short_cols);
    if (!if_packed(in, [&](const auto& all) { tile.load(all, first, count); })) {
      tile.load_each(count, [&](int i) { return window.element(in, i); });
    }

    const auto [row, col] = window[thread_x() * Tile::items];
    std::uint32_t heads = 0;
    for (auto i = static_cast<int>(lesser(col == 0 ? 0 : out.cols() - col, Tile::items));
         i < Tile::items; i += short_cols.value())
      heads |= 1U << i;
    const auto [first_row, first_col] = window[0];
    return {first - first_col, heads};
  }

  template <class Tile>
  __device__ __forceinline__ void finish(const Tile& tile, index_t first, int count) const {
    if (if_packed(out, [&](const auto& all) { tile.store(all, first, count); })) return;
    const row_window window(first, out.cols(), short_cols);
    tile.template store_each<typename Out::value_type>(
        count, [&](int i) -> decltype(auto) { return window.element(out, i); });
  }

  In in;
  Out out;
  Op op;
  small_divisor short_cols;
};

/// Where neighbouring rows are neighbours in memory, a thread takes a piece of a row. If the rows
/// are few, a first pass finds the totals of the pieces, and those are scanned.
struct strided_scan_tuning {
  static constexpr int threads = 256;
  static constexpr index_t enough_threads = 1 << 16;  // to keep memory busy
  static constexpr index_t least_piece = 32;

  template <class T>
  static constexpr int items = power_of_two_factor(32, static_cast<int>(128 / sizeof(T)));
};

inline namespace GRIDSTRIDE_TARGET {

/// If `Writes`, scans each piece on from `totals` of the pieces before. Otherwise sets `totals`.
template <bool Writes, class Acc, class In, class Out, class Op>
__global__ void __launch_bounds__(strided_scan_tuning::threads)
    strided_scan_kernel(const In in, const Out out, Op op, const row_major_view<Acc> totals,
                        const extents<2> pieces, const index_t length) {
  constexpr int items = strided_scan_tuning::items<Acc>;
  begin_kernel();
  for (const auto [piece, row] : grid_stride(pieces)) {
    const index_t last = lesser((piece + 1) * length, in.cols());
    bool started = Writes && piece > 0;
    Acc total = started ? totals(row, piece - 1) : zero_bytes<Acc>();
    GRIDSTRIDE_UNROLL_BY(1)
    for (index_t first = piece * length; first < last; first += items, started = true) {
      const auto count = static_cast<int>(lesser(last - first, items));
      slots<typename In::value_type, items> values;
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < items; ++i) {
        if (i < count) values[i] = in(row, first + i);
      }
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < items; ++i) {
        if (i >= count) continue;
        total = started || i > 0 ? combine(op, total, convert<Acc>(values[i]))
                                 : convert<Acc>(values[i]);
        if (Writes) out(row, first + i) = convert<typename Out::value_type>(total);
      }
    }
    if (!Writes) totals(row, piece) = total;
  }
}

template <class Acc, class In, class Out, class Op>
void scan_strided_rows(const char* call, const In& in, const Out& out, const Op& op,
                       const exec& on) {
  using tuning = strided_scan_tuning;
  const index_t wanted =
      out.rows() >= tuning::enough_threads / 2 ? 1 : 2 * tuning::enough_threads / out.rows();
  const index_t length = round_up(ceil_div(out.cols(), wanted), tuning::least_piece);
  const extents pieces{ceil_div(out.cols(), length), out.rows()};
  const index_t blocks = ceil_div(pieces.size(), tuning::threads);
  const allocation memory = scratch(pieces[0] > 1 ? bytes_of<Acc>(pieces.size()) : 0, on);
  row_major_view<Acc> totals;
  if (pieces[0] > 1) {
    totals = row_major(static_cast<Acc*>(memory.data()), out.rows(), pieces[0]);
    enqueue(call, strided_scan_kernel<false, Acc, In, Out, Op>, blocks, tuning::threads, 0, on, in,
            out, op, totals, pieces, length);
    run_scan<default_tile>(
        call, row_scan<Acc, row_major_view<Acc>, row_major_view<Acc>, Op>(totals, totals, op), on);
  }
  enqueue(call, strided_scan_kernel<true, Acc, In, Out, Op>, blocks, tuning::threads, 0, on, in,
          out, op, totals, pieces, length);
}

template <class In, class Out, class Op>
void scan_rows(const char* call, const In& in, const Out& out, const Op& op, const exec& on) {
  using accumulator =
      accumulator_t<typename In::value_type, typename In::value_type, typename Out::value_type>;
  if (out.empty()) return;
  if constexpr (Out::is_row_major)
    run_scan<default_tile>(call, row_scan<accumulator, In, Out, Op>(in, out, op), on);
  else scan_strided_rows<accumulator>(call, in, out, op, on);
}

template <class In, class Out>
void require_scannable(const char* call, const In& in, const Out& out) {
  require_writable<Out>();
  require(in.shape() == out.shape(), call, "the input is ", in.shape(), " and the output ",
          out.shape());
  require_disjoint_or_in_place(call, in, out);
}

}  // namespace GRIDSTRIDE_TARGET
}  // namespace detail

inline namespace GRIDSTRIDE_TARGET {

/// An `inclusive_scan` of each row, for matrices of any layouts. `out` may be exactly `in`. Throws
/// `argument_error` if their shapes differ or they otherwise overlap.
template <matrix In, stored_matrix Out, device_callable Op>
void inclusive_scan_rows(const In& in, const Out& out, Op op, const exec& on = {}) {
  detail::require_scannable("inclusive_scan_rows", in, out);
  detail::scan_rows("inclusive_scan_rows", in, out, op, on);
}

/// The same for each column.
template <matrix In, stored_matrix Out, device_callable Op>
void inclusive_scan_cols(const In& in, const Out& out, Op op, const exec& on = {}) {
  detail::require_scannable("inclusive_scan_cols", in, out);
  detail::scan_rows("inclusive_scan_cols", detail::transpose_of(in), out.transposed(), op, on);
}

}  // namespace GRIDSTRIDE_TARGET
}  // namespace gridstride
