// A typed array that owns memory which both the host and kernels can use.
#pragma once

#include <gridstride/core/element.hpp>
#include <gridstride/core/range.hpp>
#include <gridstride/core/span.hpp>
#include <gridstride/runtime/device_buffer.hpp>

#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <type_traits>
#include <utility>

namespace gridstride::detail {

/// `Memory` has a `name`, and `allocate(&pointer, bytes)` and `release(pointer)` as CUDA has them.
/// The host may write new memory at any time, and kernels may use it after `publish(pointer)`.
template <class T, class Memory>
class dual_array {
 public:
  using value_type = T;

  dual_array() = default;

  /// `size` elements whose bytes are zero.
  explicit dual_array(any_index size) : dual_array(unpublished{size}) {
    if (!empty()) std::memset(static_cast<void*>(data_), 0, size_bytes());
    publish();
  }

  dual_array(any_index size, uninitialized_t /*tag*/) : dual_array(unpublished{size}) { publish(); }

  template <value_for<T> V = T>
  dual_array(any_index size, const V& value) : dual_array(unpublished{size}) {
    const T each = convert<T>(value);
    for (T& item : *this) std::memcpy(static_cast<void*>(&item), &each, sizeof(T));
    publish();
  }

  template <host_range_of<T> R>
    requires(!std::is_base_of_v<dual_array, R>)
  explicit dual_array(const R& host) : dual_array(unpublished{host_size(host)}) {
    if (!empty()) std::memcpy(static_cast<void*>(data_), host_data(host), size_bytes());
    publish();
  }

  dual_array(std::initializer_list<T>) = delete;

  dual_array(dual_array&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}

  dual_array& operator=(dual_array&& other) noexcept {
    dual_array taken(std::move(other));
    std::swap(data_, taken.data_);
    std::swap(size_, taken.size_);
    return *this;
  }

  ~dual_array() {
    if (data_ == nullptr) return;
    const relaxed_capture_mode permit;
    synchronize_device();
    discard(Memory::release(data_));
  }

  [[nodiscard]] index_t size() const noexcept { return size_; }
  [[nodiscard]] std::size_t size_bytes() const noexcept { return bytes_of<T>(size_); }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] T* data() noexcept { return data_; }
  [[nodiscard]] const T* data() const noexcept { return data_; }
  [[nodiscard]] T* begin() noexcept { return data_; }
  [[nodiscard]] const T* begin() const noexcept { return data_; }
  [[nodiscard]] T* end() noexcept { return data_ + size_; }
  [[nodiscard]] const T* end() const noexcept { return data_ + size_; }
  T& operator[](any_index i) noexcept { return data_[i.value]; }
  const T& operator[](any_index i) const noexcept { return data_[i.value]; }

  [[nodiscard]] gridstride::span<T> span() { return {data_, size_}; }
  [[nodiscard]] gridstride::span<const T> span() const { return {data_, size_}; }
  operator gridstride::span<T>() & { return span(); }
  operator gridstride::span<const T>() const& { return span(); }

 private:
  struct unpublished {
    explicit unpublished(any_index elements) : size(elements) {}
    any_index size;
  };

  explicit dual_array(unpublished wanted) : size_(checked_size<T>(Memory::name, wanted.size)) {
    if (empty()) return;
    const relaxed_capture_mode permit;
    void* memory = nullptr;
    check_in(Memory::allocate(&memory, size_bytes()), Memory::name, " of ", size_bytes(), " bytes");
    data_ = static_cast<T*>(memory);
  }

  void publish() {
    if (!empty()) Memory::publish(data_);
  }

  T* data_ = nullptr;
  index_t size_ = 0;
};

template <class Array>
struct dual_array_traits {
  static auto view(Array& array) { return array.span(); }
  static auto view(const Array& array) { return array.span(); }
};

}  // namespace gridstride::detail
