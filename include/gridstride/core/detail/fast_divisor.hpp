// Division of any non-negative `int` by a number that the host knows, in a multiplication and a
// shift.
#pragma once

#include <gridstride/core/platform.hpp>

#include <cstdint>

namespace gridstride::detail {

template <class Int>
struct quotient_remainder {
  Int quotient;
  Int remainder;
};

/// For 64-bit integers this is ordinary division, so that code can be generic in its index type.
template <class Int>
class fast_divisor {
 public:
  constexpr fast_divisor(Int divisor = 1) : divisor_(divisor) {
    if constexpr (is_narrow) {
      while (std::int64_t{1} << shift_ < divisor) ++shift_;
      inverse_ = static_cast<std::uint32_t>((std::int64_t{1} << (31 + shift_)) / divisor + 1);
    }
  }

  [[nodiscard]] __host__ __device__ constexpr Int value() const { return divisor_; }

  [[nodiscard]] __host__ __device__ constexpr quotient_remainder<Int> divide(Int n) const {
    Int quotient = 0;
    if constexpr (is_narrow) {
      const std::uint64_t product = std::uint64_t{2 * static_cast<std::uint32_t>(n)} * inverse_;
      quotient = static_cast<Int>(static_cast<std::uint32_t>(product >> 32) >> shift_);
    } else {
      quotient = n / divisor_;
    }
    return {quotient, n - quotient * divisor_};
  }

 private:
  static constexpr bool is_narrow = sizeof(Int) == 4;

  Int divisor_;
  std::uint32_t inverse_ = 0;
  int shift_ = 0;
};

}  // namespace gridstride::detail
