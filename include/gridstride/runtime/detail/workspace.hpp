// Scratch for kernels whose blocks hand results to each other.
#pragma once

#include <gridstride/runtime/detail/allocation.hpp>
#include <gridstride/runtime/detail/graph_memory.hpp>
#include <gridstride/runtime/detail/stream_workspace.hpp>
#include <gridstride/runtime/exec.hpp>

#include <cstddef>

namespace gridstride::detail {

/// Uninitialized memory for the work that is enqueued on `on` while it lives. A little of it can
/// belong to the graph that is being captured.
class scratch_memory {
 public:
  struct if_available {};

  scratch_memory(std::size_t bytes, const exec& on)
      : kept_(graph_memory::try_scratch(bytes, on)),
        owned_(scratch(kept_ == nullptr ? bytes : 0, on)) {}

  /// `data` is then null if the resource has too little, or refuses this stream.
  scratch_memory(std::size_t bytes, const exec& on, if_available /*tag*/)
      : kept_(graph_memory::try_scratch(bytes, on)),
        owned_(scratch_if_available(kept_ == nullptr ? bytes : 0, on)) {}

  [[nodiscard]] void* data() const { return kept_ != nullptr ? kept_ : owned_.data(); }

 private:
  void* kept_;
  allocation owned_;
};

/// Counters that start at zero, which the kernel must leave at zero, and uninitialized space for
/// its data. Neither may be larger than in a `stream_workspace`.
class workspace {
 public:
  workspace(std::size_t counter_bytes, std::size_t data_bytes, const exec& on)
      : data_offset_(round_up(counter_bytes, allocation_alignment)) {
    if (!on.names_resource() && !is_capturing(on.stream())) {
      memory_ = stream_workspace::of(explicit_stream(on.stream()));
      if (memory_ != nullptr) data_offset_ = stream_workspace::counter_bytes;
    } else if (graph_memory::serves(on)) {
      // A graph may be replayed on any stream, so it cannot borrow the memory of this one.
      memory_ = graph_memory::allocate(data_offset_ + data_bytes, counter_bytes, on);
    }
    if (memory_ != nullptr) return;
    owned_ = scratch(data_offset_ + data_bytes, on);
    memory_ = owned_.data();
    check_in(cudaMemsetAsync(memory_, 0, counter_bytes, on.stream()), "cudaMemsetAsync");
  }

  [[nodiscard]] unsigned* counters() const { return static_cast<unsigned*>(memory_); }

  template <class T>
  [[nodiscard]] T* data() const {
    return reinterpret_cast<T*>(static_cast<std::byte*>(memory_) + data_offset_);
  }

 private:
  allocation owned_;
  void* memory_ = nullptr;
  std::size_t data_offset_;
};

}  // namespace gridstride::detail
