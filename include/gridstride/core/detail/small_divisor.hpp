// Division by a number that is known only at run time, in one multiplication.
#pragma once

#include <gridstride/core/platform.hpp>

#include <cstdint>

namespace gridstride::detail {

/// Exact where the dividend times the divisor is below 2^31, and neither is negative.
class small_divisor {
 public:
  constexpr small_divisor() = default;
  __host__ __device__ constexpr explicit small_divisor(int divisor)
      : divisor_(divisor), inverse_(0x7fffffffU / static_cast<unsigned>(divisor) + 1) {}

  [[nodiscard]] __host__ __device__ constexpr int value() const { return divisor_; }

  __host__ __device__ friend constexpr int operator/(int n, small_divisor d) {
    return static_cast<int>(std::uint64_t{static_cast<unsigned>(2 * n)} * d.inverse_ >> 32);
  }

  __host__ __device__ friend constexpr int operator%(int n, small_divisor d) {
    return n - n / d * d.divisor_;
  }

 private:
  int divisor_ = 1;
  unsigned inverse_ = 0x80000000U;
};

}  // namespace gridstride::detail
