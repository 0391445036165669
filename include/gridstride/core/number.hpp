// The types in which numbers are accumulated.
#pragma once

#include <gridstride/core/detail/convert.hpp>
#include <gridstride/core/detail/number_traits.hpp>
#include <gridstride/core/element.hpp>

#include <concepts>
#include <cstdint>
#include <type_traits>

namespace gridstride {
namespace detail {

/// An output may widen the type of the `Operands`, but never takes away their sign.
template <class Operands, class Out>
struct widened : std::common_type<Operands, Out> {};
template <std::signed_integral Operands, class Out>
  requires loses_sign<Operands, Out>
struct widened<Operands, Out> : std::make_signed<std::common_type_t<Operands, Out>> {};

template <class T, class Init, class Out>
struct accumulator {
  using type = Init;
};
template <number T, number Init, class Out>
struct accumulator<T, Init, Out> {
  using out = std::conditional_t<number<Out>, Out, Init>;
  using operands = std::common_type_t<scalar_t<T>, scalar_t<Init>>;
  using common = typename widened<operands, scalar_t<out>>::type;
  using type = typename complex_if_any<common, T, Init, out>::type;
};

/// The type in which two numbers are combined as equals: their common type, but 64 signed bits
/// where that would turn a negative integer into a large positive one.
template <class A, class B>
using common_number_t =
    std::conditional_t<loses_sign<A, B>, std::int64_t, typename accumulator<A, B, B>::type>;

}  // namespace detail

/// The type in which elements of `T` are combined, starting from an `Init`, for an `Out`. For
/// numbers it is their common type, with `float` standing for 16-bit floats, except that an
/// unsigned `Out` does not make it unsigned. For other types it is `Init`.
template <class T, class Init = T, class Out = Init>
using accumulator_t = typename detail::accumulator<std::remove_cv_t<T>, std::remove_cv_t<Init>,
                                                   std::remove_cv_t<Out>>::type;

/// The type of a sum of `T`: 64 bits for integers, otherwise `accumulator_t<T>`.
template <class T>
using sum_t = std::conditional_t<
    std::is_integral_v<T>,
    std::conditional_t<std::is_unsigned_v<T> && !std::same_as<std::remove_cv_t<T>, bool>,
                       std::uint64_t, std::int64_t>,
    accumulator_t<T>>;

/// The type of `dot` over elements of `X` and `Y`. For integers it is signed if either is.
template <class X, class Y>
using dot_t = sum_t<detail::common_number_t<std::remove_cv_t<X>, std::remove_cv_t<Y>>>;

/// The type of `norm2` over elements of `T`: `double` for integers, and otherwise a real float.
template <class T>
using norm_t = std::conditional_t<std::is_integral_v<T>, double, detail::scalar_t<T>>;

}  // namespace gridstride
