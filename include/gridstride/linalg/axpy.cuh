// y += alpha x.
#pragma once

#include <gridstride/algorithm/transform.cuh>
#include <gridstride/core/detail/arithmetic.hpp>
#include <gridstride/linalg/detail/scalar.hpp>

#include <type_traits>

namespace gridstride {
namespace detail {

template <class X>
concept number_operand = operand<X> && number<operand_value_t<X>>;

template <class X, class Y>
using axpy_t = accumulator_t<operand_value_t<X>, operand_value_t<Y>>;

/// `Alpha` is a number, or a pointer to one.
template <class Acc, class Alpha>
struct scale_and_add {
  template <class X, class Y>
  __device__ Y operator()(const X& x, const Y& y) const {
    if constexpr (std::is_pointer_v<Alpha>) {
      const Acc factor = convert<Acc>(*alpha);
      return is_zero(factor) ? y
                             : convert<Y>(multiply_add(factor, convert<Acc>(x), convert<Acc>(y)));
    } else {
      return convert<Y>(multiply_add(alpha, convert<Acc>(x), convert<Acc>(y)));
    }
  }

  Alpha alpha;
};

}  // namespace detail

inline namespace GRIDSTRIDE_DETAIL_PER_TU {

/// `y = alpha * x + y` over ranges or matrices, in the `accumulator_t` of their elements. As in
/// BLAS, an `alpha` of 0 leaves `y` as it is. `y` may be exactly `x`. Throws `argument_error` if
/// the shapes differ, they otherwise overlap, or `alpha` does not fit that type.
template <tile_shape Tile = default_tile, detail::number_operand X, detail::number_operand Y>
  requires detail::same_rank<X, Y>
void axpy(detail::any_scalar alpha, X&& x, Y&& y, const exec& on = {}) {
  using accumulator = detail::axpy_t<X, Y>;
  const auto in = detail::operand_view(x);
  const auto out = detail::operand_view(y);
  const detail::scale_and_add<accumulator, accumulator> f{alpha.as<accumulator>("axpy", "alpha")};
  detail::require_matching_output<detail::in_place::allowed>("axpy", out, in);
  if (!alpha.is_zero()) detail::run_map<Tile>("axpy", on, f, out, in, out);
}

/// The same with `alpha` in device memory, read when the kernel runs. It must not lie in `y`.
template <tile_shape Tile = default_tile, detail::number Alpha, detail::number_operand X,
          detail::number_operand Y>
  requires detail::same_rank<X, Y>
void axpy(const Alpha* alpha, X&& x, Y&& y, const exec& on = {}) {
  const auto out = detail::operand_view(y);
  detail::require(alpha != nullptr, "axpy", "the pointer to alpha is null");
  detail::require_disjoint("axpy", span(alpha, 1), out);
  const detail::scale_and_add<detail::axpy_t<X, Y>, const Alpha*> f{alpha};
  detail::checked_map<Tile>("axpy", on, f, out, detail::operand_view(x), out);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride
