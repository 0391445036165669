// The CUDA runtime's calls that choose a device's memory pool, and say who may use a pool.
#include <gridstride/emulator/memory_api.hpp>

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>

namespace gridstride::detail::emulator {
namespace {

struct device_pools {
  cudaMemPool_t original = nullptr;
  cudaMemPool_t current = nullptr;
  std::uint64_t current_serial = 0;  // tells it from a later handle at the same address
};

struct all_pools {
  std::mutex mutex;
  std::map<int, device_pools> of_device;
};

/// Zero for a pool that has been destroyed.
std::uint64_t serial_of(cudaMemPool_t pool) {
  const std::optional<resource> found = the<ledger>().find(pool);
  return found ? found->serial : 0;
}

/// Runs `body` on a device's pools, as the runtime call `name`.
template <class Body>
cudaError_t serve_pools(const char* name, int ordinal, const Body& body) {
  return serve(name, [&] {
    require_pools(ordinal);
    const std::lock_guard lock(the<all_pools>().mutex);
    device_pools& pools = the<all_pools>().of_device[ordinal];
    if (pools.original == nullptr) {
      pools.original = make_handle(name, CUmemPoolHandle_st{.device = ordinal, .is_default = true});
      mark_as_cache(pools.original);
    }
    if (serial_of(pools.current) != pools.current_serial || pools.current == nullptr)
      pools.current = pools.original;
    body(pools);
  });
}

bool is_owner(cudaMemPool_t pool, const cudaMemLocation& location) {
  return live(pool, "pool").device == location.id && location.type == cudaMemLocationTypeDevice;
}

}  // namespace

extern "C" {

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* memPool, int device) {
  return serve_pools(__func__, device,
                     [&](device_pools& pools) { result(memPool) = pools.original; });
}

cudaError_t cudaDeviceGetMemPool(cudaMemPool_t* memPool, int device) {
  return serve_pools(__func__, device,
                     [&](device_pools& pools) { result(memPool) = pools.current; });
}

cudaError_t cudaDeviceSetMemPool(int device, cudaMemPool_t memPool) {
  return serve_pools(__func__, device, [&](device_pools& pools) {
    if (live(memPool, "pool").device != device) misuse("the pool belongs to another device");
    pools.current = memPool;
    pools.current_serial = serial_of(memPool);
  });
}

/// There is no peer access, so only what is already so can be set.
cudaError_t cudaMemPoolSetAccess(cudaMemPool_t memPool, const cudaMemAccessDesc* descList,
                                 size_t count) {
  return serve(__func__, [&] {
    if (descList == nullptr && count != 0) misuse("the list is null");
    for (size_t i = 0; i < count; ++i) {
      const bool owns = is_owner(memPool, descList[i].location);
      if (descList[i].flags !=
          (owns ? cudaMemAccessFlagsProtReadWrite : cudaMemAccessFlagsProtNone)) {
        misuse("an emulated pool is read and written by its own device, and by no other",
               cudaErrorInvalidDevice);
      }
    }
  });
}

cudaError_t cudaMemPoolGetAccess(cudaMemAccessFlags* flags, cudaMemPool_t memPool,
                                 cudaMemLocation* location) {
  return serve(__func__, [&] {
    if (location == nullptr) misuse("the location is null");
    result(flags) =
        is_owner(memPool, *location) ? cudaMemAccessFlagsProtReadWrite : cudaMemAccessFlagsProtNone;
  });
}

}  // extern "C"
}  // namespace gridstride::detail::emulator
