// The tuning figures of scans, and of the segmented reduction that is built on them.
#pragma once

#include <gridstride/arch/target.cuh>
#include <gridstride/core/tile.hpp>
#include <gridstride/device/detail/fragment.cuh>
#include <gridstride/device/detail/warp_totals.cuh>

#include <concepts>
#include <cstddef>
#include <type_traits>

namespace gridstride::detail {

/// What a tile holds in shared memory: the elements as they are, if their type does not change and
/// is no larger than the accumulator.
template <class Acc, class In, class Out>
using scan_cell_t =
    std::conditional_t<std::same_as<typename In::value_type, typename Out::value_type> &&
                           sizeof(typename Out::value_type) <= sizeof(Acc),
                       typename Out::value_type, Acc>;

template <class Acc>
struct scan_tuning {
  static_assert(sizeof(Acc) <= max_collective_bytes,
                "gridstride: reductions and scans take elements of at most 1024 bytes");

  // 128 bytes for each thread. Large elements get one warp, so that the tile fits in shared memory.
  static constexpr int items = power_of_two_factor(32, static_cast<int>(128 / sizeof(Acc)));
  static constexpr int threads = sizeof(Acc) <= 128 ? 256 : 32;

  // The same for a tile that holds `Cell`, where a thread has `MostItems` head flags.
  template <class Cell, int MostItems>
  using type = tile<threads, power_of_two_factor(MostItems, static_cast<int>(128 / sizeof(Cell)))>;

  // A block spends much of its life in the look-back, so an SM must hold many to keep memory busy.
  // After Hopper, the compiler needs more registers.
  template <int Items>
  static constexpr int resident_threads = Items > 32         ? 1024
                                          : sizeof(Acc) == 4 ? (arch::is_past_hopper ? 1024 : 1280)
                                                             : 512;

  // Tile statuses may take this much, which keeps a scan's scratch under 1 MiB.
  static constexpr std::size_t max_status_bytes = 768 << 10;

  // A grid of about one wave does not start early, since its blocks would crowd onto the SMs that
  // come free first. These are its least and most blocks for each SM.
  static constexpr double crowding_from = 0.75;
  static constexpr double crowding_to = 4.5;

  // The pause between polls of a tile status, which leaves L2 to the blocks that are working.
  static constexpr unsigned poll_pause_ns = 200;

  // Every later tile waits for the slowest load, and loads that hit L2 are seldom slow. So each
  // block prefetches the input that lies this far ahead of its own.
  static constexpr std::size_t prefetch_bytes = 3 << 20;

  // Loads in flight for each thread where they cannot be vectorized. Each one holds registers.
  static constexpr int scalar_loads = 8;

  /// Rows that one warp scans in its registers.
  struct short_rows {
    static constexpr bool fit = sizeof(Acc) <= 16;
    static constexpr int threads = 256;
    static constexpr int vectors = 4;        // in flight for each thread
    static constexpr int warp_bytes = 4080;  // two steps, even if the first vector is short

    /// A warp takes longer over a long row than a look-back would, unless there are enough rows to
    /// fill the GPU several times.
    static constexpr bool suit(index_t rows, index_t cols, index_t element_bytes) {
      const index_t bytes = cols * element_bytes;
      return bytes <= warp_bytes || (bytes <= 8 << 10 && rows >= 4096);
    }
  };

  /// Scans down the columns of a row-major output.
  struct columns {
    // Larger elements are about a sector each, so they need no tile to coalesce.
    static constexpr bool fit = sizeof(Acc) <= 16;
    static constexpr int threads = 256;
    static constexpr int blocks_per_sm = arch::is_past_hopper ? 3 : 4;  // as the registers allow

    // Up to this many rows, a thread takes a whole column.
    static constexpr int short_column = sizeof(Acc) <= 8 ? 16 : 8;

    // From rows this long, a band of tiles takes as long as a link of a chain. Longer runs suit
    // DRAM, so strips are widened while there are still enough for that.
    static constexpr index_t chained_row_bytes = 24 << 10;
    static constexpr index_t enough_strips = 128;
    static constexpr int widest_strip_bytes = 1024;

    // A tile is tall, because each of its columns needs a status. Its rows are two cache lines, or
    // the matrix's own if those are short. Rows under `least_row_bytes` are not worth vectors.
    static constexpr int run_bytes = sizeof(Acc) <= 8 ? 176 : 112;
    static constexpr int strip_bytes = 256;
    static constexpr int whole_row_bytes = 512;
    static constexpr int least_row_bytes = 64;
    static constexpr int max_cols = sizeof(Acc) <= 4 ? 128 : 64;

    // With its padding, a tile leaves room for the rest in the smallest GPU's shared memory.
    static constexpr int most_bytes = 56 << 10;

    static constexpr std::size_t max_status_bytes = (1 << 20) - 1024;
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
