// Registering host memory with CUDA, and counting the guards that keep it registered.
#pragma once

#include <gridstride/runtime/detail/registry.hpp>
#include <gridstride/runtime/device.hpp>

#include <cstddef>
#include <cstdint>
#include <mutex>

namespace gridstride::detail {

/// Whether CUDA knows both ends of some bytes, and so can copy them while the host goes on.
inline bool is_known_to_cuda(const char* call, const void* first, std::size_t bytes) {
  const auto knows = [&](const void* p) {
    return pointer_attributes(call, p).type != cudaMemoryTypeUnregistered;
  };
  return bytes == 0 || (knows(first) && knows(static_cast<const std::byte*>(first) + bytes - 1));
}

inline void pin_bytes(const char* call, void* first, std::size_t bytes) {
  const relaxed_capture_mode permit;
  check_in(cudaHostRegister(first, bytes, cudaHostRegisterPortable | cudaHostRegisterMapped), call,
           ", pinning ", bytes, " bytes");
}

/// Pins memory that the library keeps, unless it is pinned, and returns its address for kernels.
/// Unlike an allocation by CUDA, such memory survives a `cudaDeviceReset`.
inline void* keep_pinned(const char* call, void* first, std::size_t bytes) {
  const cudaPointerAttributes found = pointer_attributes(call, first);
  if (found.type == cudaMemoryTypeHost) return found.devicePointer;
  pin_bytes(call, first, bytes);
  mark_as_cache(first);
  return pointer_attributes(call, first).devicePointer;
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
    if (is_known_to_cuda("pin", first, bytes)) return nullptr;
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
