// The C library's math, as device code sees it: with min, max and the fast intrinsics.
#pragma once

// Not <cmath> and <cstdlib>: kernels call the overloads unqualified, which only these provide.
#include <math.h>    // NOLINT(modernize-deprecated-headers)
#include <stdlib.h>  // NOLINT(modernize-deprecated-headers)

#include <type_traits>

namespace gridstride::detail::numerics {

template <class T>
inline constexpr bool is_promotable =
    std::is_arithmetic_v<T> || (std::is_enum_v<T> && std::is_convertible_v<T, int>);

template <class A, class B, class = std::enable_if_t<is_promotable<A> && is_promotable<B>>>
using promoted_t = decltype(+A{} + +B{});

/// As on a GPU, NaN loses to any number, and -0 is less than +0.
template <class T>
bool precedes(T x, T y) {
  if constexpr (std::is_floating_point_v<T>) return x < y || (x == y && signbit(x));
  else return x < y;
}
template <class T>
T minimum(T x, T y) {
  return precedes(y, x) || x != x ? y : x;
}
template <class T>
T maximum(T x, T y) {
  return precedes(x, y) || x != x ? y : x;
}

}  // namespace gridstride::detail::numerics

template <class A, class B, class Common = gridstride::detail::numerics::promoted_t<A, B>>
Common min(A a, B b) {
  return gridstride::detail::numerics::minimum(static_cast<Common>(a), static_cast<Common>(b));
}
template <class A, class B, class Common = gridstride::detail::numerics::promoted_t<A, B>>
Common max(A a, B b) {
  return gridstride::detail::numerics::maximum(static_cast<Common>(a), static_cast<Common>(b));
}

// After `using namespace std`, these win over std::min and std::max, which treat NaN differently.
// They are templates so as to give way to a program's own versions for host compilers.
template <int = 0>
float min(float x, float y) {
  return gridstride::detail::numerics::minimum(x, y);
}
template <int = 0>
double min(double x, double y) {
  return gridstride::detail::numerics::minimum(x, y);
}
template <int = 0>
float max(float x, float y) {
  return gridstride::detail::numerics::maximum(x, y);
}
template <int = 0>
double max(double x, double y) {
  return gridstride::detail::numerics::maximum(x, y);
}

inline unsigned umin(unsigned x, unsigned y) { return min(x, y); }
inline unsigned umax(unsigned x, unsigned y) { return max(x, y); }
inline long long llmin(long long x, long long y) { return min(x, y); }
inline long long llmax(long long x, long long y) { return max(x, y); }
inline unsigned long long ullmin(unsigned long long x, unsigned long long y) { return min(x, y); }
inline unsigned long long ullmax(unsigned long long x, unsigned long long y) { return max(x, y); }

// CUDA's float overloads of GNU functions. The template leaves `exp10(2)` unambiguous.
template <class Float>  // NOLINTNEXTLINE(modernize-use-constraints): this header is C++17
std::enable_if_t<std::is_same_v<Float, float>, float> exp10(Float x) {
  return exp10f(x);
}
inline void sincos(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }

// glibc declares these names, with `noexcept`, but does not export them.
inline float __expf(float x) noexcept { return expf(x); }
inline float __exp10f(float x) noexcept { return exp10f(x); }
inline float __logf(float x) noexcept { return logf(x); }
inline float __log2f(float x) noexcept { return log2f(x); }
inline float __log10f(float x) noexcept { return log10f(x); }
inline float __sinf(float x) noexcept { return sinf(x); }
inline float __cosf(float x) noexcept { return cosf(x); }
inline float __tanf(float x) noexcept { return tanf(x); }
inline float __tanhf(float x) noexcept { return tanhf(x); }
inline void __sincosf(float x, float* sine, float* cosine) noexcept { sincosf(x, sine, cosine); }
/// Not `powf`: a GPU goes by way of the logarithm, so that a negative `x` gives NaN.
inline float __powf(float x, float y) noexcept { return exp2f(y * log2f(x)); }

/// A GPU multiplies by the reciprocal, which it flushes to zero for the largest divisors.
inline float __fdividef(float x, float y) {
  return fabsf(y) > 0x1p126F ? x * copysignf(0.0F, y) : x / y;
}
inline float fdividef(float x, float y) { return x / y; }

inline float __saturatef(float x) { return x > 0 ? fminf(x, 1.0F) : 0.0F; }
