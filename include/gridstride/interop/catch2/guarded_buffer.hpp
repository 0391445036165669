// A buffer that notices writes just outside it, on a GPU too.
#pragma once

#include <gridstride/interop/catch2/detail/include.hpp>
#include <gridstride/interop/catch2/random_data.hpp>
#include <gridstride/runtime/copy.hpp>
#include <gridstride/runtime/device_buffer.hpp>

#include <atomic>
#include <cstddef>
#include <cstring>
#include <exception>
#include <string>
#include <type_traits>
#include <vector>

namespace gridstride {
namespace detail {

/// Device bytes between two bands of noise.
class guarded_bytes {
 public:
  guarded_bytes(index_t bytes, index_t element_bytes, index_t offset)
      : element_bytes_(element_bytes),
        bytes_(bytes),
        before_(noise(band_bytes() + offset * element_bytes)),
        after_(noise(band_bytes())),
        memory_(host_size(before_) + bytes + host_size(after_)) {
    copy_sync(before_, band(false));
    copy_sync(after_, band(true));
  }

  [[nodiscard]] void* data() const { return band(false).data() + before_.size(); }

  [[nodiscard]] std::string damage() const {
    std::string text;
    for (const bool is_after : {false, true}) {
      const std::vector<std::byte>& original = is_after ? after_ : before_;
      const std::vector<std::byte> now = to_host(band(is_after));
      if (now == original) continue;
      std::size_t changed = 0;
      while (now[changed] == original[changed]) ++changed;
      const index_t from_start =
          static_cast<index_t>(changed) + (is_after ? bytes_ : -host_size(before_));
      const index_t element =
          from_start >= 0 ? from_start / element_bytes_ : -ceil_div(-from_start, element_bytes_);
      text += message(text.empty() ? "" : "; ", "the guard band was written at index ", element,
                      " of a buffer of ", bytes_ / element_bytes_);
    }
    return text;
  }

 private:
  // 64 elements or more, and a whole number of CUDA's 256-byte alignments.
  [[nodiscard]] index_t band_bytes() const {
    return round_up(greater(64 * element_bytes_, 1024), 256);
  }

  /// No two bands are alike, or a copy that overran both of its buffers would change nothing.
  static std::vector<std::byte> noise(index_t bytes) {
    static std::atomic<index_t> bands = 0;
    const index_t seed = bands.fetch_add(1, std::memory_order_relaxed);
    return testing::random_data(seed).patterns<std::byte>(bytes);
  }

  [[nodiscard]] span<std::byte> band(bool is_after) const {
    const span<std::byte> all(const_cast<std::byte*>(memory_.data()), memory_.size());
    return is_after ? all.subspan(host_size(before_) + bytes_) : all.subspan(0, before_.size());
  }

  index_t element_bytes_;
  index_t bytes_;
  std::vector<std::byte> before_;
  std::vector<std::byte> after_;
  device_buffer<std::byte> memory_;
};

}  // namespace detail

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
