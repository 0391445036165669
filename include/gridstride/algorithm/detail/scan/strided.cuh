// Scans of rows whose neighbours in memory are other rows. A thread takes a piece of a row. If the
// rows are few, a first pass finds the totals of the pieces, and those are scanned.
#pragma once

#include <gridstride/algorithm/detail/scan/row_job.cuh>
#include <gridstride/core/detail/small_divisor.hpp>
#include <gridstride/device/grid_stride.cuh>

#include <type_traits>

namespace gridstride::detail {

struct strided_scan_tuning {
  static constexpr int threads = 256;
  static constexpr index_t enough_threads = 1 << 16;  // to keep memory busy
  static constexpr index_t least_piece = 32;

  // A warp's accesses to fewer rows than this would cover sectors only in part.
  static constexpr index_t few_rows = 64;

  template <class T>
  static constexpr int items = power_of_two_factor(32, static_cast<int>(128 / sizeof(T)));
};

namespace GRIDSTRIDE_DETAIL_PER_TU {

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

/// The same for few rows. A block's pieces are neighbours, and pass through shared memory together.
template <bool Writes, class Acc, class In, class Out, class Op>
__global__ void __launch_bounds__(strided_scan_tuning::threads)
    staged_scan_kernel(const In in, const Out out, Op op, const row_major_view<Acc> totals,
                       const small_divisor rows) {
  constexpr int threads = strided_scan_tuning::threads;
  constexpr int items = strided_scan_tuning::items<Acc>;
  __shared__ raw_storage<Acc, threads*(items + 1)> storage;
  const int groups = threads / rows;
  const int group = thread_x() / rows;
  const int row = thread_x() % rows;
  const index_t first = index_t{blockIdx.x} * groups * items;
  const int cols = group < groups ? static_cast<int>(lesser(in.cols() - first, groups * items)) : 0;
  const auto cell = [&](int col) -> Acc& {
    return storage
        .data()[(col + static_cast<int>(static_cast<unsigned>(col) / items)) * rows.value() + row];
  };

  // A thread keeps its row. The groups take columns in turn, which coalesces, and then runs of
  // them.
  begin_kernel();
  constexpr int together = lesser(items, 16);
  GRIDSTRIDE_UNROLL_BY(1)
  for (int col = group; col < cols; col += together * groups) {
    slots<typename In::value_type, together> values;
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < together; ++i)
      values[i] = in(row, first + lesser(col + i * groups, cols - 1));
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < together; ++i) {
      if (col + i * groups < cols) cell(col + i * groups) = convert<Acc>(values[i]);
    }
  }
  __syncthreads();

  if (const int count = lesser(cols - group * items, items); count > 0) {
    const index_t piece = first / items + group;
    Acc* const run = &cell(group * items);
    Acc total = Writes && piece > 0 ? combine(op, totals(row, piece - 1), *run) : *run;
    if (Writes) *run = total;
    GRIDSTRIDE_UNROLL_BY(8)
    for (int i = 1; i < count; ++i) {
      total = combine(op, total, run[i * rows.value()]);
      if (Writes) run[i * rows.value()] = total;
    }
    if (!Writes) totals(row, piece) = total;
  }
  if constexpr (Writes) {
    __syncthreads();
    GRIDSTRIDE_UNROLL_BY(8)
    for (int col = group; col < cols; col += groups)
      out(row, first + col) = convert<typename Out::value_type>(cell(col));
  }
}

/// Calls `pass(writes, totals)` to find the totals of `pieces`, if there are several, and to
/// finish.
template <class Acc, class Op, class Pass>
void scan_in_pieces(const char* call, index_t rows, index_t pieces, const Op& op, const exec& on,
                    Pass pass) {
  using table = row_major_view<Acc>;
  if (pieces == 1) return pass(std::true_type{}, table{});
  const allocation memory = scratch(bytes_of<Acc>(rows * pieces), on);
  const auto totals = row_major(static_cast<Acc*>(memory.data()), rows, pieces);
  pass(std::false_type{}, totals);
  run_scan<default_tile>(call, row_scan<Acc, table, table, Op>(totals, totals, op), on);
  pass(std::true_type{}, totals);
}

template <class Acc, class In, class Out, class Op>
void scan_strided_rows(const char* call, const In& in, const Out& out, const Op& op,
                       const exec& on) {
  using tuning = strided_scan_tuning;
  if constexpr (sizeof(Acc) <= 16) {
    if (out.rows() < tuning::few_rows) {
      const small_divisor rows(static_cast<int>(out.rows()));
      const auto pieces = ceil_div(out.cols(), tuning::items<Acc>);
      return scan_in_pieces<Acc>(
          call, out.rows(), pieces, op, on, [&](auto writes, row_major_view<Acc> totals) {
            enqueue_all(call, staged_scan_kernel<decltype(writes)::value, Acc, In, Out, Op>,
                        ceil_div(pieces, tuning::threads / rows), tuning::threads, 0, on, in, out,
                        op, totals, rows);
          });
    }
  }

  const index_t wanted =
      out.rows() >= tuning::enough_threads / 2 ? 1 : 2 * tuning::enough_threads / out.rows();
  const index_t length = round_up(ceil_div(out.cols(), wanted), tuning::least_piece);
  const extents pieces{ceil_div(out.cols(), length), out.rows()};
  scan_in_pieces<Acc>(
      call, out.rows(), pieces[0], op, on, [&](auto writes, row_major_view<Acc> totals) {
        enqueue(call, strided_scan_kernel<decltype(writes)::value, Acc, In, Out, Op>,
                ceil_div(pieces.size(), tuning::threads), tuning::threads, 0, on, in, out, op,
                totals, pieces, length);
      });
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
