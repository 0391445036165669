// The minimum and maximum in which NaN wins. For `float` each is one instruction from sm_80 on.
#pragma once

#include <gridstride/arch/memory.cuh>
#include <gridstride/core/detail/arithmetic.hpp>

#include <concepts>

namespace gridstride::detail::arch {

/// Which of two zeros wins, and which NaN, is not specified.
template <bool Largest, class T>
__host__ __device__ __forceinline__ T extreme(T a, T b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (std::same_as<T, float>) {
    if constexpr (Largest) asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    else asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  } else
#endif
  {
    return beats<Largest>(b, a) ? b : a;
  }
}

}  // namespace gridstride::detail::arch
