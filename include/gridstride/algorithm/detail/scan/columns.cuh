// Scans down the columns of a row-major output, reading the input once. If there are enough columns
// to fill the GPU, a thread marches down each. Otherwise blocks take tall tiles, and look back.
#pragma once

#include <gridstride/algorithm/detail/scan/column_look_back.cuh>
#include <gridstride/algorithm/detail/scan/column_tile.cuh>
#include <gridstride/algorithm/detail/scan/kernel.cuh>
#include <gridstride/device/grid_stride.cuh>

#include <cstddef>
#include <cstdint>

namespace gridstride::detail {

/// One launch's part of the scan: some rows, which have a status for each column of each tile.
template <class Acc>
struct column_pass {
  index_t first_row;
  int tiles_down;
  small_divisor strips;
  unsigned* started;
  tile_status<Acc>* statuses;
  std::uint32_t epoch;
  const Acc* carry;  // each column's total before `first_row`, or null
  Acc* next_carry;   // or null
};

/// Turns each thread's `total` into the inclusive scan of the first `groups` of its column, and
/// returns where those of all the threads are. `buffers` holds two values for each thread.
template <int Threads, class Acc, class Op>
__device__ __forceinline__ const Acc* scan_groups(Acc total, int group, int groups, int cols,
                                                  bool is_active, Acc* buffers, Op& op) {
  Acc* now = buffers;
  GRIDSTRIDE_UNROLL_BY(1)
  for (int distance = 1;; distance *= 2) {
    if (is_active) now[thread_x()] = total;
    __syncthreads();
    if (distance >= groups) return now;
    if (is_active && group >= distance)
      total = combine(op, now[thread_x() - distance * cols], total);
    now = now == buffers ? buffers + Threads : buffers;
  }
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

template <class Acc, class In, class Out, class Op>
__global__ void __launch_bounds__(scan_tuning<Acc>::columns::threads)
    march_columns_kernel(const In in, const Out out, Op op) {
  constexpr int items = scan_tuning<Acc>::items;
  begin_kernel();
  for (const index_t col : grid_stride(out.cols())) {
    Acc total = zero_bytes<Acc>();
    GRIDSTRIDE_UNROLL_BY(1)
    for (index_t first = 0; first < out.rows(); first += items) {
      const auto count = static_cast<int>(lesser(out.rows() - first, items));
      slots<typename In::value_type, items> values;
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < items; ++i) {
        if (i < count) values[i] = in(first + i, col);
      }
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < items; ++i) {
        if (i >= count) break;
        const Acc next = convert<Acc>(values[i]);
        total = first > 0 || i > 0 ? combine(op, total, next) : next;
        out(first + i, col) = convert<typename Out::value_type>(total);
      }
    }
  }
}

/// A thread takes a run of one column of the tile. The runs that lie side by side make a group.
template <class Acc, class In, class Out, class Op>
__global__ void __launch_bounds__(scan_tuning<Acc>::columns::threads,
                                  scan_tuning<Acc>::columns::blocks_per_sm)
    scan_columns_kernel(const In in, const Out out, Op op, const column_tiling<Acc, In, Out> tiling,
                        const column_pass<Acc> pass) {
  using aggregate = scan_aggregate<Acc>;
  using tuning = typename scan_tuning<Acc>::columns;
  using cell = typename column_tiling<Acc, In, Out>::cell;
  constexpr int items = column_tiling<Acc, In, Out>::items;
  __shared__ raw_storage<Acc, 2 * tuning::threads> group_totals;
  __shared__ raw_storage<aggregate, column_look_back<Acc>::levels * tuning::max_cols> folds;
  begin_kernel();
  const int ticket = take_tile(pass.started);
  const int down = ticket / pass.strips;
  const column_tile tile(tiling, out, pass.first_row + index_t{down} * tiling.groups * items,
                         index_t{ticket % pass.strips} * tiling.cols.value());
  tile.load(in);
  __syncthreads();

  const int col = thread_x() % tiling.cols;
  const int group = col < tile.cols ? thread_x() / tiling.cols : tiling.groups;
  const int count = lesser(tile.rows - group * items, items);
  cell* const run = tile.cells + (count > 0 ? group * items * tiling.pitch + col : 0);
  const auto fold_run = [&]<bool Writes>(const aggregate& before) {
    Acc total = before.then({convert<Acc>(*run), aggregate::kind::open}, op).value;
    if (Writes) *run = convert<cell>(total);
    GRIDSTRIDE_UNROLL_BY(items > 16 ? 15 : items)
    for (int i = 1; i < count; ++i) {
      total = combine(op, total, convert<Acc>(run[i * tiling.pitch]));
      if (Writes) run[i * tiling.pitch] = convert<cell>(total);
    }
    return total;
  };

  const int groups = ceil_div(tile.rows, items);
  const Acc* const scanned = scan_groups<tuning::threads>(
      count > 0 ? fold_run.template operator()<false>(aggregate::none()) : zero_bytes<Acc>(), group,
      groups, tiling.cols.value(), count > 0, group_totals.data(), op);
  const auto total_of = [&](int first_groups) {
    return aggregate{scanned[(first_groups - 1) * tiling.cols.value() + col],
                     aggregate::kind::open};
  };

  const index_t column = tile.first_col + col;
  const bool is_last = down == pass.tiles_down - 1;
  const aggregate own = group == 0 ? total_of(groups) : aggregate::none();
  const column_look_back<Acc> look_back{pass.statuses + (pass.tiles_down > 1 ? column : 0),
                                        static_cast<int>(out.cols()), down, pass.epoch};
  aggregate before = look_back(own.value, !is_last, group, tiling.groups, folds.data() + col,
                               tuning::max_cols, op);
  if (count > 0) {
    if (pass.carry != nullptr)
      before = aggregate{pass.carry[column], aggregate::kind::open}.then(before, op);
    if (pass.next_carry != nullptr && is_last && group == 0)
      pass.next_carry[column] = before.then(own, op).value;
    fold_run.template operator()<true>(group == 0 ? before : before.then(total_of(group), op));
  }
  __syncthreads();
  tile.store(out);
}

