// The tuning figures of the reductions of each row of a matrix.
#pragma once

#include <gridstride/core/index.hpp>

#include <cstddef>

namespace gridstride::detail {

struct reduce_rows_tuning {
  static constexpr int threads = 256;

  /// Rows that are contiguous, or computed.
  struct tiled {
    // A thread folds up to seven vectors of a tile. With eight, neighbouring threads would all
    // start in the same banks.
    static constexpr int run_bytes = 112;

    // A computed matrix probably loads its elements through L1, so its tile leaves that more room.
    // A thread folds a few neighbouring elements into each cell, and computes this many bytes of
    // them at once.
    static constexpr int computed_run_bytes = 64;
    template <class Acc>
    static constexpr int cell_elements = sizeof(Acc) <= 4 ? 8 : 4;
    static constexpr int computed_bytes = 64;

    // A row that would waste much of such cells is one cell. A thread folds this many bytes of
    // those at once, since more would overflow L1.
    static constexpr int short_row_bytes = 8;

    // While some blocks of an SM fold their tiles, the others keep memory busy. Computing
    // elements takes more registers.
    template <class Acc, bool IsComputed>
    static constexpr int blocks_per_sm = sizeof(Acc) > 16 ? 2
                                         : IsComputed     ? 5
                                                          : 6;

    // A block takes at least this much, so that blocks need not start faster than they can.
    static constexpr int block_bytes = 16 << 10;

    // Few rows are split into chunks to make about this many blocks, which fills any GPU.
    static constexpr index_t blocks = 16384;
  };

  /// Rows of a column-major matrix.
  struct strided {
    // A block's accumulators take at most 32 KiB of shared memory.
    static constexpr std::size_t largest_accumulator = 128;

    // What a thread folds in one step, and the most loads that it has in flight.
    template <class T>
    static constexpr int items = greater(96 / int{sizeof(T)}, 1);
    static constexpr int loads = 16;

    // Left to itself, the compiler aims at eight blocks that stage their tiles, and spills.
    static constexpr int staging_blocks_per_sm = 5;

    // Each block leaves a partial result for each of its rows, so they are fewer than above.
    static constexpr index_t blocks = 2048;

    // A block's rows are whole sectors of floats. The second pass has little to read, and is bound
    // by latency, so it spreads that over blocks of as few as `least_rows`.
    static constexpr int row_multiple = 8;
    static constexpr int least_rows = 2;
  };

  /// Elements or accumulators that are too large for those kernels. A warp takes a chunk of a row.
  struct large {
    static constexpr int threads = 128;
    static constexpr index_t warps = 4096;
    static constexpr index_t least_chunk = 256;
  };
};

}  // namespace gridstride::detail
