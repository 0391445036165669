// Hints that bring global memory into L2. They read nothing, and L2 is coherent, so a kernel may
// give them before it waits for the one before.
#pragma once

#include <gridstride/arch/memory.cuh>

#include <cstdint>

namespace gridstride::detail::arch {

/// For the sector that holds `global`.
__device__ __forceinline__ void prefetch_sector([[maybe_unused]] const void* global) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(global));
#endif
}

/// For the whole 16-byte vectors of a range, in one instruction. Before sm_90 it does nothing.
__device__ __forceinline__ void prefetch_range([[maybe_unused]] const void* global,
                                               [[maybe_unused]] unsigned bytes) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  const auto skipped = static_cast<unsigned>(-reinterpret_cast<std::uintptr_t>(global) % 16);
  if (bytes < skipped + 16) return;
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(static_cast<const char*>(global) +
                                                                  skipped),
               "r"((bytes - skipped) & ~15U));
#endif
}

}  // namespace gridstride::detail::arch
