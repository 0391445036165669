// The functions on 16-bit floats that <cuda_fp16.h> and <cuda_bf16.h> withhold from a host
// compiler. All are templates, so those headers may come before this one, after it, or not at all;
// and where the toolkit does define a name, its function wins.
#pragma once

#include <gridstride/emulator/detail/device_types.hpp>
#include <gridstride/emulator/rounding.hpp>

#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;

namespace gridstride::detail::numerics {

template <class T>
using if_float16 =
    std::enable_if_t<std::is_same_v<T, __half> || std::is_same_v<T, __nv_bfloat16>, int>;

template <class T>
using if_float16_pair =
    std::enable_if_t<std::is_same_v<T, __half2> || std::is_same_v<T, __nv_bfloat162>, int>;

/// Not a cast, which a program may have switched off (PyTorch does).
template <class H>
float to_float(H x) {
  if constexpr (std::is_same_v<H, __half>) return __half2float(x);
  else return __bfloat162float(x);
}

/// Rounds once. Overflow gives infinity in every mode: only integers are rounded in a direction,
/// and only to bfloat16, which holds the largest.
template <class H, class Real>
H to_float16(rounding mode, Real x) {
  constexpr int fraction_bits = std::is_same_v<H, __half> ? 10 : 7;
  constexpr int bias = std::is_same_v<H, __half> ? 15 : 127;
  int bits = std::signbit(x) ? 0x8000 : 0;
  if (std::isnan(x)) {
    bits = 0x7fff;
  } else if (std::isinf(x) || std::ilogb(x) > bias) {
    bits |= (2 * bias + 1) << fraction_bits;
  } else {
    const int exponent = std::ilogb(x) > -bias ? std::ilogb(x) : 1 - bias;
    const Real significand = to_whole(mode, std::scalbn(x, fraction_bits - exponent));
    // The leading one, and any carry from rounding, add themselves to the exponent field.
    bits |= ((exponent + bias - 1) << fraction_bits) + static_cast<int>(std::fabs(significand));
  }
  const auto stored = static_cast<std::uint16_t>(bits);
  H result;
  std::memcpy(static_cast<void*>(&result), &stored, sizeof stored);
  return result;
}

template <class H>
H nearest(double x) {
  return to_float16<H>(rounding::rn, x);
}

/// A double that rounds to 16 bits as the exact a * b + c does.
template <class H>
double fused(H a, H b, H c) {
  const double product = double{to_float(a)} * to_float(b);  // exact
  const double addend = to_float(c);
  const double sum = product + addend;
  // An addend too small to change the double still decides a tie.
  return sum == product && addend != 0 ? std::nextafter(sum, addend * HUGE_VAL) : sum;
}

}  // namespace gridstride::detail::numerics

// Defines `scalar` and `pair`, which round `value`, an expression in the double `x`.
#define GRIDSTRIDE_DETAIL_UNARY(scalar, pair, value)                             \
  template <class H, gridstride::detail::numerics::if_float16<H> = 0>            \
  H scalar(H a) {                                                                \
    const double x = gridstride::detail::numerics::to_float(a);                  \
    return gridstride::detail::numerics::nearest<H>(value);                      \
  }                                                                              \
  template <class Pair, gridstride::detail::numerics::if_float16_pair<Pair> = 0> \
  Pair pair(Pair a) {                                                            \
    return {scalar(a.x), scalar(a.y)};                                           \
  }
