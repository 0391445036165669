// Reductions of each row or column of a matrix.
#pragma once

#include <gridstride/algorithm/detail/reduce/rows.cuh>
#include <gridstride/core/matrix.hpp>

#include <concepts>

namespace gridstride {
namespace detail {

template <class Out, class M>
concept holds_indexed =
    range_argument<Out> && std::same_as<range_value_t<Out>, indexed<typename M::value_type>>;

}  // namespace detail

inline namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Sets `out[r]` to the `reduce` of row `r`. Throws `argument_error` if `out` has the wrong size or
/// overlaps `m`.
template <matrix M, detail::range_argument Out, element Init, device_callable Op>
void reduce_rows(const M& m, Out&& out, Init init, Op op, const exec& on = {}) {
  detail::require_one_result_each("reduce_rows", m, m.rows(), view_of(out));
  detail::fold_rows("reduce_rows", m, view_of(out), init, op, on);
}

/// The same for each column.
template <matrix M, detail::range_argument Out, element Init, device_callable Op>
void reduce_cols(const M& m, Out&& out, Init init, Op op, const exec& on = {}) {
  detail::require_one_result_each("reduce_cols", m, m.cols(), view_of(out));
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