template <class Acc, class In, class Out, class Op>
void scan_column_tiles(const char* call, const In& in, const Out& out, const Op& op,
                       const exec& on) {
  using tuning = typename scan_tuning<Acc>::columns;
  const column_tiling<Acc, In, Out> tiling(in, out);
  const index_t tile_rows = tiling.groups * tiling.items;
  const index_t tiles_down = ceil_div(out.rows(), tile_rows);
  const small_divisor strips(static_cast<int>(ceil_div(out.cols(), tiling.cols.value())));

  // The statuses of a tall matrix would take too much scratch, so it takes several launches.
  constexpr std::size_t counter_bytes = 128;  // a cache line apart from the statuses
  const std::size_t carry_bytes = round_up(bytes_of<Acc>(2 * out.cols()), allocation_alignment);
  const auto most = static_cast<index_t>(
      lesser((tuning::max_scratch_bytes - carry_bytes) / bytes_of<tile_status<Acc>>(out.cols()) + 1,
             column_look_back<Acc>::max_tiles));
  const index_t each = ceil_div(tiles_down, ceil_div(tiles_down, most));
  const std::size_t zeroed = counter_bytes + bytes_of<tile_status<Acc>>((each - 1) * out.cols());
  const bool is_one_tile = tiles_down * strips.value() == 1;
  const allocation memory = scratch(is_one_tile ? 0 : carry_bytes + zeroed, on);

  auto* const carries = static_cast<Acc*>(memory.data());
  column_pass<Acc> pass{0, 0, strips, nullptr, nullptr, 1, nullptr, nullptr};
  if (!is_one_tile) {
    std::byte* const counters = static_cast<std::byte*>(memory.data()) + carry_bytes;
    check_in(cudaMemsetAsync(counters, 0, zeroed, on.stream()), call);
    pass.started = reinterpret_cast<unsigned*>(counters);
    pass.statuses = reinterpret_cast<tile_status<Acc>*>(counters + counter_bytes);
  }
  for (index_t done = 0; done < tiles_down; done += each, ++pass.epoch) {
    pass.first_row = done * tile_rows;
    pass.tiles_down = static_cast<int>(lesser(tiles_down - done, each));
    pass.carry = pass.next_carry;
    pass.next_carry = done + each < tiles_down ? carries + pass.epoch % 2 * out.cols() : nullptr;
    enqueue_all(call,
                scan_columns_kernel<stub::arg<Acc>, stub::arg<In>, stub::arg<Out>, stub::arg<Op>>,
                pass.tiles_down * strips.value(), tuning::threads, tiling.bytes(), on, in, out, op,
                tiling, pass);
  }
}

/// `Out` is row-major, and is not empty.
template <class Acc, class In, class Out, class Op>
void scan_columns(const char* call, const In& in, const Out& out, const Op& op, const exec& on) {
  using tuning = typename scan_tuning<Acc>::columns;
  if (out.cols() >= tuning::enough_cols || out.rows() <= scan_tuning<Acc>::items) {
    enqueue(call,
            march_columns_kernel<stub::arg<Acc>, stub::arg<In>, stub::arg<Out>, stub::arg<Op>>,
            ceil_div(out.cols(), tuning::threads), tuning::threads, 0, on, in, out, op);
  } else {
    scan_column_tiles<Acc>(call, in, out, op, on);
  }
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
