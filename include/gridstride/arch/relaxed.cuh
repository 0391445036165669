// Loads and stores that other blocks see whole and soon, and that order nothing else.
#pragma once

#include <gridstride/arch/memory.cuh>

#include <cstdint>

namespace gridstride::detail::arch {

__device__ __forceinline__ std::uint64_t load_relaxed(const std::uint64_t* from) {
#ifdef GRIDSTRIDE_EMULATE
  return __atomic_load_n(from, __ATOMIC_RELAXED);
#else
  std::uint64_t value;
  asm volatile("ld.relaxed.gpu.global.b64 %0, [%1];" : "=l"(value) : "l"(from) : "memory");
  return value;
#endif
}

__device__ __forceinline__ void store_relaxed(std::uint64_t* to, std::uint64_t value) {
#ifdef GRIDSTRIDE_EMULATE
  __atomic_store_n(to, value, __ATOMIC_RELAXED);
#else
  asm volatile("st.relaxed.gpu.global.b64 [%0], %1;" ::"l"(to), "l"(value) : "memory");
#endif
}

}  // namespace gridstride::detail::arch
