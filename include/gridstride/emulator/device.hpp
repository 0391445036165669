// The emulated GPU: its limits, its memory and its last error.
#pragma once

#include <gridstride/emulator/qualifiers.hpp>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <utility>

// Marks a stand-in for a CUDA runtime function. `used` emits it for the translation units that
// include only <cuda_runtime.h>.
#define GRIDSTRIDE_DETAIL_RUNTIME_API extern "C" [[gnu::used]] inline

namespace gridstride::detail::emulator {

/// What the emulated device reports and enforces. Change it only while no CUDA call is running.
struct device_model {
  int multiprocessors = 4;
  bool reverse_blocks = false;  // whether the last block of a grid starts first
  int default_shared_bytes = 48 << 10;
  int max_shared_bytes = 227 << 10;
  std::size_t memory_bytes = std::size_t{8} << 30;
  bool memory_pools = true;
};

inline device_model model;

/// Fills fresh memory, so that a program that expects zeros there fails its tests.
inline constexpr int poison = 0xdb;

struct error_state {
  cudaError_t last = cudaSuccess;
  std::string kernel_fault;
};

inline error_state& errors() {
  thread_local error_state state;
  return state;
}

/// Records `code` for `cudaGetLastError`, and returns it.
inline cudaError_t failure(cudaError_t code) { return errors().last = code; }

/// The allocations that CUDA would know of.
class memory_map {
 public:
  struct region {
    std::size_t bytes;
    cudaMemoryType type;
    bool owned;  // false for the program's own memory, pinned by cudaHostRegister
  };

  // Never destroyed: buffers with static storage duration may be freed after it would be.
  static memory_map& instance() {
    static auto* const map = new memory_map;
    return *map;
  }

  cudaError_t allocate(void** result, std::size_t bytes, cudaMemoryType type) {
    if (result == nullptr) return failure(cudaErrorInvalidValue);
    *result = nullptr;
    if (bytes == 0) return cudaSuccess;
    const std::lock_guard lock(mutex_);
    if (bytes > available() || posix_memalign(result, 256, bytes) != 0) {
      return failure(cudaErrorMemoryAllocation);
    }
    std::memset(*result, poison, bytes);
    regions_[key(*result)] = {bytes, type, true};
    used_ += bytes;
    return cudaSuccess;
  }

  cudaError_t release(void* pointer, bool host) {
    if (pointer == nullptr) return cudaSuccess;
    const std::lock_guard lock(mutex_);
    const auto found = regions_.find(key(pointer));
    if (found == regions_.end() || !found->second.owned ||
        (found->second.type == cudaMemoryTypeHost) != host) {
      return failure(cudaErrorInvalidValue);
    }
    used_ -= found->second.bytes;
    regions_.erase(found);
    std::free(pointer);
    return cudaSuccess;
  }

  cudaError_t pin(void* pointer, std::size_t bytes) {
    if (pointer == nullptr || bytes == 0) return failure(cudaErrorInvalidValue);
    const std::lock_guard lock(mutex_);
    const bool added =
        regions_.try_emplace(key(pointer), region{bytes, cudaMemoryTypeHost, false}).second;
    return added ? cudaSuccess : failure(cudaErrorHostMemoryAlreadyRegistered);
  }

  cudaError_t unpin(void* pointer) {
    const std::lock_guard lock(mutex_);
    const auto found = regions_.find(key(pointer));
    if (found == regions_.end() || found->second.owned) {
      return failure(cudaErrorHostMemoryNotRegistered);
    }
    regions_.erase(found);
    return cudaSuccess;
  }

  cudaMemoryType type_of(const void* pointer) {
    const std::lock_guard lock(mutex_);
    auto found = regions_.upper_bound(key(pointer));
    if (found == regions_.begin()) return cudaMemoryTypeUnregistered;
    --found;
    const bool inside = key(pointer) - found->first < found->second.bytes;
    return inside ? found->second.type : cudaMemoryTypeUnregistered;
  }

  std::size_t free_bytes() {
    const std::lock_guard lock(mutex_);
    return available();
  }

 private:
  // Offset, so that LeakSanitizer does not take the map for a reference to a leaked allocation.
  static std::uintptr_t key(const void* pointer) {
    return reinterpret_cast<std::uintptr_t>(pointer) + (std::uintptr_t{1} << 62);
  }

  [[nodiscard]] std::size_t available() const {
    return used_ < model.memory_bytes ? model.memory_bytes - used_ : 0;
  }

  std::mutex mutex_;
  std::map<std::uintptr_t, region> regions_;
  std::size_t used_ = 0;
};

}  // namespace gridstride::detail::emulator
