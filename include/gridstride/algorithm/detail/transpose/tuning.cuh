// The tuning figures of transposes.
#pragma once

#include <gridstride/core/tile.hpp>
#include <gridstride/device/detail/vector.cuh>

#include <cstddef>

namespace gridstride::detail {

template <class T>
struct transpose_tuning {
  // About 16 KiB a tile: enough loads in flight for each thread, and several blocks on an SM.
  static constexpr int threads = 256;
  static constexpr int side = sizeof(T) <= 4 ? 64 : sizeof(T) <= 16 ? 32 : sizeof(T) <= 64 ? 16 : 8;
  using type = tile<side, side>;

  // If square tiles would be less full than this, the permuting kernel is used, whose tiles take
  // the shape of the matrix.
  static constexpr double least_fill = 0.85;

  /// Consecutive blocks follow a row of the output, so that their writes are adjacent. But if that
  /// is long, the sectors that neighbours in the input share would leave L2 before their second
  /// use.
  static constexpr bool follows_input(index_t tiles_across, index_t tiles_down, index_t input_ld) {
    constexpr int cached_tiles = 256;
    return tiles_down > greater(tiles_across, cached_tiles) &&
           bytes_of<T>(input_ld) % (2 * sector_bytes) != 0;
  }

  // An element this large is a coalesced access by itself, and needs no shared memory.
  static constexpr bool direct = sizeof(T) > 256;

  // L2 is slower over a sector that two blocks each write in part. Skewed tiles avoid
  // that, but load up to a sector of extra rows, so a tile must be several sectors tall.
  static constexpr int least_skewed_sectors = 4;

  // With this many threads, one thread's output rows are 8 apart, so they all have the same skew.
  static constexpr int skewed_threads = 512;

  // 1- and 2-byte elements move in squares whose rows are 32-bit words. This is a tile in such
  // squares. It is longer along the output's rows, since short writes cost more than short reads.
  static constexpr int squares_down = 64;
  static constexpr int squares_across = 32;
  static constexpr double least_words_fill = 0.7;  // of that longer side
};

template <class T>
struct permute_tuning {
  // `cp.async` takes an element straight to its place. It moves no less than a word, so smaller
  // elements are first staged as they lie.
  static constexpr bool is_async = sizeof(T) == alignof(T) && sizeof(T) >= 4;
  static constexpr bool stages_input = sizeof(T) < 4;

  // The cells of a tile. Narrow elements need more to make long runs on both sides, and get
  // `large_capacity` if the tensor has enough of those tiles to fill the GPU.
  static constexpr int capacity = (16 << 10) / sizeof(T);
  static constexpr int large_capacity = stages_input ? 2 * capacity : capacity;
  static constexpr index_t least_large_tiles = 1024;
  static constexpr int threads = stages_input ? 512 : 256;

  // With its padding, a tile may take this much shared memory, if the GPU has it.
  static constexpr int most_bytes = (stages_input ? 100 : 48) << 10;

  // A search for a layout with fewer bank conflicts takes the host a few microseconds.
  static constexpr index_t tiles_worth_tuning = 512;
  static constexpr int harmless_wavefronts = 5;

  // Tiles are tried whose runs of the input have these lengths in bytes, and several between.
  static constexpr int shortest_read = 64;
  static constexpr int longest_read = 512;

  // They are compared by these overheads, in bytes that could be copied meanwhile: of a tile, of
  // each run that it reads or writes, and of the stores to parts of sectors at a run's ends.
  static constexpr int tile_cost = 4096;
  static constexpr int read_cost = 24;
  static constexpr int write_cost = 24;
  static constexpr int ragged_write_cost = sizeof(T) == 1   ? 140
                                           : sizeof(T) == 2 ? 112
                                           : sizeof(T) <= 4 ? 84
                                                            : 56;

  // What tiles share is neither read from memory nor stored twice, so it costs only this much.
  static constexpr double overlap_cost = stages_input ? 0.8 : 0.4;
};

}  // namespace gridstride::detail
