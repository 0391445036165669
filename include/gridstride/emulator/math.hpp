// The device functions on numbers that the C library lacks.
#pragma once

#include <gridstride/emulator/qualifiers.hpp>

// Not <cmath>: kernels call the float overloads unqualified, which only this header provides.
#include <math.h>  // NOLINT(modernize-deprecated-headers)

#include <cstdlib>
#include <type_traits>

template <class A, class B>
  requires std::is_arithmetic_v<A> && std::is_arithmetic_v<B>
std::common_type_t<A, B> min(A a, B b) {
  using common = std::common_type_t<A, B>;
  const auto x = static_cast<common>(a);
  const auto y = static_cast<common>(b);
  if constexpr (std::is_floating_point_v<common>) return fmin(x, y);
  else return y < x ? y : x;
}

template <class A, class B>
  requires std::is_arithmetic_v<A> && std::is_arithmetic_v<B>
std::common_type_t<A, B> max(A a, B b) {
  using common = std::common_type_t<A, B>;
  const auto x = static_cast<common>(a);
  const auto y = static_cast<common>(b);
  if constexpr (std::is_floating_point_v<common>) return fmax(x, y);
  else return x < y ? y : x;
}

// Templates, so that they give way to the same names in newer C libraries.
template <class = void>
float rsqrtf(float x) {
  return 1.0F / sqrtf(x);
}
template <class = void>
double rsqrt(double x) {
  return 1.0 / sqrt(x);
}

inline float __tanhf(float x) { return tanhf(x); }
inline float __fdividef(float x, float y) { return x / y; }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0.0F), 1.0F); }

// The volatile results keep the host compiler from fusing these with their neighbours.
inline float __fadd_rn(float x, float y) {
  const volatile float r = x + y;
  return r;
}
inline float __fsub_rn(float x, float y) {
  const volatile float r = x - y;
  return r;
}
inline float __fmul_rn(float x, float y) {
  const volatile float r = x * y;
  return r;
}
inline double __dadd_rn(double x, double y) {
  const volatile double r = x + y;
  return r;
}
inline double __dsub_rn(double x, double y) {
  const volatile double r = x - y;
  return r;
}
inline double __dmul_rn(double x, double y) {
  const volatile double r = x * y;
  return r;
}
inline float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
inline double __fma_rn(double x, double y, double z) { return fma(x, y, z); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(static_cast<unsigned>(x)); }

inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }

template <class T>
T __ldg(const T* address) {
  return *address;
}
