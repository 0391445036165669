// cp.async: copies from global to shared memory that bypass the registers. Before sm_80 they are
// ordinary copies, which complete early.
#pragma once

#include <gridstride/arch/memory.cuh>
#include <gridstride/arch/target.cuh>

#include <concepts>
#include <cstddef>
#include <cstdint>

namespace gridstride::detail::arch {

/// Starts a copy if `wanted`. Both addresses are aligned to `Bytes`. The condition is the
/// instruction's own predicate, which keeps the compiler from computing addresses inside a branch.
template <std::size_t Bytes>
  requires(Bytes == 4 || Bytes == 8 || Bytes == 16)
__device__ __forceinline__ void copy_async(void* shared, const void* global, bool wanted) {
#if defined(GRIDSTRIDE_EMULATE) && GRIDSTRIDE_DETAIL_TARGET_ARCH >= 800
  if (wanted) emulator::this_thread::start_copy(shared, global, Bytes, Bytes);
#elif GRIDSTRIDE_DETAIL_TARGET_ARCH >= 800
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
/// to `Bytes`; with nothing to read, `global` may be anything. From sm_80 only. compute-sanitizer
/// takes it to read all `Bytes`.
template <std::size_t Bytes>
  requires(Bytes == 4 || Bytes == 8 || Bytes == 16)
__device__ __forceinline__ void copy_async_padded(void* shared, const void* global, int count) {
#ifdef GRIDSTRIDE_EMULATE
  require_sm80("cp.async needs sm_80");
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

/// Starts copying the bytes from `first` up to `last` of an aligned 16-byte vector. If `is_safe`, a
/// GPU copies the whole of it. Past the end of an allocation, compute-sanitizer would report that.
__device__ __forceinline__ void copy_async_part(void* shared, const void* global, int first,
                                                int last, bool is_safe) {
#ifdef GRIDSTRIDE_EMULATE
  is_safe = last - first == 16;  // the other bytes may belong to anyone
#endif
  copy_async<16>(shared, global, is_safe);
  if (is_safe) return;
  GRIDSTRIDE_UNROLL_BY(1)
  for (int i = first; i < last; ++i)
    static_cast<char*>(shared)[i] = static_cast<const char*>(global)[i];
}

/// The same where it is safe, except that `last` may be past the vector. If it is not above 0,
/// nothing is copied.
__device__ __forceinline__ void copy_async_covering(void* shared, const void* global,
                                                    [[maybe_unused]] int first, int last) {
#ifdef GRIDSTRIDE_EMULATE
  copy_async_part(shared, global, first, last < 16 ? last : 16, true);
#else
  copy_async<16>(shared, global, last > 0);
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
