// Allocating and prefetching managed memory.
#pragma once

#include <gridstride/runtime/device.hpp>
#include <gridstride/runtime/exec.hpp>
#include <gridstride/runtime/stream.hpp>

#include <cstddef>

namespace gridstride::detail {

inline bool has_concurrent_managed_access() {
  return device_attribute(cudaDevAttrConcurrentManagedAccess) != 0;
}

/// On a device without concurrent managed access, the host may not touch managed memory while any
/// kernel runs, unless that memory is attached to the host. So there it starts attached to the
/// host, and is handed to the device once it has been filled.
struct managed_memory {
  static constexpr const char* name = "managed_buffer";

  static cudaError_t allocate(void** memory, std::size_t bytes) {
    return cudaMallocManaged(
        memory, bytes, has_concurrent_managed_access() ? cudaMemAttachGlobal : cudaMemAttachHost);
  }

  static void publish(void* memory) {
    if (has_concurrent_managed_access()) return;
    const relaxed_capture_mode permit;
    const stream idle;
    check_in(cudaStreamAttachMemAsync(idle, memory, 0, cudaMemAttachGlobal), name);
    check_in(cudaStreamSynchronize(idle), name);
  }

  static cudaError_t release(void* memory) { return cudaFree(memory); }
};

/// A hint, so it does nothing on a device that cannot take it.
inline void prefetch(const void* memory, std::size_t bytes, bool to_host, const exec& on) {
  constexpr const char* call = "managed_buffer::prefetch";
  if (bytes == 0 || !has_concurrent_managed_access()) return;
  require(!is_capturing(on.stream()), call,
          "CUDA cannot capture a prefetch; enqueue it before the graph's launch instead");
#if CUDART_VERSION >= 13000
  const cudaMemLocation place{to_host ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice,
                              to_host ? 0 : current_device()};
  check_in(cudaMemPrefetchAsync(memory, bytes, place, 0, on.stream()), call);
#else
  const int place = to_host ? cudaCpuDeviceId : current_device();
  check_in(cudaMemPrefetchAsync(memory, bytes, place, on.stream()), call);
#endif
}

}  // namespace gridstride::detail
