// The `tile<threads, items>` of an algorithm over a range.
#pragma once

#include <gridstride/core/tile.hpp>
#include <gridstride/device/rank.cuh>

namespace gridstride::detail {

template <class Tile>
struct linear_tiling;

template <int Threads, int Items>
struct linear_tiling<tile<Threads, Items>> {
  static_assert(Threads % warp_size == 0 && Threads <= max_block_threads,
                "gridstride: a tile's threads must be a multiple of 32, and at most 1024");
  static_assert(Items <= 256,
                "gridstride: a tile has at most 256 items per thread, which live in registers");

  static constexpr int threads = Threads;
  static constexpr int items = Items;
  static constexpr int size = Threads * Items;
};

}  // namespace gridstride::detail
