#include "reals.hpp"

#include <gridstride/emulator/rounding.hpp>

#include "decoder.hpp"

#include <bit>
#include <cmath>

namespace gridstride::detail::ptx {
namespace {

/// The fields of a format narrower than `double`. A magnitude is the exponent and fraction fields.
struct layout {
  explicit layout(type as)
      : fraction_bits(as.fraction_bits),
        padding(as.bits - 1 - as.exponent_bits - as.fraction_bits),
        bias((1 << (as.exponent_bits - 1)) - 1),
        nan(low_bits(as.exponent_bits + as.fraction_bits)),
        // E4M3 has no infinity, and overflows to its one NaN.
        overflow(as.exponent_bits == e4m3.exponent_bits ? nan : nan & ~low_bits(fraction_bits)) {}

  int fraction_bits;
  int padding;  // TF32 fills only the top of its word
  int bias;
  std::uint64_t nan;
  std::uint64_t overflow;  // the least magnitude that is not finite
};

bool is_native(type as, type native) { return as.fraction_bits == native.fraction_bits; }

std::uint64_t sign_bit(type as) { return std::uint64_t{1} << (as.bits - 1); }

/// The bits of one lane, with a subnormal replaced by the zero of its sign.
std::uint64_t flushed(std::uint64_t bits, type as) {
  const std::uint64_t exponent = bits >> (as.bits - 1 - as.exponent_bits);
  return (exponent & low_bits(as.exponent_bits)) == 0 ? bits & sign_bit(as) : bits;
}

}  // namespace

double decode(std::uint64_t word, type as, int lane) {
  word >>= lane * as.bits;
  if (is_native(as, f64)) return std::bit_cast<double>(word);
  if (is_native(as, f32)) return std::bit_cast<float>(static_cast<std::uint32_t>(word));

  const layout format(as);
  const std::uint64_t fields = word >> format.padding & format.nan;
  const auto exponent = static_cast<int>(fields >> format.fraction_bits);
  const std::uint64_t leading_one = std::uint64_t{exponent != 0} << format.fraction_bits;
  const auto significand = static_cast<double>(leading_one | (fields & low_bits(as.fraction_bits)));
  const int scale = (exponent != 0 ? exponent : 1) - format.bias - format.fraction_bits;

  double x = significand * std::bit_cast<double>(static_cast<std::uint64_t>(scale + 1023) << 52);
  if (fields >= format.overflow)
    x = fields == format.overflow && fields != format.nan ? HUGE_VAL : NAN;
  return (word & sign_bit(as)) != 0 ? -x : x;
}

std::uint64_t encode(double x, type as, rounding mode) {
  if (is_native(as, f64)) return std::bit_cast<std::uint64_t>(x);
  const layout format(as);
  if (std::isnan(x)) return format.nan << format.padding;
  if (is_native(as, f32) && mode == rounding::nearest_even)
    return std::bit_cast<std::uint32_t>(static_cast<float>(x));

  std::uint64_t fields = format.overflow;
  if (std::isfinite(x)) {
    const int exponent = std::ilogb(x) > -format.bias ? std::ilogb(x) : 1 - format.bias;
    const double significand = round_to_integer(std::scalbn(x, as.fraction_bits - exponent), mode);
    // The leading one, and any carry from rounding, add themselves to the exponent field.
    fields = (static_cast<std::uint64_t>(exponent + format.bias - 1) << as.fraction_bits) +
             static_cast<std::uint64_t>(std::fabs(significand));
    const bool inward =
        mode == rounding::toward_zero || mode == (x < 0 ? rounding::up : rounding::down);
    if (fields >= format.overflow) fields = format.overflow - (inward ? 1 : 0);
  }
  return (std::signbit(x) ? sign_bit(as) : 0) | fields << format.padding;
}

double round_to_integer(double x, rounding mode) {
  switch (mode) {
    case rounding::toward_zero: return std::trunc(x);
    case rounding::down: return std::floor(x);
    case rounding::up: return std::ceil(x);
    case rounding::nearest_away: return std::round(x);
    default: return std::rint(x);
  }
}

double rounded(rounding mode, real_operation operation, double a, double b, double c) {
  using host = numerics::rounding;
  constexpr host modes[] = {host::rn, host::rz, host::rd, host::ru};
  return numerics::rounded(modes[static_cast<int>(mode)], operation, a, b, c);
}

real_format real_format::take(decoder& d, type as) {
  const int mode = d.take_any({"rn", "rz", "rm", "rp"});
  return {.as = as,
          .mode = mode < 0 ? rounding::nearest_even : static_cast<rounding>(mode),
          .flushes_subnormals = d.take("ftz"),
          .clamps_to_unit = d.take("sat"),
          .clamps_negatives = d.take("relu")};
}

double real_format::read(std::uint64_t word, int lane) const {
  word >>= lane * as.bits;
  return decode(flushes_subnormals ? flushed(word, as) : word, as);
}

std::uint64_t real_format::write(double x, int lane) const {
  if (clamps_to_unit) x = x > 0 ? std::fmin(x, 1.0) : 0.0;  // NaN gives 0
  if (clamps_negatives && x <= 0) x = 0;                    // NaN stays
  if (clamps_to_finite) {
    const layout format(as);
    const double largest = decode((format.overflow - 1) << format.padding, as);
    if (std::fabs(x) > largest) x = std::copysign(largest, x);
  }
  const std::uint64_t bits = encode(x, as, mode);
  return (flushes_subnormals ? flushed(bits, as) : bits) << (lane * as.bits);
}

}  // namespace gridstride::detail::ptx
