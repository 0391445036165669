// The CUDA runtime's calls that choose and describe devices.
#pragma once

#include <gridstride/emulator/detail/call.hpp>
#include <gridstride/emulator/detail/device_description.hpp>
#include <gridstride/emulator/detail/work.hpp>

namespace gridstride::detail::emulator {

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

inline void await_device() {
  require_no_capture(true);
  if (is_checked()) observer::host_waits_for_device(current_device);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaDeviceSynchronize() {
  return serve(__func__, [] { await_device(); });
}

/// Programs call this as they end, or after a fault. It frees nothing.
GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaDeviceReset() {
  the<context_fault>().clear();
  errors.last = cudaSuccess;
  return serve(__func__, [] { await_device(); });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaDeviceCanAccessPeer(int* canAccessPeer, int device,
                                                                  int peerDevice) {
  return serve(__func__, [&] {
    model_of(device);
    model_of(peerDevice);
    result(canAccessPeer) = 0;
  });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attr,
                                                                 int device) {
  return serve(__func__, [&] { result(value) = device_description(device).attribute(attr); });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop,
                                                                  int device) {
  return serve(__func__, [&] { result(prop) = device_description(device).properties(); });
}

}  // namespace gridstride::detail::emulator
