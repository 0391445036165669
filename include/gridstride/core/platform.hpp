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

// Marks the namespace of the library's kernels and of every function that leads to a launch. It
// expands to nothing, so that namespace is unnamed and each translation unit runs the kernels that
// were compiled with its own flags. No name could keep builds apart, because host code cannot see
// the `a` of sm_90a or --use_fast_math. Types that users pass around stay outside it.
//
// For public functions the namespace is inline, so that argument-dependent lookup finds them.
// Within `detail` it is not: nvcc allows neither a kernel nor a `__device__` lambda in an unnamed
// namespace that is inline.
#define GRIDSTRIDE_DETAIL_PER_TU

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define GRIDSTRIDE_DETAIL_PASTE(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, ...) \
  v##a##_##b##_##c##_per_thread_sm##d##e##f##g##h##i##j##k##l##m##n##o##p
#else
#define GRIDSTRIDE_DETAIL_PASTE(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, ...) \
  v##a##_##b##_##c##_sm##d##e##f##g##h##i##j##k##l##m##n##o##p
#endif
#define GRIDSTRIDE_DETAIL_NAME(...) GRIDSTRIDE_DETAIL_PASTE(__VA_ARGS__, , , , , , , , , , , , , )

/// Names an inline namespace for the kernels in a user's header. The name holds the version, the
/// default-stream mode and the architectures without their suffixes, and its symbols are hidden.
#define GRIDSTRIDE_TARGET                                                    \
  GRIDSTRIDE_DETAIL_NAME(GRIDSTRIDE_VERSION_MAJOR, GRIDSTRIDE_VERSION_MINOR, \
                         GRIDSTRIDE_VERSION_PATCH, __CUDA_ARCH_LIST__)       \
  __attribute__((visibility("hidden")))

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
