// The tuning figures of transposes.
#pragma once

#include <gridstride/core/tile.hpp>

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

}  // namespace gridstride::detail
