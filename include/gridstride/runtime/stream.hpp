// An owned CUDA stream.
#pragma once

#include <gridstride/core/error.hpp>
#include <gridstride/runtime/detail/shared_stream.hpp>

#include <utility>

namespace gridstride {

class exec;

/// A non-blocking stream on the current device. Buffers made with it keep it alive. One that has
/// been moved from stands for the default stream.
class stream {
 public:
  stream() : handle_(detail::shared_stream::create(0)) {}
  explicit stream(detail::high_priority how)
      : handle_(detail::shared_stream::create(how.priority)) {}
  stream(stream&&) noexcept = default;
  stream& operator=(stream&&) noexcept = default;
  ~stream() = default;

  [[nodiscard]] cudaStream_t get() const noexcept { return handle_.get(); }
  operator cudaStream_t() const noexcept { return get(); }

  /// Waits for the work enqueued so far. Throws `cuda_error` if any of it failed.
  GRIDSTRIDE_DETAIL_PER_STREAM_MODE void synchronize() const {
    detail::check_in(cudaStreamSynchronize(get()), "stream::synchronize");
  }

  /// Makes later work on this stream wait for `event`. The host does not wait.
  GRIDSTRIDE_DETAIL_PER_STREAM_MODE void wait(cudaEvent_t event) const {
    detail::check_in(cudaStreamWaitEvent(get(), event, 0), "stream::wait");
  }

 private:
  friend class exec;
  detail::shared_stream handle_;
};

}  // namespace gridstride
