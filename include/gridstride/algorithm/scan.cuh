// Scans of a range: one pass, under 1 MiB of scratch, and the same bits every time.
#pragma once

#include <gridstride/algorithm/detail/scan/range.cuh>
#include <gridstride/core/operators.hpp>
#include <gridstride/core/range.hpp>

namespace gridstride {

inline namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Sets `out[i]` to the fold of `in[0]` to `in[i]`, in `accumulator_t`. `op` need only be
/// associative. `out` may be exactly `in`. Throws `argument_error` if their sizes differ or they
/// otherwise overlap.
template <tile_shape Tile = default_tile, detail::range_argument In, detail::range_argument Out,
          device_callable Op>
void inclusive_scan(In&& in, Out&& out, Op op, const exec& on = {}) {
  using accumulator = accumulator_t<range_value_t<In>, range_value_t<In>, range_value_t<Out>>;
  detail::scan_range<Tile, detail::scan_kind::inclusive>(
      "inclusive_scan", view_of(in), view_of(out), detail::zero_bytes<accumulator>(), op, on);
}

/// The same with the fold of `init` and the elements before `in[i]`.
template <tile_shape Tile = default_tile, detail::range_argument In, detail::range_argument Out,
          element Init, device_callable Op>
void exclusive_scan(In&& in, Out&& out, Init init, Op op, const exec& on = {}) {
  using accumulator = accumulator_t<range_value_t<In>, Init, range_value_t<Out>>;
  detail::scan_range<Tile, detail::scan_kind::exclusive>(
      "exclusive_scan", view_of(in), view_of(out), detail::convert<accumulator>(init), op, on);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride
