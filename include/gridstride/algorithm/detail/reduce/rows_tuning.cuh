// The tuning figures of the reductions of each row of a matrix `M`.
#pragma once

#include <gridstride/core/matrix.hpp>
#include <gridstride/device/detail/tile_cells.cuh>
#include <gridstride/device/detail/vector.cuh>

#include <cstddef>

namespace gridstride::detail {

template <class M>
struct reduce_rows_tuning {
  using T = typename M::value_type;
  static constexpr int threads = 256;

  // 64 bytes of loads in flight for each thread, or 16 elements where they go singly. A computed
  // matrix probably loads its elements one by one, and L1 keeps up with that only while a thread's
  // are few.
  static constexpr int items = power_of_two_factor(16, static_cast<int>(64 / sizeof(T)));
  static constexpr int width = vector_width<(stored_matrix<M> ? 16 : 4), T>;
  static constexpr int vectors = width > 1 ? 4 : items;

  // A short row is staged in shared memory and reduced by one thread. A stored one is copied as it
  // lies, so a length that is a multiple of 8 would cause bank conflicts; but it also fills
  // vectors.
  static constexpr bool has_short_rows =
      sizeof(T) <= 32 && alignof(T) <= 16 && (runs_along_rows<M> || !stored_matrix<M>);
  static constexpr bool is_short(index_t cols) {
    if constexpr (!runs_along_rows<M>) return cols <= 2 * items;
    else if constexpr (!stored_matrix<M>) return cols < 16 * items;
    else return cols < (sizeof(T) == 1 ? 64 : 16 * items) && (cols % 8 != 0 || cols < width);
  }

  // A block takes about this much, so that blocks need not start faster than they can.
  static constexpr int block_bytes = 16 << 10;

  // A warp takes a whole row while that needs no more steps than this, and prefetches most of them.
  static constexpr int warp_steps = 4;
  static constexpr int prefetched_steps = 3;

  // Few rows are split into chunks to make about this many blocks, which fills any GPU.
  static constexpr index_t blocks = 4096;

  /// Rows of a column-major matrix, where a thread takes a vector of neighbouring rows.
  template <class Acc>
  struct strided {
    // A thread's accumulators take at most 32 registers, and a block's 32 KiB of shared memory.
    static constexpr bool fits = sizeof(Acc) <= 128;
    static constexpr int width =
        stored_matrix<M>
            ? power_of_two_factor(reduce_rows_tuning::width, static_cast<int>(128 / sizeof(Acc)))
            : 1;
    static constexpr int vectors = width > 1 ? 4 : items;

    // A block takes this many vectors of a column, enough for its loads to coalesce, and its
    // threads divide the columns. Rows up to `undivided_row` long get one thread instead.
    static constexpr int lanes = 32;
    static constexpr int undivided_row = 64;

    // Each block leaves a partial result for each of its rows, and there are at most 2^20 of those.
    static constexpr index_t blocks = lesser(2048, (1 << 19) / (lanes * width));
  };
};

}  // namespace gridstride::detail
