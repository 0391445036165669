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
  static constexpr double least_fill = 0.7;

  // What a tile has loaded is still in L2 this many tiles later.
  static constexpr int cached_tiles = 256;

  // An element this large is a coalesced access by itself, and needs no shared memory.
  static constexpr bool direct = sizeof(T) > 256;

  // If two blocks each write part of a sector, L2 first reads it from memory. Skewed tiles avoid
  // that, but load up to a sector of extra rows, so a tile must be several sectors tall.
  static constexpr std::size_t sector_bytes = 32;
  static constexpr int least_skewed_sectors = 4;

  // With this many threads, one thread's output rows are 8 apart, so they all have the same skew.
  static constexpr int skewed_threads = 512;

  // 1- and 2-byte elements move in squares whose rows are 32-bit words. This is a tile in such
  // squares. It is longer along the output's rows, since short writes cost more than short reads.
  static constexpr int squares_down = 64;
  static constexpr int squares_across = 32;
};

template <class T>
struct permute_tuning {
  static constexpr int width = sizeof(T) == alignof(T) ? vector_width<16, T> : 1;
  static constexpr int threads = 256;

  // The cells of a tile: up to 16 KiB, as for a transpose, or 12 KiB of bytes, whose places take
  // the most registers. Each vector that a thread loads or stores holds registers for its offset,
  // so there are at most 16.
  static constexpr int capacity =
      greater(lesser(static_cast<int>(((sizeof(T) == 1 ? 12 : 16) << 10) / sizeof(T)),
                     16 * width * threads),
              1);
  static constexpr int loads = ceil_div(capacity, width* threads);
  static constexpr int stores = width > 1 ? loads + 1 : loads;

  // Blocks for each SM, as the registers allow.
  static constexpr int resident(std::size_t offset_bytes) { return offset_bytes > 4 ? 1 : 2; }

  // The grid is this many times what the GPU holds, which evens out the SMs' work.
  static constexpr int waves = 2;

  // Tiles are tried whose runs of the input have these lengths in bytes, and several between.
  static constexpr int shortest_read = 64;
  static constexpr int longest_read = 512;

  // They are compared by these overheads, in bytes that could be copied meanwhile: of a tile, and
  // of each run that it reads or writes.
  static constexpr int tile_cost = 4096;
  static constexpr int read_cost = 24;
  static constexpr int write_cost = 64;

  // Tiles overlap by at most this fraction.
  static constexpr int overlap_ratio = 5;
};

}  // namespace gridstride::detail
