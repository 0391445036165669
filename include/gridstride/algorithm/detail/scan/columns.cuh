// Scans down the columns of a row-major output, reading the input once. If there are enough columns
// to fill the GPU, a block marches down each strip. Otherwise blocks take one tile, and look back.
#pragma once

#include <gridstride/algorithm/detail/scan/column_look_back.cuh>
#include <gridstride/algorithm/detail/scan/column_tile.cuh>
#include <gridstride/algorithm/detail/scan/kernel.cuh>
#include <gridstride/device/grid_stride.cuh>

#include <cstddef>
#include <cstdint>

namespace gridstride::detail {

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

/// Scans a tile that has been loaded. A thread takes a run of one column, and the runs that lie
/// side by side make a group. `prefix_of(group, total)` gives the fold of the rows above the tile,
/// where `total` is that of the thread's column within it. A thread with no column is in no group.
template <class Acc, class Tile, class Op, class PrefixOf>
__device__ __forceinline__ void scan_column_tile(const Tile& tile, Op& op, PrefixOf prefix_of) {
  using aggregate = scan_aggregate<Acc>;
  using cell = typename Tile::cell;
  const auto& tiling = tile.tiling;
  constexpr int items = Tile::tiling_type::items;
  __shared__ raw_storage<Acc, 2 * Tile::threads> group_totals;
  const int col = thread_x() % tiling.cols;
  const int group = col < tile.cols ? thread_x() / tiling.cols : tiling.groups;
  const int count = lesser(tile.rows - group * items, items);
  cell* const run = tile.cells + (count > 0 ? group * items * tiling.pitch() + col : 0);

  // Several loads go before the stores, which the compiler would not let them pass.
  const auto fold_run = [&]<bool Writes>(const aggregate& before) {
    constexpr int together = sizeof(cell) <= 4 ? 6 : 2;
    Acc total = before.then({convert<Acc>(*run), aggregate::kind::open}, op).value;
    if (Writes) *run = convert<cell>(total);
    cell* next = run + tiling.pitch();
    int left = count - 1;
    const auto fold = [&]<int Count>() {
      GRIDSTRIDE_UNROLL_BY(1)
      for (; left >= Count; left -= Count, next += Count * tiling.pitch()) {
        slots<cell, Count> values;
        GRIDSTRIDE_UNROLL
        for (int i = 0; i < Count; ++i) values[i] = next[i * tiling.pitch()];
        GRIDSTRIDE_UNROLL
        for (int i = 0; i < Count; ++i) {
          total = combine(op, total, convert<Acc>(values[i]));
          if (Writes) next[i * tiling.pitch()] = convert<cell>(total);
        }
      }
    };
    fold.template operator()<together>();
    fold.template operator()<1>();
    return total;
  };

  const int groups = (tile.rows + items - 1) / items;
  const Acc* const scanned = scan_groups<Tile::threads>(
      count > 0 ? fold_run.template operator()<false>(aggregate::none()) : zero_bytes<Acc>(), group,
      groups, tiling.cols.value(), count > 0, group_totals.data(), op);
  const auto total_of = [&](int first_groups) {
    return aggregate{scanned[(first_groups - 1) * tiling.cols.value() + col],
                     aggregate::kind::open};
  };
  const aggregate before =
      prefix_of(group, group < tiling.groups ? total_of(groups) : aggregate::none());
  if (count > 0)
    fold_run.template operator()<true>(group == 0 ? before : before.then(total_of(group), op));
  __syncthreads();
}

/// Asks L2 for a tile's worth of a matrix that is about as far ahead as `tile` is from the start.
/// Every later tile waits for the slowest load, and loads that hit L2 are seldom slow.
template <class In>
__device__ __forceinline__ void prefetch_band([[maybe_unused]] const In& in,
                                              [[maybe_unused]] index_t tile,
                                              [[maybe_unused]] int share) {
  if constexpr (is_row_major_view<In>) {
    const span all(in.data(), tensor_of(in).reach());
    if (thread_x() == 0 && share > 0 && tile * share < all.size())
      prefetch_elements(all, tile * share, lesser((tile + 1) * share, all.size()));
  }
}

template <class Acc>
struct column_scan_plan {
  fast_divisor<int> strips;
  unsigned* started;
  column_statuses<Acc> statuses;
  int prefetched_share;   // the elements that a tile prefetches, or 0
  int prefetch_distance;  // in tiles
};

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// For a matrix of few rows. A thread holds a whole column in its registers.
template <class Acc, class In, class Out, class Op>
__global__ void __launch_bounds__(scan_tuning<Acc>::columns::threads)
    scan_short_columns_kernel(const In in, const Out out, Op op) {
  constexpr int items = scan_tuning<Acc>::columns::short_column;
  const index_t col = index_t{blockIdx.x} * scan_tuning<Acc>::columns::threads + thread_x();
  const auto count = static_cast<int>(out.rows());
  begin_kernel();
  if (col >= out.cols()) return;
  slots<typename In::value_type, items> values;
  GRIDSTRIDE_UNROLL
  for (int i = 0; i < items; ++i) {
    if (i < count) values[i] = in(i, col);
  }
  Acc total = convert<Acc>(values[0]);
  GRIDSTRIDE_UNROLL
  for (int i = 0; i < items; ++i) {
    if (i >= count) break;
    if (i > 0) total = combine(op, total, convert<Acc>(values[i]));
    out(i, col) = convert<typename Out::value_type>(total);
  }
}

template <class Acc, class In, class Out, class Op>
__global__ void __launch_bounds__(scan_tuning<Acc>::columns::threads,
                                  arch::resident_blocks(scan_tuning<Acc>::columns::threads,
                                                        scan_tuning<Acc>::columns::blocks_per_sm))
    march_columns_kernel(const In in, const Out out, Op op,
                         const column_tiling<Acc, In, Out> tiling) {
  using aggregate = scan_aggregate<Acc>;
  aggregate carry = aggregate::none();
  begin_kernel();
  GRIDSTRIDE_UNROLL_BY(1)
  for (index_t row = 0; row < out.rows(); row += tiling.rows()) {
    const column_tile tile(tiling, out, row, blockIdx.x);
    tile.load(in);
    tile.prefetch_next(in);
    __syncthreads();
    scan_column_tile<Acc>(tile, op, [&](int /*group*/, const aggregate& total) {
      const aggregate before = carry;
      carry = carry.then(total, op);
      return before;
    });
    tile.store(out);
    __syncthreads();
  }
}

template <class Acc, class In, class Out, class Op>
__global__ void __launch_bounds__(scan_tuning<Acc>::columns::threads,
                                  arch::resident_blocks(scan_tuning<Acc>::columns::threads,
                                                        scan_tuning<Acc>::columns::blocks_per_sm))
    scan_columns_kernel(const In in, const Out out, Op op, const column_tiling<Acc, In, Out> tiling,
                        const column_scan_plan<Acc> plan) {
  constexpr int max_cols = scan_tuning<Acc>::columns::max_cols;
  __shared__ raw_storage<Acc, column_look_back<Acc>::folds_in_column * max_cols> folds;
  begin_kernel();
  const int ticket = take_tile(plan.started);
  const auto [down, strip] = plan.strips.divide(ticket);
  const column_tile tile(tiling, out, index_t{down} * tiling.rows(), strip);
  const column_look_back<Acc> look_back(plan.statuses, down);
  prefetch_band(in, index_t{ticket} + plan.prefetch_distance, plan.prefetched_share);
  look_back.acquire();
  tile.load(in);
  __syncthreads();
  scan_column_tile<Acc>(tile, op, [&](int group, const scan_aggregate<Acc>& total) {
    const int col = thread_x() % tiling.cols;
    return look_back(static_cast<int>(tile.first_col) + col, total.value, group, tiling.groups,
                     folds.data() + col, max_cols, op);
  });
  look_back.release();
  tile.store(out);
}

/// `epoch` is the tiles down a strip that share a tree of statuses.
template <class Acc, class In, class Out, class Op>
void scan_column_tiles(const char* call, const In& in, const Out& out, const Op& op,
                       const column_tiling<Acc, In, Out>& tiling, int epoch, const exec& on) {
  using tuning = typename scan_tuning<Acc>::columns;
  using statuses = column_statuses<Acc>;
  const index_t tiles_down = ceil_div(out.rows(), tiling.rows());
  const auto strips = static_cast<int>(tiling.strips(out.cols()));
  require(tiles_down <= max_grid_x / strips, call, "the matrix is too large for one launch");

  const std::size_t bytes =
      scan_counter_bytes +
      bytes_of<tile_status<Acc>>(statuses::rows_for(tiles_down, epoch) * out.cols());
  const scratch_memory memory(bytes, on);
  check_in(cudaMemsetAsync(memory.data(), 0, bytes, on.stream()), call);
  auto* const counters = static_cast<std::uint64_t*>(memory.data());
  column_scan_plan<Acc> plan{
      strips,
      reinterpret_cast<unsigned*>(counters + statuses::trees),
      {reinterpret_cast<tile_status<Acc>*>(counters + scan_counter_bytes / sizeof *counters),
       static_cast<int>(out.cols()), epoch, strips, static_cast<int>(tiles_down), counters},
      0,
      0};
  if constexpr (is_row_major_view<In>) {
    // The tiles of a band of rows share out a later band, which is one range of memory.
    constexpr index_t size = size_of<typename In::value_type>;
    constexpr index_t ahead = index_t{scan_tuning<Acc>::prefetch_bytes} / size;
    if (in.ld() <= out.cols() + out.cols() / 8 && tiling.rows() * in.ld() <= 2 * ahead) {
      plan.prefetched_share = static_cast<int>(ceil_div(tiling.rows() * in.ld(), strips));
      plan.prefetch_distance = static_cast<int>(ahead / plan.prefetched_share) + strips;
    }
  }
  enqueue_all(call,
              scan_columns_kernel<stub::arg<Acc>, stub::arg<In>, stub::arg<Out>, stub::arg<Op>>,
              tiles_down * strips, tuning::threads, tiling.stager.bytes(tiling.rows()), on, in, out,
              op, tiling, plan);
}

/// `Out` is row-major, and is not empty.
template <class Acc, class In, class Out, class Op>
void scan_columns(const char* call, const In& in, const Out& out, const Op& op, const exec& on) {
  using tuning = typename scan_tuning<Acc>::columns;
  if (out.rows() <= tuning::short_column) {
    return enqueue_all(
        call,
        scan_short_columns_kernel<stub::arg<Acc>, stub::arg<In>, stub::arg<Out>, stub::arg<Op>>,
        ceil_div(out.cols(), tuning::threads), tuning::threads, 0, on, in, out, op);
  }
  const column_tiling<Acc, In, Out> tiling(in, out);
  if (out.cols() < tuning::enough_cols && out.rows() > tiling.rows()) {
    const int epoch = column_statuses<Acc>::longest_epoch(out.cols(), tuning::max_status_bytes);
    return scan_column_tiles<Acc>(call, in, out, op, tiling, epoch, on);
  }
  enqueue_all(call,
              march_columns_kernel<stub::arg<Acc>, stub::arg<In>, stub::arg<Out>, stub::arg<Op>>,
              tiling.strips(out.cols()), tuning::threads,
              tiling.stager.bytes(static_cast<int>(lesser(out.rows(), tiling.rows()))), on, in, out,
              op, tiling);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
