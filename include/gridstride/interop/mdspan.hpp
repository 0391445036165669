// Views to and from `cuda::std::mdspan`. One of rank 1 is also a range.
#pragma once

#include <gridstride/core/range.hpp>
#include <gridstride/interop/detail/tensor_views.hpp>

#include <cuda/std/array>
#include <cuda/std/mdspan>

#include <concepts>
#include <cstddef>
#include <type_traits>

namespace gridstride {
namespace detail {

template <class M, class Layout>
concept laid_out = std::same_as<typename M::layout_type, Layout>;

template <class M>
inline constexpr bool is_mdspan = false;
template <class T, class Extents, class Layout, class Accessor>
inline constexpr bool is_mdspan<cuda::std::mdspan<T, Extents, Layout, Accessor>> =
    std::is_convertible_v<Accessor, cuda::std::default_accessor<T>>;

/// An mdspan of 1 to 3 axes whose elements are found by a pointer and strides.
template <class M>
concept strided_mdspan =
    is_mdspan<M> && element<typename M::element_type> && M::rank() >= 1 && M::rank() <= 3 &&
    (laid_out<M, cuda::std::layout_right> || laid_out<M, cuda::std::layout_left> ||
     laid_out<M, cuda::std::layout_stride>);

template <class M>
inline constexpr int mdspan_rank = static_cast<int>(M::rank());

template <class M, class View>
concept mdspan_for = strided_mdspan<M> && mdspan_rank<M> == view_rank<View> &&
                     (std::same_as<typename M::element_type, typename View::element_type> ||
                      adds_const<typename M::element_type, typename View::element_type>);

/// One whose type says which view it is. In a `layout_left` batch it is the matrices that are
/// adjacent, and neither the rows nor the columns.
template <class M>
concept self_describing_mdspan =
    strided_mdspan<M> && (M::rank() == 1 || laid_out<M, cuda::std::layout_right> ||
                          (M::rank() == 2 && laid_out<M, cuda::std::layout_left>));

template <class M>
using mdspan_view_t =
    std::conditional_t<laid_out<M, cuda::std::layout_right> ||
                           (M::rank() == 1 && laid_out<M, cuda::std::layout_left>),
                       first_choice_t<typename M::element_type, mdspan_rank<M>>,
                       second_choice_t<typename M::element_type, mdspan_rank<M>>>;

template <strided_mdspan M>
__host__ __device__ constexpr auto tensor_of(const M& m) {
  strided_tensor<typename M::element_type, mdspan_rank<M>> t{m.data_handle(), {}, {}};
  for (std::size_t axis = 0; axis < M::rank(); ++axis) {
    t.sizes[axis] = static_cast<index_t>(m.extent(axis));
    t.strides[axis] = static_cast<index_t>(m.stride(axis));
  }
  return t;
}

/// What `layout_stride` demands: positive strides, each of which steps over the whole of every axis
/// with a smaller one.
template <class T, int Rank>
__host__ __device__ constexpr bool axes_nest(const strided_tensor<T, Rank>& t) {
  const auto steps_over = [&t](int outer, int inner) {
    return t.strides[outer] >= t.strides[inner] * t.sizes[inner];
  };
  for (int a = 0; a < Rank; ++a) {
    if (t.strides[a] <= 0) return false;
    for (int b = 0; b < a; ++b) {
      if (!steps_over(a, b) && !steps_over(b, a)) return false;
    }
  }
  return true;
}

/// The same elements, with strides that `layout_stride` takes. Only unused strides may change.
template <class T, int Rank>
__host__ __device__ constexpr strided_tensor<T, Rank> nested(const strided_tensor<T, Rank>& t) {
  strided_tensor<T, Rank> result = t;
  if (t.empty()) {
    result.pack();
  } else if (!axes_nest(t)) {
    for (int axis = 0; axis < Rank; ++axis) result.strides[axis] = t.stride_or(axis, 1);
    require(axes_nest(result), "to_mdspan", t,
            " repeats, reverses or interleaves elements, which layout_stride forbids");
  }
  return result;
}

}  // namespace detail

/// A `View` of the elements of `m`, which has its rank and element type; it may add `const`. Throws
/// `argument_error` if a `View` cannot have `m`'s strides.
template <detail::tensor_view View, detail::mdspan_for<View> M>
[[nodiscard]] __host__ __device__ constexpr View from_mdspan(const M& m) {
  return detail::view_as<View>("from_mdspan", detail::tensor_of(m));
}

/// The same, where the type of `m` decides the view: any layout at rank 1, `layout_right` at ranks
/// 2 and 3, and `layout_left` at rank 2.
template <detail::self_describing_mdspan M>
[[nodiscard]] __host__ __device__ constexpr detail::mdspan_view_t<M> from_mdspan(const M& m) {
  return from_mdspan<detail::mdspan_view_t<M>>(m);
}

/// Calls `f` with the view that has `m`'s strides, and returns its result: a span or a strided view
/// at rank 1, otherwise a matrix or a batch of either layout. Throws `argument_error` if none has.
template <detail::strided_mdspan M,
          detail::tensor_visitor<typename M::element_type, detail::mdspan_rank<M>> F>
decltype(auto) visit_mdspan(const M& m, F&& f) {
  return detail::visit_tensor("visit_mdspan", detail::tensor_of(m), f);
}

/// An mdspan of a view's elements, with `index_t` extents: `layout_right` for a span, otherwise
/// `layout_stride`. Throws `argument_error` if elements repeat or run backwards, or the matrices of
/// a batch interleave unevenly.
template <detail::tensor_view View>
[[nodiscard]] __host__ __device__ constexpr auto to_mdspan(const View& view) {
  using T = typename View::element_type;
  constexpr auto rank = static_cast<std::size_t>(detail::view_rank<View>);
  using shape = cuda::std::dextents<index_t, rank>;
  if constexpr (detail::is_span<View>) {
    return cuda::std::mdspan<T, shape>(view.data(), shape(view.size()));
  } else {
    const auto t = detail::nested(detail::tensor_of(view));
    cuda::std::array<index_t, rank> sizes{};
    cuda::std::array<index_t, rank> strides{};
    for (std::size_t axis = 0; axis < rank; ++axis) {
      sizes[axis] = t.sizes[axis];
      strides[axis] = t.strides[axis];
    }
    return cuda::std::mdspan<T, shape, cuda::std::layout_stride>(
        t.data, cuda::std::layout_stride::mapping<shape>(shape(sizes), strides));
  }
}

template <detail::strided_mdspan M>
  requires(M::rank() == 1)
struct range_traits<M> {
  __host__ __device__ static constexpr auto view(const M& m) { return from_mdspan(m); }
};

}  // namespace gridstride
