// The shape of a stencil's tile.
#pragma once

#include <gridstride/algorithm/detail/stencil/problem.cuh>
#include <gridstride/device/detail/vector.cuh>
#include <gridstride/device/rank.cuh>

namespace gridstride::detail {

struct stencil_tuning {
  static constexpr int threads = 256;

  // At `wanted_bytes`, four tiles fit on an H100's SM. A tile whose halo would then be most of it
  // may take `most_bytes`, which every supported GPU has.
  static constexpr index_t wanted_bytes = 55 << 10;
  static constexpr index_t most_bytes = 64 << 10;

  // The lanes along a row: enough to coalesce, or few for a last dimension that would fill no more
  // than `narrow_eighths` of a wide tile.
  static constexpr int wide_row_bytes = 256;
  static constexpr int narrow_lanes = 8;
  static constexpr int narrow_eighths = 3;

  // Where loads go through registers, a block prefetches the plane that lies this far ahead.
  static constexpr int prefetched_planes = 2;

  // A march is cut to make up to this many waves of blocks. They finish unevenly, which costs about
  // as much as a part of another wave.
  static constexpr int most_waves = 16;
  static constexpr double uneven_waves = 0.3;
};

/// The planes that a block takes, if a plane has `tiles`. Each march starts with two radii of
/// planes that another block loads too, and the last wave should be nearly full.
inline index_t march_depth(index_t planes, int radius, index_t tiles, index_t resident) {
  index_t best = 0;
  double least = 0;
  for (int waves = 1; waves <= stencil_tuning::most_waves; ++waves) {
    const index_t depth = ceil_div(planes, greater(waves * resident / tiles, 1));
    const index_t needed = ceil_div(ceil_div(planes, depth) * tiles, resident);
    const double time = (static_cast<double>(needed) + stencil_tuning::uneven_waves) *
                        static_cast<double>(depth + radius + 1);
    if (best != 0 && time >= least) continue;
    best = depth;
    least = time;
  }
  return lesser(best, 1 << 30);  // the kernel counts its steps in an int
}

/// A block's outputs in one plane. Threads lie in rows of `lanes`. Each computes `across`
/// neighbouring outputs, which are one word, in each of `down` consecutive rows.
struct stencil_tile {
  int lanes;
  int across;
  int down;
  int repeats;  // along the row, if there is only one
};

template <class Problem>
struct stencil_tiling {
  using T = typename Problem::input;
  using tuning = stencil_tuning;

  static constexpr int size = sizeof(T);
  static constexpr bool is_async = stored_view<typename Problem::input_view> &&
                                   sizeof(T) == alignof(T) && size >= 4 && size <= 16;

  // The vector loader keeps an offset for each vector in registers, so its halo must be small.
  static constexpr int width =
      has_contiguous_rows<typename Problem::input_view> && size < 4 && Problem::radius().x <= 16
          ? vector_width<16, T>
          : 1;

  // The ring holds the planes that a plane's outputs read, and those that are loading.
  static constexpr int loading_planes = Problem::rank < 3                      ? 0
                                        : is_async && Problem::radius().z <= 1 ? 2
                                                                               : 1;
  static constexpr int planes = 2 * Problem::radius().z + 1 + loading_planes;

  // As many as the largest tiles leave room for, since a block's loads and arithmetic take turns.
  static constexpr int blocks_per_sm = size > 8 ? 1 : Problem::rank < 3 && size == 4 ? 6 : 4;
  static constexpr int halo_y = Problem::radius().y;
  static constexpr int halo_x = round_up(Problem::radius().x, width);  // keeps vectors aligned

  __host__ __device__ static constexpr int cols(stencil_tile t) {
    return t.lanes * t.across * t.repeats;
  }
  __host__ __device__ static constexpr int rows(stencil_tile t) {
    return tuning::threads / t.lanes * t.down;
  }
  __host__ __device__ static constexpr int pitch(stencil_tile t) { return cols(t) + 2 * halo_x; }
  __host__ __device__ static constexpr int plane(stencil_tile t) {
    return (rows(t) + 2 * halo_y) * pitch(t);
  }
  static constexpr index_t bytes(stencil_tile t) { return index_t{planes} * plane(t) * size; }

  /// The best tile of up to `most_lanes`. In three dimensions a tile costs the cells that it loads,
  /// and the rows that a thread cannot share, for each output. In two, the largest that fits is
  /// best.
  static constexpr stencil_tile best(int most_lanes) {
    constexpr int across = power_of_two_factor(
        4, static_cast<int>(4 / greater(sizeof(T), sizeof(typename Problem::output))));
    constexpr int least_lanes = greater(width / across, tuning::narrow_lanes);
    if (Problem::rank == 1)
      return {tuning::threads, across, 1, power_of_two_factor(16, 64 / size / across)};

    const auto cost = [](stencil_tile t) {
      const double loaded = 1.0 * plane(t) / (rows(t) * cols(t));
      return (loaded + 2.0 / t.down) * (bytes(t) > tuning::wanted_bytes ? 1.2 : 1) *
             (t.lanes < warp_size ? 1.2 : 1);
    };
    stencil_tile found{least_lanes, across, 1, 1};
    const int most_down = power_of_two_factor(Problem::rank == 2 ? 16 : 8, 128 / (size * across)) /
                          (across > 1 ? 2 : 1);
    for (int lanes = least_lanes; lanes <= greater(most_lanes, least_lanes); lanes *= 2) {
      for (int down = 1; down <= most_down; down *= 2) {
        const stencil_tile next{lanes, across, down, 1};
        if (bytes(next) <= tuning::most_bytes &&
            (bytes(found) > tuning::most_bytes || cost(next) <= cost(found) ||
             (Problem::rank == 2 && down == most_down)))
          found = next;
      }
    }
    return found;
  }

  static constexpr stencil_tile wide() {
    return best(Problem::rank == 3 && size < 4
                    ? warp_size
                    : greater(tuning::wide_row_bytes / greater(size, 4), warp_size));
  }
  static constexpr stencil_tile narrow() { return best(tuning::narrow_lanes); }
};

}  // namespace gridstride::detail
