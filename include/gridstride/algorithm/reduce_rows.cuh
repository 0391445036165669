// Reductions of each row or column of a matrix.
#pragma once

#include <gridstride/algorithm/detail/reduce/reductions.cuh>
#include <gridstride/algorithm/detail/reduce/rows_kernel.cuh>
#include <gridstride/core/matrix.hpp>

#include <concepts>

namespace gridstride {
namespace detail {

template <class Out, class M>
concept holds_indexed =
    range_argument<Out> && std::same_as<range_value_t<Out>, indexed<typename M::value_type>>;

/// `out` must have `lines` elements.
template <class M, class Out>
void require_line_results(const char* call, const M& m, index_t lines, const Out& out) {
  require_writable<Out>();
  require(out.size() == lines, call, "the matrix is ", m.shape(), " and the output has ",
          out.size(), " elements");
  require_distinct_elements(call, out);
  require_disjoint(call, m, out);
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

template <class M, class Out, class Init, class Op>
void fold_rows(const char* call, const M& m, const Out& out, const Init& init, const Op& op,
               const exec& on) {
  using accumulator = accumulator_t<typename M::value_type, Init, typename Out::value_type>;
  run_row_reduction(call, fold_reduction<accumulator, Op, true>{convert<accumulator>(init), op}, m,
                    out, on);
}

template <bool Largest, class M, class Out>
void arg_extreme_rows(const char* call, const M& m, const Out& out, const exec& on) {
  require_line_results(call, m, m.rows(), out);
  require(m.cols() > 0 || out.empty(), call, "the rows of a ", m.shape(), " matrix are empty");
  run_row_reduction(call, arg_extreme_reduction<typename M::value_type, Largest>{}, m, out, on);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace detail

inline namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Sets `out[r]` to the `reduce` of row `r`. Throws `argument_error` if `out` has the wrong size or
/// overlaps `m`.
template <matrix M, detail::range_argument Out, element Init, device_callable Op>
void reduce_rows(const M& m, Out&& out, Init init, Op op, const exec& on = {}) {
  detail::require_line_results("reduce_rows", m, m.rows(), view_of(out));
  detail::fold_rows("reduce_rows", m, view_of(out), init, op, on);
}

/// The same for each column.
template <matrix M, detail::range_argument Out, element Init, device_callable Op>
void reduce_cols(const M& m, Out&& out, Init init, Op op, const exec& on = {}) {
  detail::require_line_results("reduce_cols", m, m.cols(), view_of(out));
  detail::fold_rows("reduce_cols", detail::transpose_of(m), view_of(out), init, op, on);
}

/// Sets `out[r]` to the `argmin` of row `r`: its first least element or first NaN, and that one's
/// column. Throws `argument_error` if `out` has the wrong size or overlaps `m`, or the rows are
/// empty.
template <matrix M, detail::holds_indexed<M> Out>
void argmin_rows(const M& m, Out&& out, const exec& on = {}) {
  detail::arg_extreme_rows<false>("argmin_rows", m, view_of(out), on);
}

/// The same with `argmax`.
template <matrix M, detail::holds_indexed<M> Out>
void argmax_rows(const M& m, Out&& out, const exec& on = {}) {
  detail::arg_extreme_rows<true>("argmax_rows", m, view_of(out), on);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride
