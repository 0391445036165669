// Typed access to shared memory.
#pragma once

#include <gridstride/arch/memory.cuh>

#include <cstddef>
#include <type_traits>

namespace gridstride {

/// The `shared_bytes` of the launch, as an array of `T`. Its contents start undefined.
template <class T>
  requires std::is_object_v<T>
__device__ T* dynamic_shared() {
  void* memory = detail::arch::dynamic_shared_memory();
  static_assert(alignof(T) <= detail::arch::dynamic_shared_alignment,
                "gridstride: dynamic shared memory is aligned to 16 bytes only");
  return static_cast<T*>(memory);
}

namespace detail {

inline constexpr std::size_t max_static_shared_bytes = 48 << 10;

/// Room for `Count` of any `T`, which may be declared `__shared__` since it runs no constructor.
template <class T, int Count>
struct raw_storage {
  __device__ T* data() { return reinterpret_cast<T*>(bytes); }
  alignas(T) unsigned char bytes[sizeof(T) * static_cast<std::size_t>(Count)];
};

/// Static shared memory. Callers that ask for the same size and alignment get the same array, so a
/// kernel pays once however many operators and types it uses.
template <std::size_t Bytes, std::size_t Alignment>
__device__ void* static_shared() {
  alignas(Alignment) __shared__ unsigned char storage[Bytes];
  return storage;
}

}  // namespace detail
}  // namespace gridstride
