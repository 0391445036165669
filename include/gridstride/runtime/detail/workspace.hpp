// Scratch for one kernel whose blocks hand results to each other.
#pragma once

#include <gridstride/runtime/detail/allocation.hpp>
#include <gridstride/runtime/detail/stream_workspace.hpp>
#include <gridstride/runtime/exec.hpp>

#include <cstddef>

namespace gridstride::detail {

/// Counters that start at zero, which the kernel must leave at zero, and uninitialized space for
/// its data.
class workspace {
 public:
  workspace(std::size_t data_bytes, const exec& on) {
    // A graph may be replayed on any stream, so it cannot borrow the memory of this one.
    if (!on.names_resource() && data_bytes <= stream_workspace::data_bytes &&
        !is_capturing(on.stream())) {
      memory_ = stream_workspace::of(explicit_stream(on.stream()));
    }
    if (memory_ != nullptr) return;
    owned_ = scratch(stream_workspace::counter_bytes + data_bytes, on);
    memory_ = owned_.data();
    check_in(cudaMemsetAsync(memory_, 0, stream_workspace::counter_bytes, on.stream()),
             "cudaMemsetAsync");
  }

  [[nodiscard]] unsigned* counters() const { return static_cast<unsigned*>(memory_); }

  template <class T>
  [[nodiscard]] T* data() const {
    return reinterpret_cast<T*>(static_cast<std::byte*>(memory_) + stream_workspace::counter_bytes);
  }

 private:
  allocation owned_;
  void* memory_ = nullptr;
};

}  // namespace gridstride::detail
