// Wide loads and stores, and dynamic shared memory.
#pragma once

#include <gridstride/core/platform.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#if !defined(__CUDACC__) && !defined(GRIDSTRIDE_EMULATE)
#error "gridstride's .cuh headers need nvcc, or -DGRIDSTRIDE_EMULATE to run on the CPU"
#endif

namespace gridstride::detail::arch {

/// What one load or store of `Bytes` moves.
template <std::size_t Bytes>
using word = std::conditional_t<
    Bytes == 16, uint4,
    std::conditional_t<
        Bytes == 8, uint2,
        std::conditional_t<Bytes == 4, std::uint32_t,
                           std::conditional_t<Bytes == 2, std::uint16_t, std::uint8_t>>>>;

enum class space {
  global,
  streamed,  // global memory that is read once, and so should be the first to leave the caches
  shared,
  inferred,  // an ordinary access, across which the compiler may keep other values in registers
};

__host__ __device__ inline bool is_aligned(const void* address, std::size_t bytes) {
  return reinterpret_cast<std::uintptr_t>(address) % bytes == 0;
}

/// Hides how `pointer` was computed. The compiler would otherwise repeat that 64-bit arithmetic for
/// each address that is derived from it, to save two registers.
template <class T>
__device__ __forceinline__ T* computed_once(T* pointer) {
#ifdef __CUDA_ARCH__
  asm("" : "+l"(pointer));
#endif
  return pointer;
}

__device__ __forceinline__ int computed_once(int offset) {
#ifdef __CUDA_ARCH__
  asm("" : "+r"(offset));
#endif
  return offset;
}

/// The same for a place in shared memory, which the compiler still knows it to be.
template <class T>
__device__ __forceinline__ T* computed_once_in_shared(T* pointer) {
#ifdef __CUDA_ARCH__
  const int address = computed_once(static_cast<int>(__cvta_generic_to_shared(pointer)));
  pointer = static_cast<T*>(__cvta_shared_to_generic(static_cast<unsigned>(address)));
#endif
  return pointer;
}

/// The same again, except that the compiler can tell when two results are equal, and so can merge
/// their loads. It takes an instruction.
template <class T>
__device__ __forceinline__ T* opaque_in_shared(T* pointer) {
#ifdef __CUDA_ARCH__
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(pointer));
  pointer = static_cast<T*>(__cvta_shared_to_generic(__byte_perm(address, 0, 0x3210)));
#endif
  return pointer;
}

/// The same for an offset.
__device__ __forceinline__ int opaque(int offset) {
#ifdef __CUDA_ARCH__
  offset = static_cast<int>(__byte_perm(static_cast<unsigned>(offset), 0, 0x3210));
#endif
  return offset;
}

// Global accesses are spelled in PTX. Given a wide path beside a narrow one that does the same, the
// compiler would merge them into the narrow one.

#define GRIDSTRIDE_DETAIL_LOAD(ld)                                                            \
  if constexpr (Bytes == 16) {                                                                \
    asm volatile(ld ".v4.b32 {%0, %1, %2, %3}, [%4];"                                         \
                 : "=r"(w.x), "=r"(w.y), "=r"(w.z), "=r"(w.w)                                 \
                 : "l"(from)                                                                  \
                 : "memory");                                                                 \
  } else if constexpr (Bytes == 8) {                                                          \
    asm volatile(ld ".v2.b32 {%0, %1}, [%2];" : "=r"(w.x), "=r"(w.y) : "l"(from) : "memory"); \
  } else {                                                                                    \
    std::uint32_t bits;                                                                       \
    asm volatile(ld ".b%2 %0, [%1];" : "=r"(bits) : "l"(from), "n"(8 * Bytes) : "memory");    \
    w = static_cast<word<Bytes>>(bits);                                                       \
  }

