// Chooses the kernel that reduces the rows of a matrix, and how rows are split. Both depend only on
// the shape, the layout and the types, so results have the same bits on every GPU.
#pragma once

#include <gridstride/algorithm/detail/reduce/reductions.cuh>
#include <gridstride/algorithm/detail/reduce/rows_kernel.cuh>
#include <gridstride/core/detail/output_checks.hpp>
#include <gridstride/runtime/detail/allocation.hpp>

namespace gridstride::detail {

/// `out` must have `count` elements: one for each row of `m`, or for each column.
template <class M, class Out>
void require_one_result_each(const char* call, const M& m, index_t count, const Out& out) {
  require(out.size() == count, call, "the matrix is ", m.shape(), " and the output has ",
          out.size(), " elements");
  require_output(call, out, m);
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Reduces each row with no second pass.
template <class Reduction, class M, class Out>
void reduce_whole_rows(const char* call, const Reduction& r, const M& m, const Out& out,
                       const exec& on) {
  using tuning = reduce_rows_tuning<typename M::value_type>;
  if constexpr (tuning::has_short_rows) {
    if (m.cols() <= tuning::short_row) {
      const auto cols = static_cast<int>(m.cols());
      const int most = tuning::threads * tuning::items / greater(cols, 1);
      const int rows = most - most % (most >= warp_size ? 8 : 1);  // so that tiles start on sectors
      return enqueue_all(call,
                         short_rows_kernel<stub::arg<Reduction>, stub::arg<M>, stub::arg<Out>>,
                         ceil_div(m.rows(), rows), tuning::threads,
                         bytes_of<typename M::value_type>(rows * (cols | 1)), on, r, m, out, rows,
                         small_divisor(runs_along_rows<M> ? greater(cols, 1) : rows));
    }
  }
  enqueue(call, warp_rows_kernel<stub::arg<Reduction>, stub::arg<M>, stub::arg<Out>>,
          ceil_div(m.rows(), tuning::threads / warp_size), tuning::threads, 0, on, r, m, out);
}

/// Splits the rows into chunks of a multiple of `unit` columns, calls `first_pass(sink, chunks,
/// length)`, and reduces the partial results if there are several chunks. `blocks` is the number of
/// blocks that the first pass needs for each chunk.
template <class Reduction, class M, class Out, class FirstPass>
void reduce_in_chunks(const char* call, const Reduction& r, const M& m, const Out& out,
                      index_t blocks, index_t unit, const exec& on, FirstPass first_pass) {
  using accumulator = typename Reduction::accumulator;
  const index_t wanted = ceil_div(reduce_rows_tuning<typename M::value_type>::blocks, blocks);
  const index_t length = round_up(ceil_div(m.cols(), wanted), unit);
  const index_t chunks = ceil_div(m.cols(), length);
  if (chunks == 1) return first_pass(row_sink<Reduction, Out>{out, {}}, chunks, length);

  const allocation memory = scratch(bytes_of<accumulator>(m.rows() * chunks), on);
  const auto partials = row_major(static_cast<accumulator*>(memory.data()), m.rows(), chunks);
  first_pass(row_sink<Reduction, Out>{out, partials}, chunks, length);
  reduce_whole_rows(call, partials_reduction<Reduction>{r}, partials, out, on);
}

/// Sets `out[row]` to `r` of each row, for views that have been checked.
template <class Reduction, class M, class Out>
void run_row_reduction(const char* call, const Reduction& r, const M& m, const Out& out,
                       const exec& on) {
  using tuning = reduce_rows_tuning<typename M::value_type>;
  if (out.empty()) return;
  if constexpr (!runs_along_rows<M> &&
                sizeof(typename Reduction::accumulator) <= tuning::max_strided_accumulator) {
    if (m.cols() <= (tuning::has_short_rows ? tuning::short_strided_row : 0))
      return reduce_whole_rows(call, r, m, out, on);

    const index_t most = m.cols() <= tuning::undivided_row ? tuning::threads : tuning::strided_rows;
    const auto rows = static_cast<int>(lesser(m.rows(), most));
    const index_t blocks = ceil_div(m.rows(), rows);
    reduce_in_chunks(
        call, r, m, out, blocks, 2 * tuning::items * (tuning::threads / rows), on,
        [&](const auto& sink, index_t chunks, index_t length) {
          enqueue_all(call, strided_rows_kernel<stub::arg<Reduction>, stub::arg<M>, stub::arg<Out>>,
                      chunks * blocks, tuning::threads, 0, on, r, m, sink, {chunks, blocks}, length,
                      small_divisor(rows));
        });
  } else {
    if (m.cols() < tuning::long_row) return reduce_whole_rows(call, r, m, out, on);
    reduce_in_chunks(
        call, r, m, out, m.rows(), 2 * tuning::threads * tuning::items, on,
        [&](const auto& sink, index_t chunks, index_t length) {
          enqueue(call, block_rows_kernel<stub::arg<Reduction>, stub::arg<M>, stub::arg<Out>>,
                  m.rows() * chunks, tuning::threads, 0, on, r, m, sink, {m.rows(), chunks},
                  length);
        });
  }
}

template <class M, class Out, class Init, class Op>
void fold_rows(const char* call, const M& m, const Out& out, const Init& init, const Op& op,
               const exec& on) {
  using accumulator = accumulator_t<typename M::value_type, Init, typename Out::value_type>;
  run_row_reduction(call, fold_reduction<accumulator, Op, true>{convert<accumulator>(init), op}, m,
                    out, on);
}

template <bool Largest, class M, class Out>
void arg_extreme_rows(const char* call, const M& m, const Out& out, const exec& on) {
  require_one_result_each(call, m, m.rows(), out);
  require(m.cols() > 0 || out.empty(), call, "the rows of a ", m.shape(), " matrix are empty");
  run_row_reduction(call, arg_extreme_reduction<typename M::value_type, Largest>{}, m, out, on);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU

}  // namespace gridstride::detail
