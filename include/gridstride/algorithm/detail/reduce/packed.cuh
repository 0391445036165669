// Built-in reductions of a vector of 1- or 2-byte elements, a word at a time. One element at a
// time, they would take more instructions than an SM can issue while memory delivers them.
#pragma once

#include <gridstride/core/detail/arithmetic.hpp>
#include <gridstride/device/detail/vector.cuh>

#include <concepts>
#include <cstdint>
#include <type_traits>

namespace gridstride::detail {

template <class T>
concept narrow_integer = std::integral<T> && sizeof(T) < 4 && !std::same_as<T, bool>;

/// The first `count` of `Width` elements, packed in `words`. `count` is at least 1.
template <class T, int Width>
struct packed_vector {
  static constexpr int per_word = 4 / sizeof(T);
  static constexpr int bits = 32 / per_word;

  [[nodiscard]] __device__ __forceinline__ int sum() const
    requires(narrow_integer<T> && sizeof(T) == 1)
  {
    using word = std::conditional_t<std::is_signed_v<T>, int, unsigned>;
    word total = 0;
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < Width / per_word; ++i)
      total = __dp4a(static_cast<word>(words[i]), static_cast<word>(0x01010101U & mask(i)), total);
    return static_cast<int>(total);
  }

  /// The first least element, or the first greatest if `Largest`, and its place in the vector.
  template <bool Largest>
  [[nodiscard]] __device__ __forceinline__ indexed<T> extreme() const
    requires narrow_integer<T>
  {
    // The winner has the greatest key: its bits in unsigned order, above its place from the end.
    constexpr std::uint32_t signs = sizeof(T) == 1 ? 0x80808080U : 0x80008000U;
    constexpr std::uint32_t flips = (std::is_signed_v<T> ? signs : 0) ^ (Largest ? 0 : ~0U);
    std::uint32_t best = 0;
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < Width / per_word; ++i) {
      const std::uint32_t word = (words[i] ^ flips) & mask(i);
      const auto place = static_cast<unsigned>(Width - 1 - i * per_word);
      if constexpr (sizeof(T) == 1) {  // two keys to a word
        const unsigned places = place * 0x01010101U - 0x03020100U;
        best = __vmaxu2(
            best, __vmaxu2(__byte_perm(word, places, 0x1504), __byte_perm(word, places, 0x3726)));
      } else {
        best = greater(
            best, greater(__byte_perm(word, place, 0x5104), __byte_perm(word, place - 1, 0x5324)));
      }
    }
    if constexpr (sizeof(T) == 1) best = greater(best >> 16, best & 0xffffU);
    return {static_cast<T>(best >> 8 ^ flips), Width - 1 - static_cast<int>(best & 0xff)};
  }

  template <bool Largest>
  [[nodiscard]] __device__ __forceinline__ indexed<T> extreme() const
    requires float16<T>
  {
    auto best = convert<float>(unpack<T>(words, 0));
    int place = 0;
    GRIDSTRIDE_UNROLL
    for (int j = 1; j < Width; ++j) {
      const auto next = convert<float>(unpack<T>(words, j));
      if (j < count && beats<Largest>(next, best)) {
        best = next;
        place = j;
      }
    }
    std::uint32_t word = words[0];
    GRIDSTRIDE_UNROLL
    for (int i = 1; i < Width / per_word; ++i) word = place >= i * per_word ? words[i] : word;
    word >>= place % per_word * bits;
    return {unpack<T>(&word, 0), place};
  }

  /// The bits of word `i` that hold elements.
  [[nodiscard]] __device__ __forceinline__ std::uint32_t mask(int i) const {
    return __funnelshift_rc(~0U, 0, static_cast<unsigned>(greater(32 * (i + 1) - count * bits, 0)));
  }

  const std::uint32_t* words;
  int count;
};

}  // namespace gridstride::detail
