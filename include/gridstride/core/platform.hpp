// Picks CUDA or the emulator, and holds the macros that differ between compilers.
#pragma once

#include <gridstride/core/version.hpp>

#ifdef GRIDSTRIDE_EMULATE
#include <gridstride/emulator/cuda.hpp>
#else
#include <cuda_runtime.h>
#endif

#include <string>

#ifdef __CUDA_ARCH__
#define GRIDSTRIDE_DETAIL_PRAGMA(text) _Pragma(#text)
#else
#define GRIDSTRIDE_DETAIL_PRAGMA(text)
#endif

#define GRIDSTRIDE_UNROLL GRIDSTRIDE_DETAIL_PRAGMA(unroll)
#define GRIDSTRIDE_UNROLL_BY(count) GRIDSTRIDE_DETAIL_PRAGMA(unroll count)

// Marks the namespace of kernels and of every function that leads to a launch. It expands to
// nothing, so that namespace is unnamed and each translation unit runs the kernels that were
// compiled with its own flags. No name could keep builds apart, because host code cannot see the
// `a` of sm_90a or --use_fast_math. Types that users pass around stay outside it.
//
// Public functions go in `inline namespace GRIDSTRIDE_TARGET`, where argument-dependent lookup
// finds them. Within `detail`, write `namespace GRIDSTRIDE_TARGET`: nvcc allows neither a kernel
// nor a `__device__` lambda in an unnamed namespace that is inline.
#define GRIDSTRIDE_TARGET

namespace gridstride {

/// Whether this program runs its kernels on the CPU.
#ifdef GRIDSTRIDE_EMULATE
inline constexpr bool emulated = true;
#else
inline constexpr bool emulated = false;
#endif

// What the library tells the emulator, and asks of it.
namespace detail {
#ifdef GRIDSTRIDE_EMULATE
/// The allocation or handle at `pointer` is kept on purpose, and is no leak.
inline void mark_as_cache(const void* pointer) {
  emulator::the<emulator::ledger>().mark_as_cache(pointer);
}

/// Set where Thrust keeps its vectors in memory that CUDA does not know.
inline bool& host_memory_may_be_device() {
  return emulator::the<emulator::machine>().host_memory_may_be_device;
}

/// How to run kernels again as they run now, if that takes anything.
inline std::string replay_hint() { return emulator::replay_hint(); }
#else
inline void mark_as_cache(const void* /*pointer*/) {}
inline bool host_memory_may_be_device() { return false; }
inline std::string replay_hint() { return {}; }
#endif
}  // namespace detail
}  // namespace gridstride