GRIDSTRIDE_DETAIL_UNARY(htrunc, h2trunc, std::trunc(x))
GRIDSTRIDE_DETAIL_UNARY(hceil, h2ceil, std::ceil(x))
GRIDSTRIDE_DETAIL_UNARY(hfloor, h2floor, std::floor(x))
GRIDSTRIDE_DETAIL_UNARY(hrint, h2rint, std::rint(x))
GRIDSTRIDE_DETAIL_UNARY(hsqrt, h2sqrt, std::sqrt(x))
GRIDSTRIDE_DETAIL_UNARY(hrsqrt, h2rsqrt, 1 / std::sqrt(x))
GRIDSTRIDE_DETAIL_UNARY(hrcp, h2rcp, 1 / x)
GRIDSTRIDE_DETAIL_UNARY(hexp, h2exp, std::exp(x))
GRIDSTRIDE_DETAIL_UNARY(hexp2, h2exp2, std::exp2(x))
GRIDSTRIDE_DETAIL_UNARY(hexp10, h2exp10, std::pow(10.0, x))
GRIDSTRIDE_DETAIL_UNARY(hlog, h2log, std::log(x))
GRIDSTRIDE_DETAIL_UNARY(hlog2, h2log2, std::log2(x))
GRIDSTRIDE_DETAIL_UNARY(hlog10, h2log10, std::log10(x))
GRIDSTRIDE_DETAIL_UNARY(hsin, h2sin, std::sin(x))
GRIDSTRIDE_DETAIL_UNARY(hcos, h2cos, std::cos(x))
GRIDSTRIDE_DETAIL_UNARY(htanh, h2tanh, std::tanh(x))
GRIDSTRIDE_DETAIL_UNARY(htanh_approx, h2tanh_approx, std::tanh(x))
#undef GRIDSTRIDE_DETAIL_UNARY

// Likewise, with a * b + c as `x`.
#define GRIDSTRIDE_DETAIL_FMA(scalar, pair, value)                               \
  template <class H, gridstride::detail::numerics::if_float16<H> = 0>            \
  H scalar(H a, gridstride::detail::emulator::exactly<H> b,                      \
           gridstride::detail::emulator::exactly<H> c) {                         \
    const double x = gridstride::detail::numerics::fused(a, b, c);               \
    return gridstride::detail::numerics::nearest<H>(value);                      \
  }                                                                              \
  template <class Pair, gridstride::detail::numerics::if_float16_pair<Pair> = 0> \
  Pair pair(Pair a, gridstride::detail::emulator::exactly<Pair> b,               \
            gridstride::detail::emulator::exactly<Pair> c) {                     \
    return {scalar(a.x, b.x, c.x), scalar(a.y, b.y, c.y)};                       \
  }
GRIDSTRIDE_DETAIL_FMA(__hfma, __hfma2, x)
GRIDSTRIDE_DETAIL_FMA(__hfma_sat, __hfma2_sat, x > 0 ? std::fmin(x, 1.0) : 0.0)  // NaN gives 0
GRIDSTRIDE_DETAIL_FMA(__hfma_relu, __hfma2_relu, x <= 0 ? 0.0 : x)               // NaN stays
#undef GRIDSTRIDE_DETAIL_FMA

/// a * b + c on complex numbers, in the order that CUDA documents.
template <class Pair, gridstride::detail::numerics::if_float16_pair<Pair> = 0>
Pair __hcmadd(Pair a, gridstride::detail::emulator::exactly<Pair> b,
              gridstride::detail::emulator::exactly<Pair> c) {
  return {__hfma(__hneg(a.y), b.y, __hfma(a.x, b.x, c.x)), __hfma(a.y, b.x, __hfma(a.x, b.y, c.y))};
}

// The toolkit has every conversion from an integer to __half.
// clang-format off
#define GRIDSTRIDE_DETAIL_CASTS(name, Integer)                                                 \
  GRIDSTRIDE_DETAIL_EACH_MODE(template <class H = __half> Integer __half2##name,               \
                              (gridstride::detail::emulator::exactly<H> x),                                     \
                              to_integer<Integer>(mode, __half2float(x)))                      \
  GRIDSTRIDE_DETAIL_EACH_MODE(template <class H = __nv_bfloat16> Integer __bfloat162##name,    \
                              (gridstride::detail::emulator::exactly<H> x),                                     \
                              to_integer<Integer>(mode, __bfloat162float(x)))                  \
  GRIDSTRIDE_DETAIL_EACH_MODE(template <class H = __nv_bfloat16> H __##name##2bfloat16,        \
                              (Integer x), to_float16<H>(mode, static_cast<long double>(x)))
// clang-format on
GRIDSTRIDE_DETAIL_CASTS(short, short)
GRIDSTRIDE_DETAIL_CASTS(ushort, unsigned short)
GRIDSTRIDE_DETAIL_CASTS(int, int)
GRIDSTRIDE_DETAIL_CASTS(uint, unsigned)
GRIDSTRIDE_DETAIL_CASTS(ll, long long)
GRIDSTRIDE_DETAIL_CASTS(ull, unsigned long long)
#undef GRIDSTRIDE_DETAIL_CASTS
