// Chooses the kernel of a transpose, by the shape and the size of the elements.
#pragma once

#include <gridstride/algorithm/detail/for_each.cuh>
#include <gridstride/algorithm/detail/map.cuh>
#include <gridstride/algorithm/detail/transpose/kernel.cuh>
#include <gridstride/algorithm/detail/transpose/permute_kernel.cuh>
#include <gridstride/algorithm/detail/transpose/words.cuh>

#include <concepts>

namespace gridstride::detail {

/// Whether a kernel with tiles of a fixed shape is faster than the permuting one.
template <class T>
bool suits_square_tiles(row_major_batch<const T> in, row_major_batch<T> out) {
  using tuning = transpose_tuning<T>;
  const auto fill = [](index_t size, int tile) {
    return static_cast<double>(size) / static_cast<double>(round_up(size, tile));
  };
  if (fill(in.rows(), tuning::side) * fill(in.cols(), tuning::side) < tuning::least_fill)
    return false;
  if constexpr (sizeof(T) > 4) {
    return starts_on_sectors(out);
  } else if constexpr (sizeof(T) > 2) {
    return true;
  } else {
    return has_whole_words(in) && has_whole_words(out) && starts_on_sectors(out) &&
           fill(in.rows(), tuning::squares_down * 4 / sizeof(T)) >= tuning::least_words_fill &&
           !tuning::follows_input(ceil_div(in.cols(), tuning::side),
                                  ceil_div(in.rows(), tuning::side), in.first().ld());
  }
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
    if (!suits_square_tiles(in, out))
      return run_permuting(call, strided_copy<T>(tensor_of(in), tensor_of(out.transposed())), on);
    if constexpr (sizeof(T) <= 2) transpose_words(call, in, out, on);
    else run_transposing<Tile>(call, in, out, identity{}, on);
  } else {
    run_transposing<Tile>(call, in, out, identity{}, on);
  }
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU

}  // namespace gridstride::detail
