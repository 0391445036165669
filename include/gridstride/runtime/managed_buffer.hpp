// A typed array that owns managed memory.
#pragma once

#include <gridstride/runtime/detail/dual_array.hpp>
#include <gridstride/runtime/device.hpp>
#include <gridstride/runtime/exec.hpp>

#include <cstddef>
#include <type_traits>

namespace gridstride {
namespace detail {

struct managed_memory {
  static constexpr const char* name = "managed_buffer";
  static cudaError_t allocate(void** memory, std::size_t bytes) {
    return cudaMallocManaged(memory, bytes);
  }
  static cudaError_t release(void* memory) { return cudaFree(memory); }
};

/// A hint, so it does nothing on a device that cannot take it.
inline void prefetch(const void* memory, std::size_t bytes, bool to_host, const exec& on) {
  constexpr const char* call = "managed_buffer::prefetch";
  if (bytes == 0 || device_attribute(cudaDevAttrConcurrentManagedAccess) == 0) return;
#if CUDART_VERSION >= 13000
  const cudaMemLocation place{to_host ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice,
                              to_host ? 0 : current_device()};
  check_in(cudaMemPrefetchAsync(memory, bytes, place, 0, on.stream()), call);
#else
  const int place = to_host ? cudaCpuDeviceId : current_device();
  check_in(cudaMemPrefetchAsync(memory, bytes, place, on.stream()), call);
#endif
}

}  // namespace detail

/// As `pinned_buffer`, but its pages move to whichever processor touches them.
template <element T>
  requires(!std::is_const_v<T>)
class managed_buffer : public detail::dual_array<T, detail::managed_memory> {
 public:
  using detail::dual_array<T, detail::managed_memory>::dual_array;

  /// Enqueues a move of all its pages to the current device, which is faster than their faults.
  void prefetch(const exec& on = {}) const {
    detail::prefetch(this->data(), this->size_bytes(), false, on);
  }

  void prefetch_to_host(const exec& on = {}) const {
    detail::prefetch(this->data(), this->size_bytes(), true, on);
  }
};

template <host_range R>
managed_buffer(const R&) -> managed_buffer<std::remove_const_t<detail::host_element_t<const R>>>;

template <class T>
struct range_traits<managed_buffer<T>> : detail::dual_array_traits<managed_buffer<T>> {};

}  // namespace gridstride
