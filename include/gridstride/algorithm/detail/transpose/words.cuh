// Transposes 1- and 2-byte elements a 32-bit word at a time: the words of as many neighbouring rows
// as a word has elements are a small square, which a thread transposes in its registers.
#pragma once

#include <gridstride/core/batched.hpp>
#include <gridstride/device/grid_stride.cuh>
#include <gridstride/device/shared_tile.cuh>
#include <gridstride/runtime/launch.cuh>

#include <cstdint>

namespace gridstride::detail {

template <class T>
struct word_transpose_tuning {
  static constexpr int threads = 256;
  static constexpr int side = 4 / sizeof(T);  // of a square

  // A tile, in squares. The output's lines are the longer, since short writes cost more.
  static constexpr int down = 64;
  static constexpr int across = 32;
};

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

template <class Tuning>
__global__ void __launch_bounds__(Tuning::threads)
    transpose_words_kernel(row_major_batch<const std::uint32_t> ins,
                           row_major_batch<std::uint32_t> outs, extents<3> tiles) {
  constexpr int side = Tuning::side;
  constexpr int bits = 32 / side;
  constexpr int turns = Tuning::down * Tuning::across / Tuning::threads;
  __shared__ shared_tile<std::uint32_t, side * Tuning::across, Tuning::down>
      t;  // line `j` of every square, then the next
  begin_kernel();
  const auto [batch, tile_col, tile_row] = this_block(tiles);
  const auto in = ins[batch];
  const auto out = outs[batch];
  const index_t r0 = tile_row * Tuning::down;
  const index_t c0 = tile_col * Tuning::across;
  const auto rows = static_cast<int>(lesser(out.cols() - r0, Tuning::down));
  const auto cols = static_cast<int>(lesser(in.cols() - c0, Tuning::across));
  const int col = thread_x() % Tuning::across;
  const auto row = [](int turn) { return (turn * Tuning::threads + thread_x()) / Tuning::across; };

  std::uint32_t words[static_cast<std::size_t>(turns * side)]{};
  GRIDSTRIDE_UNROLL
  for (int i = 0; i < turns * side; ++i) {
    if (row(i / side) < rows && col < cols)
      arch::load<arch::space::global, 4>(&words[i],
                                         &in((r0 + row(i / side)) * side + i % side, c0 + col));
  }
  GRIDSTRIDE_UNROLL
  for (int i = 0; i < turns * side; ++i) {
    std::uint32_t line = 0;
    GRIDSTRIDE_UNROLL
    for (int j = 0; j < side; ++j)
      line |= (words[i - i % side + j] >> i % side * bits & ((1U << bits) - 1)) << j * bits;
    t(i % side * Tuning::across + col, row(i / side)) = line;
  }
  __syncthreads();

  for_each_cell<side * Tuning::across, Tuning::down, true, Tuning::threads>(
      thread_x(), [&](int line, int r) {
        if (line < cols * side && r < rows)
          arch::store<arch::space::global, 4>(&out(c0 * side + line, r0 + r),
                                              &t(line % side * Tuning::across + line / side, r));
      });
}

/// For views that have whole words.
template <class T>
void transpose_words(const char* call, row_major_batch<const T> in, row_major_batch<T> out,
                     const exec& on) {
  using tuning = word_transpose_tuning<arch::word<sizeof(T)>>;
  const auto from = as_words<const std::uint32_t>(in);
  const auto to = as_words<std::uint32_t>(out);
  const extents tiles{to.count(), ceil_div(from.cols(), tuning::across),
                      ceil_div(to.cols(), tuning::down)};
  enqueue_all(call, transpose_words_kernel<tuning>, tiles.size(), tuning::threads, 0, on, from, to,
              tiles);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
