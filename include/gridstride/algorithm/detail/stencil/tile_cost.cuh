// Predicts how long a plane of a stencil takes in tiles of some shape, with `resident` blocks on
// each SM. The times serve only to compare shapes.
#pragma once

#include <gridstride/algorithm/detail/stencil/tile.cuh>

#include <cmath>

namespace gridstride::detail {

/// How tiles divide a plane of outputs.
struct tile_counts {
  tile_counts(const extents<3>& outputs, int tile_rows, int tile_cols)
      : rows(static_cast<double>(outputs[1])),
        cols(static_cast<double>(outputs[2])),
        down(static_cast<double>(ceil_div(outputs[1], tile_rows))),
        across(static_cast<double>(ceil_div(outputs[2], tile_cols))) {}

  double rows;
  double cols;
  double down;
  double across;
  double tiles = down * across;
  double cut_rows = across > 1 ? rows* across : 0;
};

template <class Problem>
double congruent_time(const stencil_tiling<Problem>& how, const tile_counts& n, double resident) {
  using tiling = stencil_tiling<Problem>;
  using tuning = stencil_tuning<Problem>;
  constexpr stencil_patch patch = tuning::patch;
  constexpr int star = 1 + 2 * tuning::radius * Problem::rank;
  const int across = how.patches_across.value();
  const int threads = round_up(how.rows / patch.rows * across, tuning::threads);
  const double loaded =
      (n.rows + 2 * tiling::halo_y * n.down) *
      ((n.cols + 2 * tiling::halo_x * n.across) * tuning::size + sector_bytes * n.across);
  const double lanes = n.rows * n.across * across * patch.cols;
  const double work =
      n.rows * n.cols * sizeof(typename Problem::output) + loaded * tuning::load_cost +
      star * lanes * (tuning::lane_cost + tuning::conflict_cost * how.conflicting_warps()) +
      n.tiles *
          (star * tuning::round_cost * threads * patch.rows * patch.cols + tuning::step_cost) +
      n.cut_rows * tuning::cut_cost;
  return work * (1 + tuning::idle_warps * warp_size / (resident * tuning::threads));
}

/// Memory and the SMs overlap, so this follows the slower of the two.
template <class Problem>
double gathered_time(const stencil_tiling<Problem>& how, const tile_counts& n, double resident) {
  using tuning = stencil_tuning<Problem>;
  constexpr gathering_costs cost = tuning::gathering;
  constexpr stencil_patch patch = tuning::patch;
  constexpr int halo = 2 * tuning::radius;
  const double cells = (n.rows + halo * n.down) * (n.cols + halo * n.across);
  const double area = resident * how.rows * how.cols * tuning::size / 1024;
  const double memory = n.rows * n.cols * (1 + area * cost.area) + cells * cost.cell +
                        n.cut_rows / tuning::size * area * cost.cut_area;

  const int columns = how.cols + halo;
  const int passes = ceil_div(how.rows + halo, greater(tuning::threads / columns, 1));
  const int lanes = round_up(how.rows / patch.rows * how.patches_across.value(), warp_size);
  const double reads = 1.0 * lanes * patch.rows * patch.cols * (1 + 3 * halo);
  const double issued = n.tiles * (reads * (cost.lane + cost.conflict * how.conflicting_warps()) +
                                   tuning::threads * (passes * cost.pass + cost.step)) +
                        n.cut_rows * cost.cut;
  const double warps = resident * tuning::threads / warp_size;
  return std::hypot(memory, issued * (1 + cost.idle_warps / warps));
}

}  // namespace gridstride::detail
