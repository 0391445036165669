// A pointer with a size and a stride for each axis, slowest first. Every stored view converts to
// one, so code that reasons about strides (overlap, permutation, mdspan, DLPack) is written once.
#pragma once

#include <gridstride/core/batched.hpp>
#include <gridstride/core/matrix.hpp>
#include <gridstride/core/span.hpp>

#include <cstddef>
#include <string>

namespace gridstride::detail {

template <class T, int Rank>
struct strided_tensor {
  [[nodiscard]] __host__ __device__ constexpr bool empty() const {
    for (const index_t size : sizes) {
      if (size == 0) return true;
    }
    return false;
  }

  /// The stride of `axis`, or `otherwise` if the stride is never used: the axis has size 1, or the
  /// tensor is empty. Other libraries leave arbitrary values in such strides.
  [[nodiscard]] __host__ __device__ constexpr index_t stride_or(int axis, index_t otherwise) const {
    return sizes[axis] == 1 || empty() ? otherwise : strides[axis];
  }

  /// The distance from the first element to the end of the last. No stride may be negative.
  [[nodiscard]] __host__ __device__ constexpr index_t reach() const {
    index_t last = 0;
    for (int axis = 0; axis < Rank; ++axis) last += (sizes[axis] - 1) * strides[axis];
    return last + 1;
  }

  /// Sets the strides of a row-major array with no gaps. They are positive even if it is empty.
  __host__ __device__ constexpr void pack() {
    strides[Rank - 1] = 1;
    for (int axis = Rank - 1; axis > 0; --axis)
      strides[axis - 1] = strides[axis] * greater(sizes[axis], 1);
  }

  /// As in "3x4 with strides (8, 1)".
  [[nodiscard]] std::string describe() const {
    std::string shape;
    std::string steps;
    for (int axis = 0; axis < Rank; ++axis) {
      shape += message(axis == 0 ? "" : "x", sizes[axis]);
      steps += message(axis == 0 ? "" : ", ", strides[axis]);
    }
    return message(shape, " with strides (", steps, ")");
  }

  T* data;
  index_t sizes[static_cast<std::size_t>(Rank)];
  index_t strides[static_cast<std::size_t>(Rank)];
};

/// The row-major array of `shape` at `data`, with no gaps.
template <class T, int Rank>
constexpr strided_tensor<T, Rank> packed_tensor(T* data, const extents<Rank>& shape) {
  strided_tensor<T, Rank> t{data, {}, {}};
  for (int axis = 0; axis < Rank; ++axis) t.sizes[axis] = shape[axis];
  t.pack();
  return t;
}

template <class T>
__host__ __device__ constexpr strided_tensor<T, 1> tensor_of(span<T> v) {
  return {v.data(), {v.size()}, {1}};
}

template <class T>
__host__ __device__ constexpr strided_tensor<T, 1> tensor_of(strided_view<T> v) {
  return {v.data(), {v.size()}, {v.stride()}};
}

template <class T, layout L>
__host__ __device__ constexpr strided_tensor<T, 2> tensor_of(matrix_view<T, L> m) {
  return {m.data(), {m.rows(), m.cols()}, {m.row_stride(), m.col_stride()}};
}

template <class T, layout L>
__host__ __device__ constexpr strided_tensor<T, 3> tensor_of(batched_view<T, L> batch) {
  const matrix_view<T, L> m = batch.first();
  return {m.data(),
          {batch.count(), m.rows(), m.cols()},
          {batch.stride(), m.row_stride(), m.col_stride()}};
}

/// Just past the last element of a stored view.
template <class View>
__host__ __device__ constexpr auto* end_of(const View& view) {
  return view.data() + tensor_of(view).reach();
}

}  // namespace gridstride::detail
