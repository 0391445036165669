// Scans of each row or column of a matrix.
#pragma once

#include <gridstride/algorithm/detail/scan/columns.cuh>
#include <gridstride/algorithm/detail/scan/rows.cuh>
#include <gridstride/algorithm/detail/scan/short_rows.cuh>
#include <gridstride/core/detail/output_checks.hpp>
#include <gridstride/core/matrix.hpp>
#include <gridstride/core/operators.hpp>

namespace gridstride {
namespace detail {
namespace GRIDSTRIDE_DETAIL_PER_TU {

template <class In, class Out, class Op>
void scan_rows(const char* call, const In& in, const Out& out, const Op& op, const exec& on) {
  using accumulator =
      accumulator_t<typename In::value_type, typename In::value_type, typename Out::value_type>;
  using tuning = scan_tuning<accumulator>;
  if (out.empty()) return;
  if constexpr (!Out::is_row_major && tuning::columns::fit) {
    scan_columns<accumulator>(call, transpose_of(in), out.transposed(), op, on);
  } else {
    if constexpr (Out::is_row_major && tuning::short_rows::fit) {
      if (tuning::short_rows::suit(out.rows(), out.cols(), size_of<typename Out::value_type>))
        return scan_short_rows<accumulator>(call, in, out, op, on);
    }
    run_scan<default_tile>(call, row_scan<accumulator, In, Out, Op>(in, out, op), on);
  }
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace detail

inline namespace GRIDSTRIDE_DETAIL_PER_TU {

/// An `inclusive_scan` of each row, for matrices of any layouts. `out` may be exactly `in`. Throws
/// `argument_error` if their shapes differ or they otherwise overlap.
template <matrix In, stored_matrix Out, device_callable Op>
void inclusive_scan_rows(const In& in, const Out& out, Op op, const exec& on = {}) {
  detail::require_matching_output<detail::in_place::allowed>("inclusive_scan_rows", out, in);
  detail::scan_rows("inclusive_scan_rows", in, out, op, on);
}

/// The same for each column.
template <matrix In, stored_matrix Out, device_callable Op>
void inclusive_scan_cols(const In& in, const Out& out, Op op, const exec& on = {}) {
  detail::require_matching_output<detail::in_place::allowed>("inclusive_scan_cols", out, in);
  detail::scan_rows("inclusive_scan_cols", detail::transpose_of(in), out.transposed(), op, on);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride
