// The functions that CUDA's math library has beyond the C library's.
#pragma once

#include <cmath>
#include <initializer_list>

// Each is computed in long double, whose spare digits and range let the plain formula serve.
namespace gridstride::detail::numerics::wide {

using real = long double;

// NOLINTBEGIN(modernize-use-std-numbers): this header is C++17
inline constexpr real pi = 3.141592653589793238462643383279502884L;
inline constexpr real inverse_root_pi = 0.564189583547756286948079451560772586L;
inline constexpr real root_two = 1.414213562373095048801688724209698079L;
// NOLINTEND(modernize-use-std-numbers)

inline real rsqrt(real x) { return 1 / sqrtl(x); }
inline real rcbrt(real x) { return 1 / cbrtl(x); }

// The argument is reduced before it meets pi, so zeros are exact however large it is.
inline real sinpi(real x) {
  const real turn = remainderl(x, 2);
  const real folded = fabsl(turn) > 0.5L ? copysignl(1, turn) - turn : turn;
  return folded == 0 ? copysignl(0, x) : sinl(pi * folded);
}
inline real cospi(real x) { return sinl(pi * (0.5L - fabsl(remainderl(x, 2)))); }

/// Newton's method converges monotonically on both of the concave functions below, and from their
/// starting points it has every digit after this many steps.
inline constexpr int newton_steps = 8;

inline real erf_slope(real x) { return 2 * inverse_root_pi * expl(-x * x); }

/// For |y| <= 1/2.
inline real central_erfinv(real y) {
  real x = 0;
  for (int i = 0; i < newton_steps; ++i) x -= (erfl(x) - y) / erf_slope(x);
  return copysignl(x, y);
}

/// For y <= 1/2. It solves log erfc(x) = log y, which is nearly a parabola however small y is.
inline real tail_erfcinv(real y) {
  if (y == 0) return HUGE_VALL;
  real x = sqrtl(-logl(y));
  for (int i = 0; i < newton_steps; ++i) {
    const real tail = erfcl(x);
    x += logl(tail / y) * tail / erf_slope(x);
  }
  return x;
}

inline real erfinv(real y) {
  return fabsl(y) <= 0.5L ? central_erfinv(y) : copysignl(tail_erfcinv(1 - fabsl(y)), y);
}
inline real erfcinv(real y) { return y <= 0.5L ? tail_erfcinv(y) : erfinv(1 - y); }
inline real normcdf(real x) { return erfcl(-x / root_two) / 2; }
inline real normcdfinv(real p) { return -root_two * erfcinv(2 * p); }

inline real erfcx(real x) {
  if (x < 25) return expl(x * x) * erfcl(x);
  // Beyond, the square's rounding shows, and ten terms of the asymptotic series are enough.
  real series = 1;
  for (int odd = 19; odd > 0; odd -= 2) series = 1 - series * odd / (2 * x * x);
  return series * inverse_root_pi / x;
}

/// By its power series, whose terms all have one sign.
inline real bessel_i(int order, real x) {
  real term = order == 0 ? 1 : x / 2;
  real sum = 0;
  for (real k = 1; sum + term != sum && std::isfinite(sum); ++k) {
    sum += term;
    term *= x * x / (4 * k * (k + order));
  }
  return sum;
}
inline real cyl_bessel_i0(real x) { return bessel_i(0, x); }
inline real cyl_bessel_i1(real x) { return copysignl(bessel_i(1, x), x); }

/// An infinite coordinate wins over NaN, as it does in `hypot`.
template <class Real>
real length(int count, const Real* coordinates) {
  real result = 0;
  for (int i = 0; i < count; ++i) result = hypotl(result, coordinates[i]);
  return result;
}
inline real length(std::initializer_list<real> coordinates) {
  return length(static_cast<int>(coordinates.size()), coordinates.begin());
}

}  // namespace gridstride::detail::numerics::wide

// Templates, so that they give way to the same names in newer C libraries.
#define GRIDSTRIDE_DETAIL_FUNCTION(Real, name, parameters, value) \
  template <int = 0>                                              \
  Real name parameters {                                          \
    namespace wide = gridstride::detail::numerics::wide;          \
    return static_cast<Real>(value);                              \
  }

#define GRIDSTRIDE_DETAIL_UNARY(name)                                 \
  GRIDSTRIDE_DETAIL_FUNCTION(double, name, (double x), wide::name(x)) \
  GRIDSTRIDE_DETAIL_FUNCTION(float, name, (float x), wide::name(x))   \
  GRIDSTRIDE_DETAIL_FUNCTION(float, name##f, (float x), wide::name(x))
GRIDSTRIDE_DETAIL_UNARY(rsqrt)
GRIDSTRIDE_DETAIL_UNARY(rcbrt)
GRIDSTRIDE_DETAIL_UNARY(sinpi)
GRIDSTRIDE_DETAIL_UNARY(cospi)
GRIDSTRIDE_DETAIL_UNARY(erfinv)
GRIDSTRIDE_DETAIL_UNARY(erfcinv)
GRIDSTRIDE_DETAIL_UNARY(erfcx)
GRIDSTRIDE_DETAIL_UNARY(normcdf)
GRIDSTRIDE_DETAIL_UNARY(normcdfinv)
GRIDSTRIDE_DETAIL_UNARY(cyl_bessel_i0)
GRIDSTRIDE_DETAIL_UNARY(cyl_bessel_i1)
#undef GRIDSTRIDE_DETAIL_UNARY

// clang-format off
#define GRIDSTRIDE_DETAIL_LENGTHS(T, f)                                                          \
  GRIDSTRIDE_DETAIL_FUNCTION(T, rhypot##f, (T x, T y), 1 / wide::length({x, y}))                 \
  GRIDSTRIDE_DETAIL_FUNCTION(T, norm3d##f, (T x, T y, T z), wide::length({x, y, z}))             \
  GRIDSTRIDE_DETAIL_FUNCTION(T, rnorm3d##f, (T x, T y, T z), 1 / wide::length({x, y, z}))        \
  GRIDSTRIDE_DETAIL_FUNCTION(T, norm4d##f, (T x, T y, T z, T w), wide::length({x, y, z, w}))     \
  GRIDSTRIDE_DETAIL_FUNCTION(T, rnorm4d##f, (T x, T y, T z, T w), 1 / wide::length({x, y, z, w}))\
  GRIDSTRIDE_DETAIL_FUNCTION(T, norm##f, (int n, const T* p), wide::length(n, p))                \
  GRIDSTRIDE_DETAIL_FUNCTION(T, rnorm##f, (int n, const T* p), 1 / wide::length(n, p))
// clang-format on
GRIDSTRIDE_DETAIL_LENGTHS(double, )
GRIDSTRIDE_DETAIL_LENGTHS(float, f)
#undef GRIDSTRIDE_DETAIL_LENGTHS
#undef GRIDSTRIDE_DETAIL_FUNCTION

template <int = 0>
void sincospi(double x, double* sine, double* cosine) {
  *sine = sinpi(x);
  *cosine = cospi(x);
}
template <int = 0>
void sincospif(float x, float* sine, float* cosine) {
  *sine = sinpif(x);
  *cosine = cospif(x);
}
template <int = 0>
void sincospi(float x, float* sine, float* cosine) {
  sincospif(x, sine, cosine);
}
