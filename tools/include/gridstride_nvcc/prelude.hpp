// What nvcc declares before the first line of a .cu file. gridstride-nvcc includes it in both of
// its preprocessor passes. It is C++17, and leaves the emulator itself to the linked runtime.
#pragma once

// The toolkit's runtime headers, and the C library's, are read as by a host compiler. Work runs
// when it is enqueued, so per-thread default streams need no runtime calls of their own.
#pragma push_macro("CUDA_API_PER_THREAD_DEFAULT_STREAM")
#undef CUDA_API_PER_THREAD_DEFAULT_STREAM
#include <gridstride/emulator/qualifiers.hpp>
#pragma pop_macro("CUDA_API_PER_THREAD_DEFAULT_STREAM")

#pragma GCC visibility push(default)
#include <gridstride/emulator/assert.hpp>
#include <gridstride/emulator/atomics.hpp>
#include <gridstride/emulator/bits.hpp>
#include <gridstride/emulator/clock.hpp>
#include <gridstride/emulator/collectives.hpp>
#include <gridstride/emulator/float16.hpp>
#include <gridstride/emulator/loads.hpp>
#include <gridstride/emulator/math.hpp>
#include <gridstride/emulator/rounding.hpp>
#include <gridstride/emulator/simd.hpp>
#include <gridstride/emulator/special_functions.hpp>
#include <gridstride_nvcc/intrinsics.hpp>
#include <gridstride_nvcc/launch.hpp>
#include <gridstride_nvcc/ptx.hpp>
#include <gridstride_nvcc/runtime_templates.hpp>
#include <gridstride_nvcc/textures.hpp>
#pragma GCC visibility pop

// NOLINTBEGIN(modernize-deprecated-headers): programs rely on nvcc to include these
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
// NOLINTEND(modernize-deprecated-headers)

#include <new>

// g++ gives this warning even inside CUB, although that is a system header.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

// A macro that names itself outlives the preprocessor, so the rewriter sees these qualifiers.
#undef __host__
#undef __device__
#undef __global__
#undef __constant__
#undef __managed__
#undef __shared__
#undef __forceinline__
#undef __cluster_dims__
#undef __block_size__
#define __host__ __host__
#define __device__ __device__
#define __global__ __global__
#define __constant__ __constant__
#define __managed__ __managed__
#define __shared__ __shared__
#define __forceinline__ __forceinline__

// The rewriter takes this attribute away.
#undef __launch_bounds__
#define __launch_bounds__(...) __attribute__((__gridstride_launch_bounds(__VA_ARGS__)))

#undef __maxnreg__
#define __maxnreg__(...)

// The built-ins above replace what these headers of the toolkit declare.
#define __DEVICE_FUNCTIONS_H__
#define __MATH_FUNCTIONS_H__
#define __COMMON_FUNCTIONS_H__
#define __DEVICE_ATOMIC_FUNCTIONS_H__
#define __DEVICE_DOUBLE_FUNCTIONS_H__

// NOLINTBEGIN(bugprone-macro-parentheses)
#define __CUDACC__ 1
#define __NVCC__ 1
#define __CUDACC_VER_MAJOR__ (CUDART_VERSION / 1000)
#define __CUDACC_VER_MINOR__ (CUDART_VERSION % 1000 / 10)
#define __CUDACC_VER_BUILD__ 0
#define __CUDA_ARCH_LIST__ GRIDSTRIDE_DETAIL_ARCH
#ifdef GRIDSTRIDE_DETAIL_DEVICE_PASS
#define __CUDA_ARCH__ GRIDSTRIDE_DETAIL_ARCH
#endif
// NOLINTEND(bugprone-macro-parentheses)
