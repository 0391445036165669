// Finds the typed view that has the strides of a tensor from mdspan or DLPack.
#pragma once

#include <gridstride/core/batched.hpp>
#include <gridstride/core/detail/strided_tensor.hpp>
#include <gridstride/core/matrix.hpp>
#include <gridstride/core/span.hpp>

#include <concepts>
#include <type_traits>

namespace gridstride::detail {

/// The number of axes of a view of stored elements; 0 for any other type. A batch's first axis
/// counts its matrices.
template <class V>
inline constexpr int view_rank = 0;
template <class T>
inline constexpr int view_rank<span<T>> = 1;
template <class T>
inline constexpr int view_rank<strided_view<T>> = 1;
template <class T, layout L>
inline constexpr int view_rank<matrix_view<T, L>> = 2;
template <class T, layout L>
inline constexpr int view_rank<batched_view<T, L>> = 3;

template <class V>
concept tensor_view = view_rank<V> != 0;

template <class T, int Rank, layout L>
using matrix_or_batch_t = std::conditional_t<Rank == 2, matrix_view<T, L>, batched_view<T, L>>;

/// The two views that a tensor of some rank may turn out to be. The first is preferred.
template <class T, int Rank>
using first_choice_t =
    std::conditional_t<Rank == 1, span<T>, matrix_or_batch_t<T, Rank, layout::row_major>>;
template <class T, int Rank>
using second_choice_t =
    std::conditional_t<Rank == 1, strided_view<T>, matrix_or_batch_t<T, Rank, layout::col_major>>;

template <class F, class T, int Rank>
concept tensor_visitor = Rank >= 1 && Rank <= 3 &&
                         std::same_as<std::invoke_result_t<F&, first_choice_t<T, Rank>>,
                                      std::invoke_result_t<F&, second_choice_t<T, Rank>>>;

/// The distance between the rows of `t`'s matrices, or between the columns.
template <class T, int Rank>
__host__ __device__ constexpr index_t leading_dimension(const strided_tensor<T, Rank>& t,
                                                        bool by_rows) {
  return by_rows ? t.stride_or(Rank - 2, t.sizes[Rank - 1])
                 : t.stride_or(Rank - 1, t.sizes[Rank - 2]);
}

/// Whether the elements, rows or columns of `t` are laid out as a `View`'s are.
template <class View, class T, int Rank>
__host__ __device__ constexpr bool has_layout_of(
    [[maybe_unused]] const strided_tensor<T, Rank>& t) {
  if constexpr (is_span<View>) {
    return t.stride_or(0, 1) == 1;
  } else if constexpr (Rank == 1) {
    return true;
  } else {
    constexpr int along = View::is_row_major ? Rank - 1 : Rank - 2;
    return t.stride_or(along, 1) == 1 && leading_dimension(t, View::is_row_major) >= t.sizes[along];
  }
}

/// Where a batch starts. One with no matrices may have no memory, but its view still describes a
/// first matrix, which cannot be at null. It gets an aligned address that nothing reads.
template <class T>
__host__ __device__ constexpr T* first_matrix(const strided_tensor<T, 3>& t) {
  if (t.data != nullptr || t.sizes[0] != 0) return t.data;
  return reinterpret_cast<T*>(alignof(T));
}

/// Throws `argument_error` unless a `View` can have `t`'s strides.
template <tensor_view View, class T, int Rank>
__host__ __device__ constexpr View view_as(const char* call, const strided_tensor<T, Rank>& t) {
  if constexpr (is_span<View>) {
    require(has_layout_of<View>(t), call, t, " is not contiguous");
    return {t.data, t.sizes[0]};
  } else if constexpr (Rank == 1) {
    return {t.data, t.sizes[0], t.stride_or(0, 1)};
  } else {
    constexpr bool by_rows = View::is_row_major;
    require(has_layout_of<View>(t), call, t, " is not ", by_rows ? "row-major" : "column-major");
    const index_t ld = leading_dimension(t, by_rows);
    if constexpr (Rank == 2) {
      return {t.data, t.sizes[0], t.sizes[1], ld};
    } else {
      const index_t stride = t.stride_or(0, 0);
      require(stride >= 0, call, t, " has a negative stride between its matrices");
      return {{first_matrix(t), t.sizes[1], t.sizes[2], ld}, t.sizes[0], stride};
    }
  }
}

/// Calls `f` with the view that has `t`'s strides.
template <class T, int Rank, class F>
decltype(auto) visit_tensor(const char* call, const strided_tensor<T, Rank>& t, F& f) {
  using first = first_choice_t<T, Rank>;
  using second = second_choice_t<T, Rank>;
  if (has_layout_of<first>(t)) return f(view_as<first>(call, t));
  require(has_layout_of<second>(t), call, t, " is neither row-major nor column-major");
  return f(view_as<second>(call, t));
}

}  // namespace gridstride::detail
