// Checked wrappers for the small CUDA runtime calls that the whole library uses.
#pragma once

#include <gridstride/core/error.hpp>
#include <gridstride/runtime/detail/default_stream.hpp>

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

/// Makes a call that a destructor must not skip, and whose failure it could not report. Any CUDA
/// call may return the error of an earlier, asynchronous one, so a failed call is tried once more.
template <class Call>
bool call_with_retry(Call call) noexcept {
  for (int attempt = 0; attempt < 2; ++attempt) {
    const cudaError_t status = call();
    if (status == cudaSuccess) return true;
    discard(status);
  }
  return false;
}

inline cudaPointerAttributes pointer_attributes(const char* call, const void* pointer) {
  cudaPointerAttributes attributes{};
  check_in(cudaPointerGetAttributes(&attributes, pointer), call);
  return attributes;
}

/// Called before memory is released, since work on any stream may still be using it.
inline void synchronize_device() noexcept { call_with_retry(cudaDeviceSynchronize); }

GRIDSTRIDE_DETAIL_PER_STREAM_MODE inline bool is_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check_in(cudaStreamIsCapturing(stream, &status), "cudaStreamIsCapturing");
  return status != cudaStreamCaptureStatusNone;
}

/// For a scope, permits set-up calls that CUDA would refuse while any thread captures a graph.
class relaxed_capture_mode {
 public:
  relaxed_capture_mode() noexcept : entered_(exchange()) {}
  relaxed_capture_mode(const relaxed_capture_mode&) = delete;
  relaxed_capture_mode& operator=(const relaxed_capture_mode&) = delete;
  ~relaxed_capture_mode() {
    if (entered_) exchange();
  }

 private:
  bool exchange() noexcept {
    return call_with_retry([&] { return cudaThreadExchangeStreamCaptureMode(&mode_); });
  }

  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
  bool entered_;
};

/// Chooses the constructor that a destructor may use.
struct without_throwing {};

}  // namespace gridstride::detail
