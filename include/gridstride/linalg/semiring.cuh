// Other meanings for the sum and the product in `gemm`.
#pragma once

#include <gridstride/arch/extreme.cuh>
#include <gridstride/core/callable.hpp>
#include <gridstride/core/detail/arithmetic.hpp>

#include <concepts>
#include <limits>
#include <type_traits>

namespace gridstride {

/// `add` is associative, `zero<T>()` changes nothing that it is added to, and the product of two
/// zeros is zero. Neither operation need be commutative. All three are called on the device.
template <class S, class T>
concept semiring = device_callable<S> && requires(const S s, const T x) {
  { s.template zero<T>() } -> std::convertible_to<T>;
  { s.add(x, x) } -> std::convertible_to<T>;
  { s.multiply(x, x) } -> std::convertible_to<T>;
};

namespace detail {

template <class T>
concept ordered_number = std::is_arithmetic_v<T>;

/// Infinity, or the end of an integer's range.
template <class T>
inline constexpr T highest =
    std::numeric_limits<T>::has_infinity ? std::numeric_limits<T>::infinity()
                                         : std::numeric_limits<T>::max();
template <class T>
inline constexpr T lowest = std::numeric_limits<T>::has_infinity ? static_cast<T>(-highest<T>)
                                                                 : std::numeric_limits<T>::lowest();

/// `x + y`, or the end of the range that it would pass.
template <std::integral T>
__host__ __device__ __forceinline__ T saturating_add(T x, T y) {
  if constexpr (std::is_signed_v<T>) {
    if (y < 0) return add(greater(x, static_cast<T>(lowest<T> - y)), y);
  }
  return add(lesser(x, static_cast<T>(highest<T> - y)), y);
}

template <bool Largest>
struct tropical {
  template <ordered_number T>
    requires(!Largest || std::is_signed_v<T>)  // or minus infinity would be a length of 0
  __host__ __device__ static constexpr T zero() {
    return Largest ? lowest<T> : highest<T>;
  }

  template <ordered_number T>
  __host__ __device__ static T add(T x, T y) {
    return arch::extreme<Largest>(x, y);
  }

  template <ordered_number T>
  __host__ __device__ static T multiply(T x, T y) {
    if constexpr (std::floating_point<T>) return detail::add(x, y);
    else return x == zero<T>() || y == zero<T>() ? zero<T>() : saturating_add(x, y);
  }
};

}  // namespace detail

/// Shortest paths. The zero is infinity; for an integer it is the largest value, which absorbs
/// whatever is added to it, and at which sums saturate. NaN wins.
struct min_plus : detail::tropical<false> {};

/// Longest paths: the same for signed types, with the lowest value as the zero.
struct max_plus : detail::tropical<true> {};

/// Widest paths. The zero is minus infinity, or an integer's lowest value. NaN wins.
struct max_min {
  template <detail::ordered_number T>
  __host__ __device__ static constexpr T zero() {
    return detail::lowest<T>;
  }

  template <detail::ordered_number T>
  __host__ __device__ static T add(T x, T y) {
    return detail::arch::extreme<true>(x, y);
  }

  template <detail::ordered_number T>
  __host__ __device__ static T multiply(T x, T y) {
    return detail::arch::extreme<false>(x, y);
  }
};

/// Reachability. Whatever is not 0 is true, and results are 0 or 1.
struct or_and {
  template <detail::ordered_number T>
  __host__ __device__ static constexpr T zero() {
    return 0;
  }

  template <detail::ordered_number T>
  __host__ __device__ static constexpr T add(T x, T y) {
    return static_cast<T>(x != 0 || y != 0);
  }

  template <detail::ordered_number T>
  __host__ __device__ static constexpr T multiply(T x, T y) {
    return static_cast<T>(x != 0 && y != 0);
  }
};

}  // namespace gridstride
