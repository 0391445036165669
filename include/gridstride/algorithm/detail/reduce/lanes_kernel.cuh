// Reduces rows that are contiguous, or computed. A row gets as many threads as its length needs,
// from one lane to a block, and they load it in vectors wherever it starts.
#pragma once

#include <gridstride/algorithm/detail/reduce/fold.cuh>
#include <gridstride/algorithm/detail/reduce/rows_tuning.cuh>
#include <gridstride/algorithm/detail/reduce/sink.cuh>
#include <gridstride/arch/prefetch.cuh>
#include <gridstride/device/grid_stride.cuh>
#include <gridstride/runtime/launch.cuh>

namespace gridstride::detail {

/// How threads share the rows. `lanes` and `warps` are powers of two.
struct lanes_plan {
  int lanes;       // of a warp, that share a row
  int warps;       // that share a chunk of a row; more than one only if each is whole
  int row_shift;   // the base-2 logarithm of the threads that share a chunk
  int rows;        // that a block takes, a few at a time
  index_t piece;   // the columns of one warp
  index_t chunks;  // in a row
};

/// In the first of `lanes` neighbouring lanes, their fold of `[first, first + length)`. Every lane
/// of the warp passes the same `length`, which is not 0.
template <int Count, int Width, class Reduction, class View>
__device__ __forceinline__ typename Reduction::accumulator fold_by_lanes(Reduction& r,
                                                                         const warp_context& warp,
                                                                         int lanes, index_t first,
                                                                         index_t length,
                                                                         const View& in) {
  const int lane = warp.lane & (lanes - 1);
  const int stride = lanes * Width;
  const auto lanes_with = [&](index_t elements) {
    return (static_cast<int>(lesser(elements, stride)) + Width - 1) / Width;
  };
  running_total<Reduction> total;

  // Lanes take turns at the vectors, so that their loads coalesce. To keep the order of operands,
  // they must therefore combine their results after every vector.
  const auto add = [&]<class Slice>(const Slice& mine, int left) {
    const fragment_of<View, Slice> loaded(in, mine);
    GRIDSTRIDE_UNROLL
    for (int v = 0; v < Count; ++v) {
      if (!Slice::is_whole && v * stride >= left) break;
      if constexpr (Reduction::commutative) {
        if (mine.count(v) > 0) total.add(r, fold_vector(r, mine, v, loaded));
      } else {
        const auto folded = warp.reduce_in_groups(
            mine.count(v) > 0 ? fold_vector(r, mine, v, loaded) : total.value(), lanes,
            lanes_with(left - v * stride), r);
        if (lane == 0) total.add(r, folded);
      }
    }
  };

  GRIDSTRIDE_UNROLL_BY(1)
  for (index_t start = first + lane * Width, rest = length; rest > 0;
       start += Count * stride, rest -= Count * stride) {
    const auto left = static_cast<int>(lesser(rest, Count * stride));
    if (Reduction::commutative && left == Count * stride)
      add(thread_slice<Count, Width>{start, stride}, left);
    else add(ragged_slice<Count, Width>{start, stride, left - lane * Width}, left);
  }
  if constexpr (!Reduction::commutative) return total.value();
  else return warp.reduce_in_groups(total.value(), lanes, lanes_with(length), r);
}

template <class M>
__device__ __forceinline__ auto row_to_fold(const M& m, index_t row) {
  if constexpr (stored_matrix<M>) return row_and_rest(m, row);
  else return rereadable<decltype(m.row(row))>{m.row(row)};
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

template <class Reduction, class M, class Out>
__global__ void __launch_bounds__(reduce_rows_tuning<M>::threads,
                                  sizeof(typename Reduction::accumulator) <= 16 ? 3 : 1)
    reduce_by_lanes_kernel(Reduction r, const M m, const row_sink<Reduction, Out> sink,
                           const lanes_plan plan) {
  using accumulator = typename Reduction::accumulator;
  using tuning = reduce_rows_tuning<M>;
  const warp_context warp(thread_x(), tuning::threads);
  const index_t block = blockIdx.x / static_cast<unsigned>(plan.chunks);
  const index_t chunk = blockIdx.x - block * plan.chunks;
  const index_t first_row = block * plan.rows;
  const auto rows = static_cast<int>(lesser(m.rows() - first_row, plan.rows));
  const int place = warp.index & (plan.warps - 1);
  const index_t first = (chunk * plan.warps + place) * plan.piece;
  const index_t length = lesser(m.cols() - first, plan.piece);

  // A thread has no loads in flight while it folds, so what it needs next is prefetched.
  if constexpr (is_row_major_view<M>) {
    if (plan.lanes < warp_size) {
      if (thread_x() == 0 && m.ld() < 2 * m.cols())
        prefetch_elements(row_and_rest(m, first_row), 0, (rows - 1) * m.ld() + m.cols());
    } else if (warp.lane == 0 && length > 0 && thread_x() >> plan.row_shift < rows) {
      prefetch_elements(row_and_rest(m, first_row + (thread_x() >> plan.row_shift)), first,
                        first + lesser(length, tuning::prefetched_steps * warp_size *
                                                   tuning::vectors * tuning::width));
    }
  }
  begin_kernel();
  GRIDSTRIDE_UNROLL_BY(1)
  for (int done = 0; done < rows; done += tuning::threads >> plan.row_shift) {
    // Lanes that have no row repeat the last, since they must take part in the shuffles.
    const int mine = done + (thread_x() >> plan.row_shift);
    const index_t row = first_row + lesser(mine, rows - 1);
    auto total = zero_bytes<accumulator>();
    if (length > 0)
      total = fold_by_lanes<tuning::vectors, tuning::width>(r, warp, plan.lanes, first, length,
                                                            row_to_fold(m, row));
    const bool is_first = (thread_x() & ((1 << plan.row_shift) - 1)) == 0 && mine < rows;
    if (plan.warps > 1) {  // the block then makes one pass
      accumulator* const totals = warp_slots<accumulator>() + warp.index;
      if (warp.lane == 0) *totals = total;
      __syncthreads();
      GRIDSTRIDE_UNROLL_BY(1)
      for (int i = 1; is_first && i < plan.warps && first + i * plan.piece < m.cols(); ++i)
        total = r(total, totals[i]);
    }
    if (is_first && m.cols() == 0) sink.put_empty(r, row);
    else if (is_first) sink.put(r, row, chunk, total);
  }
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
