// y += alpha x.
#pragma once

#include <gridstride/algorithm/transform.cuh>
#include <gridstride/core/detail/arithmetic.hpp>
#include <gridstride/linalg/detail/scalar.hpp>

#include <concepts>

namespace gridstride {
namespace detail {

template <class X>
concept number_operand = operand<X> && number<operand_value_t<X>>;

template <class X, class Y>
using axpy_t = common_number_t<operand_value_t<X>, operand_value_t<Y>>;

/// `alpha * x + y`, in the type of `alpha`.
template <class Acc>
struct scale_and_add {
  template <class X, class Y>
  __device__ Y operator()(const X& x, const Y& y) const {
    return convert<Y>(multiply_add(alpha, convert<Acc>(x), convert<Acc>(y)));
  }

  Acc alpha;
};

/// The same in `Acc`, with `alpha` in device memory. The host cannot refuse such an `alpha` if an
/// integer `Acc` does not hold it, so then the calculation is done in `double`.
template <class Acc, class Alpha>
struct load_scale_and_add {
  template <class X, class Y>
  __device__ Y operator()(const X& x, const Y& y) const {
    if constexpr (std::integral<Acc> && !std::integral<Alpha>) {
      const auto real = convert<double>(*alpha);
      if (convert<double>(convert<Acc>(real)) != real) return scale_and_add<double>{real}(x, y);
    }
    const Acc factor = convert<Acc>(*alpha);
    return is_zero(factor) ? y : scale_and_add<Acc>{factor}(x, y);
  }

  const Alpha* alpha;
};

}  // namespace detail

inline namespace GRIDSTRIDE_DETAIL_PER_TU {

/// `y = alpha * x + y` over ranges or matrices, in the common type of their elements. As in
/// BLAS, an `alpha` of 0 leaves `y` as it is. `y` may be exactly `x`. Throws `argument_error` if
/// the shapes differ, they otherwise overlap, or `alpha` does not fit that type.
template <tile_shape Tile = default_tile, detail::number_operand X, detail::number_operand Y>
  requires detail::same_rank<X, Y>
void axpy(detail::any_scalar alpha, X&& x, Y&& y, const exec& on = {}) {
  using accumulator = detail::axpy_t<X, Y>;
  const auto in = detail::operand_view(x);
  const auto out = detail::operand_view(y);
  const detail::scale_and_add<accumulator> f{alpha.as<accumulator>("axpy", "alpha")};
  detail::require_matching_output<detail::in_place::allowed>("axpy", out, in);
  if (!alpha.is_zero()) detail::run_map<Tile>("axpy", on, f, out, in, out);
}

/// The same with `alpha` in device memory, read when the kernel runs. It must not lie in `y`.
/// Integers with a fractional `alpha` are computed in `double`, and the result is converted.
template <tile_shape Tile = default_tile, detail::number Alpha, detail::number_operand X,
          detail::number_operand Y>
  requires detail::same_rank<X, Y>
void axpy(const Alpha* alpha, X&& x, Y&& y, const exec& on = {}) {
  const auto out = detail::operand_view(y);
  detail::require(alpha != nullptr, "axpy", "the pointer to alpha is null");
  detail::require_disjoint("axpy", span(alpha, 1), out);
  const detail::load_scale_and_add<detail::axpy_t<X, Y>, Alpha> f{alpha};
  detail::checked_map<Tile>("axpy", on, f, out, detail::operand_view(x), out);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride
