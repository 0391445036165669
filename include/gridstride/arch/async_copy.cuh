// cp.async: copies from global to shared memory that bypass the registers. Before sm_80 they are
// ordinary copies, which complete early.
#pragma once

#include <gridstride/arch/memory.cuh>

#include <concepts>
#include <cstddef>
#include <cstdint>

namespace gridstride::detail::arch {

/// Starts a copy if `wanted`. Both addresses are aligned to `Bytes`. The condition is the
/// instruction's own predicate, which keeps the compiler from computing addresses inside a branch.
template <std::size_t Bytes>
  requires(Bytes == 4 || Bytes == 8 || Bytes == 16)
__device__ __forceinline__ void copy_async(void* shared, const void* global, bool wanted) {
#if defined(GRIDSTRIDE_EMULATE)
  if (wanted) emulator::this_thread::start_copy(shared, global, Bytes, Bytes);
#elif defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (Bytes == 16) {  // the only size that may bypass L1
    asm volatile(
        "{ .reg .pred p; setp.ne.b32 p, %2, 0; @p cp.async.cg.shared.global [%0], [%1], 16; }" ::
            "r"(shared_address(shared)),
        "l"(global), "r"(int{wanted})
        : "memory");
  } else {
    asm volatile(
        "{ .reg .pred p; setp.ne.b32 p, %2, 0; @p cp.async.ca.shared.global [%0], [%1], %3; }" ::
            "r"(shared_address(shared)),
        "l"(global), "r"(int{wanted}), "n"(Bytes)
        : "memory");
  }
#else
  if (wanted) *static_cast<word<Bytes>*>(shared) = *static_cast<const word<Bytes>*>(global);
#endif
}

/// Starts a copy of the first `count` of `Bytes`, with zeros after them. Both addresses are aligned
/// to `Bytes`; with nothing to read, `global` may be anything. From sm_80 only.
template <std::size_t Bytes>
  requires(Bytes == 4 || Bytes == 8 || Bytes == 16)
__device__ __forceinline__ void copy_async_padded(void* shared, const void* global, int count) {
#ifdef GRIDSTRIDE_EMULATE
  emulator::this_thread::start_copy(shared, global, Bytes, static_cast<std::size_t>(count));
#else
  if constexpr (Bytes == 16) {
    asm volatile(
        "cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(shared_address(shared)),
        "l"(global), "r"(count)
        : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(shared_address(shared)),
                 "l"(global), "n"(Bytes), "r"(count)
                 : "memory");
  }
#endif
}

/// From sm_90, asks for the whole 16-byte words of a range to be brought into L2.
__device__ __forceinline__ void prefetch_range([[maybe_unused]] const void* global,
                                               [[maybe_unused]] unsigned bytes) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  const auto skipped = static_cast<unsigned>(-reinterpret_cast<std::uintptr_t>(global) % 16);
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(static_cast<const char*>(global) +
                                                                  skipped),
               "r"((bytes - skipped) & ~15U)
               : "memory");
#endif
}

/// Makes a group of the copies that this thread has started since the last group.
__device__ __forceinline__ void commit_copies() {
#if defined(GRIDSTRIDE_EMULATE)
  emulator::this_thread::commit_copies();
#elif defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/// Waits until at most `Pending` of this thread's groups are unfinished.
template <int Pending>
__device__ __forceinline__ void wait_copies() {
#if defined(GRIDSTRIDE_EMULATE)
  emulator::this_thread::wait_copies(Pending);
#elif defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}

}  // namespace gridstride::detail::arch
