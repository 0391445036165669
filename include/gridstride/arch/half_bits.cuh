// IEEE half precision for the library's own use, without the time that CUDA's header takes to
// compile.
#pragma once

#include <gridstride/arch/memory.cuh>

#include <cstdint>

namespace gridstride::detail::arch {

struct half_bits {
  /// The nearest value, with ties to even.
  __device__ __forceinline__ static half_bits nearest(float x) {
#ifdef GRIDSTRIDE_EMULATE
    const float size = fabsf(x);
    unsigned field = size != size ? 0x7fffU : 0x7c00U;
    if (size < 0x1p16F) {
      const int exponent = size < 0x1p-14F ? -14 : ilogbf(size);
      field = static_cast<unsigned>((exponent + 14) * 1024 + lrintf(ldexpf(size, 10 - exponent)));
    }
    return {static_cast<std::uint16_t>(field | (signbit(x) ? 0x8000U : 0))};
#else
    half_bits result;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(x));
    return result;
#endif
  }

  [[nodiscard]] __device__ __forceinline__ float value() const {
#ifdef GRIDSTRIDE_EMULATE
    const std::uint32_t moved = (bits & 0x8000U) << 16 | (bits & 0x7fffU) << 13;
    return (bits & 0x7c00U) == 0x7c00U ? __uint_as_float(moved | 0x7f800000U)
                                       : __uint_as_float(moved) * 0x1p112F;
#else
    float result;
    asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(bits));
    return result;
#endif
  }

  std::uint16_t bits;
};

}  // namespace gridstride::detail::arch
