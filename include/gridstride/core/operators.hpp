// The built-in operators of reductions and scans.
#pragma once

#include <gridstride/core/detail/arithmetic.hpp>
#include <gridstride/core/number.hpp>

#include <concepts>
#include <type_traits>

namespace gridstride {
namespace detail {

/// Applies `Op` to two operands of one type, or to two numbers in their common type.
template <class Op>
struct binary_operator {
  template <class T>
  __host__ __device__ constexpr T operator()(const T& a, const T& b) const {
    return Op::apply(a, b);
  }

  template <number A, number B>
    requires(!std::same_as<A, B>)
  __host__ __device__ constexpr accumulator_t<A, B> operator()(const A& a, const B& b) const {
    return Op::apply(convert<accumulator_t<A, B>>(a), convert<accumulator_t<A, B>>(b));
  }
};

struct add_op {
  template <class T>
  __host__ __device__ static constexpr T apply(const T& a, const T& b) {
    return add(a, b);
  }
};

struct multiply_op {
  template <class T>
  __host__ __device__ static constexpr T apply(const T& a, const T& b) {
    return multiply(a, b);
  }
};

template <bool Largest>
struct extreme_op {
  template <class T>
  __host__ __device__ static constexpr T apply(const T& a, const T& b) {
    return beats<Largest>(b, a) ? b : a;
  }
};

}  // namespace detail

/// `a + b`. Integers wrap, and floats are never fused with a multiplication.
struct plus : detail::binary_operator<detail::add_op> {};

/// `a * b`. Integers wrap, and floats are never fused with an addition.
struct multiplies : detail::binary_operator<detail::multiply_op> {};

/// The lesser operand by `<`, or the first of two equal ones. NaN wins.
struct minimum : detail::binary_operator<detail::extreme_op<false>> {};

/// The greater operand by `<`, or the first of two equal ones. NaN wins.
struct maximum : detail::binary_operator<detail::extreme_op<true>> {};

namespace detail {

/// Whether the operands of `Op` may be reordered. Never true of a user's operator or type.
template <class Op, class T>
inline constexpr bool is_commutative =
    number<T> && (std::same_as<Op, plus> || std::same_as<Op, multiplies> ||
                  std::same_as<Op, minimum> || std::same_as<Op, maximum>);

}  // namespace detail
}  // namespace gridstride
