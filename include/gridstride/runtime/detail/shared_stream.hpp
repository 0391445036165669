// A reference-counted CUDA stream. (`<memory>` would be slow to compile.)
#pragma once

#include <gridstride/core/error.hpp>
#include <gridstride/runtime/detail/stream_workspace.hpp>

#include <utility>

namespace gridstride::detail {

/// Asks for a stream of the highest priority. CUDA clamps the number to the device's range.
struct high_priority {
  int priority = -100;
};

/// A stream that is destroyed with its last owner.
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

}  // namespace gridstride::detail
