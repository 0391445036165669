// Scans of the rows of a column-major matrix, where adjacent threads take adjacent rows. If the
// rows are too few to fill the GPU, they are split into chunks and take three passes: reduce each
// chunk, scan the chunks' totals, and scan each chunk from its prefix.
#pragma once

#include <gridstride/algorithm/detail/scan/rows.cuh>
#include <gridstride/core/detail/small_divisor.hpp>
#include <gridstride/device/grid_stride.cuh>

#include <type_traits>

namespace gridstride::detail {

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// One thread takes each chunk of each row. If `Writes`, it scans the chunk from its prefix in
/// `totals`. Otherwise it reduces the chunk into `totals`.
template <bool Writes, class Acc, class In, class Out, class Op>
__global__ void __launch_bounds__(scan_tuning<Acc>::strided::threads)
    strided_scan_kernel(const In in, const Out out, Op op, const row_major_view<Acc> totals,
                        const extents<2> chunks, const index_t length) {
  constexpr int items = scan_tuning<Acc>::items;
  begin_kernel();
  for (const auto [chunk, row] : grid_stride(chunks)) {
    const index_t last = lesser((chunk + 1) * length, in.cols());
    bool started = Writes && chunk > 0;
    Acc total = started ? totals(row, chunk - 1) : zero_bytes<Acc>();
    GRIDSTRIDE_UNROLL_BY(1)
    for (index_t first = chunk * length; first < last; first += items, started = true) {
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
    if (!Writes) totals(row, chunk) = total;
  }
}

/// The same for few rows. A block takes consecutive chunks, and stages them in shared memory.
template <bool Writes, class Acc, class In, class Out, class Op>
__global__ void __launch_bounds__(scan_tuning<Acc>::strided::threads)
    staged_scan_kernel(const In in, const Out out, Op op, const row_major_view<Acc> totals,
                       const small_divisor rows) {
  constexpr int threads = scan_tuning<Acc>::strided::threads;
  constexpr int items = scan_tuning<Acc>::items;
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

  // A thread always works on one row. The groups load and store interleaved columns, which
  // coalesces, and in between each group scans one chunk of consecutive columns.
  begin_kernel();
  constexpr int in_flight = scan_tuning<Acc>::strided::staging_loads;
  GRIDSTRIDE_UNROLL_BY(1)
  for (int col = group; col < cols; col += in_flight * groups) {
    slots<typename In::value_type, in_flight> values;
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < in_flight; ++i)
      values[i] = in(row, first + lesser(col + i * groups, cols - 1));
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < in_flight; ++i) {
      if (col + i * groups < cols) cell(col + i * groups) = convert<Acc>(values[i]);
    }
  }
  __syncthreads();

  if (const int count = lesser(cols - group * items, items); count > 0) {
    const index_t chunk = first / items + group;
    Acc* const run = &cell(group * items);
    Acc total = Writes && chunk > 0 ? combine(op, totals(row, chunk - 1), *run) : *run;
    if (Writes) *run = total;
    GRIDSTRIDE_UNROLL_BY(8)
    for (int i = 1; i < count; ++i) {
      total = combine(op, total, run[i * rows.value()]);
      if (Writes) run[i * rows.value()] = total;
    }
    if (!Writes) totals(row, chunk) = total;
  }
  if constexpr (Writes) {
    __syncthreads();
    GRIDSTRIDE_UNROLL_BY(8)
    for (int col = group; col < cols; col += groups)
      out(row, first + col) = convert<typename Out::value_type>(cell(col));
  }
}

/// Runs the three passes, or only the last if there is one chunk. `pass(writes, totals)` launches
/// the first or the last.
template <class Acc, class Op, class Pass>
void scan_in_chunks(const char* call, index_t rows, index_t chunks, const Op& op, const exec& on,
                    Pass pass) {
  using table = row_major_view<Acc>;
  if (chunks == 1) return pass(std::true_type{}, table{});
  const allocation memory = scratch(bytes_of<Acc>(rows * chunks), on);
  const auto totals = row_major(static_cast<Acc*>(memory.data()), rows, chunks);
  pass(std::false_type{}, totals);
  run_scan<default_tile>(call, row_scan<Acc, table, table, Op>(totals, totals, op), on);
  pass(std::true_type{}, totals);
}

template <class Acc, class In, class Out, class Op>
void scan_strided_rows(const char* call, const In& in, const Out& out, const Op& op,
                       const exec& on) {
  using tuning = typename scan_tuning<Acc>::strided;
  if constexpr (tuning::can_stage) {
    if (out.rows() < tuning::few_rows) {
      const small_divisor rows(static_cast<int>(out.rows()));
      const auto chunks = ceil_div(out.cols(), scan_tuning<Acc>::items);
      return scan_in_chunks<Acc>(
          call, out.rows(), chunks, op, on, [&](auto writes, row_major_view<Acc> totals) {
            enqueue_all(call,
                        staged_scan_kernel<decltype(writes)::value, stub::arg<Acc>, stub::arg<In>,
                                           stub::arg<Out>, stub::arg<Op>>,
                        ceil_div(chunks, tuning::threads / rows), tuning::threads, 0, on, in, out,
                        op, totals, rows);
          });
    }
  }

  const index_t wanted =
      out.rows() >= tuning::enough_threads / 2 ? 1 : 2 * tuning::enough_threads / out.rows();
  const index_t length = round_up(ceil_div(out.cols(), wanted), tuning::least_chunk);
  const extents chunks{ceil_div(out.cols(), length), out.rows()};
  scan_in_chunks<Acc>(call, out.rows(), chunks[0], op, on,
                      [&](auto writes, row_major_view<Acc> totals) {
                        enqueue(call,
                                strided_scan_kernel<decltype(writes)::value, stub::arg<Acc>,
                                                    stub::arg<In>, stub::arg<Out>, stub::arg<Op>>,
                                ceil_div(chunks.size(), tuning::threads), tuning::threads, 0, on,
                                in, out, op, totals, chunks, length);
                      });
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
