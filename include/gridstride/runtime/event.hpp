// An owned CUDA event.
#pragma once

#include <gridstride/core/error.hpp>
#include <gridstride/runtime/exec.hpp>

#include <utility>

namespace gridstride {

/// A point in a stream, to wait for or to time.
class event {
 public:
  event() { detail::check_in(cudaEventCreate(&handle_), "event"); }
  event(event&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}

  event& operator=(event&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }

  ~event() {
    if (handle_ != nullptr) detail::discard(cudaEventDestroy(handle_));
  }

  [[nodiscard]] cudaEvent_t get() const noexcept { return handle_; }
  operator cudaEvent_t() const noexcept { return handle_; }

  /// Marks the end of the work enqueued so far.
  void record(const exec& on = {}) {
    detail::check_in(cudaEventRecord(handle_, on.stream()), "event::record");
  }

  /// Waits for the work that was marked.
  void synchronize() const {
    detail::check_in(cudaEventSynchronize(handle_), "event::synchronize");
  }

 private:
  cudaEvent_t handle_ = nullptr;
};

/// The time from `start` to `stop`. Waits for both; throws `cuda_error` if one was never recorded.
inline float elapsed_ms(const event& start, const event& stop) {
  start.synchronize();
  stop.synchronize();
  float ms = 0;
  detail::check_in(cudaEventElapsedTime(&ms, start, stop), "elapsed_ms");
  return ms;
}

}  // namespace gridstride
