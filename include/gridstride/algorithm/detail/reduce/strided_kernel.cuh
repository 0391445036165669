// Reduces the rows of a column-major matrix. Neighbouring threads take neighbouring rows, and march
// along them. If a block has fewer rows than threads, its threads form groups that share the
// columns. 1- and 2-byte elements pass through shared memory, so that they load in whole vectors.
#pragma once

#include <gridstride/algorithm/detail/reduce/fold.cuh>
#include <gridstride/algorithm/detail/reduce/rows_tuning.cuh>
#include <gridstride/algorithm/detail/reduce/sink.cuh>
#include <gridstride/arch/target.cuh>
#include <gridstride/device/detail/staging.cuh>
#include <gridstride/device/shared_memory.cuh>
#include <gridstride/runtime/launch.cuh>

#include <cstddef>

namespace gridstride::detail {

/// A block takes a chunk of some rows, a step of `groups * items` columns at a time.
template <class M>
struct strided_plan {
  using T = typename M::value_type;
  using tuning = reduce_rows_tuning::strided;
  static constexpr int threads = reduce_rows_tuning::threads;
  static constexpr bool may_stage = stored_matrix<M> && sizeof(T) < 4;
  static constexpr int items =
      may_stage ? tuning::items<T> : lesser(tuning::items<T>, tuning::loads);

  /// A block takes at most `most_rows`, unless a thread can take several whole rows in one step.
  strided_plan(const M& m, int most_rows, index_t most_blocks,
               [[maybe_unused]] int accumulator_bytes) {
    const index_t most = m.cols() <= items ? threads * (items / m.cols()) : most_rows;
    const index_t even = ceil_div(m.rows(), ceil_div(m.rows(), most));
    rows = small_divisor(static_cast<int>(
        lesser(round_up(even, lesser(most_rows, tuning::row_multiple)), m.rows())));
    groups = m.cols() <= items ? 1 : threads / rows;
    row_blocks = ceil_div(m.rows(), rows.value());
    const index_t steps = ceil_div(m.cols(), groups * items);
    chunks = lesser(steps, greater(most_blocks / row_blocks, 1));
    spare_steps = steps - chunks;
    least_share = static_cast<unsigned>((index_t{1} << 31) / (chunks * chunks));

    if constexpr (may_stage) {
      end = end_of(m);
      stager = {rows.value(), m.cols() == 1 ? m.rows() : m.ld()};
      const auto cols = static_cast<int>(lesser(m.cols(), groups * items));
      if (stager.bytes(cols) <=
          bytes_of<std::byte>(most_staged_bytes - threads * accumulator_bytes))
        tile_bytes = stager.bytes(cols);
    }
  }

  /// The first column of a chunk. Each has a step, and a share of the rest that falls evenly to
  /// nothing, so the last blocks are short and the SMs finish together.
  [[nodiscard]] __device__ __forceinline__ index_t start_of(unsigned chunk) const {
    const auto later = static_cast<unsigned>(chunks) - chunk;
    const unsigned share = later * later * least_share;  // of this chunk and the later ones
    return (chunk + (chunk == 0 ? 0 : spare_steps - (spare_steps * share >> 31))) * groups * items;
  }

