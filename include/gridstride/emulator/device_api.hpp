// The CUDA runtime's calls for devices and errors.
#pragma once

#include <gridstride/emulator/block.hpp>
#include <gridstride/emulator/device.hpp>

#include <climits>
#include <cstdio>

namespace gridstride::detail::emulator {

struct error_text {
  const char* name;
  const char* meaning;
};

inline error_text describe(cudaError_t code) {
  switch (code) {
    case cudaSuccess: return {"cudaSuccess", "no error"};
    case cudaErrorInvalidValue: return {"cudaErrorInvalidValue", "invalid argument"};
    case cudaErrorMemoryAllocation: return {"cudaErrorMemoryAllocation", "out of memory"};
    case cudaErrorInvalidConfiguration:
      return {"cudaErrorInvalidConfiguration", "invalid launch configuration"};
    case cudaErrorInvalidPitchValue: return {"cudaErrorInvalidPitchValue", "invalid pitch"};
    case cudaErrorInsufficientDriver: return {"cudaErrorInsufficientDriver", "no usable driver"};
    case cudaErrorNoDevice: return {"cudaErrorNoDevice", "no device"};
    case cudaErrorInvalidDevice: return {"cudaErrorInvalidDevice", "invalid device ordinal"};
    case cudaErrorInvalidResourceHandle:
      return {"cudaErrorInvalidResourceHandle", "invalid resource handle"};
    case cudaErrorHostMemoryAlreadyRegistered:
      return {"cudaErrorHostMemoryAlreadyRegistered", "the memory is already pinned"};
    case cudaErrorHostMemoryNotRegistered:
      return {"cudaErrorHostMemoryNotRegistered", "the memory is not pinned"};
    case cudaErrorLaunchFailure: return {"cudaErrorLaunchFailure", errors().kernel_fault.c_str()};
    case cudaErrorNotSupported: return {"cudaErrorNotSupported", "operation not supported"};
    default: return {"cudaError", "an error that the emulator does not raise"};
  }
}

/// Stores the result of a query.
template <class T, class U>
cudaError_t answer(T* result, U value) {
  if (result == nullptr) return failure(cudaErrorInvalidValue);
  *result = value;
  return cudaSuccess;
}

inline constexpr int max_grid_y_z = 65535;
inline constexpr int max_block_z = 64;
inline constexpr int max_resident_threads = 2048;
inline constexpr int compute_capability = 8;

}  // namespace gridstride::detail::emulator

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaGetLastError() {
  return std::exchange(gridstride::detail::emulator::errors().last, cudaSuccess);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaPeekAtLastError() {
  return gridstride::detail::emulator::errors().last;
}

GRIDSTRIDE_DETAIL_RUNTIME_API const char* cudaGetErrorName(cudaError_t error) {
  return gridstride::detail::emulator::describe(error).name;
}

GRIDSTRIDE_DETAIL_RUNTIME_API const char* cudaGetErrorString(cudaError_t error) {
  return gridstride::detail::emulator::describe(error).meaning;
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaGetDeviceCount(int* count) {
  return gridstride::detail::emulator::answer(count, 1);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaGetDevice(int* device) {
  return gridstride::detail::emulator::answer(device, 0);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaSetDevice(int device) {
  return device == 0 ? cudaSuccess : gridstride::detail::emulator::failure(cudaErrorInvalidDevice);
}

// Every emulated call finishes before it returns, so there is never anything to wait for.
GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attr,
                                                                 int device) {
  using namespace gridstride::detail::emulator;
  if (device != 0) return failure(cudaErrorInvalidDevice);
  switch (attr) {
    case cudaDevAttrMultiProcessorCount: return answer(value, model.multiprocessors);
    case cudaDevAttrMaxSharedMemoryPerBlock: return answer(value, model.default_shared_bytes);
    case cudaDevAttrMaxSharedMemoryPerBlockOptin:
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor: return answer(value, model.max_shared_bytes);
    case cudaDevAttrMemoryPoolsSupported: return answer(value, model.memory_pools ? 1 : 0);
    case cudaDevAttrMaxThreadsPerBlock: return answer(value, max_block_threads);
    case cudaDevAttrMaxThreadsPerMultiProcessor: return answer(value, max_resident_threads);
    case cudaDevAttrWarpSize: return answer(value, warpSize);
    case cudaDevAttrComputeCapabilityMajor: return answer(value, compute_capability);
    case cudaDevAttrComputeCapabilityMinor: return answer(value, 0);
    default: return failure(cudaErrorNotSupported);
  }
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop,
                                                                  int device) {
  using namespace gridstride::detail::emulator;
  if (device != 0) return failure(cudaErrorInvalidDevice);
  cudaDeviceProp p{};
  std::snprintf(p.name, sizeof p.name, "gridstride emulator (CPU)");
  p.major = compute_capability;
  p.totalGlobalMem = model.memory_bytes;
  p.multiProcessorCount = model.multiprocessors;
  p.sharedMemPerBlock = static_cast<std::size_t>(model.default_shared_bytes);
  p.sharedMemPerBlockOptin = static_cast<std::size_t>(model.max_shared_bytes);
  p.sharedMemPerMultiprocessor = p.sharedMemPerBlockOptin;
  p.memoryPoolsSupported = model.memory_pools ? 1 : 0;
  p.warpSize = warpSize;
  p.maxThreadsPerBlock = p.maxThreadsDim[0] = p.maxThreadsDim[1] = max_block_threads;
  p.maxThreadsDim[2] = max_block_z;
  p.maxThreadsPerMultiProcessor = max_resident_threads;
  p.maxGridSize[0] = INT_MAX;
  p.maxGridSize[1] = p.maxGridSize[2] = max_grid_y_z;
  return answer(prop, p);
}
