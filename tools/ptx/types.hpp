// PTX's fundamental types, and arithmetic on integers of any of them.
#pragma once

#include <cstdint>

namespace gridstride::detail::ptx {

/// Holds a value of any integer type, signed or not, with room for a sum not to overflow.
using wide = __int128_t;

struct type {
  enum class kind : std::uint8_t { unsigned_integer, signed_integer, real, predicate };

  bool operator==(const type&) const = default;

  constexpr bool is_signed() const { return is == kind::signed_integer; }
  constexpr bool is_real() const { return is == kind::real; }
  constexpr int total_bits() const { return bits * lanes; }

  constexpr wide lowest() const { return is_signed() ? -(wide{1} << (bits - 1)) : 0; }
  constexpr wide highest() const { return (wide{1} << (bits - (is_signed() ? 1 : 0))) - 1; }

  /// The integer type of the same signedness that has `width` bits.
  constexpr type resized(int width) const { return {is, static_cast<std::uint8_t>(width)}; }

  kind is = kind::unsigned_integer;  // which stands for `.b32` as well as `.u32`
  std::uint8_t bits = 0;             // of one lane
  std::uint8_t lanes = 1;            // 2 for a packed type such as `.f16x2`
  std::uint8_t exponent_bits = 0;
  std::uint8_t fraction_bits = 0;
};

inline constexpr type pred{type::kind::predicate, 1};
inline constexpr type u8{type::kind::unsigned_integer, 8};
inline constexpr type u32{type::kind::unsigned_integer, 32};
inline constexpr type u64{type::kind::unsigned_integer, 64};
inline constexpr type s32{type::kind::signed_integer, 32};
inline constexpr type e4m3{type::kind::real, 8, 1, 4, 3};
inline constexpr type e5m2{type::kind::real, 8, 1, 5, 2};
inline constexpr type f16{type::kind::real, 16, 1, 5, 10};
inline constexpr type bf16{type::kind::real, 16, 1, 8, 7};
inline constexpr type tf32{type::kind::real, 32, 1, 8, 10};
inline constexpr type f32{type::kind::real, 32, 1, 8, 23};
inline constexpr type f64{type::kind::real, 64, 1, 11, 52};

constexpr std::uint64_t low_bits(int count) {
  return count >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
}

/// One lane of `word`, extended by its sign or by zeros.
constexpr wide extract(std::uint64_t word, type as, int lane = 0) {
  const int unused = 64 - as.bits;
  const std::uint64_t at_top = word >> (lane * as.bits) << unused;
  if (as.is_signed()) return static_cast<std::int64_t>(at_top) >> unused;
  return at_top >> unused;
}

/// A word that has `value` in one lane, and zeros in the others.
constexpr std::uint64_t deposit(wide value, type as, int lane = 0) {
  return (static_cast<std::uint64_t>(value) & low_bits(as.bits)) << (lane * as.bits);
}

constexpr wide smaller(wide a, wide b) { return b < a ? b : a; }
constexpr wide larger(wide a, wide b) { return a < b ? b : a; }
constexpr wide magnitude(wide a) { return a < 0 ? -a : a; }
constexpr wide saturate(wide a, type to) { return larger(to.lowest(), smaller(a, to.highest())); }

}  // namespace gridstride::detail::ptx
