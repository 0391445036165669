// The intrinsics on integers that are packed in a 32-bit word, and the fused minimum and maximum
// (DPX) intrinsics. Each is an expression in `a`, `b` and `c`, which are one lane of each operand.
#pragma once

#include <gridstride/emulator/bits.hpp>

#include <cstdint>
#include <limits>

namespace gridstride::detail::numerics::packed {

/// Holds the exact result of an operation on any lanes.
using exact = std::int64_t;

inline exact least(exact a, exact b) { return a < b ? a : b; }
inline exact greatest(exact a, exact b) { return a < b ? b : a; }
inline exact distance(exact a, exact b) { return a < b ? b - a : a - b; }

/// A half rounds away from zero.
inline exact average(exact a, exact b) { return (a + b + (a + b < 0 ? -1 : 1)) / 2; }

template <class Lane>
exact saturated(exact x) {
  return least(greatest(x, std::numeric_limits<Lane>::min()), std::numeric_limits<Lane>::max());
}

/// The low bits of `x`, as lane `i` of a word.
template <class Lane>
unsigned in_lane(exact x, int i) {
  constexpr int bits = 8 * int{sizeof(Lane)};
  return (static_cast<unsigned>(x) & ~0U >> (32 - bits)) << bits * i;
}

}  // namespace gridstride::detail::numerics::packed

// A function that adds up `term` over the lanes `i` of the words `x`, `y` and `z`.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and declarators
#define GRIDSTRIDE_DETAIL_SUM(Word, declarator, LaneType, x, y, z, term)                    \
  inline Word declarator {                                                                  \
    namespace numerics = ::gridstride::detail::numerics;                                    \
    using numerics::packed::exact, numerics::packed::least, numerics::packed::greatest,     \
        numerics::packed::distance, numerics::packed::average, numerics::packed::saturated, \
        numerics::packed::in_lane;                                                          \
    using Lane = LaneType;                                                                  \
    unsigned total = 0;                                                                     \
    for (int i = 0; i < int{4 / sizeof(Lane)}; ++i) {                                       \
      [[maybe_unused]] const exact a = +numerics::lane_of<Lane>(x, i);                      \
      [[maybe_unused]] const exact b = +numerics::lane_of<Lane>(y, i);                      \
      [[maybe_unused]] const exact c = +numerics::lane_of<Lane>(z, i);                      \
      total += static_cast<unsigned>(term);                                                 \
    }                                                                                       \
    return static_cast<Word>(total);                                                        \
  }

// Functions of one, two and three words, each of whose lanes is `value`.
#define GRIDSTRIDE_DETAIL_MAP_1(Word, name, LaneType, value) \
  GRIDSTRIDE_DETAIL_SUM(Word, name(Word x), LaneType, x, 0, 0, in_lane<Lane>(value, i))
#define GRIDSTRIDE_DETAIL_MAP_2(Word, name, LaneType, value) \
  GRIDSTRIDE_DETAIL_SUM(Word, name(Word x, Word y), LaneType, x, y, 0, in_lane<Lane>(value, i))
#define GRIDSTRIDE_DETAIL_MAP_3(Word, name, LaneType, value)                   \
  GRIDSTRIDE_DETAIL_SUM(Word, name(Word x, Word y, Word z), LaneType, x, y, z, \
                        in_lane<Lane>(value, i))

