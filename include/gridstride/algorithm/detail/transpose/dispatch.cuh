// Chooses the kernel of a transpose, by the shape and the size of the elements.
#pragma once

#include <gridstride/algorithm/detail/for_each.cuh>
#include <gridstride/algorithm/detail/map.cuh>
#include <gridstride/algorithm/detail/transpose/kernel.cuh>
#include <gridstride/algorithm/detail/transpose/permute_kernel.cuh>
#include <gridstride/algorithm/detail/transpose/words.cuh>

#include <concepts>

namespace gridstride::detail {

/// Whether square tiles would be mostly full.
template <class T>
bool fills_square_tiles(extents<2> shape) {
  constexpr int side = transpose_tuning<T>::side;
  const auto filled = [](index_t n) {
    return static_cast<double>(n) / static_cast<double>(round_up(n, side));
  };
  return filled(shape[0]) * filled(shape[1]) >= transpose_tuning<T>::least_fill;
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Copies between batches of one layout.
template <class T>
__global__ void batch_copy_kernel(row_major_batch<const T> in, row_major_batch<T> out) {
  begin_kernel();
  for (const auto [batch, r, c] : grid_stride(extents{out.count(), out.rows(), out.cols()}))
    out[batch](r, c) = in[batch](r, c);
}

template <class T>
void run_batch_copy(const char* call, row_major_batch<const T> in, row_major_batch<T> out,
                    const exec& on) {
  using tiling = linear_tiling<for_each_tuning::type>;
  if (out.empty()) return;
  const index_t blocks =
      ceil_div(extents{out.count(), out.rows(), out.cols()}.size(), tiling::size);
  enqueue(call, batch_copy_kernel<stub::arg<T>>, blocks, tiling::threads, 0, on, in, out);
}

/// `out(c, r) = in(r, c)`, for views that have been checked.
template <class Tile, class T>
void run_transpose(const char* call, row_major_batch<const T> in, row_major_batch<T> out,
                   const exec& on) {
  if (out.empty()) return;
  if constexpr (std::same_as<Tile, default_tile> && permutable<T>) {
    constexpr bool is_narrow = sizeof(T) <= 2;
    if (!fills_square_tiles<T>(in.shape()) ||
        (is_narrow && !(has_whole_words(in) && has_whole_words(out))))
      return run_permuting(call, strided_copy<T>(tensor_of(in), tensor_of(out.transposed())), on);
    if constexpr (is_narrow) transpose_words(call, in, out, on);
    else run_transposing<Tile>(call, in, out, identity{}, on);
  } else {
    run_transposing<Tile>(call, in, out, identity{}, on);
  }
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU

}  // namespace gridstride::detail
