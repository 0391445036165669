// The CUDA runtime's calls for devices and errors.
#pragma once

#include <gridstride/emulator/detail/call.hpp>
#include <gridstride/emulator/detail/work.hpp>

#include <climits>
#include <cstdio>
#include <utility>

namespace gridstride::detail::emulator {

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaGetLastError() {
  return std::exchange(errors.last, cudaSuccess);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaPeekAtLastError() { return errors.last; }

GRIDSTRIDE_DETAIL_RUNTIME_API const char* cudaGetErrorName(cudaError_t error) {
#define GRIDSTRIDE_DETAIL_NAMED(code) \
  case code: return #code
  switch (error) {
    GRIDSTRIDE_DETAIL_NAMED(cudaSuccess);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorAssert);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorHostMemoryAlreadyRegistered);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorHostMemoryNotRegistered);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorIllegalAddress);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorIllegalState);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorInsufficientDriver);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorInvalidConfiguration);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorInvalidDevice);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorInvalidMemcpyDirection);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorInvalidPitchValue);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorInvalidResourceHandle);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorInvalidValue);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorLaunchFailure);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorLaunchOutOfResources);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorMemoryAllocation);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorMisalignedAddress);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorNoDevice);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorNotReady);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorNotSupported);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorStreamCaptureInvalidated);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorStreamCaptureUnsupported);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorUnknown);
    default: return "an error that the emulator does not raise";
  }
#undef GRIDSTRIDE_DETAIL_NAMED
}

/// For the code of this thread's latest failure, says what went wrong there.
GRIDSTRIDE_DETAIL_RUNTIME_API const char* cudaGetErrorString(cudaError_t error) {
  if (error == cudaSuccess) return "no error";
  return error == errors.explained ? errors.explanation : cudaGetErrorName(error);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaRuntimeGetVersion(int* runtimeVersion) {
  return serve(__func__, [&] { result(runtimeVersion) = CUDART_VERSION; });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaDriverGetVersion(int* driverVersion) {
  return serve(__func__, [&] { result(driverVersion) = CUDART_VERSION; });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaGetDeviceCount(int* count) {
  if (count != nullptr) *count = 0;
  return serve(__func__, [&] { result(count) = static_cast<int>(the<machine>().devices.size()); });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaGetDevice(int* device) {
  return serve(__func__, [&] { result(device) = current_device; });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaSetDevice(int device) {
  return serve(__func__, [&] {
    model_of(device);
    current_device = device;
  });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaDeviceSynchronize() {
  return serve(__func__, [] { require_no_capture(true); });
}

/// Programs call this as they end. It frees nothing.
GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaDeviceReset() {
  return serve(__func__, [] { require_no_capture(true); });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaDeviceCanAccessPeer(int* canAccessPeer, int device,
                                                                  int peerDevice) {
  return serve(__func__, [&] {
    model_of(device);
    model_of(peerDevice);
    result(canAccessPeer) = 0;
  });
}

inline int attribute_of(const device& model, cudaDeviceAttr attribute) {
  switch (attribute) {
    case cudaDevAttrMultiProcessorCount: return model.multiprocessors;
    case cudaDevAttrMaxSharedMemoryPerBlock: return default_shared_bytes(model);
    case cudaDevAttrMaxSharedMemoryPerBlockOptin:
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor: return model.shared_bytes;
    case cudaDevAttrMemoryPoolsSupported: return model.memory_pools ? 1 : 0;
    case cudaDevAttrMaxThreadsPerBlock:
    case cudaDevAttrMaxBlockDimX:
    case cudaDevAttrMaxBlockDimY: return max_block_threads;
    case cudaDevAttrMaxBlockDimZ: return max_block_z;
    case cudaDevAttrMaxGridDimX:
    case cudaDevAttrMaxPitch: return INT_MAX;
    case cudaDevAttrMaxGridDimY:
    case cudaDevAttrMaxGridDimZ: return max_grid_y_z;
    case cudaDevAttrMaxThreadsPerMultiProcessor: return max_resident_threads;
    case cudaDevAttrWarpSize: return warpSize;
    case cudaDevAttrComputeCapabilityMajor: return compute_capability;
    case cudaDevAttrConcurrentManagedAccess:
      return the<machine>().concurrent_managed_access ? 1 : 0;
    case cudaDevAttrHostRegisterReadOnlySupported: return the<machine>().read_only_pinning ? 1 : 0;
    case cudaDevAttrManagedMemory:
    case cudaDevAttrUnifiedAddressing:
    case cudaDevAttrCanMapHostMemory: return 1;
    case cudaDevAttrComputeCapabilityMinor:
    case cudaDevAttrCooperativeLaunch: return 0;
    default:
      throw failure{cudaErrorNotSupported,
                    "the emulator has no attribute " + std::to_string(attribute)};
  }
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attr,
                                                                 int device) {
  return serve(__func__, [&] { result(value) = attribute_of(model_of(device), attr); });
}

inline cudaDeviceProp properties_of(int ordinal) {
  const device& model = model_of(ordinal);
  cudaDeviceProp p{};
  std::snprintf(p.uuid.bytes, sizeof p.uuid.bytes, "%d", ordinal);
  std::snprintf(p.name, sizeof p.name, "gridstride emulator (CPU)");
  p.major = compute_capability;
  p.totalGlobalMem = model.memory_bytes;
  p.multiProcessorCount = model.multiprocessors;
  p.sharedMemPerBlock = static_cast<std::size_t>(default_shared_bytes(model));
  p.sharedMemPerBlockOptin = static_cast<std::size_t>(model.shared_bytes);
  p.sharedMemPerMultiprocessor = p.sharedMemPerBlockOptin;
  p.memoryPoolsSupported = model.memory_pools ? 1 : 0;
  p.managedMemory = p.unifiedAddressing = p.canMapHostMemory = 1;
  p.concurrentManagedAccess = attribute_of(model, cudaDevAttrConcurrentManagedAccess);
  p.hostRegisterReadOnlySupported = attribute_of(model, cudaDevAttrHostRegisterReadOnlySupported);
  p.warpSize = warpSize;
  p.maxThreadsPerBlock = p.maxThreadsDim[0] = p.maxThreadsDim[1] = max_block_threads;
  p.maxThreadsDim[2] = max_block_z;
  p.maxThreadsPerMultiProcessor = max_resident_threads;
  p.maxGridSize[0] = INT_MAX;
  p.maxGridSize[1] = p.maxGridSize[2] = max_grid_y_z;
  return p;
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop,
                                                                  int device) {
  return serve(__func__, [&] { result(prop) = properties_of(device); });
}

}  // namespace gridstride::detail::emulator
