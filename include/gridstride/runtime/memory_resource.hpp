// Where stream-ordered memory comes from.
#pragma once

#include <gridstride/core/error.hpp>
#include <gridstride/core/index.hpp>
#include <gridstride/runtime/detail/device_pools.hpp>
#include <gridstride/runtime/device.hpp>

#include <cstddef>

namespace gridstride {

/// A source of device memory, for scratch space and buffers. The caller owns it, and it must
/// outlive what it has allocated.
class memory_resource {
 public:
  memory_resource() = default;
  memory_resource(const memory_resource&) = default;
  memory_resource& operator=(const memory_resource&) = default;
  virtual ~memory_resource() = default;

  /// Returns memory that work enqueued on `stream` from now on may use, or throws. The library
  /// names a default stream as `cudaStreamLegacy` or `cudaStreamPerThread`, never as null.
  virtual void* allocate(std::size_t bytes, std::size_t alignment, cudaStream_t stream) = 0;

  /// Takes the memory back. Work already enqueued on `stream` may still be using it.
  virtual void deallocate(void* pointer, std::size_t bytes, std::size_t alignment,
                          cudaStream_t stream) noexcept = 0;
};

namespace detail {

class GRIDSTRIDE_DETAIL_PER_STREAM_MODE pool_resource final : public memory_resource {
 public:
  void* allocate(std::size_t bytes, std::size_t alignment, cudaStream_t stream) override {
    require(alignment <= allocation_alignment, "allocate", "the alignment ", alignment, " is over ",
            allocation_alignment);
    return device_pools::allocate(bytes, explicit_stream(stream));
  }

  void deallocate(void* pointer, std::size_t /*bytes*/, std::size_t /*alignment*/,
                  cudaStream_t stream) noexcept override {
    device_pools::deallocate(pointer, explicit_stream(stream));
  }
};

}  // namespace detail

/// The resource that is used where none is named: a pool on the current device, or plain
/// allocations if the device has no pools.
GRIDSTRIDE_DETAIL_PER_STREAM_MODE inline memory_resource& default_memory_resource() {
  static auto* const pools = new detail::pool_resource;  // outlives every static buffer
  return *pools;
}

/// Waits for the current device, then gives back the memory that its pool holds and nothing uses,
/// down to `kept_bytes` in all.
inline void trim_pool(detail::any_index kept_bytes = 0) {
  detail::device_pools::trim(
      detail::bytes_of<char>(detail::checked_size<char>("trim_pool", kept_bytes)));
}

}  // namespace gridstride
