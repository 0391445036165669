// Scans down the columns of a row-major output, reading the input once. A block takes one tile. It
// learns the fold of the rows above from a chain if the matrix is wide, and otherwise looks back.
#pragma once

#include <gridstride/algorithm/detail/scan/column_chain.cuh>
#include <gridstride/algorithm/detail/scan/column_look_back.cuh>
#include <gridstride/algorithm/detail/scan/column_runs.cuh>
#include <gridstride/algorithm/detail/scan/kernel.cuh>
#include <gridstride/device/grid_stride.cuh>

#include <cstddef>
#include <cstdint>

namespace gridstride::detail {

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
    chain_columns_kernel(const In in, const Out out, Op op,
                         const column_tiling<Acc, In, Out> tiling, const column_links<Acc> links,
                         const index_t strips) {
  __shared__ raw_storage<Acc, scan_tuning<Acc>::columns::threads> folds;
  begin_kernel();
  column_chain<Acc> chain(
      links, links.started == nullptr ? static_cast<int>(blockIdx.x) : take_tile(links.started));
  if (chain.strip() >= strips) return;

  GRIDSTRIDE_UNROLL_BY(1)
  for (index_t row = index_t{chain.down()} * tiling.rows(); row < out.rows();
       row += tiling.rows()) {
    const column_tile tile(tiling, out, row, chain.strip());
    tile.load(in);
    arch::commit_copies();
    arch::wait_copies<0>();
    __syncthreads();
    scan_column_tile<Acc>(tile, op, [&](int group, const scan_aggregate<Acc>& total) {
      const int col = thread_x() % tiling.cols;
      return chain(col, total, group, folds.data() + col, op);
    });
    tile.store(out);
    if (links.first != nullptr) return;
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
  tile.load(in);
  arch::commit_copies();
  look_back.acquire();
  arch::wait_copies<0>();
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

/// A panel has at most `panel_strips`.
template <class Acc, class In, class Out, class Op>
void chain_column_tiles(const char* call, const In& in, const Out& out, const Op& op,
                        const column_tiling<Acc, In, Out>& tiling, index_t panel_strips,
                        const exec& on) {
  const index_t tiles_down = ceil_div(out.rows(), tiling.rows());
  const index_t all_strips = tiling.strips(out.cols());
  const index_t panels = ceil_div(all_strips, panel_strips);
  const index_t strips = ceil_div(all_strips, panels);
  require(tiles_down <= max_grid_x / (panels * strips), call,
          "the matrix is too large for one launch");

  const int cols = tiling.cols.value();
  const std::size_t bytes =
      tiles_down == 1 ? 0 : scan_counter_bytes + bytes_of<tile_status<Acc>>(strips * cols);
  const scratch_memory memory(bytes, on, scratch_memory::if_available{});
  auto* const scratch = static_cast<std::byte*>(memory.data());
  column_links<Acc> links{nullptr, nullptr, cols, static_cast<int>(strips), 1};
  if (scratch != nullptr) {
    check_in(cudaMemsetAsync(scratch, 0, bytes, on.stream()), call);
    links.started = reinterpret_cast<unsigned*>(scratch);
    links.first = reinterpret_cast<tile_status<Acc>*>(scratch + scan_counter_bytes);
    links.tiles_down = static_cast<int>(tiles_down);
  }
  enqueue_all(call,
              chain_columns_kernel<stub::arg<Acc>, stub::arg<In>, stub::arg<Out>, stub::arg<Op>>,
              panels * links.tiles_down.value() * strips, scan_tuning<Acc>::columns::threads,
              tiling.stager.bytes(static_cast<int>(lesser(out.rows(), tiling.rows()))), on, in, out,
              op, tiling, links, all_strips);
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
  if (!tiling.is_chained(out.cols()) && out.rows() > tiling.rows()) {
    const int epoch = column_statuses<Acc>::longest_epoch(out.cols(), tuning::max_status_bytes);
    return scan_column_tiles<Acc>(call, in, out, op, tiling, epoch, on);
  }
  const auto panel_strips = static_cast<index_t>(tuning::max_status_bytes /
                                                 bytes_of<tile_status<Acc>>(tiling.cols.value()));
  chain_column_tiles<Acc>(call, in, out, op, tiling, panel_strips, on);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
