// Which instructions the code being compiled may use. These differ between nvcc's passes, so they
// belong in kernel bodies and launch bounds; the host asks CUDA about the kernel that it got.
#pragma once

#include <gridstride/core/platform.hpp>

namespace gridstride::detail::arch {

// What `__CUDA_ARCH__` is, or stands for in the emulator. It is 0 in nvcc's pass for the host.
#ifdef GRIDSTRIDE_EMULATE
#define GRIDSTRIDE_DETAIL_TARGET_ARCH GRIDSTRIDE_DETAIL_EMULATED_ARCH
#elif defined(__CUDA_ARCH__)
#define GRIDSTRIDE_DETAIL_TARGET_ARCH __CUDA_ARCH__
#else
#define GRIDSTRIDE_DETAIL_TARGET_ARCH 0
#endif

// `mma` comes with `ldmatrix` and `cp.async`.
constexpr bool has_mma = GRIDSTRIDE_DETAIL_TARGET_ARCH >= 800;

constexpr bool has_stmatrix = GRIDSTRIDE_DETAIL_TARGET_ARCH >= 900;

// Clusters come with distributed shared memory.
constexpr bool has_clusters = GRIDSTRIDE_DETAIL_TARGET_ARCH >= 900;

// Only sm_90a has wgmma; `-arch=sm_90` and `-arch=native` do not.
#if defined(__CUDA_ARCH_FEAT_SM90_ALL) || GRIDSTRIDE_DETAIL_TARGET_ARCH == 901
constexpr bool has_wgmma = true;
#else
constexpr bool has_wgmma = false;
#endif

// A wrapper for sm_90a has both its instruction and the call to its software model. A build runs at
// most one of them, and traps if it can run neither.
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define GRIDSTRIDE_DETAIL_HOPPER_ASM(...) asm volatile(__VA_ARGS__)
#define GRIDSTRIDE_DETAIL_HOPPER_MODEL(...) static_cast<void>(0)
#elif GRIDSTRIDE_DETAIL_TARGET_ARCH == 901
#define GRIDSTRIDE_DETAIL_HOPPER_ASM(...) static_cast<void>(0)
#define GRIDSTRIDE_DETAIL_HOPPER_MODEL(...) __VA_ARGS__
#else
#define GRIDSTRIDE_DETAIL_HOPPER_ASM(...) __trap()
#define GRIDSTRIDE_DETAIL_HOPPER_MODEL(...) static_cast<void>(0)
#endif

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 1000
constexpr bool is_past_hopper = true;
#else
constexpr bool is_past_hopper = false;
#endif

/// The threads that an SM can hold, as far as a launch bound needs to know.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
constexpr int max_resident_threads = 1536;
#else
constexpr int max_resident_threads = 1024;
#endif

/// The `wanted` blocks of `threads` for a launch bound, or as many as an SM can hold.
__host__ __device__ constexpr int resident_blocks(int threads, int wanted) {
  return wanted * threads <= max_resident_threads ? wanted : max_resident_threads / threads;
}

/// Whether any pass of this translation unit has a `__CUDA_ARCH__` from `first` to `last`. This is
/// the same in all of them.
constexpr auto has_target = []([[maybe_unused]] int first, [[maybe_unused]] int last) {
  bool found = false;
#ifdef __CUDA_ARCH_LIST__
  constexpr int targets[] = {__CUDA_ARCH_LIST__};
  for (const int target : targets) found = found || (first <= target && target <= last);
#endif
  return found;
};

constexpr bool may_have_wgmma = emulated ? has_wgmma : has_target(900, 900);
constexpr bool may_have_clusters = emulated ? has_clusters : has_target(900, 9999);
constexpr bool may_be_past_hopper = has_target(1000, 9999);

/// As a default argument, the line of a call, which the emulator reports if threads wait there for
/// ever.
#ifdef GRIDSTRIDE_EMULATE
using call_site = emulator::site;
#else
struct call_site {};
#endif

/// Comes before the software model of an instruction that Turing lacks.
__device__ __forceinline__ void require_sm80([[maybe_unused]] const char* complaint) {
#ifdef GRIDSTRIDE_EMULATE
  if constexpr (!has_mma) emulator::this_thread::fail(complaint, cudaErrorIllegalInstruction);
#endif
}

}  // namespace gridstride::detail::arch
