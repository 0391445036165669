// Floating-point arithmetic. Each operation is done in `double` and then rounded to its own type.
// Two roundings in one direction equal one; so do two to nearest, for all but `fma`, since a double
// has over twice the digits. The `.approx` functions are thus more accurate than a GPU's.
#include "instructions.hpp"
#include "reals.hpp"

#include <bit>
#include <cmath>
#include <cstdint>

namespace gridstride::detail::ptx {
namespace {

void lanewise(decoder& d, const real_format& format, int count, real_operation function) {
  const slot to = d.destination();
  slots from;
  for (int i = 0; i < 3; ++i) from.at[i] = i < count ? d.source(format.as) : from[0];
  d.emit([=](frame& r) {
    std::uint64_t result = 0;
    for (int lane = 0; lane < format.as.lanes; ++lane) {
      const auto operand = [&](int i) { return i < count ? format.read(r[from[i]], lane) : 0.0; };
      result |=
          format.write(rounded(format.mode, function, operand(0), operand(1), operand(2)), lane);
    }
    r[to] = result;
  });
}

real_format take_format(decoder& d) { return real_format::take(d, d.take_type()); }

template <double (*Function)(double)>
void unary(decoder& d) {
  d.take("approx");
  lanewise(d, take_format(d), 1, [](double a, double, double) { return Function(a); });
}

template <double (*Function)(double, double)>
void binary(decoder& d) {
  lanewise(d, take_format(d), 2, [](double a, double b, double) { return Function(a, b); });
}

/// a * b + c for types narrower than `double`, rounded to odd. That keeps enough of what was lost
/// for a second rounding to be right.
double fma_to_odd(double a, double b, double c) {
  const double product = a * b;  // exact
  const double sum = product + c;
  const double from_c = sum - product;
  const double error = (product - (sum - from_c)) + (c - from_c);  // Knuth's two-sum
  const bool is_odd = (std::bit_cast<std::uint64_t>(sum) & 1) != 0;
  return !std::isfinite(sum) || error == 0 || is_odd ? sum : std::nextafter(sum, error * HUGE_VAL);
}

void real_multiply_add(decoder& d) {
  const real_format format = take_format(d);
  if (format.as != f64 && format.mode == rounding::nearest_even) lanewise(d, format, 3, fma_to_odd);
  else lanewise(d, format, 3, [](double a, double b, double c) { return std::fma(a, b, c); });
}

double quotient(double a, double b) { return a / b; }

/// A GPU multiplies by the reciprocal, which underflows to zero for the largest divisors.
double approximate_quotient(double a, double b) {
  return std::fabs(b) > 0x1p126 ? a * (0 / b) : a / b;
}

void real_divide(decoder& d) {
  if (d.take_any({"approx", "full"}) == 0) binary<approximate_quotient>(d);
  else binary<quotient>(d);
}

/// A NaN loses to a number, unless `.NaN` is given, and -0 is less than +0.
template <bool IsMax>
void extremum(decoder& d) {
  const real_format format{.as = d.take_type(), .flushes_subnormals = d.take("ftz")};
  const bool keeps_nan = d.take("NaN");
  const bool by_magnitude = d.take("xorsign") && d.take("abs");
  const slot to = d.destination();
  const slot first = d.source(format.as);
  const slot second = d.source(format.as);
  d.emit([=](frame& r) {
    std::uint64_t result = 0;
    for (int lane = 0; lane < format.as.lanes; ++lane) {
      double a = format.read(r[first], lane);
      double b = format.read(r[second], lane);
      const bool signs_differ = std::signbit(a) != std::signbit(b);
      if (by_magnitude) {
        a = std::fabs(a);
        b = std::fabs(b);
      }
      double x = (a == b ? std::signbit(a) : a < b) == IsMax ? b : a;
      if (std::isunordered(a, b)) x = std::isnan(a) == keeps_nan ? a : b;
      result |= format.write(by_magnitude && signs_differ ? -x : x, lane);
    }
    r[to] = result;
  });
}

void copy_sign(decoder& d) {
  const type as = d.take_type();
  const wide sign = wide{1} << (as.bits - 1);
  d.compute([=](wide a, wide b) { return (a & sign) | (b & ~sign); }, as, as);
}

double plus(double a, double b) { return a + b; }
double minus(double a, double b) { return a - b; }
double times(double a, double b) { return a * b; }
double negative(double a) { return -a; }
double reciprocal(double a) { return 1 / a; }
double reciprocal_root(double a) { return 1 / std::sqrt(a); }

constexpr instruction real_table[] = {
    {"add", binary<plus>},      {"sub", binary<minus>},
    {"mul", binary<times>},     {"fma", real_multiply_add},
    {"mad", real_multiply_add}, {"div", real_divide},
    {"min", extremum<false>},   {"max", extremum<true>},
    {"copysign", copy_sign},    {"neg", unary<negative>},
    {"abs", unary<::fabs>},     {"rcp", unary<reciprocal>},
    {"sqrt", unary<::sqrt>},    {"rsqrt", unary<reciprocal_root>},
    {"sin", unary<::sin>},      {"cos", unary<::cos>},
    {"tanh", unary<::tanh>},    {"lg2", unary<::log2>},
    {"ex2", unary<::exp2>},
};

}  // namespace

constinit const family real_instructions{real_table};

}  // namespace gridstride::detail::ptx
