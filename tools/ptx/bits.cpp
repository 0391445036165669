// Logic, shifts and bit fields.
#include "instructions.hpp"

#include <bit>
#include <cstdint>

namespace gridstride::detail::ptx {
namespace {

std::uint64_t narrow(wide a) { return static_cast<std::uint64_t>(a); }

/// Ones in the lowest `count` bits, or in all 64.
wide mask_of(wide count) { return low_bits(static_cast<int>(smaller(count, 64))); }

/// Takes `.clamp` or `.wrap`, which say what becomes of a count of 32 or more.
auto take_count_limit(decoder& d) {
  return [clamps = d.take_one({"wrap", "clamp"}) == 1](wide count) {
    return clamps ? smaller(count, 32) : count & 31;
  };
}

template <char Operator>
void logic(decoder& d) {
  const type as = d.take_integer_type();
  d.compute(
      [](wide a, wide b) { return Operator == '&'   ? a & b
                                  : Operator == '|' ? a | b
                                                    : a ^ b; }, as,
      as);
}

void lookup_logic(decoder& d) {
  d.require("b32");
  d.compute(
      [](wide a, wide b, wide c, wide truth_table) {
        wide result = 0;
        for (int row = 0; row < 8; ++row) {
          if ((truth_table >> row & 1) == 0) continue;
          result |=
              ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
        }
        return result;
      },
      u32, u32, u32, u8);
}

void shift_left(decoder& d) {
  d.compute([](wide a, wide count) { return a << smaller(count, 64); }, d.take_integer_type(), u32);
}

void shift_right(decoder& d) {
  d.compute([](wide a, wide count) { return a >> smaller(count, 64); }, d.take_integer_type(), u32);
}

void funnel_shift(decoder& d) {
  d.require("b32");
  const bool left = d.take_one({"r", "l"}) == 1;
  d.compute(
      [left, limit = take_count_limit(d)](wide low, wide high, wide count) {
        return (high << 32 | low) >> (left ? 32 - limit(count) : limit(count));
      },
      u32, u32, u32);
}

void count_ones(decoder& d) {
  d.compute([](wide a) { return std::popcount(narrow(a)); }, d.take_integer_type());
}

void count_leading_zeros(decoder& d) {
  const type as = d.take_integer_type();
  d.compute([=](wide a) { return std::countl_zero(narrow(a)) - (64 - as.bits); }, as);
}

/// The highest bit that differs from the sign.
void find_leading_bit(decoder& d) {
  const type as = d.take_integer_type();
  const bool as_shift = d.take("shiftamt");
  d.compute(
      [=](wide a) {
        const int bit = 63 - std::countl_zero(narrow(a < 0 ? ~a : a));
        return as_shift && bit >= 0 ? as.bits - 1 - bit : bit;
      },
      as);
}

void find_nth_set_bit(decoder& d) {
  d.require("b32");
  d.compute(
      [](wide mask, wide base, wide offset) -> wide {
        if (offset == 0) return base < 32 && (mask >> base & 1) != 0 ? base : -1;
        wide remaining = magnitude(offset);
        for (wide bit = base; bit >= 0 && bit < 32; bit += offset < 0 ? -1 : 1)
          if ((mask >> bit & 1) != 0 && --remaining == 0) return bit;
        return -1;
      },
      u32, u32, s32);
}

void reverse(decoder& d) {
  const type as = d.take_integer_type();
  d.compute(
      [=](wide a) {
        std::uint64_t result = 0;
        for (int bit = 0; bit < as.bits; ++bit) result = result << 1 | (narrow(a) >> bit & 1);
        return result;
      },
      as);
}

/// The lowest `length` bits of `a`, extended as the type `as` would be.
wide field_of(wide a, wide length, type as) {
  return length == 0 ? 0 : extract(narrow(a), as.resized(static_cast<int>(smaller(length, 64))));
}

void extract_field(decoder& d) {
  const type as = d.take_integer_type();
  d.compute([=](wide a, wide start,
                wide length) { return field_of(a >> smaller(start, 64), length, as); },
            as, u8, u8);
}

void insert_field(decoder& d) {
  const type as = d.take_integer_type();
  d.compute(
      [](wide field, wide into, wide start, wide length) {
        const wide shift = smaller(start, 64);
        return (into & ~(mask_of(length) << shift)) | (field & mask_of(length)) << shift;
      },
      as, as, u8, u8);
}

void extend_field(decoder& d) {
  const type as = d.take_integer_type();
  d.compute([as, limit = take_count_limit(d)](
                wide a, wide length) { return field_of(a, limit(length), as); },
            as, u32);
}

void make_mask(decoder& d) {
  d.require("b32");
  d.compute([limit = take_count_limit(d)](
                wide start, wide length) { return mask_of(limit(length)) << limit(start); },
            u32, u32);
}

void permute_bytes(decoder& d) {
  // Each mode stands for four selectors, of which the low two bits of `c` choose one.
  static constexpr std::uint16_t selectors_of_mode[][4] = {
      {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123},
      {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333},
      {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232}};
  const int mode = d.take_any({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"});
  d.require("b32");
  d.compute(
      [=](wide low, wide high, wide c) {
        auto selector = mode < 0 ? static_cast<int>(c) : selectors_of_mode[mode][narrow(c) & 3];
        std::uint64_t result = 0;
        for (int i = 0; i < 4; ++i, selector >>= 4) {
          const wide byte = extract(narrow(high << 32 | low), s32.resized(8), selector & 7);
          result |= deposit((selector & 8) != 0 ? byte >> 7 : byte, u8, i);
        }
        return result;
      },
      u32, u32, u32);
}

constexpr instruction bit_table[] = {
    {"and", logic<'&'>},
    {"or", logic<'|'>},
    {"xor", logic<'^'>},
    {"not", [](decoder& d) { d.compute([](wide a) { return ~a; }, d.take_integer_type()); }},
    {"cnot", [](decoder& d) { d.compute([](wide a) { return a == 0; }, d.take_integer_type()); }},
    {"lop3", lookup_logic},
    {"shl", shift_left},
    {"shr", shift_right},
    {"shf", funnel_shift},
    {"popc", count_ones},
    {"clz", count_leading_zeros},
    {"bfind", find_leading_bit},
    {"fns", find_nth_set_bit},
    {"brev", reverse},
    {"bfe", extract_field},
    {"bfi", insert_field},
    {"szext", extend_field},
    {"bmsk", make_mask},
    {"prmt", permute_bytes},
};

}  // namespace

constinit const family bit_instructions{bit_table};

}  // namespace gridstride::detail::ptx
