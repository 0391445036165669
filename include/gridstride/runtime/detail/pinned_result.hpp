// A page of host memory into which a kernel writes a result, which saves copying it back.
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

/// Borrows a page for one call.
class mailbox {
 public:
  static constexpr std::size_t capacity = 4096;

  mailbox() : page_(borrow()) {}
  mailbox(const mailbox&) = delete;
  mailbox& operator=(const mailbox&) = delete;

  ~mailbox() {
    auto& spare = registry<page*>::instance();
    const std::lock_guard lock(spare.mutex);
    spare.entries.push_back(page_);  // within the capacity that `borrow` reserved
  }

  /// Where a kernel should write.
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
  static_assert(sizeof(T) <= mailbox::capacity,
                "gridstride: reductions and scans take elements of at most 1024 bytes");
  const profiled_call range(call);
  require_not_capturing(call, on);
  const mailbox box;
  enqueue(static_cast<T*>(box.device_address(call)));
  check_in(cudaStreamSynchronize(on.stream()), call);
  return from_bytes<T>(box.contents());
}

}  // namespace gridstride::detail