  small_divisor rows;  // of a block
  int groups;
  index_t row_blocks;
  index_t chunks;
  index_t spare_steps;   // beyond one for each chunk
  unsigned least_share;  // the last chunk's share of those, in units of 2^-31
  row_stager<T> stager;
  const T* end = nullptr;
  std::size_t tile_bytes = 0;  // none if short columns lie too far apart to be worth staging
};

/// For the launch bound, or 0 to leave it to the compiler.
template <class Reduction, class M>
inline constexpr int strided_blocks_per_sm =
    strided_plan<M>::may_stage && sizeof(typename Reduction::accumulator) <= 4
        ? arch::resident_blocks(reduce_rows_tuning::threads,
                                reduce_rows_tuning::strided::staging_blocks_per_sm)
        : 0;

/// The fold of `element(i)` for `count` values of `i`, which is at least one. They are `step`
/// apart, and the first is at `position`.
template <int InFlight, class Reduction, class Element>
__device__ __forceinline__ typename Reduction::accumulator fold_strided(Reduction& r, int count,
                                                                        index_t position, int step,
                                                                        Element element) {
  auto total = r.lift(position, element(0));
  GRIDSTRIDE_UNROLL_BY(InFlight)
  for (int i = 1; i < count; ++i)
    total = running_total<Reduction>::append(r, total, r.lift(position + i * step, element(i)));
  return total;
}

/// Folds the `mine` of the first `count` groups into that of the first, by a tree that keeps their
/// order. Every thread of the block calls this, and those that have no row pass a `count` of 0.
template <class Reduction, class Acc>
__device__ __forceinline__ Acc fold_groups(Reduction& r, Acc mine, int group, int groups, int count,
                                           int rows) {
  __shared__ raw_storage<Acc, reduce_rows_tuning::threads> table;
  GRIDSTRIDE_UNROLL_BY(1)
  for (int distance = 1; distance < groups; distance *= 2) {
    const int place = group & (2 * distance - 1);
    if (place == distance && group < count) table.data()[thread_x()] = mine;
    __syncthreads();
    if (place == 0 && group + distance < count)
      mine = r(mine, table.data()[thread_x() + distance * rows]);
  }
  return mine;
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// The rows are not empty. The groups interleave their columns if the reduction commutes. Otherwise
/// each takes a run, and they combine their results after every step.
template <class Reduction, class M, class Out>
__global__ void __launch_bounds__(reduce_rows_tuning::threads, strided_blocks_per_sm<Reduction, M>)
    reduce_strided_rows_kernel(Reduction r, const M m, const row_sink<Reduction, Out> sink,
                               const strided_plan<M> plan) {
  using T = typename M::value_type;
  constexpr int threads = reduce_rows_tuning::threads;
  constexpr int items = strided_plan<M>::items;
  constexpr bool interleaves = Reduction::commutative;
  const unsigned chunk = blockIdx.x / static_cast<unsigned>(plan.row_blocks);
  const index_t first_row = (blockIdx.x - chunk * plan.row_blocks) * plan.rows.value();
  const auto rows = static_cast<int>(lesser(m.rows() - first_row, plan.rows.value()));
  const index_t first_col = plan.start_of(chunk);
  const index_t last = lesser(plan.start_of(chunk + 1), m.cols());
  const int group = thread_x() / plan.rows;
  const int start = interleaves ? group : group * items;
  const int step = interleaves ? plan.groups : 1;
  const bool has_row = group < plan.groups && thread_x() % plan.rows < rows;
  begin_kernel();

  running_total<Reduction> total;
  int row = thread_x() % plan.rows;
  GRIDSTRIDE_UNROLL_BY(1)
  for (index_t first = first_col; first < last; first += plan.groups * items) {
    const auto cols = static_cast<int>(lesser(last - first, plan.groups * items));
    const int count = !has_row ? 0
                      : cols == plan.groups * items
                          ? items
                          : lesser((cols - start + step - 1) / step, items);
    [[maybe_unused]] T* tile = nullptr;
    if constexpr (strided_plan<M>::may_stage) {
      if (plan.tile_bytes != 0) {
        __syncthreads();
        tile = congruent(dynamic_shared<T>(), &m(first_row, first));
        plan.stager.template load<threads>(tile, &m(first_row, first), cols, rows, plan.end);
        arch::commit_copies();
        arch::wait_copies<0>();
        __syncthreads();
      }
    }
    const auto fold_row = [&] {
      if constexpr (strided_plan<M>::may_stage) {
        const T* const mine = tile + (start * plan.stager.pitch() + row);
        const int stride = step * plan.stager.pitch();
        if (plan.tile_bytes != 0)
          return fold_strided<16>(r, count, first + start, step,
                                  [&](int i) { return mine[i * stride]; });
      }
      const auto mine = m.row(first_row + row);
      const auto element = [&](int i) { return mine[first + start + i * index_t{step}]; };
      if constexpr (!strided_plan<M>::may_stage) {
        if (count == items) return fold_strided<items>(r, items, first + start, step, element);
      }
      return fold_strided<lesser(items, 4)>(r, count, first + start, step, element);
    };

    // Only rows that are one step long come several to a thread.
    GRIDSTRIDE_UNROLL_BY(1)
    for (; count > 0; row += threads) {
      const auto folded = fold_row();
      if (row + threads >= rows) {
        total.add(r, folded);
        break;
      }
      sink.put(r, first_row + row, chunk, folded);
    }
    if (!interleaves || first + cols == last) {
      const index_t used = interleaves ? last - first_col : ceil_div(cols, items);
      const auto all =
          fold_groups(r, total.value(), group, plan.groups,
                      has_row ? static_cast<int>(lesser(used, plan.groups)) : 0, plan.rows.value());
      total = {};
      if (has_row && group == 0) total.add(r, all);
      if (!interleaves && plan.groups > 1) __syncthreads();
    }
  }
  if (has_row && group == 0) sink.put(r, first_row + row, chunk, total.value());
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
