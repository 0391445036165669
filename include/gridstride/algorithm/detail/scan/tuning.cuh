// The tuning figures of scans, and of the segmented reduction that is built on them.
#pragma once

#include <gridstride/core/tile.hpp>
#include <gridstride/device/detail/fragment.cuh>
#include <gridstride/device/detail/warp_totals.cuh>

#include <cstddef>

namespace gridstride::detail {

template <class Acc>
struct scan_tuning {
  static_assert(sizeof(Acc) <= max_collective_bytes,
                "gridstride: reductions and scans take elements of at most 1024 bytes");

  // 128 bytes for each thread. Large elements get one warp, so that the tile fits in shared memory.
  static constexpr int items = power_of_two_factor(32, static_cast<int>(128 / sizeof(Acc)));
  using type = tile<sizeof(Acc) <= 128 ? 256 : 32, items>;

  // A block spends much of its life in the look-back, so an SM must hold many to keep memory busy.
  static constexpr int resident_threads = sizeof(Acc) == 4 ? 1280 : 512;

  // Tile statuses may take this much, which keeps a scan's scratch under 1 MiB.
  static constexpr std::size_t max_status_bytes = 768 << 10;

  // The pause between polls of a tile status, which leaves L2 to the blocks that are working.
  static constexpr unsigned poll_pause_ns = 200;

  // Every later tile waits for the slowest load, and loads that hit L2 are seldom slow. So each
  // block prefetches the input that lies this far ahead of its own.
  static constexpr std::size_t prefetch_bytes = 3 << 20;

  // Loads in flight for each thread where they cannot be vectorized. Each one holds registers.
  static constexpr int scalar_loads = 8;

  /// Scans across the contiguous dimension, such as down the columns of a row-major matrix.
  struct strided {
    static constexpr int threads = 256;

    // Rows are split into chunks until about this many threads have work, to keep memory busy.
    static constexpr index_t enough_threads = 1 << 16;

    // Each chunk costs a partial result, so none is shorter than this.
    static constexpr index_t least_chunk = 32;

    // A warp's accesses to fewer rows than this would cover sectors only in part, so such rows are
    // staged in shared memory, if their elements are small enough to fit.
    static constexpr index_t few_rows = 64;
    static constexpr bool can_stage = sizeof(Acc) <= 16;
    static constexpr int staging_loads = lesser(items, 16);
  };

  /// `reduce_segments`.
  struct segments {
    static constexpr int setup_threads = 256;

    // With more segments than this for each element of a tile, nearly all are empty, and a binary
    // search for each element costs less than a visit to each segment.
    static constexpr int search_ratio = 8;
  };
};

}  // namespace gridstride::detail
