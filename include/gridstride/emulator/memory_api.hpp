// The CUDA runtime's calls that allocate, pin and free memory.
#pragma once

#include <gridstride/emulator/detail/host_pages.hpp>
#include <gridstride/emulator/detail/ledger.hpp>
#include <gridstride/emulator/detail/peers.hpp>
#include <gridstride/emulator/detail/pools.hpp>
#include <gridstride/emulator/detail/work.hpp>

#include <cstddef>
#include <cstring>
#include <optional>
#include <vector>

namespace gridstride::detail::emulator {

inline cudaError_t allocate_now(const char* name, void** memory, size_t bytes,
                                resource::kind type) {
  return serve<role::allocates>(name, [&] {
    require_no_capture();
    result(memory) = nullptr;
    *memory = the<ledger>().allocate({type, name, bytes});
  });
}

inline cudaError_t free_now(const char* name, void* memory, bool pinned) {
  return serve<role::releases>(name, [&] {
    require_no_capture();
    if (is_checked() && memory != nullptr) observer::host_waits_for_device(current_device);
    the<ledger>().release(memory, pinned);
  });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMalloc(void** devPtr, size_t size) {
  return allocate_now(__func__, devPtr, size, resource::device_memory);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMallocPitch(void** devPtr, size_t* pitch,
                                                          size_t width, size_t height) {
  const size_t padded = width + -width % 512;
  size_t bytes = 0;
  if (padded < width || __builtin_mul_overflow(padded, height, &bytes)) bytes = SIZE_MAX;
  if (pitch != nullptr) *pitch = padded;
  return allocate_now(__func__, pitch != nullptr ? devPtr : nullptr, bytes,
                      resource::device_memory);
}

inline void attach(const void* memory, unsigned flags) {
  the<ledger>().update(
      memory, [=](resource& what) { what.is_attached_to_host = flags == cudaMemAttachHost; });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMallocManaged(void** devPtr, size_t size,
                                                            unsigned flags) {
  const cudaError_t status = allocate_now(__func__, devPtr, size, resource::managed_memory);
  if (status == cudaSuccess) attach(*devPtr, flags);
  return status;
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream,
                                                                   void* devPtr, size_t /*length*/,
                                                                   unsigned flags) {
  return serve(__func__, [&] {
    const std::optional<resource> found = the<ledger>().find(devPtr);
    if (!found || found->type != resource::managed_memory || found->is_freed)
      misuse("the memory is not managed");
    submit(stream, [=] { attach(devPtr, flags); });
  });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaFree(void* devPtr) {
  return free_now(__func__, devPtr, false);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaHostAlloc(void** pHost, size_t size,
                                                        unsigned /*flags*/) {
  return allocate_now(__func__, pHost, size, resource::pinned_memory);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMallocHost(void** ptr, size_t size) {
  return allocate_now(__func__, ptr, size, resource::pinned_memory);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaFreeHost(void* ptr) {
  return free_now(__func__, ptr, true);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaHostRegister(void* ptr, size_t size, unsigned flags) {
  return serve<role::allocates>(__func__, [&] {
    require_no_capture();
    if (ptr == nullptr || size == 0) misuse("there is no memory to pin");
    const bool for_reading = (flags & cudaHostRegisterReadOnly) != 0;
    if (for_reading && !the<machine>().read_only_pinning)
      throw failure{cudaErrorNotSupported, "the device cannot pin memory for reading only"};
    if (!for_reading && has_read_only_pages(ptr, size))
      throw failure{cudaErrorInvalidValue, "read-only memory needs cudaHostRegisterReadOnly"};
    if (!the<ledger>().add(ptr, {resource::registered_memory, "cudaHostRegister", size}))
      throw failure{cudaErrorHostMemoryAlreadyRegistered, "some of the memory is already pinned"};
  });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaHostUnregister(void* ptr) {
  return serve<role::releases>(__func__, [&] {
    if (!the<ledger>().remove(ptr, resource::registered_memory))
      misuse("the memory is not pinned", cudaErrorHostMemoryNotRegistered);
  });
}

inline cudaPointerAttributes attributes_of(const void* pointer) {
  const std::optional<resource> found = the<ledger>().find(pointer);
  cudaPointerAttributes answer{};
  answer.device = cudaInvalidDeviceId;
  answer.hostPointer = const_cast<void*>(pointer);
  if (!found || found->is_freed || found->is_in_graph || found->type == resource::handle)
    return answer;
  answer.type = found->is_on_device() ? cudaMemoryTypeDevice
                : found->is_on_host() ? cudaMemoryTypeHost
                                      : cudaMemoryTypeManaged;
  answer.device = found->device;
  answer.devicePointer = answer.hostPointer;
  if (found->is_on_device()) answer.hostPointer = nullptr;
  return answer;
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t
cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* ptr) {
  return serve(__func__, [&] { result(attributes) = attributes_of(ptr); });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaHostGetDevicePointer(void** pDevice, void* pHost,
                                                                   unsigned /*flags*/) {
  return serve(__func__, [&] {
    if (attributes_of(pHost).type != cudaMemoryTypeHost) misuse("the memory is not pinned");
    result(pDevice) = pHost;
  });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return serve(__func__, [&] {
    result(total) = model_of(current_device).memory_bytes;
    result(free) = the<ledger>().free_bytes(current_device);
  });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemPoolCreate(cudaMemPool_t* memPool,
                                                            const cudaMemPoolProps* poolProps) {
  return serve<role::allocates>(__func__, [&] {
    const int ordinal = result(poolProps).location.id;
    require_pools(ordinal);
    cudaMemPool_t& made = result(memPool);
    made = make_handle("cudaMemPoolCreate", CUmemPoolHandle_st{ordinal});
  });
}

/// Pools keep no memory, so their settings change nothing.
GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t memPool,
                                                                  cudaMemPoolAttr /*attr*/,
                                                                  void* /*value*/) {
  return serve(__func__, [&] { live(memPool, "pool"); });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemPoolTrimTo(cudaMemPool_t memPool,
                                                            size_t /*minBytesToKeep*/) {
  return serve(__func__, [&] { live(memPool, "pool"); });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemPoolDestroy(cudaMemPool_t memPool) {
  return serve<role::releases>(__func__, [&] {
    if (live(memPool, "pool").is_default) misuse("a device's default pool cannot be destroyed");
    destroy_handle(memPool, "pool");
  });
}

inline void require_settable(int owner, const cudaMemAccessDesc& access) {
  const bool is_device = access.location.type == cudaMemLocationTypeDevice;
  if (is_device && access.location.id == owner) {
    if (access.flags != cudaMemAccessFlagsProtReadWrite)
      misuse("a pool is always read and written by its own device", cudaErrorInvalidDevice);
  } else if (access.flags != cudaMemAccessFlagsProtNone) {
    if (!is_device) misuse("only a device can use an emulated pool", cudaErrorInvalidDevice);
    if (!can_be_peers(access.location.id, owner))
      misuse(no_peer_access(access.location.id, owner), cudaErrorInvalidDevice);
    if (access.flags != cudaMemAccessFlagsProtReadWrite)
      throw failure{cudaErrorNotSupported, "an emulated pool cannot be shared for reading only"};
  }
}

/// It covers what the pool has already allocated too.
GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemPoolSetAccess(cudaMemPool_t memPool,
                                                               const cudaMemAccessDesc* descList,
                                                               size_t count) {
  return serve(__func__, [&] {
    const int owner = live(memPool, "pool").device;
    if (descList == nullptr && count != 0) misuse("the list is null");
    for (size_t i = 0; i < count; ++i) require_settable(owner, descList[i]);
    for (size_t i = 0; i < count; ++i) {
      const auto& [location, flags] = descList[i];
      if (location.type == cudaMemLocationTypeDevice)
        set_granted({location.id, owner, serial_of(memPool)}, flags != cudaMemAccessFlagsProtNone);
    }
  });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemPoolGetAccess(cudaMemAccessFlags* flags,
                                                               cudaMemPool_t memPool,
                                                               cudaMemLocation* location) {
  return serve(__func__, [&] {
    const int owner = live(memPool, "pool").device;
    if (location == nullptr) misuse("the location is null");
    const bool has_access =
        location->type == cudaMemLocationTypeDevice &&
        (location->id == owner || is_granted({location->id, owner, serial_of(memPool)}));
    result(flags) = has_access ? cudaMemAccessFlagsProtReadWrite : cudaMemAccessFlagsProtNone;
  });
}

/// A graph's memory is allocated once, and dirtied on each launch.
inline void* allocate_in_order(const char* name, size_t bytes, cudaMemPool_t pool,
                               cudaStream_t stream) {
  const int ordinal = live(pool, "pool").device;
  require_pools(ordinal);
  recording* const graph = graph_of(stream);
  void* const memory = the<ledger>().allocate({.type = resource::device_memory,
                                               .origin = name,
                                               .bytes = bytes,
                                               .device = ordinal,
                                               .pool = serial_of(pool),
                                               .is_in_graph = graph != nullptr});
  if (graph != nullptr && memory != nullptr) {
    graph->allocations.push_back(memory);
    graph->steps.emplace_back([=] {
      const acting_as bookkeeper(observer::actor::emulator);
      std::memset(memory, poison, bytes);
      if (is_checked()) observer::allocated(memory, bytes, observer::memory::device, name);
    });
  }
  if (is_checked() && memory != nullptr)
    submit(stream, [=] { observer::allocated_in_order(memory); });
  return memory;
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMallocAsync(void** devPtr, size_t size,
                                                          cudaStream_t hStream) {
  return serve<role::allocates>(__func__, [&] {
    void*& made = result(devPtr);
    cudaMemPool_t pool = the<pool_table>().of(state_of(hStream).device).current;
    made = allocate_in_order("cudaMallocAsync", size, pool, hStream);
  });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMallocFromPoolAsync(void** ptr, size_t size,
                                                                  cudaMemPool_t memPool,
                                                                  cudaStream_t stream) {
  return serve<role::allocates>(__func__, [&] {
    void*& made = result(ptr);
    made = allocate_in_order("cudaMallocFromPoolAsync", size, memPool, stream);
  });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaFreeAsync(void* devPtr, cudaStream_t hStream) {
  return serve<role::releases>(__func__, [&] {
    require_pools(state_of(hStream).device);
    const capture* const open = state_of(hStream).capturing();
    if (is_checked() && open == nullptr) observer::freeing(devPtr, queue_of(hStream));
    if (open == nullptr || devPtr == nullptr) return the<ledger>().release(devPtr, false);
    if (std::erase(open->graph->allocations, devPtr) == 0)
      misuse("a graph can free only what it has allocated, and that once");
    open->graph->temporaries.push_back(devPtr);
  });
}

}  // namespace gridstride::detail::emulator
