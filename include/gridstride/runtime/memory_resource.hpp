// Where stream-ordered memory comes from.
#pragma once

#include <gridstride/core/error.hpp>
#include <gridstride/core/index.hpp>
#include <gridstride/runtime/detail/registry.hpp>
#include <gridstride/runtime/device.hpp>

#include <cstddef>
#include <cstdint>
#include <mutex>

namespace gridstride {

/// A source of device memory, for scratch space and buffers. The caller owns it, and it must
/// outlive what it has allocated.
class memory_resource {
 public:
  memory_resource() = default;
  memory_resource(const memory_resource&) = default;
  memory_resource& operator=(const memory_resource&) = default;
  virtual ~memory_resource() = default;

  /// Returns memory that work enqueued on `stream` from now on may use, or throws.
  virtual void* allocate(std::size_t bytes, std::size_t alignment, cudaStream_t stream) = 0;

  /// Takes the memory back. Work already enqueued on `stream` may still be using it.
  virtual void deallocate(void* pointer, std::size_t bytes, std::size_t alignment,
                          cudaStream_t stream) noexcept = 0;
};

namespace detail {

/// What CUDA's allocators guarantee.
inline constexpr std::size_t allocation_alignment = 256;

inline void* allocate_plain(std::size_t bytes) {
  void* pointer = nullptr;
  check_in(cudaMalloc(&pointer, bytes), "allocate", " of ", bytes, " bytes");
  return pointer;
}

/// Waits for the device first: `cudaFree` usually does, but does not promise to.
inline void free_plain(void* pointer) noexcept {
  const beside_capture permit;
  await_device();
  discard(cudaFree(pointer));
}

/// A pool for each device. They are our own, so that the program's default pools keep their
/// settings.
class pool_resource final : public memory_resource {
 public:
  void* allocate(std::size_t bytes, std::size_t alignment, cudaStream_t stream) override {
    require(alignment <= allocation_alignment, "allocate", "the alignment ", alignment, " is over ",
            allocation_alignment);
    const int device = current_device();
    const beside_capture permit;
    if (device_attribute(cudaDevAttrMemoryPoolsSupported, device) == 0) {
      require(
          !is_capturing(stream), "allocate",
          "this device has no memory pools, so graph capture needs an exec with a memory_resource");
      return allocate_plain(bytes);
    }
    void* pointer = nullptr;
    check_in(cudaMallocFromPoolAsync(&pointer, bytes, pool_of(device), stream), "allocate", " of ",
             bytes, " bytes");
    return pointer;
  }

  void deallocate(void* pointer, std::size_t /*bytes*/, std::size_t /*alignment*/,
                  cudaStream_t stream) noexcept override {
    const beside_capture permit;
    const cudaError_t status = cudaFreeAsync(pointer, stream);
    discard(status);
    if (status == cudaErrorNotSupported) free_plain(pointer);
  }

  static void trim(std::size_t kept_bytes) {
    const int device = current_device();
    if (device_attribute(cudaDevAttrMemoryPoolsSupported, device) == 0) return;
    check_in(cudaDeviceSynchronize(), "trim_pool");  // until then, freed memory may be in use
    check_in(cudaMemPoolTrimTo(pool_of(device), kept_bytes), "trim_pool");
  }

 private:
  struct device_pool {
    int device;
    cudaMemPool_t pool;
  };

  static cudaMemPool_t pool_of(int device) {
    auto& pools = registry<device_pool>::instance();
    const std::lock_guard lock(pools.mutex);
    for (const device_pool& entry : pools.entries) {
      if (entry.device == device) return entry.pool;
    }
    return pools.entries.emplace_back(device_pool{device, create_pool(device)}).pool;
  }

  static cudaMemPool_t create_pool(int device) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = device;
    cudaMemPool_t pool = nullptr;
    check_in(cudaMemPoolCreate(&pool, &properties), "cudaMemPoolCreate");

    // By default a pool returns its free memory at every synchronisation, and may make one stream
    // wait for another in order to reuse a block.
    std::uint64_t retained_bytes = std::uint64_t{2} << 30;
    int link_streams = 0;
    cudaError_t status =
        cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &retained_bytes);
    if (status == cudaSuccess) {
      status =
          cudaMemPoolSetAttribute(pool, cudaMemPoolReuseAllowInternalDependencies, &link_streams);
    }
    if (status != cudaSuccess) discard(cudaMemPoolDestroy(pool));
    check_in(status, "cudaMemPoolSetAttribute");
    mark_as_cache(pool);
    return pool;
  }
};

}  // namespace detail

/// The resource that is used where none is named: a pool on the current device, or plain
/// allocations if the device has no pools.
inline memory_resource& default_memory_resource() {
  static auto* const pools = new detail::pool_resource;  // outlives every static buffer
  return *pools;
}

/// Waits for the current device, then gives back the memory that its pool holds and nothing uses,
/// down to `kept_bytes` in all.
inline void trim_pool(detail::any_index kept_bytes = 0) {
  detail::pool_resource::trim(
      detail::bytes_of<char>(detail::checked_size<char>("trim_pool", kept_bytes)));
}

}  // namespace gridstride
