// A little device memory that stays with a stream, so that a short kernel need not pay for an
// allocation and a memset as well as its launch.
#pragma once

#include <gridstride/runtime/detail/registry.hpp>
#include <gridstride/runtime/device.hpp>
#include <gridstride/runtime/memory_resource.hpp>

#include <cstddef>
#include <mutex>

namespace gridstride::detail {

/// Only one kernel at a time uses a workspace, since a stream orders its kernels. The first
/// `counter_bytes` are zero when a kernel starts, and it must zero them again before it ends. The
/// remaining bytes are uninitialized.
class stream_workspace {
 public:
  static constexpr std::size_t counter_bytes = 16 << 10;
  static constexpr std::size_t data_bytes = 128 << 10;

  /// The workspace of `stream`, which is an `explicit_stream` and is not being captured. Returns
  /// null if too many streams have one.
  static void* of(cudaStream_t stream) {
    // A destroyed stream's handle may be reused while its work still runs. Its id never is.
    unsigned long long id = 0;
    check_in(cudaStreamGetId(stream, &id), "cudaStreamGetId");
    const int device = current_device();

    auto& table = registry<entry>::instance();
    const std::lock_guard lock(table.mutex);
    for (const entry& known : table.entries) {
      if (known.stream_id == id && known.device == device) return known.memory;
    }
    if (table.entries.size() == max_streams) return nullptr;
    table.entries.reserve(max_streams);

    void* memory = default_memory_resource().allocate(bytes, allocation_alignment, stream);
    const cudaError_t status = cudaMemsetAsync(memory, 0, counter_bytes, stream);
    if (status != cudaSuccess)
      default_memory_resource().deallocate(memory, bytes, allocation_alignment, stream);
    check_in(status, "cudaMemsetAsync");
    mark_as_cache(memory);
    zero_after_fault(memory, counter_bytes);
    table.entries.push_back({id, device, memory});
    return memory;
  }

  /// Frees the workspace of a stream that is about to be destroyed.
  static void release(cudaStream_t stream, unsigned long long id) noexcept {
    auto& table = registry<entry>::instance();
    const std::lock_guard lock(table.mutex);
    for (entry& known : table.entries) {
      if (known.stream_id != id) continue;
      const device_scope owner(known.device, without_throwing{});
      default_memory_resource().deallocate(known.memory, bytes, allocation_alignment, stream);
      known = table.entries.back();
      table.entries.pop_back();
      return;
    }
  }

 private:
  struct entry {
    unsigned long long stream_id;
    int device;
    void* memory;
  };

  static constexpr std::size_t bytes = counter_bytes + data_bytes;

  // We are not told when a raw stream is destroyed, so this bounds what such streams leave behind.
  static constexpr std::size_t max_streams = 64;
};

}  // namespace gridstride::detail
