// Equally spaced matrices of one shape.
#pragma once

#include <gridstride/core/matrix.hpp>

#include <type_traits>

namespace gridstride {

template <element T, layout Layout>
class batched_view {
 public:
  using element_type = T;
  using value_type = std::remove_cv_t<T>;
  using matrix_type = matrix_view<T, Layout>;
  static constexpr bool is_row_major = matrix_type::is_row_major;

  /// Throws `argument_error` if `count` or `stride` is negative, or the whole overflows.
  __host__ __device__ constexpr batched_view(matrix_type first, detail::any_index count,
                                             detail::any_index stride)
      : first_(first), count_(count), stride_(stride) {
    detail::require(count_ >= 0 && stride_ >= 0, "batched", "the count ", count_, " or the stride ",
                    stride_, " is negative");
    const index_t one = detail::as_stored(first).rows() * first.ld();
    detail::require(detail::fits(count_, stride_, one, detail::max_elements<T>), "batched", count_,
                    " matrices with stride ", stride_, " overflow 64 bits");
  }

  template <detail::adds_const<T> U>
  __host__ __device__ constexpr batched_view(batched_view<U, Layout> other)
      : first_(other.first()), count_(other.count()), stride_(other.stride()) {}

  [[nodiscard]] __host__ __device__ constexpr matrix_type first() const { return first_; }
  [[nodiscard]] __host__ __device__ constexpr index_t count() const { return count_; }
  [[nodiscard]] __host__ __device__ constexpr index_t stride() const { return stride_; }
  [[nodiscard]] __host__ __device__ constexpr index_t rows() const { return first_.rows(); }
  [[nodiscard]] __host__ __device__ constexpr index_t cols() const { return first_.cols(); }
  [[nodiscard]] __host__ __device__ constexpr extents<2> shape() const { return first_.shape(); }
  [[nodiscard]] __host__ __device__ constexpr bool empty() const {
    return count_ == 0 || first_.empty();
  }

  __host__ __device__ constexpr matrix_type operator[](detail::any_index i) const {
    detail::require(i >= 0 && i < count_, "batched", "there is no matrix ", i.value, " among ",
                    count_);
    return {first_.data() + (first_.empty() ? 0 : i * stride_), rows(), cols(), first_.ld()};
  }

  /// Each matrix with its rows and columns exchanged. Nothing moves.
  [[nodiscard]] __host__ __device__ constexpr auto transposed() const {
    return batched_view < T, is_row_major
                                 ? layout::col_major
                                 : layout::row_major > (first_.transposed(), count_, stride_);
  }

 private:
  matrix_type first_;
  index_t count_;
  index_t stride_;
};

/// `count` matrices like `first` that start `stride` elements apart. A stride of 0 repeats an
/// input.
template <element T, layout Layout>
__host__ __device__ constexpr batched_view<T, Layout> batched(matrix_view<T, Layout> first,
                                                              detail::any_index count,
                                                              detail::any_index stride) {
  return {first, count, stride};
}

namespace detail {

template <class T>
using row_major_batch = batched_view<T, layout::row_major>;

template <class M>
inline constexpr bool is_batched = false;
template <class T, layout L>
inline constexpr bool is_batched<batched_view<T, L>> = true;

/// A batch as it is, and a single matrix as `count` repeats of itself.
template <class M>
constexpr auto as_batch(M m, [[maybe_unused]] index_t count = 1) {
  if constexpr (is_batched<M>) return m;
  else return batched(m, count, 0);
}

template <class T, layout L>
constexpr batched_view<const T, L> as_input(batched_view<T, L> batch) {
  return batch;
}

template <class T, layout L>
__host__ __device__ constexpr batched_view<T, layout::row_major> as_stored(
    batched_view<T, L> batch) {
  return {as_stored(batch.first()), batch.count(), batch.stride()};
}

}  // namespace detail

/// A stored matrix, or a batch of them.
template <class M>
concept matrix_or_batch = stored_matrix<M> || detail::is_batched<std::remove_cvref_t<M>>;

}  // namespace gridstride
