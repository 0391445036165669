// Which instructions the code being compiled may use. These differ between nvcc's passes, so they
// belong in kernel bodies and launch bounds; the host asks CUDA about the kernel that it got.
#pragma once

#include <gridstride/core/platform.hpp>

namespace gridstride::detail::arch {

// Only sm_90a has wgmma; `-arch=sm_90` and `-arch=native` do not.
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
constexpr bool has_wgmma = true;
#define GRIDSTRIDE_DETAIL_HOPPER_ASM(...) asm volatile(__VA_ARGS__)
#else
constexpr bool has_wgmma = false;
#define GRIDSTRIDE_DETAIL_HOPPER_ASM(...) __trap()
#endif

// `mma` comes with `ldmatrix` and `cp.async`.
#if defined(GRIDSTRIDE_EMULATE) || (defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800)
constexpr bool has_mma = true;
#else
constexpr bool has_mma = false;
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

constexpr bool may_have_wgmma = has_target(900, 900);
constexpr bool may_be_past_hopper = has_target(1000, 9999);

}  // namespace gridstride::detail::arch
