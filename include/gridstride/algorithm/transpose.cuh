// Transposing matrices.
#pragma once

#include <gridstride/algorithm/copy.cuh>
#include <gridstride/algorithm/detail/transpose/kernel.cuh>
#include <gridstride/algorithm/detail/transpose/permute_kernel.cuh>
#include <gridstride/algorithm/detail/transpose/words.cuh>
#include <gridstride/algorithm/for_each.cuh>
#include <gridstride/core/batched.hpp>
#include <gridstride/core/detail/overlap.hpp>

#include <concepts>

namespace gridstride {
namespace detail {

/// Whether square tiles would be mostly full.
template <class T>
bool fills_square_tiles(extents<2> shape) {
  constexpr int side = transpose_tuning<T>::side;
  const auto filled = [](index_t n) {
    return static_cast<double>(n) / static_cast<double>(round_up(n, side));
  };
  return filled(shape[0]) * filled(shape[1]) >= 0.7;
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Copies between batches of one layout.
template <class T>
__global__ void batch_copy_kernel(row_major_batch<const T> in, row_major_batch<T> out) {
  begin_kernel();
  for (const auto [batch, r, c] : grid_stride(extents{out.count(), out.rows(), out.cols()}))
    out[batch](r, c) = in[batch](r, c);
}

/// `out(c, r) = in(r, c)`, for views that have been checked.
template <class Tile, class T>
void run_transpose(const char* call, row_major_batch<const T> in, row_major_batch<T> out,
                   const exec& on) {
  if (out.empty()) return;
  if constexpr (std::same_as<Tile, default_tile> && permutable<T>) {
    if (!fills_square_tiles<T>(in.shape())) {
      axis_list axes;
      axes.add({in.cols(), 1, out.first().ld()});
      axes.add({in.rows(), in.first().ld(), 1});
      axes.add({in.count(), in.stride(), out.stride()});
      return run_permuting(call, in.first().data(), out.first().data(), axes, on);
    }
    if constexpr (sizeof(T) <= 2) {
      if (has_whole_words(in) && has_whole_words(out)) return transpose_words(call, in, out, on);
    }
  }
  run_transposing<Tile>(call, in, out, identity{}, on);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace detail

inline namespace GRIDSTRIDE_DETAIL_PER_TU {

/// `b(c, r) = a(r, c)`, for matrices or batches of any layouts. It uses no scratch. Throws
/// `argument_error` if the shapes or counts do not match, or `a` and `b` overlap.
template <tile_shape Tile = default_tile, matrix_or_batch A, matrix_or_batch B>
  requires std::same_as<typename A::value_type, typename B::value_type>
void transpose(const A& a, const B& b, const exec& on = {}) {
  constexpr const char* call = "transpose";
  detail::require_writable<B>();
  const auto out = detail::as_batch(b);
  const auto in = detail::as_input(detail::as_batch(a, out.count()));
  detail::require(in.transposed().shape() == out.shape(), call, "the input is ", in.shape(),
                  ", so the output must be ", in.transposed().shape(), ", not ", out.shape());
  detail::require(in.count() == out.count(), call, "there are ", in.count(), " input matrices and ",
                  out.count(), " outputs");
  detail::require_distinct_elements(call, out);
  detail::require_disjoint(call, in, out);

  // Between opposite layouts the elements keep their order in memory.
  if constexpr (A::is_row_major == B::is_row_major) {
    detail::run_transpose<Tile>(call, detail::as_stored(in), detail::as_stored(out), on);
  } else if constexpr (stored_matrix<B>) {
    detail::run_map<default_tile>(call, on, detail::identity{}, b, in.first().transposed());
  } else if (!out.empty()) {
    using tiling = detail::linear_tiling<detail::for_each_tuning::type>;
    const index_t blocks =
        detail::ceil_div(extents{out.count(), out.rows(), out.cols()}.size(), tiling::size);
    detail::enqueue(call, detail::batch_copy_kernel<typename B::value_type>, blocks,
                    tiling::threads, 0, on, detail::as_stored(in), detail::as_stored(out));
  }
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride
