// Reduces short rows. A block stages many in shared memory, and one thread reduces each.
#pragma once

#include <gridstride/algorithm/detail/reduce/fold.cuh>
#include <gridstride/algorithm/detail/reduce/rows_tuning.cuh>
#include <gridstride/algorithm/detail/reduce/sink.cuh>
#include <gridstride/core/detail/small_divisor.hpp>
#include <gridstride/device/detail/staging.cuh>
#include <gridstride/device/shared_memory.cuh>
#include <gridstride/runtime/launch.cuh>

namespace gridstride::detail {

struct short_rows_plan {
  int rows;             // of a block
  bool is_one_run;      // whether the tile is copied as it lies in memory
  small_divisor inner;  // its vectors if so, and otherwise the cells of its contiguous dimension
};

/// Loads `count` rows from `first` on into a tile whose pitch is odd, to avoid bank conflicts.
template <class M, class T>
__device__ __forceinline__ void stage_short_rows(const M& m, index_t first, int count,
                                                 const short_rows_plan& plan, T* tile) {
  using tuning = reduce_rows_tuning<M>;
  const auto cols = static_cast<int>(m.cols());
  const small_divisor inner = plan.inner;
  const auto for_each_cell = [&](auto visit) {
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < tuning::items; ++i) {
      const int cell = i * tuning::threads + thread_x();
      if constexpr (runs_along_rows<M>) visit(i, cell < count * cols, cell / inner, cell % inner);
      else visit(i, cell < plan.rows * cols && cell % inner < count, cell % inner, cell / inner);
    }
  };

  slots<T, tuning::items> values;
  for_each_cell([&](int i, bool inside, int row, int col) {
    values[i] = m(first + (inside ? row : 0), inside ? col : 0);
  });
  for_each_cell([&](int i, bool inside, int row, int col) {
    if (inside) tile[row * (cols | 1) + col] = values[i];
  });
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// The rows are not empty.
template <class Reduction, class M, class Out>
__global__ void __launch_bounds__(reduce_rows_tuning<M>::threads)
    reduce_short_rows_kernel(Reduction r, const M m, const Out out, const short_rows_plan plan) {
  using T = typename M::value_type;
  using tuning = reduce_rows_tuning<M>;
  const index_t first = index_t{blockIdx.x} * plan.rows;
  const auto count = static_cast<int>(lesser(m.rows() - first, plan.rows));
  const auto cols = static_cast<int>(m.cols());
  T* tile = dynamic_shared<T>();
  begin_kernel();
  if (!plan.is_one_run) {
    stage_short_rows(m, first, count, plan, tile);
  } else if constexpr (is_row_major_view<M>) {
    tile = staged_rows<T>::congruent(tile, &m(first, 0));
    staged_rows<T>{tile, 0, 1, count * cols, plan.inner}.template load<tuning::threads>(
        &m(first, 0), 0);
    arch::commit_copies();
    arch::wait_copies<0>();
  }
  __syncthreads();

  const int pitch = plan.is_one_run ? cols : cols | 1;
  GRIDSTRIDE_UNROLL_BY(1)
  for (int row = thread_x(); row < count; row += tuning::threads) {
    const T* const mine = tile + row * pitch;
    auto total = r.lift(0, mine[0]);
    GRIDSTRIDE_UNROLL_BY(4)
    for (int col = 1; col < cols; ++col)
      total = running_total<Reduction>::append(r, total, r.lift(col, mine[col]));
    store_result(out, first + row, r.finish(total));
  }
}

template <class Reduction, class M, class Out>
void reduce_short_rows(const char* call, const Reduction& r, const M& m, const Out& out,
                       const exec& on) {
  using T = typename M::value_type;
  using tuning = reduce_rows_tuning<M>;
  const auto cols = static_cast<int>(m.cols());
  bool is_one_run = false;
  if constexpr (is_row_major_view<M>) is_one_run = is_packed(m);

  const int most =
      (is_one_run ? tuning::block_bytes / int{sizeof(T)} : tuning::threads * tuning::items) / cols;
  const int rows = most - most % (most >= warp_size ? 8 : 1);  // so that tiles start on sectors
  const short_rows_plan plan{rows, is_one_run,
                             is_one_run ? staged_rows<T>::vectors_in(rows * cols)
                                        : small_divisor(runs_along_rows<M> ? cols : rows)};
  enqueue_all(call, reduce_short_rows_kernel<stub::arg<Reduction>, stub::arg<M>, stub::arg<Out>>,
              ceil_div(m.rows(), rows), tuning::threads,
              bytes_of<T>(rows * (is_one_run ? cols : cols | 1)) + 2 * widest_access, on, r, m, out,
              plan);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
