// The current device and what it can do.
#pragma once

#include <gridstride/core/error.hpp>

namespace gridstride::detail {

inline int current_device() {
  int device = 0;
  check_in(cudaGetDevice(&device), "cudaGetDevice");
  return device;
}

inline int device_attribute(cudaDeviceAttr attribute, int device = current_device()) {
  int value = 0;
  check_in(cudaDeviceGetAttribute(&value, attribute, device), "cudaDeviceGetAttribute");
  return value;
}

/// Makes `device` current for a scope. It never throws, since destructors use it; if the switch
/// fails, so does the call that needed it.
class on_device {
 public:
  explicit on_device(int device) noexcept : previous_(device), device_(device) {
    discard(cudaGetDevice(&previous_));
    if (previous_ != device_) discard(cudaSetDevice(device_));
  }
  on_device(const on_device&) = delete;
  on_device& operator=(const on_device&) = delete;
  ~on_device() {
    if (previous_ != device_) discard(cudaSetDevice(previous_));
  }

 private:
  int previous_;
  int device_;
};

inline bool is_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check_in(cudaStreamIsCapturing(stream, &status), "cudaStreamIsCapturing");
  return status != cudaStreamCaptureStatusNone;
}

/// For a scope, permits set-up calls that CUDA would refuse while any thread captures a graph.
class beside_capture {
 public:
  beside_capture() noexcept { discard(cudaThreadExchangeStreamCaptureMode(&mode_)); }
  beside_capture(const beside_capture&) = delete;
  beside_capture& operator=(const beside_capture&) = delete;
  ~beside_capture() { discard(cudaThreadExchangeStreamCaptureMode(&mode_)); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

}  // namespace gridstride::detail
