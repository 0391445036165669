// prmt, without the arithmetic on the selector that the intrinsics add.
#pragma once

#include <gridstride/arch/memory.cuh>

#include <cstdint>

namespace gridstride::detail::arch {

/// `__byte_perm`, for a selector whose four low hexadecimal digits are under 8.
__device__ __forceinline__ std::uint32_t permute_bytes(std::uint32_t low, std::uint32_t high,
                                                       int selector) {
#ifdef GRIDSTRIDE_EMULATE
  return __byte_perm(low, high, static_cast<unsigned>(selector));
#else
  std::uint32_t word;
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(word) : "r"(low), "r"(high), "r"(selector));
  return word;
#endif
}

/// The word that starts at byte `first % 4` of two.
__device__ __forceinline__ std::uint32_t extract_word(std::uint32_t low, std::uint32_t high,
                                                      unsigned first) {
#ifdef GRIDSTRIDE_EMULATE
  return __funnelshift_r(low, high, 8 * first);
#else
  std::uint32_t word;
  asm("prmt.b32.f4e %0, %1, %2, %3;" : "=r"(word) : "r"(low), "r"(high), "r"(first));
  return word;
#endif
}

}  // namespace gridstride::detail::arch
