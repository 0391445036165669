// Pinned host memory into which a kernel writes its result, so that no copy has to fetch it.
#pragma once

#include <gridstride/core/element.hpp>
#include <gridstride/runtime/detail/profiler.hpp>
#include <gridstride/runtime/detail/registry.hpp>
#include <gridstride/runtime/device.hpp>
#include <gridstride/runtime/exec.hpp>
#include <gridstride/runtime/pin.hpp>

#include <cstddef>
#include <mutex>

namespace gridstride::detail {

/// Borrows a page of pinned memory for the length of one call.
class pinned_result {
 public:
  static constexpr std::size_t capacity = 4096;

  pinned_result() : page_(borrow()) {}
  pinned_result(const pinned_result&) = delete;
  pinned_result& operator=(const pinned_result&) = delete;

  ~pinned_result() {
    auto& spare = registry<page*>::instance();
    const std::lock_guard lock(spare.mutex);
    spare.entries.push_back(page_);  // within the capacity that `borrow` reserved
  }

  /// The address at which a kernel can write the page.
  [[nodiscard]] void* device_address(const char* call) const {
    return keep_pinned(call, page_, capacity);
  }

  [[nodiscard]] const void* contents() const { return page_; }

 private:
  struct alignas(capacity) page {
    std::byte bytes[capacity];
  };

  static page* borrow() {
    auto& spare = registry<page*>::instance();
    const std::lock_guard lock(spare.mutex);
    if (spare.entries.empty()) {
      spare.entries.reserve(spare.entries.capacity() + 1);
      return new page;
    }
    page* const last = spare.entries.back();
    spare.entries.pop_back();
    return last;
  }

  page* page_;
};

/// Calls `enqueue(pointer)`, waits for the stream, and returns the `T` that was written there.
template <class T, class Enqueue>
T fetch_result(const char* call, const exec& on, Enqueue enqueue) {
  static_assert(sizeof(T) <= pinned_result::capacity,
                "gridstride: reductions and scans take elements of at most 1024 bytes");
  const profiled_call range(call);
  require_not_capturing(call, on);
  const pinned_result result;
  enqueue(static_cast<T*>(result.device_address(call)));
  check_in(cudaStreamSynchronize(on.stream()), call);
  return from_bytes<T>(result.contents());
}

}  // namespace gridstride::detail
