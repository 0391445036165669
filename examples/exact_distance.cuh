// Decides which of two points is nearer to a third, with no rounding, overflow or underflow.
#pragma once

#include <gridstride/core/span.hpp>

#include <cstdint>

namespace exact {

/// `magnitude * 2^shift`, in units of the least positive value of the type that it came from.
struct fixed_point {
  std::uint64_t magnitude;
  int shift;
  bool negative;
};

__device__ inline fixed_point decompose(std::uint64_t value) { return {value, 0, false}; }

/// `value` must be finite.
__device__ inline fixed_point decompose(double value) {
  constexpr std::uint64_t implicit_bit = std::uint64_t{1} << 52;
  const auto bits = static_cast<std::uint64_t>(__double_as_longlong(value));
  const auto exponent = static_cast<int>(bits >> 52 & 0x7ff);
  const std::uint64_t fraction = bits % implicit_bit;
  if (exponent == 0) return {fraction, 0, value < 0};  // zero or subnormal
  return {implicit_bit | fraction, exponent - 1, value < 0};
}

/// A Kulisch accumulator: a fixed-point sum so wide that any product of doubles is added exactly.
/// Positive and negative terms are summed apart, so that carries stay short.
class long_accumulator {
 public:
  __device__ void add_product(fixed_point a, fixed_point b, bool subtract) {
    std::uint64_t* const sum = (a.negative != b.negative) != subtract ? negative_ : positive_;
    add(sum, a.magnitude * b.magnitude, a.shift + b.shift);
    add(sum, __umul64hi(a.magnitude, b.magnitude), a.shift + b.shift + 64);
  }

  /// -1, 0 or 1.
  [[nodiscard]] __device__ int sign() const {
    for (int i = limbs - 1; i >= 0; --i) {
      if (positive_[i] != negative_[i]) return positive_[i] < negative_[i] ? -1 : 1;
    }
    return 0;
  }

 private:
  /// A double spans 2098 bits, and twice a product of two spans 4197. The rest is for carries.
  static constexpr int limbs = 67;

  __device__ static void add(std::uint64_t* sum, std::uint64_t value, int shift) {
    const int offset = shift % 64;
    std::uint64_t addend = value << offset;
    std::uint64_t upper = offset == 0 ? 0 : value >> (64 - offset);
    for (int i = shift / 64; addend != 0 || upper != 0; ++i) {
      sum[i] += addend;
      addend = upper + (sum[i] < addend ? 1 : 0);
      upper = 0;
    }
  }

  std::uint64_t positive_[limbs] = {};
  std::uint64_t negative_[limbs] = {};
};

/// The sign of `|x - a|^2 - |x - b|^2`, which is the sum of `a a - b b - 2 x a + 2 x b`. It is not
/// inlined, because it is large and only near ties need it.
template <class T>
__device__ __noinline__ int compare_distances(gridstride::strided_view<const T> x,
                                              gridstride::strided_view<const T> a,
                                              gridstride::strided_view<const T> b) {
  long_accumulator difference;
  for (gridstride::index_t d = 0; d < x.size(); ++d) {
    if (a[d] == b[d]) continue;
    fixed_point twice_x = decompose(x[d]);
    ++twice_x.shift;
    difference.add_product(decompose(a[d]), decompose(a[d]), false);
    difference.add_product(decompose(b[d]), decompose(b[d]), true);
    difference.add_product(twice_x, decompose(a[d]), true);
    difference.add_product(twice_x, decompose(b[d]), false);
  }
  return difference.sign();
}

}  // namespace exact
