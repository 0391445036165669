// A typed array that owns page-locked host memory.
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

namespace gridstride {

/// A move-only host array that kernels on any device can use as well. The host must synchronise
/// before it reads what a kernel wrote. The destructor waits for the current device.
///
/// A negative or overflowing size throws `argument_error`, and a failed allocation `out_of_memory`.
template <element T>
  requires(!std::is_const_v<T>)
class pinned_buffer {
 public:
  using value_type = T;

  pinned_buffer() = default;

  /// `size` elements whose bytes are zero.
  explicit pinned_buffer(detail::any_index size) : pinned_buffer(size, uninitialized) {
    if (!empty()) std::memset(static_cast<void*>(data_), 0, size_bytes());
  }

  pinned_buffer(detail::any_index size, uninitialized_t /*tag*/)
      : size_(detail::checked_size<T>("pinned_buffer", size)) {
    if (empty()) return;
    void* memory = nullptr;
    detail::check_in(
        cudaHostAlloc(&memory, size_bytes(), cudaHostAllocPortable | cudaHostAllocMapped),
        "pinned_buffer", " of ", size_bytes(), " bytes");
    data_ = static_cast<T*>(memory);
  }

  pinned_buffer(detail::any_index size, const T& value) : pinned_buffer(size, uninitialized) {
    for (T& item : *this) std::memcpy(static_cast<void*>(&item), &value, sizeof(T));
  }

  template <detail::host_range_of<T> R>
    requires(!std::is_same_v<R, pinned_buffer>)
  explicit pinned_buffer(const R& host) : pinned_buffer(detail::host_size(host), uninitialized) {
    if (!empty()) std::memcpy(static_cast<void*>(data_), detail::host_data(host), size_bytes());
  }

  pinned_buffer(std::initializer_list<T>) = delete;

  pinned_buffer(pinned_buffer&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), size_(std::exchange(other.size_, 0)) {}

  pinned_buffer& operator=(pinned_buffer&& other) noexcept {
    pinned_buffer taken(std::move(other));
    std::swap(data_, taken.data_);
    std::swap(size_, taken.size_);
    return *this;
  }

  ~pinned_buffer() {
    if (data_ == nullptr) return;
    detail::discard(cudaDeviceSynchronize());
    detail::discard(cudaFreeHost(data_));
  }

  [[nodiscard]] index_t size() const noexcept { return size_; }
  [[nodiscard]] std::size_t size_bytes() const noexcept { return detail::bytes_of<T>(size_); }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] T* data() noexcept { return data_; }
  [[nodiscard]] const T* data() const noexcept { return data_; }
  [[nodiscard]] T* begin() noexcept { return data_; }
  [[nodiscard]] const T* begin() const noexcept { return data_; }
  [[nodiscard]] T* end() noexcept { return data_ + size_; }
  [[nodiscard]] const T* end() const noexcept { return data_ + size_; }
  T& operator[](detail::any_index i) noexcept { return data_[i.value]; }
  const T& operator[](detail::any_index i) const noexcept { return data_[i.value]; }

  [[nodiscard]] gridstride::span<T> span() { return {data_, size_}; }
  [[nodiscard]] gridstride::span<const T> span() const { return {data_, size_}; }
  operator gridstride::span<T>() & { return span(); }
  operator gridstride::span<const T>() const& { return span(); }

 private:
  T* data_ = nullptr;
  index_t size_ = 0;
};

template <class T>
struct range_traits<pinned_buffer<T>> {
  static span<T> view(pinned_buffer<T>& buffer) { return buffer.span(); }
  static span<const T> view(const pinned_buffer<T>& buffer) { return buffer.span(); }
};

}  // namespace gridstride
