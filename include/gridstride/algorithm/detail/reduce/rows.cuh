// Chooses the kernel that reduces the rows of a matrix, and how rows are split. Both depend only on
// the shape, the layout and the types, so results have the same bits on every GPU.
#pragma once

#include <gridstride/algorithm/detail/reduce/kernel.cuh>
#include <gridstride/algorithm/detail/reduce/lanes_kernel.cuh>
#include <gridstride/algorithm/detail/reduce/reductions.cuh>
#include <gridstride/algorithm/detail/reduce/short_rows_kernel.cuh>
#include <gridstride/algorithm/detail/reduce/strided_kernel.cuh>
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

/// Shares out rows of `cols`, each in at most `most_chunks`.
template <class M>
lanes_plan plan_lanes(index_t cols, index_t most_chunks) {
  using tuning = reduce_rows_tuning<M>;
  constexpr int lane_step = tuning::vectors * tuning::width;
  constexpr index_t warp_piece = tuning::warp_steps * warp_size * lane_step;
  lanes_plan plan{.lanes = 1, .warps = 1, .row_shift = 0, .rows = 0, .piece = cols, .chunks = 1};
  for (; plan.lanes < warp_size && plan.lanes * lane_step < cols; ++plan.row_shift) plan.lanes *= 2;
  for (; 1 << plan.row_shift < tuning::threads && plan.warps * warp_piece < cols; ++plan.row_shift)
    plan.warps *= 2;
  plan.rows = tuning::threads >> plan.row_shift;

  if (plan.warps > 1) {
    const index_t chunks = lesser(ceil_div(cols, plan.warps * warp_piece), most_chunks);
    plan.piece = round_up(ceil_div(cols, chunks * plan.warps), warp_size * lane_step);
    plan.chunks = ceil_div(cols, plan.warps * plan.piece);
  } else {
    const index_t bytes = plan.rows * greater(cols, 1) * size_of<typename M::value_type>;
    plan.rows *= static_cast<int>(lesser(ceil_div(index_t{tuning::block_bytes}, bytes), 8));
  }
  return plan;
}

template <class Reduction, class M>
strided_plan plan_strided(const M& m) {
  constexpr int threads = reduce_rows_tuning<M>::threads;
  using tuning = typename reduce_rows_tuning<M>::template strided<typename Reduction::accumulator>;
  const bool merges =
      Reduction::commutative && m.rows() <= 2 * tuning::lanes && m.cols() > tuning::undivided_row;
  const int merged = merges ? tuning::width : 1;
  const index_t vectors = ceil_div(merged * m.rows(), tuning::width);
  const index_t most = merges || m.cols() <= tuning::undivided_row ? threads : tuning::lanes;
  const auto lanes = static_cast<int>(ceil_div(vectors, ceil_div(vectors, most)));
  const int groups = threads / lanes;
  const index_t row_blocks = ceil_div(vectors, lanes);
  const index_t length = round_up(ceil_div(m.cols(), ceil_div(tuning::blocks, row_blocks)),
                                  2 * tuning::vectors * groups * merged);
  return {small_divisor(lanes),
          groups,
          merged,
          small_divisor(lanes * tuning::width / merged),
          static_cast<unsigned>(row_blocks),
          m.cols() <= tuning::undivided_row ? m.cols() : length,
          m.shape(),
          m.rows()};
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

template <class Reduction, class M, class Out>
void reduce_by_lanes(const char* call, const Reduction& r, const M& m,
                     const row_sink<Reduction, Out>& sink, const lanes_plan& plan, const exec& on) {
  enqueue_all(call, reduce_by_lanes_kernel<stub::arg<Reduction>, stub::arg<M>, stub::arg<Out>>,
              ceil_div(m.rows(), plan.rows) * plan.chunks, reduce_rows_tuning<M>::threads, 0, on, r,
              m, sink, plan);
}

/// Calls `first_pass(sink)`, and if the rows are in several `chunks`, reduces its partial results.
template <class Reduction, class Out, class FirstPass>
void reduce_in_chunks(const char* call, const Reduction& r, const Out& out, index_t chunks,
                      const exec& on, FirstPass first_pass) {
  using accumulator = typename Reduction::accumulator;
  if (chunks == 1) return first_pass(row_sink<Reduction, Out>{out, {}});

  const allocation memory = scratch(bytes_of<accumulator>(out.size() * chunks), on);
  const auto partials = row_major(static_cast<accumulator*>(memory.data()), out.size(), chunks);
  first_pass(row_sink<Reduction, Out>{out, partials});
  lanes_plan plan = plan_lanes<row_major_view<accumulator>>(chunks, 1);
  plan.rows = reduce_rows_tuning<row_major_view<accumulator>>::threads >> plan.row_shift;
  reduce_by_lanes(call, partials_reduction<Reduction>{r}, partials,
                  row_sink<partials_reduction<Reduction>, Out>{out, {}}, plan, on);
}

/// Sets `out[row]` to `r` of each row, for views that have been checked.
template <class Reduction, class M, class Out>
void run_row_reduction(const char* call, const Reduction& r, const M& m, const Out& out,
                       const exec& on) {
  using accumulator = typename Reduction::accumulator;
  using tuning = reduce_rows_tuning<M>;
  if (out.empty()) return;
  if (m.cols() == 0) {
    const auto none = row_major(static_cast<accumulator*>(nullptr), m.rows(), 0);
    return reduce_by_lanes(call, partials_reduction<Reduction>{r}, none,
                           row_sink<partials_reduction<Reduction>, Out>{out, {}},
                           plan_lanes<row_major_view<accumulator>>(0, 1), on);
  }
  if constexpr (tuning::has_short_rows) {
    if (tuning::is_short(m.cols())) return reduce_short_rows(call, r, m, out, on);
  }

  if constexpr (!runs_along_rows<M> && tuning::template strided<accumulator>::fits) {
    strided_plan plan = plan_strided<Reduction>(m);
    const index_t chunks = ceil_div(m.cols(), plan.length);
    reduce_in_chunks(call, r, out, chunks, on, [&](const row_sink<Reduction, Out>& sink) {
      const auto launch = [&]<class In>(const In& in) {
        enqueue_all(call,
                    reduce_strided_rows_kernel<stub::arg<Reduction>, stub::arg<M>, stub::arg<In>,
                                               stub::arg<Out>>,
                    chunks * plan.row_blocks, tuning::threads, 0, on, r, in, sink, plan);
      };
      if constexpr (stored_matrix<M>) {
        if constexpr (Reduction::commutative) {  // only then may a line cross the gaps between
                                                 // columns
          if (plan.merged > 1 && !is_packed(m))
            return launch(flat_view<decltype(as_stored(m))>{as_stored(m)});
        }
        if (!is_packed(m)) plan.ld = m.ld();
        launch(span(m.data(), tensor_of(m).reach()));
      } else {
        launch(m);
      }
    });
  } else {
    const lanes_plan plan = plan_lanes<M>(m.cols(), ceil_div(tuning::blocks, m.rows()));
    reduce_in_chunks(call, r, out, plan.chunks, on, [&](const row_sink<Reduction, Out>& sink) {
      reduce_by_lanes(call, r, m, sink, plan, on);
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
