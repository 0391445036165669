// A buffer that notices writes just outside it, on a GPU too.
#pragma once

#include <gridstride/interop/catch2/detail/guarded_bytes.hpp>
#include <gridstride/interop/catch2/detail/include.hpp>
#include <gridstride/interop/catch2/random_data.hpp>
#include <gridstride/runtime/copy.hpp>
#include <gridstride/runtime/device_buffer.hpp>

#include <cstddef>
#include <cstring>
#include <exception>
#include <string>
#include <type_traits>
#include <vector>

namespace gridstride {

namespace testing {

/// A range on the device, between bands that nothing may write. It starts `offset` elements past a
/// 256-byte boundary. If a band has been written, a matcher fails and says where; if nobody has
/// asked, the destructor fails the running test.
template <element T>
  requires(!std::is_const_v<T>)
class guarded_buffer {
 public:
  using value_type = T;

  /// `size` elements whose bytes are zero.
  explicit guarded_buffer(detail::any_index size, detail::any_index offset = 0)
      : size_(detail::checked_size<T>(name, size)),
        memory_(size_ * element_bytes, element_bytes, detail::checked_size<T>(name, offset)) {}

  template <detail::host_range_of<T> R>
  explicit guarded_buffer(const R& host, detail::any_index offset = 0)
      : guarded_buffer(detail::host_size(host), offset) {
    copy_sync(host, span());
  }

  guarded_buffer(std::initializer_list<T>) = delete;
  guarded_buffer(const guarded_buffer&) = delete;
  guarded_buffer& operator=(const guarded_buffer&) = delete;

  ~guarded_buffer() {
    if (is_reported_ || std::uncaught_exceptions() > 0) return;
    try {
      if (const std::string found = damage(); !found.empty()) FAIL_CHECK(found);
    } catch (...) {  // NOLINT(bugprone-empty-catch): the device has failed, or Catch2 is aborting
    }
  }

  [[nodiscard]] index_t size() const noexcept { return size_; }
  [[nodiscard]] T* data() { return static_cast<T*>(memory_.data()); }
  [[nodiscard]] const T* data() const { return static_cast<const T*>(memory_.data()); }
  [[nodiscard]] gridstride::span<T> span() { return {data(), size_}; }
  [[nodiscard]] gridstride::span<const T> span() const { return {data(), size_}; }
  operator gridstride::span<T>() & { return span(); }
  operator gridstride::span<const T>() const& { return span(); }

  /// Waits for the device.
  [[nodiscard]] std::vector<T> to_host() const { return gridstride::to_host(span()); }

  /// Where the bands have been written, or nothing. Waits for the device.
  [[nodiscard]] std::string damage() const {
    std::string found = memory_.damage();
    is_reported_ = !found.empty();
    return found;
  }

 private:
  static constexpr const char* name = "testing::guarded_buffer";
  static constexpr auto element_bytes = static_cast<index_t>(sizeof(T));

  index_t size_;
  detail::guarded_bytes memory_;
  mutable bool is_reported_ = false;
};

template <host_range R, class... Offset>
guarded_buffer(const R&,
               Offset...) -> guarded_buffer<std::remove_const_t<detail::host_element_t<const R>>>;

}  // namespace testing

template <class T>
struct range_traits<testing::guarded_buffer<T>> {
  static span<T> view(testing::guarded_buffer<T>& buffer) { return buffer.span(); }
  static span<const T> view(const testing::guarded_buffer<T>& buffer) { return buffer.span(); }
};

}  // namespace gridstride
