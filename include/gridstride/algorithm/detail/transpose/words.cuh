// Transposes 1- and 2-byte elements a 32-bit word at a time. A thread loads one word from each of 4
// (or 2) consecutive rows, and transposes that 4x4 (or 2x2) square in its registers.
#pragma once

#include <gridstride/algorithm/detail/transpose/tuning.cuh>
#include <gridstride/core/batched.hpp>
#include <gridstride/device/grid_stride.cuh>
#include <gridstride/device/shared_tile.cuh>
#include <gridstride/runtime/launch.cuh>

#include <cstdint>

namespace gridstride::detail {

/// Whether the rows of `m` are whole, aligned words.
template <class T>
bool has_whole_words(row_major_batch<T> m) {
  return arch::is_aligned(m.first().data(), 4) &&
         bytes_of<T>(m.cols() | m.first().ld() | m.stride()) % 4 == 0;
}

template <class Word, class T>
row_major_batch<Word> as_words(row_major_batch<T> m) {
  constexpr index_t side = 4 / sizeof(T);
  return {
      {reinterpret_cast<Word*>(m.first().data()), m.rows(), m.cols() / side, m.first().ld() / side},
      m.count(),
      m.stride() / side};
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// `Element` is the unsigned integer of the size of an element.
template <class Element>
__global__ void __launch_bounds__(transpose_tuning<Element>::threads)
    transpose_words_kernel(row_major_batch<const std::uint32_t> ins,
                           row_major_batch<std::uint32_t> outs, extents<3> tiles) {
  using tuning = transpose_tuning<Element>;
  constexpr int side = 4 / sizeof(Element);  // of a square
  constexpr int bits = 32 / side;
  constexpr int turns = tuning::squares_down * tuning::squares_across / tuning::threads;
  // Row 0 of every transposed square, then row 1, and so on.
  __shared__ shared_tile<std::uint32_t, side * tuning::squares_across, tuning::squares_down> t;
  begin_kernel();
  const auto [batch, tile_col, tile_row] = this_block(tiles);
  const auto in = ins[batch];
  const auto out = outs[batch];
  const index_t r0 = tile_row * tuning::squares_down;
  const index_t c0 = tile_col * tuning::squares_across;
  const auto rows = static_cast<int>(lesser(out.cols() - r0, tuning::squares_down));
  const auto cols = static_cast<int>(lesser(in.cols() - c0, tuning::squares_across));
  const int col = thread_x() % tuning::squares_across;
  const auto row = [](int turn) {
    return (turn * tuning::threads + thread_x()) / tuning::squares_across;
  };

  std::uint32_t words[static_cast<std::size_t>(turns * side)]{};
  GRIDSTRIDE_UNROLL
  for (int i = 0; i < turns * side; ++i) {
    if (row(i / side) < rows && col < cols)
      arch::load<arch::space::global, 4>(&words[i],
                                         &in((r0 + row(i / side)) * side + i % side, c0 + col));
  }
  GRIDSTRIDE_UNROLL
  for (int i = 0; i < turns * side; ++i) {
    std::uint32_t word = 0;
    GRIDSTRIDE_UNROLL
    for (int j = 0; j < side; ++j)
      word |= (words[i - i % side + j] >> i % side * bits & ((1U << bits) - 1)) << j * bits;
    t(i % side * tuning::squares_across + col, row(i / side)) = word;
  }
  __syncthreads();

  for_each_cell<side * tuning::squares_across, tuning::squares_down, true, tuning::threads>(
      thread_x(), [&](int out_row, int r) {
        if (out_row < cols * side && r < rows)
          arch::store<arch::space::global, 4>(
              &out(c0 * side + out_row, r0 + r),
              &t(out_row % side * tuning::squares_across + out_row / side, r));
      });
}

/// For views that have whole words.
template <class T>
void transpose_words(const char* call, row_major_batch<const T> in, row_major_batch<T> out,
                     const exec& on) {
  using tuning = transpose_tuning<T>;
  const auto from = as_words<const std::uint32_t>(in);
  const auto to = as_words<std::uint32_t>(out);
  const extents tiles{to.count(), ceil_div(from.cols(), tuning::squares_across),
                      ceil_div(to.cols(), tuning::squares_down)};
  enqueue_all(call, transpose_words_kernel<arch::word<sizeof(T)>>, tiles.size(), tuning::threads, 0,
              on, from, to, tiles);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
