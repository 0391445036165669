// Picks CUDA or the emulator, and holds the macros that differ between compilers.
#pragma once

#include <gridstride/core/version.hpp>

#ifdef GRIDSTRIDE_EMULATE
#include <gridstride/emulator/cuda.hpp>
#else
#include <cuda_runtime.h>
#endif

#include <cstddef>
#include <string>

// nvcc passes `{.grid = 80}` to the host compiler as `{grid: 80}`, which clang warns about. Callers
// write options in that way too, so the warning stays off after this header.
#if defined(__NVCC__) && defined(__clang__)
#pragma clang diagnostic ignored "-Wgnu-designator"
#endif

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

// The emulator replaces the CUDA runtime, so it cannot share a binary with kernels from nvcc. Each
// kind of object defines this symbol in a COMDAT group of its own, so linking both is an error.
#define GRIDSTRIDE_DETAIL_ONLY_WITH(group)                           \
  asm(".ifndef gridstride_cannot_link_emulated_with_nvcc_objects\n"  \
      ".pushsection .rodata." #group ",\"aG\",%progbits," #group     \
      ",comdat\n"                                                    \
      ".globl gridstride_cannot_link_emulated_with_nvcc_objects\n"   \
      ".hidden gridstride_cannot_link_emulated_with_nvcc_objects\n"  \
      "gridstride_cannot_link_emulated_with_nvcc_objects: .byte 0\n" \
      ".popsection\n.endif")
#ifdef GRIDSTRIDE_EMULATE
GRIDSTRIDE_DETAIL_ONLY_WITH(gridstride_emulated_objects);
#elif defined(__CUDACC__) && !defined(__CUDA_ARCH__)
GRIDSTRIDE_DETAIL_ONLY_WITH(gridstride_nvcc_objects);
#endif

namespace gridstride {

/// Whether this program runs its kernels on the CPU.
#ifdef GRIDSTRIDE_EMULATE
constexpr bool emulated = true;
#else
constexpr bool emulated = false;
#endif

namespace detail {

/// What the library tells the emulator, and asks of it. The emulator installs these at start-up,
/// so the functions below have one definition, whether or not a file is built for the emulator.
struct emulator_hooks {
  void (*mark_as_cache)(const void* pointer);
  void (*zero_after_fault)(void* pointer, std::size_t bytes);
  bool (*host_memory_may_be_device)();
  std::string (*replay_hint)();
};

inline const emulator_hooks* active_emulator = nullptr;

#ifdef GRIDSTRIDE_EMULATE
inline constexpr emulator_hooks hooks_of_emulator{
    emulator::mark_as_cache, emulator::zero_after_fault, emulator::host_memory_may_be_device,
    emulator::replay_hint};
inline const bool emulator_is_installed = (active_emulator = &hooks_of_emulator) != nullptr;
#endif

/// The allocation or handle at `pointer` is kept on purpose, and is no leak.
inline void mark_as_cache(const void* pointer) {
  if (active_emulator != nullptr) active_emulator->mark_as_cache(pointer);
}

/// The first `bytes` of the allocation at `pointer` must be zero between kernels. A kernel that
/// faults cannot see to that. On a GPU the fault ends the context, but the emulator carries on.
inline void zero_after_fault(void* pointer, std::size_t bytes) {
  if (active_emulator != nullptr) active_emulator->zero_after_fault(pointer, bytes);
}

/// Whether Thrust keeps its device vectors in memory that CUDA does not know.
inline bool host_memory_may_be_device() {
  return active_emulator != nullptr && active_emulator->host_memory_may_be_device();
}

/// How to run kernels again in the schedule that they run in now, if that is not the default.
inline std::string replay_hint() {
  return active_emulator != nullptr ? active_emulator->replay_hint() : std::string();
}

}  // namespace detail
}  // namespace gridstride
