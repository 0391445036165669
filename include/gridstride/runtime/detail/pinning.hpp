// Registering host memory with CUDA, and counting the guards that keep it registered.
#pragma once

#include <gridstride/runtime/detail/registry.hpp>
#include <gridstride/runtime/device.hpp>

#include <cstddef>
#include <cstdint>
#include <mutex>

namespace gridstride::detail {

inline bool is_known_to_cuda(const char* call, const void* pointer) {
  return pointer_attributes(call, pointer).type != cudaMemoryTypeUnregistered;
}

/// A quick test of whether CUDA can copy some bytes asynchronously. It misses a gap between them.
inline bool ends_are_known_to_cuda(const char* call, const void* first, std::size_t bytes) {
  return is_known_to_cuda(call, first) &&
         is_known_to_cuda(call, static_cast<const std::byte*>(first) + bytes - 1);
}

/// The thorough test, which asks about every page.
inline bool all_are_known_to_cuda(const char* call, const void* first, std::size_t bytes) {
  constexpr std::size_t page_bytes = 4096;
  if (!ends_are_known_to_cuda(call, first, bytes)) return false;
  for (std::size_t offset = page_bytes; offset < bytes; offset += page_bytes) {
    if (!is_known_to_cuda(call, static_cast<const std::byte*>(first) + offset)) return false;
  }
  return true;
}

/// Pins memory for reading and writing, or if its pages are read-only, for reading.
inline void pin_bytes(const char* call, void* first, std::size_t bytes) {
  constexpr unsigned flags = cudaHostRegisterPortable | cudaHostRegisterMapped;
  const relaxed_capture_mode permit;
  cudaError_t status = cudaHostRegister(first, bytes, flags);
  const char* cause = "";
  if (status == cudaErrorInvalidValue || status == cudaErrorOperatingSystem) {
    discard(status);
    if (device_attribute(cudaDevAttrHostRegisterReadOnlySupported) != 0) {
      status = cudaHostRegister(first, bytes, flags | cudaHostRegisterReadOnly);
      cause = ", which the driver refuses even for reading (copy them into a pinned_buffer)";
    } else {
      cause =
          ", which may be read-only (this device pins only writable memory; copy them into a "
          "pinned_buffer)";
    }
  }
  if (status == cudaErrorHostMemoryAlreadyRegistered)
    cause = ", only part of which is pinned already";
  check_in(status, call, ", pinning ", bytes, " bytes", cause);
}

/// Pins memory that the library keeps, unless it is pinned, and returns its address for kernels.
/// Unlike an allocation by CUDA, such memory survives a `cudaDeviceReset`.
inline void* keep_pinned(const char* call, void* first, std::size_t bytes) {
  if (!is_known_to_cuda(call, first)) {
    pin_bytes(call, first, bytes);
    mark_as_cache(first);
  }
  // Unlike the pointer's attributes, this does not depend on the thread having a context yet.
  void* on_device = nullptr;
  check_in(cudaHostGetDevicePointer(&on_device, first, 0), call);
  return on_device;
}

/// The memory that guards have pinned. It stays so until the last guard of it has gone.
class pinned_ranges {
 public:
  /// Returns what to give to `release`, which is null if someone else has pinned those bytes.
  static void* acquire(void* first, std::size_t bytes) {
    auto& table = registry<entry>::instance();
    const std::lock_guard lock(table.mutex);
    const auto from = reinterpret_cast<std::uintptr_t>(first);
    for (entry& known : table.entries) {
      const auto start = reinterpret_cast<std::uintptr_t>(known.first);
      if (from >= start + known.bytes || start >= from + bytes) continue;
      require(from >= start && from + bytes <= start + known.bytes, "pin",
              "a guard has pinned part of these ", bytes, " bytes");
      ++known.guards;
      return known.first;
    }
    if (all_are_known_to_cuda("pin", first, bytes)) return nullptr;
    table.entries.reserve(table.entries.size() + 1);
    pin_bytes("pin", first, bytes);
    table.entries.push_back({first, bytes, 1});
    return first;
  }

  /// Waits for the device, whoever has pinned the bytes.
  static void release(void* first) noexcept {
    const relaxed_capture_mode permit;
    synchronize_device();
    auto& table = registry<entry>::instance();
    const std::lock_guard lock(table.mutex);
    for (entry& known : table.entries) {
      if (known.first != first || --known.guards > 0) continue;
      discard(cudaHostUnregister(first));
      known = table.entries.back();
      table.entries.pop_back();
      return;
    }
  }

 private:
  struct entry {
    void* first;
    std::size_t bytes;
    int guards;
  };
};

}  // namespace gridstride::detail
