// The toolkit's host headers, with CUDA's qualifiers given their meaning on a CPU.
#pragma once

#ifdef __CUDACC__
#error "GRIDSTRIDE_EMULATE is for an ordinary C++ compiler: build with g++ or clang++, not nvcc"
#endif

// That header declares threadIdx and its kin as constants; here they vary by fiber.
#ifndef __DEVICE_LAUNCH_PARAMETERS_H__
#define __DEVICE_LAUNCH_PARAMETERS_H__
#endif

#ifndef THRUST_DEVICE_SYSTEM
#define THRUST_DEVICE_SYSTEM THRUST_DEVICE_SYSTEM_CPP
#endif

#include <gridstride/emulator/detail/checked_memcpy.hpp>

#include <cuda_runtime.h>

// AddressSanitizer puts no red zones between thread-local variables. Spacing them out leaves gaps,
// which shared_guards.hpp poisons. More than a page needs the linker's consent, as
// gridstride_emulate gives it.
#ifndef GRIDSTRIDE_DETAIL_SHARED_SPACING
#define GRIDSTRIDE_DETAIL_SHARED_SPACING 4096
#endif
#if defined(__SANITIZE_ADDRESS__) || defined(GRIDSTRIDE_DETAIL_CHECKED)
#define GRIDSTRIDE_DETAIL_SPACED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define GRIDSTRIDE_DETAIL_SPACED
#endif
#endif

// Instrumented, the scheduler would take most of a checked program's time. So that program links
// tools/scheduler instead, unless a macro gives the scheduler's classes another layout.
#if defined(GRIDSTRIDE_DETAIL_CHECKED) && !defined(GRIDSTRIDE_DETAIL_LINKED_RUNTIME) && \
    !defined(GRIDSTRIDE_EMULATE_UCONTEXT) && !defined(_GLIBCXX_DEBUG) &&                \
    defined(_GLIBCXX_USE_CXX11_ABI) && _GLIBCXX_USE_CXX11_ABI
#define GRIDSTRIDE_DETAIL_LINKED_SCHEDULER
#endif

// A block runs on one host thread. The toolkit defines this as nothing, which would silently make
// shared arrays private to each GPU thread.
#undef __shared__
#ifdef GRIDSTRIDE_DETAIL_SPACED
#define __shared__ thread_local __attribute__((aligned(GRIDSTRIDE_DETAIL_SHARED_SPACING)))
#else
#define __shared__ thread_local
#endif

// What belongs to a host thread is spaced like shared memory, so that it fills none of the gaps.
#define GRIDSTRIDE_DETAIL_PER_THREAD inline __shared__

// The host may pass the address of a managed variable to a kernel, so the checker must recognize
// one.
#ifdef GRIDSTRIDE_DETAIL_CHECKED
#undef __managed__
#define __managed__ \
  __attribute__((aligned(gridstride::detail::emulator::observer::managed_alignment)))
#endif

// A CPU gains nothing from it, and would take much longer to compile.
#undef __forceinline__
#define __forceinline__ inline

#undef __grid_constant__
#define __grid_constant__

#undef __launch_bounds__
#define __launch_bounds__(...)

// As an attribute, it would break the standard library's own `__attribute__((__noinline__))`. As
// nothing, it breaks `[[__gnu__::__noinline__]]`, so the headers that say that are read first.
#if __cplusplus >= 202002L && __has_include(<format>)
#include <format>
#endif
#if __cplusplus > 202002L && __has_include(<stacktrace>)
#include <stacktrace>
#endif
#undef __noinline__
#define __noinline__

GRIDSTRIDE_DETAIL_PER_THREAD uint3 threadIdx{};
GRIDSTRIDE_DETAIL_PER_THREAD uint3 blockIdx{};
GRIDSTRIDE_DETAIL_PER_THREAD dim3 blockDim{};
GRIDSTRIDE_DETAIL_PER_THREAD dim3 gridDim{};
inline constexpr int warpSize = 32;
