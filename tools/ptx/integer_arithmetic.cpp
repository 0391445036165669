// Integer arithmetic. Each result is computed exactly, and wraps when it is next read.
#include "instructions.hpp"

#include <cstdint>

namespace gridstride::detail::ptx {
namespace {

using unsigned_wide = __uint128_t;

/// `d = function(a, b)`, on each lane of a packed type.
template <class Function>
void lanewise(decoder& d, type as, Function function) {
  const slot to = d.destination();
  const slot a = d.source(as);
  const slot b = d.source(as);
  d.emit([=](frame& r) {
    std::uint64_t result = 0;
    for (int lane = 0; lane < as.lanes; ++lane)
      result |= deposit(function(r.integer(a, as, lane), r.integer(b, as, lane)), as, lane);
    r[to] = result;
  });
}

/// The part of a product that `.lo`, `.hi` or `.wide` selects.
struct multiplier {
  static multiplier take(decoder& d, type as) {
    const int part = d.take_one({"lo", "hi", "wide"});
    if (part == 2 && as.bits > 32) d.reject("this type");
    const bool has_24_bits = d.opcode().ends_with("24");
    return {.factor = has_24_bits ? as.resized(24) : as,
            .result = part == 2 ? as.resized(2 * as.bits) : as,
            .shift = part != 1     ? 0
                     : has_24_bits ? 16
                                   : as.bits};
  }

  wide operator()(wide a, wide b) const {
    const unsigned_wide product = static_cast<unsigned_wide>(a) * static_cast<unsigned_wide>(b);
    return extract(static_cast<std::uint64_t>(product >> shift), result);
  }

  type factor;
  type result;
  int shift;
};

/// `d = left(frame) + sign * c`, through the carry flag. For a subtraction, the flag is the borrow.
template <class Left>
void add_with_carry(decoder& d, slot to, Left left, type as, int sign, bool writes_carry) {
  const bool reads_carry = d.opcode().ends_with('c');
  const type bits = u64.resized(as.bits);
  const slot right = d.source(as);
  const slot carry = d.hidden_register("carry flag");
  d.emit([=](frame& r) {
    const wide carry_in = reads_carry && r.test(carry) ? 1 : 0;
    const wide sum = deposit(left(r), bits) + sign * (r.integer(right, bits) + carry_in);
    r.set(to, sum);
    if (writes_carry) r.set(carry, sum >> bits.bits);
  });
}

template <int Sign>
void add(decoder& d) {
  const bool writes_carry = d.take("cc");
  if (writes_carry || d.opcode().ends_with('c')) {
    const type as = d.take_integer_type();
    const slot to = d.destination();
    const auto left = [as, a = d.source(as)](const frame& r) { return r.integer(a, as); };
    add_with_carry(d, to, left, as, Sign, writes_carry);
    return;
  }
  const type as = d.take_type();
  if (d.take("sat")) lanewise(d, as, [=](wide a, wide b) { return saturate(a + Sign * b, as); });
  else lanewise(d, as, [](wide a, wide b) { return a + Sign * b; });
}

void multiply(decoder& d) {
  const multiplier times = multiplier::take(d, d.take_integer_type());
  d.compute(times, times.factor, times.factor);
}

void multiply_add(decoder& d) {
  const multiplier times = multiplier::take(d, d.take_integer_type());
  const type factor = times.factor;
  const bool writes_carry = d.take("cc");
  if (writes_carry || d.opcode().ends_with('c')) {
    const slot to = d.destination();
    const slot a = d.source(factor);
    const slot b = d.source(factor);
    const auto left = [=](const frame& r) {
      return times(r.integer(a, factor), r.integer(b, factor));
    };
    add_with_carry(d, to, left, times.result, 1, writes_carry);
    return;
  }
  const bool saturates = d.take("sat");
  d.compute(
      [=](wide a, wide b, wide c) {
        return saturates ? saturate(times(a, b) + c, times.result) : times(a, b) + c;
      },
      factor, factor, times.result);
}

// PTX leaves division by zero unspecified, and a GPU does not fault.
void divide(decoder& d) {
  const type as = d.take_integer_type();
  d.compute([](wide a, wide b) { return b == 0 ? -1 : a / b; }, as, as);
}

void remainder(decoder& d) {
  const type as = d.take_integer_type();
  d.compute([](wide a, wide b) { return b == 0 ? -1 : a % b; }, as, as);
}

template <wide (*Choose)(wide, wide)>
void extremum(decoder& d) {
  const type as = d.take_type();
  const wide least = d.take("relu") ? 0 : as.lowest();
  lanewise(d, as, [=](wide a, wide b) { return larger(Choose(a, b), least); });
}

void sum_of_absolute_difference(decoder& d) {
  const type as = d.take_integer_type();
  d.compute([](wide a, wide b, wide c) { return magnitude(a - b) + c; }, as, as, as);
}

/// `c` plus the dot product of the `Lanes` lanes of `a` with as many bytes of `b`.
template <int Lanes>
void dot_product(decoder& d) {
  const type lane_of_a = d.take_integer_type().resized(32 / Lanes);
  const type lane_of_b = d.take_integer_type().resized(8);
  const int first_byte = Lanes == 2 ? 2 * d.take_one({"lo", "hi"}) : 0;
  d.compute(
      [=](wide a, wide b, wide c) {
        for (int i = 0; i < Lanes; ++i) {
          c += extract(static_cast<std::uint64_t>(a), lane_of_a, i) *
               extract(static_cast<std::uint64_t>(b), lane_of_b, first_byte + i);
        }
        return c;
      },
      u32, u32, u32);
}

constexpr instruction integer_table[] = {
    {"add", add<1>},
    {"addc", add<1>},
    {"sub", add<-1>},
    {"subc", add<-1>},
    {"mul", multiply},
    {"mul24", multiply},
    {"mad", multiply_add},
    {"madc", multiply_add},
    {"mad24", multiply_add},
    {"div", divide},
    {"rem", remainder},
    {"min", extremum<smaller>},
    {"max", extremum<larger>},
    {"abs",
     [](decoder& d) { d.compute([](wide a) { return magnitude(a); }, d.take_integer_type()); }},
    {"neg", [](decoder& d) { d.compute([](wide a) { return -a; }, d.take_integer_type()); }},
    {"sad", sum_of_absolute_difference},
    {"dp2a", dot_product<2>},
    {"dp4a", dot_product<4>},
};

}  // namespace

constinit const family integer_instructions{integer_table};

}  // namespace gridstride::detail::ptx
