// Atomics that order the accesses after them. Unlike a fence, they wait for none before them.
#pragma once

#include <gridstride/arch/relaxed.cuh>

#include <cstdint>

namespace gridstride::detail::arch {

/// Whether a counter has reached `wanted`. If so, it acquires what those who added to it did before
/// their fences.
__device__ __forceinline__ bool acquire_if_reached(const std::uint64_t* counter,
                                                   std::uint64_t wanted) {
#ifdef GRIDSTRIDE_EMULATE
  const std::uint64_t count = load_relaxed(counter);
  if (count >= wanted) __threadfence();
#else
  std::uint64_t count;
  asm volatile("ld.acquire.gpu.global.b64 %0, [%1];" : "=l"(count) : "l"(counter) : "memory");
#endif
  return count >= wanted;
}

/// Counts from zero to `last`, and wraps back to zero. The call that wraps returns true, and
/// acquires what the other callers did before their fences.
__device__ __forceinline__ bool count_and_acquire(unsigned* counter, unsigned last) {
#ifdef GRIDSTRIDE_EMULATE
  const unsigned old = atomicInc(counter, last);
  if (old == last) __threadfence();
#else
  unsigned old;
  asm volatile("atom.acquire.gpu.global.inc.u32 %0, [%1], %2;"
               : "=r"(old)
               : "l"(counter), "r"(last)
               : "memory");
#endif
  return old == last;
}

}  // namespace gridstride::detail::arch
