// The toolkit's host headers, with CUDA's qualifiers given their meaning on a CPU.
#pragma once

#ifdef __CUDACC__
#error "GRIDSTRIDE_EMULATE is for an ordinary C++ compiler: build with g++ or clang++, not nvcc"
#endif

// That header declares threadIdx and its kin as constants; here they vary by fiber.
#ifndef __DEVICE_LAUNCH_PARAMETERS_H__
#define __DEVICE_LAUNCH_PARAMETERS_H__
#endif

#include <cuda_runtime.h>

// A block runs on one host thread. The toolkit defines this as nothing, which would silently make
// shared arrays private to each GPU thread.
#undef __shared__
#define __shared__ thread_local

// A CPU gains nothing from it, and would take much longer to compile.
#undef __forceinline__
#define __forceinline__ inline

#undef __grid_constant__
#define __grid_constant__

#undef __launch_bounds__
#define __launch_bounds__(...)

// As an attribute, it would break the standard library's own `__attribute__((__noinline__))`.
#undef __noinline__
#define __noinline__

inline thread_local constinit uint3 threadIdx{};
inline thread_local constinit uint3 blockIdx{};
inline thread_local constinit dim3 blockDim{};
inline thread_local constinit dim3 gridDim{};
inline constexpr int warpSize = 32;
