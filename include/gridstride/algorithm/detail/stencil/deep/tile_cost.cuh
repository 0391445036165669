// Predicts how long a plane takes in tiles with deep patches. The times serve only to compare
// tiles.
#pragma once

#include <gridstride/algorithm/detail/stencil/deep/tiling.cuh>
#include <gridstride/algorithm/detail/stencil/tile_cost.cuh>

#include <cmath>

namespace gridstride::detail {

/// The accesses to shared memory of a star's patch: its loads, and its stores.
constexpr double star_accesses(stencil_patch patch, int radius) {
  const double halo = 2 * radius;
  return patch.planes * patch.rows * patch.cols *
         (2 + halo / patch.planes + halo / patch.rows + halo / patch.cols);
}

/// An SM has `resident` blocks. Its throughput, the latency of a block's step, and memory overlap.
template <class Problem>
double deep_time(const Problem& p, const deep_tiling<Problem>& how, const tile_counts& n,
                 double resident) {
  using tuning = deep_tuning<Problem>;
  constexpr deep_costs cost = tuning::costs;
  constexpr stencil_patch patch = tuning::patch;
  constexpr int radius = tuning::radius;
  constexpr int spare_steps = patch.planes / tuning::spare_planes;
  constexpr double accesses = star_accesses(patch, radius);
  constexpr double per_warp = 1.0 * patch.planes / warp_size;  // what one item of each plane takes
  const bool skips = p.edges.rule == boundary::rule::skip;
  const int warps = how.threads / warp_size;
  const int down = how.rows / patch.rows;
  const int busy_warps = ceil_div(down * how.patches_across.value(), warp_size);
  const int rounds = ceil_div(busy_warps, warps);
  const double filled = n.rows / (n.down * how.rows);

  const int last_rows = static_cast<int>(p.outputs()[1] % patch.rows);
  const double spare = how.cols % patch.cols * ceil_div(down * spare_steps, warp_size) *
                           star_accesses({tuning::spare_planes, patch.rows, 1}, radius) +
                       ceil_div(last_rows * how.cols, warp_size) *
                           star_accesses({patch.planes, 1, 1}, radius) / n.down;
  const int fetches = p.edges.rule == boundary::rule::wrap && n.across > 1 ? 2 : 1;
  const double outside = skips ? 0
                         : how.is_flat
                             ? cost.row_cell * n.cols / n.down
                             : cost.column_cell * fetches * (how.rows + 2 * radius) / n.across;
  const double issued =
      busy_warps * accesses *
          ((how.is_flat ? cost.flat : filled) + cost.conflict * how.conflicting_warps) +
      cost.spare * spare + 2 * radius * outside * per_warp + cost.warp * warps +
      cost.idle * (rounds * warps - busy_warps) * accesses;

  const double gaps = how.is_flat && skips ? how.rows * how.cols * per_warp / warps : 0;
  const double latency = rounds * accesses * (warps % 4 == 0 ? cost.round : cost.uneven_round) +
                         cost.step + cost.gap * gaps;

  const double sectors =
      1.0 * how.cols * sizeof(typename Problem::output) / sector_bytes;  // in a row
  const double kibibytes = resident * how.rows * how.cols * tuning::size / 1024;
  const double direct =
      cost.store * (sectors + 1) * patch.cols + (how.cols < p.shape[2] ? cost.cut * kibibytes : 0);
  const double memory = patch.planes * how.rows *
                        (cost.sector * sectors * filled * n.cols / (n.across * how.cols) +
                         (how.is_flat ? 0 : direct));
  return n.tiles * std::hypot(issued, latency / resident, memory);
}

}  // namespace gridstride::detail
