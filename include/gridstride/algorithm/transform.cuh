// Applying a function to each element.
#pragma once

#include <gridstride/algorithm/detail/map.cuh>
#include <gridstride/core/callable.hpp>
#include <gridstride/core/number.hpp>

namespace gridstride {

inline namespace GRIDSTRIDE_DETAIL_PER_TU {

/// `out[i] = f(in[i])`, converted to the type of `out`, over ranges or over matrices of any
/// layouts. `out` may be exactly `in`. Throws `argument_error` if the shapes differ or they
/// otherwise overlap.
template <tile_shape Tile = default_tile, detail::operand In, detail::operand Out,
          device_callable F>
  requires detail::same_rank<In, Out>
void transform(In&& in, Out&& out, F f, const exec& on = {}) {
  detail::checked_map<Tile>("transform", on, f, detail::operand_view(out),
                            detail::operand_view(in));
}

/// `out[i] = f(in1[i], in2[i])`, by the same rules.
template <tile_shape Tile = default_tile, detail::operand In1, detail::operand In2,
          detail::operand Out, device_callable F>
  requires detail::same_rank<In1, In2, Out>
void transform(In1&& in1, In2&& in2, Out&& out, F f, const exec& on = {}) {
  detail::checked_map<Tile>("transform", on, f, detail::operand_view(out),
                            detail::operand_view(in1), detail::operand_view(in2));
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride
