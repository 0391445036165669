// Computing each element from its neighbours.
#pragma once

#include <gridstride/algorithm/detail/stencil/dispatch.cuh>
#include <gridstride/algorithm/neighbors.cuh>
#include <gridstride/core/detail/output_checks.hpp>
#include <gridstride/core/range.hpp>

namespace gridstride {

inline namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Sets each element of `out` to `f(at, [z, [y,]] x)`, or to `f(at)`, where `at` is the
/// `neighbors` of that point in `in`, up to `Radius` away along each dimension. `edges` is one of
/// `boundary`. Throws `argument_error` if a size is not that of `shape`, or they overlap.
template <int Radius, detail::range_argument In, detail::range_argument Out, int Rank,
          device_callable F>
  requires(Radius >= 0 && Rank <= 3)
void stencil(In&& in, Out&& out, const extents<Rank>& shape,
             const detail::any_boundary<range_value_t<In>>& edges, F f, const exec& on = {}) {
  const auto from = view_of(in);
  const auto to = view_of(out);
  detail::require_shaped_output("stencil", to, from, shape);

  const auto size = [&](int dimension) { return dimension < 0 ? 1 : shape[dimension]; };
  using problem = detail::stencil_problem<Radius, Rank, false, view_t<In>, view_t<Out>, F>;
  detail::run_stencil(problem{from, to, {size(Rank - 3), size(Rank - 2), size(Rank - 1)}, edges, f},
                      on);
}

/// The same over matrices of any layouts, with `f(at, row, col)`.
template <int Radius, matrix In, stored_matrix Out, device_callable F>
  requires(Radius >= 0)
void stencil(const In& in, const Out& out,
             const detail::any_boundary<typename In::value_type>& edges, F f, const exec& on = {}) {
  detail::require_matching_output<detail::in_place::refused>("stencil", out, in);

  const auto to = detail::as_stored(out);
  const auto from = [&] {
    if constexpr (Out::is_row_major) return in;
    else return detail::transpose_of(in);
  }();
  using problem =
      detail::stencil_problem<Radius, 2, !Out::is_row_major, std::remove_const_t<decltype(from)>,
                              std::remove_const_t<decltype(to)>, F>;
  detail::run_stencil(problem{from, to, {1, to.rows(), to.cols()}, edges, f}, on);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride
