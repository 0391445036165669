// Reordering the axes of an array.
#pragma once

#include <gridstride/algorithm/copy.cuh>
#include <gridstride/algorithm/detail/transpose/permute.cuh>
#include <gridstride/algorithm/transpose.cuh>
#include <gridstride/core/detail/output_checks.hpp>
#include <gridstride/core/range.hpp>

#include <concepts>

namespace gridstride {

inline namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Axis `i` of `out` is axis `order[i]` of `in`, as in NumPy's `transpose`. Both are contiguous,
/// with the slowest axis first, and `shape` is that of `in`. It uses no scratch. Throws
/// `argument_error` if a size is not that of `shape`, `order` does not name each axis once, or they
/// overlap.
template <detail::range_argument In, detail::range_argument Out, int Rank>
  requires detail::contiguous_range<In> && detail::contiguous_range<Out> &&
           std::same_as<range_value_t<In>, range_value_t<Out>> && (Rank <= detail::max_axes)
void permute(In&& in, Out&& out, const extents<Rank>& shape, const detail::axis_order& order,
             const exec& on = {}) {
  constexpr const char* call = "permute";
  using T = range_value_t<In>;
  detail::require_writable<view_t<Out>>();
  const span<const T> from = view_of(in);
  const span<T> to = view_of(out);
  detail::require_shaped_output(call, to, from, shape);
  detail::run_permute(call, from, to,
                      detail::permutation_of(call, from.data(), to.data(), shape, order), on);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride
