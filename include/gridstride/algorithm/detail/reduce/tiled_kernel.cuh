// Reduces rows that are contiguous, or computed. A block brings a tile into shared memory, so its
// loads coalesce and take no registers, whatever the width or the alignment. Each thread then folds
// a run of one row, and the threads that share a row combine their results in order.
#pragma once

#include <gridstride/algorithm/detail/reduce/row_tiles.cuh>
#include <gridstride/algorithm/detail/reduce/sink.cuh>
#include <gridstride/arch/target.cuh>
#include <gridstride/core/detail/fast_divisor.hpp>
#include <gridstride/runtime/launch.cuh>

namespace gridstride::detail {

/// A block takes a chunk of some rows, a piece at a time. Sizes are in cells.
template <class Tile>
struct tiled_rows_plan {
  using cell = typename Tile::cell;
  static constexpr int threads = reduce_rows_tuning::threads;
  static constexpr int width = vector_width<16, cell>;
  static constexpr bool reads_vectors = width > 1 && bytes_of<cell>(width) == widest_access;
  static constexpr int longest_run = Tile::run_bytes / sizeof(cell);

  tiled_rows_plan(index_t all_rows, index_t all_cells, index_t most_chunks)
      : rows(all_rows), cells(all_cells) {
    const index_t pieces = ceil_div(cells, threads * longest_run);
    const index_t even = ceil_div(cells, pieces);
    while (longest_run << row_shift < even) ++row_shift;
    const int unit = reads_vectors && row_shift > 0 ? width : 1;
    run = small_divisor(round_up(static_cast<int>(ceil_div(even, 1 << row_shift)), unit));
    piece = static_cast<int>(lesser(cells, run.value() << row_shift));
    chunk = ceil_div(pieces, lesser(pieces, most_chunks)) * piece;
    chunks = static_cast<int>(ceil_div(cells, chunk));
  }

  /// Only the rows of a block depend on their `pitch`, so that does not change the bits.
  void fit_rows(int pitch) {
    const int fitting = reduce_rows_tuning::tiled::block_bytes / (pitch * int{sizeof(cell)});
    block_rows = row_shift == 0 ? greater(fitting / threads, 1) * threads : threads >> row_shift;
    block_rows = lesser(block_rows, most_staged_bytes / (pitch * int{sizeof(cell)}));
  }

  index_t rows;
  index_t cells;      // in a row
  int row_shift = 0;  // the base-2 logarithm of the threads that share a row
  small_divisor run;
  int piece;
  index_t chunk;
  fast_divisor<int> chunks;
  int block_rows = 0;
};

/// The fold of `count` cells in shared memory, which is at least one. The first is at `position`.
template <class Plan, class Reduction, class Cell>
__device__ __forceinline__ typename Reduction::accumulator fold_run(Reduction& r, const Plan& plan,
                                                                    const Cell* run, int count,
                                                                    int position) {
  if constexpr (Plan::reads_vectors) {
    if (plan.run.value() >= Plan::width) {
      using slice = ragged_slice<1, Plan::width>;
      shared_vector_reader reader(run);
      running_total<Reduction> total;
      GRIDSTRIDE_UNROLL_BY(1)
      for (int at = 0; at < count; at += Plan::width) {
        fragment_of<span<const Cell>, slice> vector;
        reader.read(vector.vector(0));
        total.add(r, fold_vector(r, slice{position + at, 0, count - at}, 0, vector));
      }
      return total.value();
    }
  }
  auto total = r.lift(position, run[0]);
  GRIDSTRIDE_UNROLL_BY(2)
  for (int i = 1; i < count; ++i)
    total = running_total<Reduction>::append(r, total, r.lift(position + i, run[i]));
  return total;
}

/// In the first of the `1 << shift` threads that share a row, the fold of the first `count` of
/// their values. Every thread of the block calls this.
template <class Reduction, class Acc>
__device__ __forceinline__ Acc fold_sharers(Reduction& r, Acc mine, int shift, int count) {
  const warp_context warp(thread_x(), reduce_rows_tuning::threads);
  const int rank = thread_x() & ((1 << shift) - 1);
  mine = warp.reduce_in_groups(mine, lesser(1 << shift, warp_size),
                               count - rank / warp_size * warp_size, r);
  if (1 << shift <= warp_size) return mine;

  __shared__ raw_storage<Acc, reduce_rows_tuning::threads / warp_size> totals;
  if (warp.lane == 0) totals.data()[warp.index] = mine;
  __syncthreads();
  GRIDSTRIDE_UNROLL_BY(1)
  for (int i = 1; rank == 0 && i * warp_size < count; ++i)
    mine = running_total<Reduction>::append(r, mine, totals.data()[warp.index + i]);
  return mine;
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// The rows are not empty. A block has either several passes of rows, or several pieces.
template <class Reduction, class Tile, class Out>
__global__ void __launch_bounds__(reduce_rows_tuning::threads,
                                  arch::resident_blocks(reduce_rows_tuning::threads,
                                                        Tile::blocks_per_sm))
    reduce_tiled_rows_kernel(Reduction r, const Tile tile, const row_sink<Reduction, Out> sink,
                             const tiled_rows_plan<Tile> plan) {
  auto of_cells = Tile::of_cells(r);
  const auto [block, chunk] = plan.chunks.divide(static_cast<int>(blockIdx.x));
  const index_t first_row = index_t{block} * plan.block_rows;
  const auto rows = static_cast<int>(lesser(plan.rows - first_row, plan.block_rows));
  const index_t last = lesser((chunk + 1) * plan.chunk, plan.cells);
  const int row = thread_x() >> plan.row_shift;
  const int start = (thread_x() - (row << plan.row_shift)) * plan.run.value();
  arch::allow_unwritten_shared();  // the vectors at the ends of a run reach past it
  begin_kernel();

  running_total<Reduction> total;
  GRIDSTRIDE_UNROLL_BY(1)
  for (index_t first = chunk * plan.chunk; first < last; first += plan.piece) {
    const auto cells = static_cast<int>(lesser(last - first, plan.piece));
    const auto* const loaded = tile.load(r, {first_row, rows, first, cells});
    __syncthreads();
    if (plan.row_shift == 0) {
      GRIDSTRIDE_UNROLL_BY(1)
      for (int mine = row; mine < rows; mine += reduce_rows_tuning::threads)
        sink.put(r, first_row + mine, 0,
                 Tile::widen(fold_run(of_cells, plan, loaded + mine * tile.pitch(), cells, 0), 0));
      return;
    }

    auto mine = zero_bytes<typename decltype(of_cells)::accumulator>();
    if (row < rows && start < cells)
      mine = fold_run(of_cells, plan, loaded + row * tile.pitch() + start,
                      lesser(cells - start, plan.run.value()), start);
    const int sharers = row < rows ? (cells - 1) / plan.run + 1 : 0;
    mine = fold_sharers(of_cells, mine, plan.row_shift, sharers);  // its barrier frees the tile
    if (row < rows && start == 0) total.add(r, Tile::widen(mine, first));
  }
  if (row < rows && start == 0) sink.put(r, first_row + row, chunk, total.value());
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
