// An owned CUDA stream.
#pragma once

#include <gridstride/core/error.hpp>
#include <gridstride/runtime/detail/stream_workspace.hpp>

#include <utility>

namespace gridstride {

class exec;

namespace detail {

/// Asks for a stream whose blocks start before any other's. CUDA clamps this to its range.
struct urgent {
  int priority = -100;
};

/// A stream that is destroyed with its last owner. (`<memory>` would be slow to compile.)
class shared_stream {
 public:
  shared_stream() = default;

  static shared_stream create(int priority) {
    shared_stream result;
    result.state_ = new state;
    check_in(cudaStreamCreateWithPriority(&result.state_->handle, cudaStreamNonBlocking, priority),
             "stream");
    check_in(cudaStreamGetId(result.state_->handle, &result.state_->id), "stream");
    return result;
  }

  shared_stream(const shared_stream& other) noexcept : state_(other.state_) {
    if (state_ != nullptr) __atomic_add_fetch(&state_->owners, 1, __ATOMIC_RELAXED);
  }
  shared_stream(shared_stream&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}

  shared_stream& operator=(shared_stream other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }

  ~shared_stream() {
    if (state_ != nullptr && __atomic_sub_fetch(&state_->owners, 1, __ATOMIC_ACQ_REL) == 0)
      destroy(state_);
  }

  [[nodiscard]] cudaStream_t get() const noexcept {
    return state_ != nullptr ? state_->handle : nullptr;
  }

 private:
  struct state {
    cudaStream_t handle = nullptr;
    unsigned long long id = ~0ULL;
    int owners = 1;
  };

  // Not inlined: g++ 12 would take the release by one owner for a use after free by the next.
  __attribute__((noinline)) static void destroy(state* last) noexcept {
    if (last->handle != nullptr) {
      stream_workspace::release(last->handle, last->id);
      discard(cudaStreamDestroy(last->handle));
    }
    delete last;
  }

  state* state_ = nullptr;
};

}  // namespace detail

/// A non-blocking stream on the current device. Buffers made with it keep it alive. One that has
/// been moved from stands for the default stream.
class stream {
 public:
  stream() : handle_(detail::shared_stream::create(0)) {}
  explicit stream(detail::urgent how) : handle_(detail::shared_stream::create(how.priority)) {}
  stream(stream&&) noexcept = default;
  stream& operator=(stream&&) noexcept = default;
  ~stream() = default;

  [[nodiscard]] cudaStream_t get() const noexcept { return handle_.get(); }
  operator cudaStream_t() const noexcept { return get(); }

  /// Waits for the work enqueued so far. Throws `cuda_error` if any of it failed.
  void synchronize() const {
    detail::check_in(cudaStreamSynchronize(get()), "stream::synchronize");
  }

  /// Makes later work on this stream wait for `event`. The host does not wait.
  void wait(cudaEvent_t event) const {
    detail::check_in(cudaStreamWaitEvent(get(), event, 0), "stream::wait");
  }

 private:
  friend class exec;
  detail::shared_stream handle_;
};

}  // namespace gridstride