/// One load from `from`, which is aligned to `Bytes`, into the variable at `to`.
template <space Space, std::size_t Bytes>
__device__ __forceinline__ void load(void* to, const void* from) {
#ifdef GRIDSTRIDE_EMULATE
  emulator::this_thread::require_aligned(from, Bytes);
  memcpy(to, from, Bytes);
#else
  word<Bytes> w;
  if constexpr (Space == space::shared || Space == space::inferred) {
    w = *static_cast<const word<Bytes>*>(from);
  } else if constexpr (Space == space::streamed) {
    GRIDSTRIDE_DETAIL_LOAD("ld.global.cs");
  } else {
    GRIDSTRIDE_DETAIL_LOAD("ld.global");
  }
  memcpy(to, &w, Bytes);
#endif
}

/// One load from global memory into the low half of a register. No other instruction touches the
/// result, so nothing waits for it until the caller uses it.
__device__ __forceinline__ std::uint32_t load_16_bits(const void* from) {
#ifdef GRIDSTRIDE_EMULATE
  std::uint16_t bits;
  load<space::global, 2>(&bits, from);
#else
  std::uint32_t bits;
  asm volatile("ld.global.u16 %0, [%1];" : "=r"(bits) : "l"(from) : "memory");
#endif
  return bits;
}

#undef GRIDSTRIDE_DETAIL_LOAD

/// One load from global memory, of which the caller uses only the bytes from `first` up to `last`.
/// The others may belong to anyone, so the emulator does not read them.
template <std::size_t Bytes>
__device__ __forceinline__ void load_part(void* to, const void* from, [[maybe_unused]] int first,
                                          [[maybe_unused]] int last) {
#ifdef GRIDSTRIDE_EMULATE
  emulator::this_thread::require_aligned(from, Bytes);
  memset(to, 0xa5, Bytes);
  memcpy(static_cast<char*>(to) + first, static_cast<const char*>(from) + first,
         static_cast<std::size_t>(last - first));
#else
  load<space::global, Bytes>(to, from);
#endif
}

/// One store of the variable at `from` into `to`, which is aligned to `Bytes`.
template <space Space, std::size_t Bytes>
__device__ __forceinline__ void store(void* to, const void* from) {
#ifdef GRIDSTRIDE_EMULATE
  emulator::this_thread::require_aligned(to, Bytes);
  memcpy(to, from, Bytes);
#else
  word<Bytes> w;
  memcpy(&w, from, Bytes);
  if constexpr (Space != space::global || Bytes < 4) {
    *static_cast<word<Bytes>*>(to) = w;
  } else if constexpr (Bytes == 4) {
    asm volatile("st.global.b32 [%0], %1;" ::"l"(to), "r"(w) : "memory");
  } else if constexpr (Bytes == 8) {
    asm volatile("st.global.v2.b32 [%0], {%1, %2};" ::"l"(to), "r"(w.x), "r"(w.y) : "memory");
  } else {
    asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(w.x), "r"(w.y), "r"(w.z),
                 "r"(w.w)
                 : "memory");
  }
#endif
}

/// While this lives, other threads may store the same values to the same places as this one.
/// Whichever lands last, the result is the same, so ThreadSanitizer is not shown the stores.
class agreed_stores {
#ifdef GRIDSTRIDE_EMULATE
  emulator::unobserved benign_;
  emulator::acting_as still_{emulator::observer::actor::kernel};  // the checker allows them
#endif
};

/// Tells the checker that this block loads shared memory that nothing has written, and discards it.
__device__ __forceinline__ void allow_unwritten_shared() {
#ifdef GRIDSTRIDE_EMULATE
  if (emulator::is_checked()) emulator::observer::allow_unwritten_shared();
#endif
}

inline constexpr std::size_t dynamic_shared_alignment = 16;

__device__ __forceinline__ void* dynamic_shared_memory() {
#ifdef GRIDSTRIDE_EMULATE
  return emulator::this_thread::dynamic_shared();
#else
  extern __shared__ __align__(dynamic_shared_alignment) unsigned char gridstride_dynamic_shared[];
  return gridstride_dynamic_shared;
#endif
}

/// The 32-bit address by which PTX names a place in shared memory.
__device__ __forceinline__ std::uint32_t shared_address(const void* pointer) {
#ifdef GRIDSTRIDE_EMULATE
  return static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(pointer));
#else
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
#endif
}

}  // namespace gridstride::detail::arch
