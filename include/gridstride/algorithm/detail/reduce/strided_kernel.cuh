// Reduces the rows of a column-major matrix. A thread takes a vector of neighbouring rows, and
// marches along them.
//
// A block's threads form groups, each of which loads a part of one line at a time. A line is a
// column, or where columns are too short to fill vectors, several columns end to end.
#pragma once

#include <gridstride/algorithm/detail/reduce/fold.cuh>
#include <gridstride/algorithm/detail/reduce/rows_tuning.cuh>
#include <gridstride/algorithm/detail/reduce/sink.cuh>
#include <gridstride/core/detail/small_divisor.hpp>
#include <gridstride/runtime/launch.cuh>

namespace gridstride::detail {

struct strided_plan {
  small_divisor lanes;  // the threads of a group
  int groups;
  int merged;          // the columns in a line
  small_divisor rows;  // of a block
  unsigned row_blocks;
  index_t length;  // the columns in a chunk
  extents<2> shape;
  index_t ld;  // between columns, in the range that holds the matrix
};

/// One accumulator for each element of a vector.
template <class Reduction, int Width>
class vector_total {
 public:
  /// Adds the vectors of `mine`, which has the same elements in the first of every call. If `Full`,
  /// it has those in every vector. `column(v, j)` is the column of an element.
  template <bool Full, class View, class Slice, class Column>
  __device__ __forceinline__ void add(Reduction& r, const View& in, const Slice& mine,
                                      Column column) {
    // A built-in operator on numbers may as well take the undefined elements of a short vector.
    constexpr bool takes_anything = Reduction::commutative && number<typename View::value_type>;
    const fragment_of<View, Slice> loaded(in, mine);
    GRIDSTRIDE_UNROLL
    for (int j = 0; j < Width; ++j) {
      if (!(Full && takes_anything) && j >= mine.count(0)) continue;
      auto total = r.lift(column(0, j), loaded[j]);
      GRIDSTRIDE_UNROLL
      for (int v = 1; v < Slice::vectors; ++v) {
        if (Full || j < mine.count(v))
          total = running_total<Reduction>::append(r, total,
                                                   r.lift(column(v, j), loaded[v * Width + j]));
      }
      totals_[j] = started_ ? running_total<Reduction>::append(r, totals_[j], total) : total;
    }
    started_ = true;
  }

  __device__ __forceinline__ vector_total() {
    GRIDSTRIDE_UNROLL
    for (int j = 0; j < Width; ++j) totals_[j] = zero_bytes<typename Reduction::accumulator>();
  }

  __device__ __forceinline__ const typename Reduction::accumulator& operator[](int j) const {
    return totals_[j];
  }

 private:
  slots<typename Reduction::accumulator, Width> totals_;
  bool started_ = false;
};

/// Folds the `count` rows of `table` into the first, by a tree that keeps their order. Only its
/// first `used` columns hold values.
template <int Threads, class Reduction, class Acc>
__device__ __forceinline__ void fold_table(Reduction& r, Acc* table, int count, small_divisor cols,
                                           int used) {
  GRIDSTRIDE_UNROLL_BY(1)
  for (int distance = 1; distance < count; distance *= 2) {
    GRIDSTRIDE_UNROLL_BY(1)
    for (int i = thread_x(); (i / cols * 2 + 1) * distance < count; i += Threads) {
      Acc* const first = table + i / cols * 2 * distance * cols.value() + i % cols;
      if (i % cols < used) *first = r(*first, first[distance * cols.value()]);
    }
    __syncthreads();
  }
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// `in` is `M` itself if that is computed, and otherwise a range that holds it. The groups
/// interleave their lines if the reduction commutes, and otherwise each takes a run.
template <class Reduction, class M, class In, class Out>
__global__ void __launch_bounds__(reduce_rows_tuning<M>::threads)
    reduce_strided_rows_kernel(Reduction r, const In in, const row_sink<Reduction, Out> sink,
                               const strided_plan plan) {
  using accumulator = typename Reduction::accumulator;
  using tuning = typename reduce_rows_tuning<M>::template strided<accumulator>;
  constexpr int threads = reduce_rows_tuning<M>::threads;
  constexpr int width = tuning::width;
  const index_t chunk = blockIdx.x / plan.row_blocks;
  const index_t first_row = index_t{blockIdx.x % plan.row_blocks} * plan.rows.value();
  const index_t first_col = chunk * plan.length;
  const index_t cols = lesser(plan.length, plan.shape[1] - first_col);

  const int group = thread_x() / plan.lanes;
  const int place = thread_x() % plan.lanes * width;  // in the block's part of a line
  const auto elements =
      static_cast<int>(lesser(plan.merged * plan.shape[0] - first_row - place, width));
  const index_t run = Reduction::commutative ? plan.merged : ceil_div(cols, plan.groups);
  const int step = Reduction::commutative ? plan.groups * plan.merged : 1;  // in columns
  const index_t last_col =
      first_col + (Reduction::commutative ? cols : lesser((group + 1) * run, cols));
  index_t col = group < plan.groups && elements > 0 ? first_col + group * run : last_col;

  vector_total<Reduction, width> total;
  const auto add = [&]<bool Full>() {
    constexpr int count = tuning::vectors;
    const auto column = [&](int v, int j) { return col + v * step + (place + j) / plan.rows; };
    if constexpr (stored_matrix<M>) {
      const index_t stride = step * plan.ld;
      const index_t left =
          Full ? count * stride + width : (last_col - col) * plan.ld - first_row - place;
      total.template add<Full>(r, in,
                               ragged_slice<count, width, index_t>{
                                   col * plan.ld + first_row + place, stride, left, elements},
                               column);
    } else if constexpr (Full) {
      total.template add<Full>(r, in.row(first_row + place), thread_slice<count, 1>{col, step},
                               column);
    } else {
      total.template add<Full>(r, in.row(first_row + place),
                               ragged_slice<count, 1>{col, step, static_cast<int>(last_col - col)},
                               column);
    }
  };
  begin_kernel();
  GRIDSTRIDE_UNROLL_BY(1)
  for (; col + (tuning::vectors - 1) * step + plan.merged <= last_col;
       col += tuning::vectors * step)
    add.template operator()<true>();
  if (col < last_col) add.template operator()<false>();

  auto* const table = static_cast<accumulator*>(
      static_shared<bytes_of<accumulator>(threads * width), alignof(accumulator)>());
  GRIDSTRIDE_UNROLL
  for (int j = 0; j < width; ++j) table[thread_x() * width + j] = total[j];
  __syncthreads();
  const auto rows = static_cast<int>(lesser(plan.shape[0] - first_row, plan.rows.value()));
  const index_t totals = Reduction::commutative ? lesser(cols, step) : ceil_div(cols, run);
  fold_table<threads>(r, table, static_cast<int>(totals), plan.rows, rows);
  GRIDSTRIDE_UNROLL_BY(1)
  for (int i = thread_x(); i < rows; i += threads) sink.put(r, first_row + i, chunk, table[i]);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