// clang-format off
// Where the relation holds, __vcmp gives a lane of ones, and __vset gives 1.
#define GRIDSTRIDE_DETAIL_COMPARE(suffix, LaneType, relation)                         \
  GRIDSTRIDE_DETAIL_MAP_2(unsigned, __vcmp##suffix, LaneType, a relation b ? -1 : 0)  \
  GRIDSTRIDE_DETAIL_MAP_2(unsigned, __vset##suffix, LaneType, a relation b ? 1 : 0)

// Those with a signed form and an unsigned one. `sign` is s or u, and `n` counts the lanes.
#define GRIDSTRIDE_DETAIL_EITHER_SIGN(sign, n, LaneType)                                  \
  GRIDSTRIDE_DETAIL_MAP_2(unsigned, __vadd##sign##s##n, LaneType, saturated<Lane>(a + b)) \
  GRIDSTRIDE_DETAIL_MAP_2(unsigned, __vsub##sign##s##n, LaneType, saturated<Lane>(a - b)) \
  GRIDSTRIDE_DETAIL_MAP_2(unsigned, __vabsdiff##sign##n, LaneType, distance(a, b))        \
  GRIDSTRIDE_DETAIL_MAP_2(unsigned, __vavg##sign##n, LaneType, average(a, b))             \
  GRIDSTRIDE_DETAIL_MAP_2(unsigned, __vmin##sign##n, LaneType, least(a, b))               \
  GRIDSTRIDE_DETAIL_MAP_2(unsigned, __vmax##sign##n, LaneType, greatest(a, b))            \
  GRIDSTRIDE_DETAIL_SUM(unsigned, __vsad##sign##n(unsigned x, unsigned y), LaneType,      \
                        x, y, 0, distance(a, b))                                          \
  GRIDSTRIDE_DETAIL_COMPARE(lt##sign##n, LaneType, <)                                     \
  GRIDSTRIDE_DETAIL_COMPARE(le##sign##n, LaneType, <=)                                    \
  GRIDSTRIDE_DETAIL_COMPARE(gt##sign##n, LaneType, >)                                     \
  GRIDSTRIDE_DETAIL_COMPARE(ge##sign##n, LaneType, >=)

#define GRIDSTRIDE_DETAIL_SIMD(n, Signed, Unsigned)                                       \
  GRIDSTRIDE_DETAIL_EITHER_SIGN(s, n, Signed)                                             \
  GRIDSTRIDE_DETAIL_EITHER_SIGN(u, n, Unsigned)                                           \
  GRIDSTRIDE_DETAIL_MAP_1(unsigned, __vabs##n, Signed, distance(a, 0))                    \
  GRIDSTRIDE_DETAIL_MAP_1(unsigned, __vabsss##n, Signed, saturated<Lane>(distance(a, 0))) \
  GRIDSTRIDE_DETAIL_MAP_1(unsigned, __vneg##n, Signed, -a)                                \
  GRIDSTRIDE_DETAIL_MAP_1(unsigned, __vnegss##n, Signed, saturated<Lane>(-a))             \
  GRIDSTRIDE_DETAIL_MAP_2(unsigned, __vadd##n, Unsigned, a + b)                           \
  GRIDSTRIDE_DETAIL_MAP_2(unsigned, __vsub##n, Unsigned, a - b)                           \
  GRIDSTRIDE_DETAIL_MAP_2(unsigned, __vhaddu##n, Unsigned, (a + b) / 2)                   \
  GRIDSTRIDE_DETAIL_COMPARE(eq##n, Unsigned, ==)                                          \
  GRIDSTRIDE_DETAIL_COMPARE(ne##n, Unsigned, !=)
GRIDSTRIDE_DETAIL_SIMD(2, std::int16_t, std::uint16_t)
GRIDSTRIDE_DETAIL_SIMD(4, std::int8_t, std::uint8_t)

// `name` is min or max, and `pick` is its function. The sum wraps before it is compared.
#define GRIDSTRIDE_DETAIL_FUSED(name, pick, type, Word, LaneType)                            \
  GRIDSTRIDE_DETAIL_MAP_3(Word, __vi##name##3_##type, LaneType, pick(pick(a, b), c))         \
  GRIDSTRIDE_DETAIL_MAP_3(Word, __viadd##name##_##type, LaneType,                            \
                          pick(static_cast<Lane>(a + b), c))

#define GRIDSTRIDE_DETAIL_FUSED_SIGNED(name, pick, type, Word, LaneType)                     \
  GRIDSTRIDE_DETAIL_FUSED(name, pick, type, Word, LaneType)                                  \
  GRIDSTRIDE_DETAIL_MAP_2(Word, __vi##name##_##type##_relu, LaneType,                        \
                          greatest(pick(a, b), 0))                                           \
  GRIDSTRIDE_DETAIL_MAP_3(Word, __vi##name##3_##type##_relu, LaneType,                       \
                          greatest(pick(pick(a, b), c), 0))                                  \
  GRIDSTRIDE_DETAIL_MAP_3(Word, __viadd##name##_##type##_relu, LaneType,                     \
                          greatest(pick(static_cast<Lane>(a + b), c), 0))

// These also say whether they picked the first operand, as they do in a tie.
#define GRIDSTRIDE_DETAIL_PICK_32(name, pick, Word)                                          \
  GRIDSTRIDE_DETAIL_SUM(Word, name(Word x, Word y, bool* first), Word, x, y, 0,              \
                        (*first = pick(a, b) == a) ? a : b)
#define GRIDSTRIDE_DETAIL_PICK_16(name, pick, LaneType)                                      \
  GRIDSTRIDE_DETAIL_SUM(unsigned, name(unsigned x, unsigned y, bool* high, bool* low),       \
                        LaneType, x, y, 0,                                                   \
                        in_lane<Lane>((*(i == 0 ? low : high) = pick(a, b) == a) ? a : b, i))

#define GRIDSTRIDE_DETAIL_DPX(name, pick)                                    \
  GRIDSTRIDE_DETAIL_FUSED_SIGNED(name, pick, s32, int, int)                  \
  GRIDSTRIDE_DETAIL_FUSED_SIGNED(name, pick, s16x2, unsigned, std::int16_t)  \
  GRIDSTRIDE_DETAIL_FUSED(name, pick, u32, unsigned, unsigned)               \
  GRIDSTRIDE_DETAIL_FUSED(name, pick, u16x2, unsigned, std::uint16_t)        \
  GRIDSTRIDE_DETAIL_PICK_32(__vib##name##_s32, pick, int)                    \
  GRIDSTRIDE_DETAIL_PICK_32(__vib##name##_u32, pick, unsigned)               \
  GRIDSTRIDE_DETAIL_PICK_16(__vib##name##_s16x2, pick, std::int16_t)         \
  GRIDSTRIDE_DETAIL_PICK_16(__vib##name##_u16x2, pick, std::uint16_t)
GRIDSTRIDE_DETAIL_DPX(min, least)
GRIDSTRIDE_DETAIL_DPX(max, greatest)
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

#undef GRIDSTRIDE_DETAIL_DPX
#undef GRIDSTRIDE_DETAIL_PICK_16
#undef GRIDSTRIDE_DETAIL_PICK_32
#undef GRIDSTRIDE_DETAIL_FUSED_SIGNED
#undef GRIDSTRIDE_DETAIL_FUSED
#undef GRIDSTRIDE_DETAIL_SIMD
#undef GRIDSTRIDE_DETAIL_EITHER_SIGN
#undef GRIDSTRIDE_DETAIL_COMPARE
#undef GRIDSTRIDE_DETAIL_MAP_3
#undef GRIDSTRIDE_DETAIL_MAP_2
#undef GRIDSTRIDE_DETAIL_MAP_1
#undef GRIDSTRIDE_DETAIL_SUM
