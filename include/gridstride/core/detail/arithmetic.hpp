// Arithmetic that gives the same bits from every compiler. Left to itself, nvcc fuses a multiply
// into the add that follows, and g++ does so on some processors only.
#pragma once

#include <gridstride/core/number.hpp>

#include <concepts>
#include <type_traits>

namespace gridstride::detail {

/// Integers wrap, as they do on a GPU; in C++ only unsigned types from `int` up are sure to.
template <std::integral T>
using wrapping_t = std::make_unsigned_t<std::common_type_t<T, int>>;

template <class T>
__host__ __device__ constexpr T add(const T& a, const T& b) {
  if constexpr (std::integral<T>) {
    return static_cast<T>(static_cast<wrapping_t<T>>(a) + static_cast<wrapping_t<T>>(b));
  } else if constexpr (float16<T>) {
    return convert<T>(add(convert<float>(a), convert<float>(b)));
  } else if constexpr (complex_number<T>) {
    return T(add(a.real(), b.real()), add(a.imag(), b.imag()));
#ifdef __CUDA_ARCH__
  } else if constexpr (std::same_as<T, float>) {
    return __builtin_is_constant_evaluated() ? a + b : __fadd_rn(a, b);
  } else if constexpr (std::same_as<T, double>) {
    return __builtin_is_constant_evaluated() ? a + b : __dadd_rn(a, b);
#endif
  } else {
    return a + b;
  }
}

template <std::floating_point T>
__host__ __device__ T unfused_product(T a, T b) {
#ifdef __CUDA_ARCH__
  if constexpr (std::same_as<T, float>) return __fmul_rn(a, b);
  else return __dmul_rn(a, b);
#else
  const volatile T product = a * b;
  return product;
#endif
}

template <class T>
__host__ __device__ constexpr T multiply(const T& a, const T& b) {
  if constexpr (std::integral<T>) {
    return static_cast<T>(static_cast<wrapping_t<T>>(a) * static_cast<wrapping_t<T>>(b));
  } else if constexpr (float16<T>) {
    return convert<T>(multiply(convert<float>(a), convert<float>(b)));
  } else if constexpr (complex_number<T>) {
    return T(multiply(a.real(), b.real()) - multiply(a.imag(), b.imag()),
             multiply(a.real(), b.imag()) + multiply(a.imag(), b.real()));
  } else if constexpr (std::floating_point<T>) {
    return __builtin_is_constant_evaluated() ? a * b : unfused_product(a, b);
  } else {
    return a * b;
  }
}

/// `a * b + c`, rounded once for real floats.
template <class T>
__device__ __forceinline__ T multiply_add(const T& a, const T& b, const T& c) {
  if constexpr (std::same_as<T, float>) {
    return __fmaf_rn(a, b, c);
  } else if constexpr (std::same_as<T, double>) {
    return __fma_rn(a, b, c);
  } else if constexpr (complex_number<T>) {
    return T(multiply_add(-a.imag(), b.imag(), multiply_add(a.real(), b.real(), c.real())),
             multiply_add(a.imag(), b.real(), multiply_add(a.real(), b.imag(), c.imag())));
  } else {
    return add(multiply(a, b), c);
  }
}

template <class T>
__host__ __device__ constexpr T conjugate(const T& x) {
  if constexpr (complex_number<T>) return T(x.real(), -x.imag());
  else return x;
}

template <class T>
__host__ __device__ constexpr bool is_zero(const T& x) {
  if constexpr (complex_number<T>) return x.real() == 0 && x.imag() == 0;
  else return x == 0;
}

template <class T>
__host__ __device__ constexpr bool is_nan([[maybe_unused]] const T& x) {
  if constexpr (float16<T>) return is_nan(convert<float>(x));
  else if constexpr (std::floating_point<T>) return x != x;
  else return false;
}

/// Whether `a` beats `b` as a minimum, or as a maximum if `Largest`. NaN beats any other value.
template <bool Largest, class T>
__host__ __device__ constexpr bool beats(const T& a, const T& b) {
  if constexpr (float16<T>) return beats<Largest>(convert<float>(a), convert<float>(b));
  else if constexpr (std::floating_point<T>) return !(Largest ? a <= b : b <= a) && !is_nan(b);
  else return Largest ? b < a : a < b;
}

}  // namespace gridstride::detail
