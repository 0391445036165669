// The tuning figures of stencils over 1- and 2-byte elements in three dimensions.
#pragma once

#include <gridstride/algorithm/detail/stencil/tuning.cuh>
#include <gridstride/device/rank.cuh>

namespace gridstride::detail {

/// Such stencils are bound by their loads from shared memory, one for each element. A deep patch
/// needs the fewest: it goes down the planes, and keeps in registers those that it still needs.
template <class Problem>
concept deep_stencil = Problem::rank == 3 && stencil_tuning<Problem>::is_plain &&
                       sizeof(typename Problem::input) < 4 && Problem::radius().x > 0;

/// What a step costs, in accesses to shared memory by a warp. The figures were fitted to stars on
/// an H100.
struct deep_costs {
  // To an SM's throughput.
  double flat;         // an access of a patch, in a flat ring
  double conflict;     // more, if its warp has a bank conflict
  double spare;        // an access of a patch of what is left over
  double column_cell;  // a warp's cells in a column past an edge
  double row_cell;     // or in a row
  double warp;         // for each in the block
  double idle;         // an access of a patch, for each warp that has none in a round

  // To a block's latency.
  double round;         // an access, in each round of patches
  double uneven_round;  // the same if the warps do not divide among an SM's four schedulers
  double step;
  double gap;  // a warp's store of rows that have gaps

  // To memory.
  double sector;  // of outputs
  double store;   // straight to a sector
  double cut;     // of a row, for each KiB of a plane on an SM, since neighbours then drift apart
};

template <class Problem>
struct deep_tuning {
  static constexpr int size = sizeof(typename Problem::input);
  static constexpr int radius = Problem::radius().x;
  static constexpr bool may_stage = stencil_tuning<Problem>::stages_output;

  // A lane has at most two bytes of a row, so a warp leaves half of the banks to spare, and at most
  // one column is left over. Any wider or taller patch costs more in registers than it saves in
  // loads.
  static constexpr stencil_patch patch = [] {
    if (stencil_tuning<Problem>::is_large) return stencil_patch{2, 2, 1};
    if (radius > 4) return stencil_patch{2, 4, 1};
    return stencil_patch{8, 4, size == 1 ? 2 : 1};
  }();

  // A block has as many warps as its tile can use, up to this.
  static constexpr int most_warps = 8;

  static constexpr int sm_warps = radius <= 2 ? 24 : 16;  // that the registers allow

  // For the launch bound. After Hopper, the compiler needs more registers.
  static constexpr int bound_blocks = arch::resident_blocks(
      most_warps * warp_size, sm_warps / most_warps - (arch::is_past_hopper ? 1 : 0));

  // The patches of a column that is left over are this shallow, or the march would outgrow the
  // instruction cache.
  static constexpr int spare_planes = 2;

  static constexpr int most_flat_rows = 256;

  static constexpr int least_cols = 16;   // of the smallest tile
  static constexpr int most_depth = 128;  // of a march, whose planes have a table
  // An SM that has fewer blocks slows down. So about `long_waves` of long marches are followed by
  // half a wave's worth of short ones, unless those would have under two steps.
  static constexpr int long_waves = 3;
  static constexpr int short_marches = 4;  // in the time of a long one

  static constexpr deep_costs costs =
      radius <= 2
          ? deep_costs{1.6, 1.8, 6.6, 62, 13, 140, 0, 12, 20, 490, 270, 17, 2.2, 1.85}
          : deep_costs{1.05, 0.95, 1.8, 8.4, 16, 114, 0.16, 6.5, 9.8, 1970, 49, 10.2, 0.5, 0.3};
};

}  // namespace gridstride::detail
