// Owned, untyped device memory.
#pragma once

#include <gridstride/runtime/detail/host_thread_id.hpp>
#include <gridstride/runtime/device.hpp>
#include <gridstride/runtime/exec.hpp>
#include <gridstride/runtime/memory_resource.hpp>

#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>

namespace gridstride::detail {

/// Stream-ordered memory from the resource of an `exec` that names a stream; otherwise a plain
/// allocation that every stream may use. It is freed on the device that it came from.
class allocation {
 public:
  allocation() = default;

  allocation(std::size_t bytes, exec on) : home_(std::move(on)), bytes_(bytes) {
    if (bytes != 0 || home_.names_stream()) device_ = current_device();
    if (bytes == 0) return;
    if (is_on_per_thread_stream()) maker_ = host_thread_id::current();
    data_ = home_.names_stream() ? home_.resource().allocate(bytes, allocation_alignment, stream())
                                 : allocate_plain(bytes);
    if (data_ == nullptr) {
      throw out_of_memory(
          message("gridstride::allocate of ", bytes, " bytes: the memory_resource returned null"));
    }
  }

  allocation(allocation&& other) noexcept { swap(other); }

  allocation& operator=(allocation&& other) noexcept {
    allocation(std::move(other)).swap(*this);
    return *this;
  }

  ~allocation() {
    if (data_ == nullptr) return;
    const device_scope owner(device_, without_throwing{});
    if (is_on_another_threads_stream()) {
      const relaxed_capture_mode permit;
      synchronize_device();
    }
    if (home_.names_stream())
      home_.resource().deallocate(data_, bytes_, allocation_alignment, stream());
    else free_plain(data_);
  }

  [[nodiscard]] void* data() const noexcept { return data_; }
  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }
  [[nodiscard]] const exec& home() const noexcept { return home_; }

  /// An allocation with neither memory nor a stream belongs to whichever device is current.
  [[nodiscard]] int device() const { return device_ >= 0 ? device_ : current_device(); }

  /// Whether another host thread made this on its `cudaStreamPerThread`. The calling thread has no
  /// handle for that stream, and can follow its work only by waiting for the device.
  [[nodiscard]] bool is_on_another_threads_stream() const noexcept {
    return data_ != nullptr && is_on_per_thread_stream() && maker_ != host_thread_id::current();
  }

 private:
  [[nodiscard]] cudaStream_t stream() const noexcept { return explicit_stream(home_.stream()); }

  [[nodiscard]] bool is_on_per_thread_stream() const noexcept {
    return home_.names_stream() && stream() == cudaStreamPerThread;
  }

  void swap(allocation& other) noexcept {
    std::swap(home_, other.home_);
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
    std::swap(device_, other.device_);
    std::swap(maker_, other.maker_);
  }

  exec home_;
  void* data_ = nullptr;
  std::size_t bytes_ = 0;
  int device_ = -1;
  host_thread_id maker_;
};

/// Memory for the work that is enqueued on `on` while it lives. Under capture, the default resource
/// makes it part of the graph.
inline allocation scratch(std::size_t bytes, const exec& on) {
  return {bytes, exec(on.stream(), on.resource())};
}

/// The same, or an empty allocation if the resource has too little or refuses this stream.
inline allocation scratch_if_available(std::size_t bytes, const exec& on) {
  try {
    return scratch(bytes, on);
  } catch (const out_of_memory&) {
    return {};
  } catch (const std::bad_alloc&) {
    return {};
  } catch (const argument_error&) {
    return {};
  }
}

/// Deals out one piece of scratch in parts.
class scratch_cursor {
 public:
  explicit scratch_cursor(void* scratch) : next_(static_cast<std::byte*>(scratch)) {}
  void* take(std::size_t bytes) { return std::exchange(next_, next_ + bytes); }

 private:
  std::byte* next_;
};

}  // namespace gridstride::detail
