// Reductions of segments of any lengths.
#pragma once

#include <gridstride/algorithm/detail/scan/segments.cuh>
#include <gridstride/core/detail/output_checks.hpp>
#include <gridstride/core/operators.hpp>
#include <gridstride/core/range.hpp>
#include <gridstride/device/grid_stride.cuh>

#include <concepts>

namespace gridstride {
namespace detail {

template <class R>
concept offset_range = range_argument<R> && std::integral<range_value_t<R>>;

}  // namespace detail

inline namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Sets `out[s]` to the fold of `init` and the elements from `offsets[s]` up to `offsets[s + 1]`.
/// The offsets ascend and lie within `in`; if not, `out` is unspecified, and nothing else is
/// written. Throws `argument_error` unless there is one more of them than results, or if `out`
/// overlaps an input.
template <tile_shape Tile = default_tile, detail::range_argument In, detail::offset_range Offsets,
          detail::range_argument Out, element Init, device_callable Op>
void reduce_segments(In&& in, Offsets&& offsets, Out&& out, Init init, Op op, const exec& on = {}) {
  constexpr const char* call = "reduce_segments";
  using accumulator = accumulator_t<range_value_t<In>, Init, range_value_t<Out>>;
  const auto values = view_of(in);
  const auto starts = view_of(offsets);
  const auto results = view_of(out);
  detail::require(starts.size() == results.size() + 1 || (starts.empty() && results.empty()), call,
                  "there are ", starts.size(), " offsets for ", results.size(),
                  " results; there must be one more");
  detail::require_output(call, results, values, starts);
  detail::run_segment_reduction<Tile>(call, values, starts, results,
                                      detail::convert<accumulator>(init), op, on);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride
