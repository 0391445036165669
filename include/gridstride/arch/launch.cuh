// Starting a kernel, and letting its launch overlap the end of the one before.
#pragma once

#include <gridstride/arch/memory.cuh>

namespace gridstride::detail::arch {
namespace GRIDSTRIDE_DETAIL_PER_TU {

template <class... Params>
cudaError_t start_kernel(const cudaLaunchConfig_t& config, void (*kernel)(Params...),
                         const Params&... args) {
#ifdef GRIDSTRIDE_EMULATE
  return emulator::launch(config, kernel, args...);
#else
  void* pointers[] = {const_cast<void*>(static_cast<const void*>(__builtin_addressof(args)))...,
                      nullptr};
  return cudaLaunchKernelExC(&config, reinterpret_cast<const void*>(kernel), pointers);
#endif
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU

/// The oldest PTX target for which `await_previous_kernel` does its work.
inline constexpr int dependent_launch_target = 90;

/// Waits until earlier work on the stream is complete and visible. A kernel that may have been
/// started early calls this before it touches global memory.
__device__ __forceinline__ void await_previous_kernel() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/// Lets the next kernel start early, if it was launched so. It publishes nothing.
__device__ __forceinline__ void release_next_kernel() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

}  // namespace gridstride::detail::arch
