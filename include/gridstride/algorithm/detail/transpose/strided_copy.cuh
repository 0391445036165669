// A copy between two tensors of one shape and any strides, reduced to as few axes as possible.
#pragma once

#include <gridstride/core/detail/strided_tensor.hpp>

namespace gridstride::detail {

inline constexpr int max_axes = 8;

/// Only the first `rank` axes of `in` and `out` are used, and here the input's fastest comes first.
template <class T>
struct strided_copy {
  /// Drops axes of size 1, and merges axes that are adjacent in both tensors.
  template <int Rank>
  strided_copy(const strided_tensor<const T, Rank>& from, const strided_tensor<T, Rank>& to)
      : in{from.data, {}, {}}, out{to.data, {}, {}} {
    for (int axis = Rank - 1; axis >= 0; --axis) {
      if (from.sizes[axis] == 1) continue;
      const int last = rank - 1;
      if (rank > 0 && from.strides[axis] == in.sizes[last] * in.strides[last] &&
          to.strides[axis] == out.sizes[last] * out.strides[last]) {
        in.sizes[last] = out.sizes[last] *= from.sizes[axis];
      } else {
        in.sizes[rank] = out.sizes[rank] = from.sizes[axis];
        in.strides[rank] = from.strides[axis];
        out.strides[rank++] = to.strides[axis];
      }
    }
    for (int axis = rank; axis < max_axes; ++axis) in.sizes[axis] = out.sizes[axis] = 1;
  }

  strided_tensor<const T, max_axes> in;
  strided_tensor<T, max_axes> out;
  int rank = 0;
};

}  // namespace gridstride::detail
