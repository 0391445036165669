// Turns an order of axes into a strided copy, and chooses its kernel.
#pragma once

#include <gridstride/algorithm/detail/map.cuh>
#include <gridstride/algorithm/detail/transpose/dispatch.cuh>
#include <gridstride/algorithm/detail/transpose/strided_copy.cuh>
#include <gridstride/core/range.hpp>

#include <string>
#include <type_traits>

namespace gridstride::detail {

/// A braced list or a host range of integers.
class axis_order {
 public:
  template <integer... Ints>
    requires(sizeof...(Ints) <= max_axes)
  axis_order(Ints... axes) : axes_{static_cast<index_t>(axes)...}, size_(sizeof...(Ints)) {}

  template <host_range R>
    requires integer<std::remove_cv_t<host_element_t<const R>>>
  axis_order(const R& axes) : size_(host_size(axes)) {
    for (index_t i = 0; i < lesser(size_, max_axes); ++i)
      axes_[i] = static_cast<index_t>(host_data(axes)[i]);
  }

  [[nodiscard]] index_t size() const { return size_; }

  /// A negative axis counts from the last.
  index_t operator[](int i) const { return axes_[i] < 0 ? axes_[i] + size_ : axes_[i]; }

  [[nodiscard]] std::string describe() const {
    std::string text;
    for (index_t i = 0; i < lesser(size_, max_axes); ++i)
      text += message(i == 0 ? "" : ", ", axes_[i]);
    return "{" + text + (size_ > max_axes ? ", ...}" : "}");
  }

 private:
  index_t axes_[max_axes]{};
  index_t size_;
};

/// The copy that permutes `in`. Throws `argument_error` unless `order` names each axis once.
template <class T, int Rank>
strided_copy<T> permutation_of(const char* call, const T* in, T* out, const extents<Rank>& shape,
                               const axis_order& order) {
  const strided_tensor<const T, Rank> from = packed_tensor(in, shape);
  strided_tensor<T, Rank> to{out, {}, {}};  // with its axes in the input's order
  bool valid = order.size() == Rank;
  index_t stride = 1;
  for (int i = Rank - 1; valid && i >= 0; --i) {
    const index_t axis = order[i];
    valid = axis >= 0 && axis < Rank && to.strides[axis] == 0;
    if (!valid) break;
    to.sizes[axis] = shape[axis];
    to.strides[axis] = stride;
    stride *= greater(shape[axis], 1);
  }
  require(valid, call, order, " does not name each of the ", Rank, " axes of ", shape, " once");
  return {from, to};
}

/// The input element that belongs at an offset in the output.
template <class T>
struct permuted_element {
  __device__ const T& operator()(index_t out_offset) const {
    index_t offset = 0;
    for (int a = 0; a < copy.rank; ++a)
      offset += out_offset / copy.out.strides[a] % copy.in.sizes[a] * copy.in.strides[a];
    return copy.in.data[offset];
  }

  strided_copy<T> copy;
};

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Runs `copy`, whose elements are all those of `in` and `out`, with the simplest kernel that can.
template <class T>
void run_permute(const char* call, span<const T> in, span<T> out, const strided_copy<T>& copy,
                 const exec& on) {
  if (out.empty()) return;
  if (copy.rank <= 1) return run_map<default_tile>(call, on, identity{}, out, in);

  const index_t cols = copy.in.sizes[0];
  const index_t rows = copy.in.sizes[1];
  if (copy.rank <= 3 && copy.out.strides[1] == 1 && copy.out.strides[0] == rows) {
    const index_t each = rows * cols;
    return run_transpose<default_tile>(
        call, batched(row_major(in, rows, cols), out.size() / each, each),
        batched(row_major(out, cols, rows), out.size() / each, each), on);
  }
  if constexpr (permutable<T>) run_permuting(call, copy, on);
  else
    run_map<default_tile>(call, on, identity{}, out,
                          computed<T>(out.size(), permuted_element<T>{copy}));
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU

}  // namespace gridstride::detail
