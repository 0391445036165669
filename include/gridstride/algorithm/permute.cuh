// Reordering the axes of an array.
#pragma once

#include <gridstride/algorithm/copy.cuh>
#include <gridstride/algorithm/detail/transpose/permute_kernel.cuh>
#include <gridstride/algorithm/transpose.cuh>
#include <gridstride/core/detail/overlap.hpp>
#include <gridstride/core/range.hpp>

#include <concepts>
#include <cstddef>
#include <string>

namespace gridstride {
namespace detail {

/// A braced list or a host range of integers.
class axis_order {
 public:
  template <integer... I>
    requires(sizeof...(I) <= max_axes)
  axis_order(I... axes) : axes_{static_cast<index_t>(axes)...}, size_(sizeof...(I)) {}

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

/// Throws `argument_error` unless `order` names each axis once.
template <int Rank>
axis_list permuted_axes(const char* call, const extents<Rank>& shape, const axis_order& order) {
  index_t out_strides[max_axes]{};
  bool valid = order.size() == Rank;
  index_t stride = 1;
  for (int i = Rank - 1; valid && i >= 0; --i) {
    valid = order[i] >= 0 && order[i] < Rank && out_strides[order[i]] == 0;
    if (!valid) break;
    out_strides[order[i]] = stride;
    stride *= greater(shape[order[i]], 1);
  }
  require(valid, call, order, " does not name each of the ", Rank, " axes of ", shape, " once");

  axis_list axes;
  stride = 1;
  for (int a = Rank - 1; a >= 0; stride *= shape[a--]) axes.add({shape[a], stride, out_strides[a]});
  return axes;
}

/// The input element that belongs at a place in the output.
template <class T>
struct permuted_element {
  __device__ const T& operator()(index_t place) const {
    index_t offset = 0;
    for (int a = 0; a < axes.rank(); ++a)
      offset += place / axes[a].out_stride % axes[a].size * axes[a].in_stride;
    return in[offset];
  }

  const T* in;
  axis_list axes;
};

}  // namespace detail

inline namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Axis `i` of `out` is axis `order[i]` of `in`, as in NumPy's `transpose`. Both are contiguous,
/// with the slowest axis first, and `shape` is that of `in`. It uses no scratch. Throws
/// `argument_error` if a size is not that of `shape`, `order` does not name each axis once, or they
/// overlap.
template <detail::range_argument In, detail::range_argument Out, int Rank>
  requires detail::contiguous_range<In> && detail::contiguous_range<Out> &&
           std::same_as<range_value_t<In>, range_value_t<Out>> && (Rank <= detail::max_axes)
void permute(In&& in, Out&& out, const extents<Rank>& shape, const detail::axis_order& order,
             const exec& on = {}) {
  constexpr const char* call = "permute";
  using T = range_value_t<In>;
  detail::require_writable<view_t<Out>>();
  const span<const T> from = view_of(in);
  const span<T> to = view_of(out);
  detail::require(from.size() == shape.size() && to.size() == shape.size(), call, "the shape ",
                  shape, " has ", shape.size(), " elements, the input ", from.size(),
                  " and the output ", to.size());
  detail::require_disjoint(call, from, to);
  const detail::axis_list axes = detail::permuted_axes(call, shape, order);
  if (to.empty()) return;

  if (axes.rank() <= 1) return gridstride::copy(from, to, on);
  if (axes.rank() <= 3 && axes[1].out_stride == 1 &&
      axes[0].out_stride == axes[1].size) {  // a batch of transposes
    const index_t each = axes[0].size * axes[1].size;
    return detail::run_transpose<default_tile>(
        call, batched(row_major(from, axes[1].size, axes[0].size), to.size() / each, each),
        batched(row_major(to, axes[0].size, axes[1].size), to.size() / each, each), on);
  }
  if constexpr (detail::permutable<T>)
    detail::run_permuting(call, from.data(), to.data(), axes, on);
  else
    gridstride::copy(computed<T>(to.size(), detail::permuted_element<T>{from.data(), axes}), to,
                     on);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride
