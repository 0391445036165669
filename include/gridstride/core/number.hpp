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

template <class T, class Init, class Out>
struct accumulator {
  using type = Init;
};
template <number T, number Init, class Out>
struct accumulator<T, Init, Out> {
  using out = std::conditional_t<number<Out>, Out, Init>;
  using common = std::common_type_t<scalar_t<T>, scalar_t<Init>, scalar_t<out>>;
  using type = typename complex_if_any<common, T, Init, out>::type;
};

}  // namespace detail

/// The type in which elements of `T` are combined, starting from an `Init`, for an `Out`. For
/// numbers it is their common type, with `float` standing for 16-bit floats; otherwise `Init`.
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

/// The type of `dot` over elements of `X` and `Y`.
template <class X, class Y>
using dot_t = sum_t<accumulator_t<X, Y>>;

/// The type of `norm2` over elements of `T`: `double` for integers, and otherwise a real float.
template <class T>
using norm_t = std::conditional_t<std::is_integral_v<T>, double, detail::scalar_t<T>>;

}  // namespace gridstride
