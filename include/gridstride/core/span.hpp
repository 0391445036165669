// One-dimensional views of stored elements.
#pragma once

#include <gridstride/core/element.hpp>
#include <gridstride/core/error.hpp>
#include <gridstride/core/index.hpp>

#include <concepts>
#include <type_traits>

namespace gridstride {
namespace detail {

/// A view of `From` converts to one of `To` only by adding `const`.
template <class From, class To>
concept adds_const = !std::is_const_v<From> && std::same_as<const From, To>;

__host__ __device__ constexpr void require_subrange(index_t offset, index_t count, index_t size) {
  require(offset >= 0 && count >= 0 && offset <= size && count <= size - offset, "subspan", count,
          " elements from offset ", offset, " are not inside a range of ", size);
}

__host__ __device__ constexpr void require_data(const char* call, const void* data, index_t size) {
  require(data != nullptr || size == 0, call, "a null pointer cannot hold ", size, " elements");
}

}  // namespace detail

/// `size` consecutive elements in memory that a kernel can reach. It has no `begin()`, because
/// Thrust and `std::span` would take that for host memory.
template <element T>
class span {
 public:
  using element_type = T;
  using value_type = std::remove_cv_t<T>;

  constexpr span() = default;

  /// Throws `argument_error` if the size is negative or overflows, or elements are at null.
  __host__ __device__ constexpr span(T* data, detail::any_index size)
      : data_(data), size_(detail::checked_size<T>("span", size)) {
    detail::require_data("span", data, size);
  }

  template <detail::adds_const<T> U>
  __host__ __device__ constexpr span(span<U> other) : data_(other.data()), size_(other.size()) {}

  [[nodiscard]] __host__ __device__ constexpr T* data() const { return data_; }
  [[nodiscard]] __host__ __device__ constexpr index_t size() const { return size_; }
  [[nodiscard]] __host__ __device__ constexpr bool empty() const { return size_ == 0; }
  __host__ __device__ constexpr T& operator[](detail::any_index i) const { return data_[i.value]; }

  /// Throws `argument_error` unless the part lies inside.
  [[nodiscard]] __host__ __device__ constexpr span subspan(detail::any_index offset,
                                                           detail::any_index count) const {
    detail::require_subrange(offset, count, size_);
    return {data_ + offset.value, count};
  }

  [[nodiscard]] __host__ __device__ constexpr span subspan(detail::any_index offset) const {
    return subspan(offset, offset >= 0 ? size_ - offset : 0);
  }

 private:
  T* data_ = nullptr;
  index_t size_ = 0;
};

template <class T, detail::integer Int>
span(T*, Int) -> span<T>;

/// `size` elements that lie `stride` elements apart. The stride may be negative, or zero to repeat
/// an input.
template <element T>
class strided_view {
 public:
  using element_type = T;
  using value_type = std::remove_cv_t<T>;

  constexpr strided_view() = default;

  __host__
  __device__ constexpr strided_view(T* data, detail::any_index size, detail::any_index stride)
      : data_(data), size_(detail::checked_size<T>("strided", size)), stride_(stride) {
    constexpr index_t most = detail::max_elements<T>;
    detail::require_data("strided", data, size);
    detail::require(
        stride_ >= -most && stride_ <= most &&
            (size_ == 0 || detail::fits(size_ - 1, stride_ < 0 ? -stride_ : stride_, 1, most)),
        "strided", size_, " elements with stride ", stride_, " overflow 64 bits");
  }

  template <detail::adds_const<T> U>
  __host__ __device__ constexpr strided_view(strided_view<U> other)
      : data_(other.data()), size_(other.size()), stride_(other.stride()) {}

  [[nodiscard]] __host__ __device__ constexpr T* data() const { return data_; }
  [[nodiscard]] __host__ __device__ constexpr index_t size() const { return size_; }
  [[nodiscard]] __host__ __device__ constexpr index_t stride() const { return stride_; }
  [[nodiscard]] __host__ __device__ constexpr bool empty() const { return size_ == 0; }
  __host__ __device__ constexpr T& operator[](detail::any_index i) const {
    return data_[i.value * stride_];
  }

  [[nodiscard]] __host__ __device__ constexpr strided_view subspan(detail::any_index offset,
                                                                   detail::any_index count) const {
    detail::require_subrange(offset, count, size_);
    return {count == 0 ? data_ : data_ + offset * stride_, count, stride_};
  }

 private:
  T* data_ = nullptr;
  index_t size_ = 0;
  index_t stride_ = 1;
};

/// Element `i` is `data[i * stride]`.
template <element T>
__host__ __device__ constexpr strided_view<T> strided(T* data, detail::any_index size,
                                                      detail::any_index stride) {
  return {data, size, stride};
}

}  // namespace gridstride
