// The tuning figures of stencils.
#pragma once

#include <gridstride/algorithm/detail/stencil/problem.cuh>
#include <gridstride/arch/target.cuh>
#include <gridstride/device/detail/vector.cuh>

namespace gridstride::detail {

/// The neighbouring outputs that a thread computes together, so that it loads their inputs once.
struct stencil_patch {
  int planes;
  int rows;
  int cols;
};

/// What a step of a gathered march costs for each output, as a share of copying it. The figures
/// were fitted to stars on an H100.
struct gathering_costs {
  // To memory: a cell that is loaded, a KiB of the tiles on an SM, and that again for a row that is
  // cut. The more is in flight, the further neighbours drift apart, and the less they share in L2.
  double cell;
  double area;
  double cut_area;

  // To an SM. For each neighbour in a star: a lane of a busy warp, and more if that has a bank
  // conflict. For each thread: a pass over some rows, and a step. And a row that is cut.
  double lane;
  double conflict;
  double pass;
  double step;
  double cut;

  double idle_warps;  // an SM runs as if it had this many more, that wait
};

template <class Problem>
struct stencil_tuning {
  using T = typename Problem::input;
  using U = typename Problem::output;
  static constexpr int size = sizeof(T);
  static constexpr bool is_large = sizeof(T) > 8 || sizeof(U) > 8;  // a patch of them would spill
  static constexpr int rank = Problem::rank;
  static constexpr int radius = Problem::radius().x;

  // Any other input is loaded element by element.
  static constexpr bool is_plain =
      has_contiguous_rows<typename Problem::input_view> && sizeof(T) == alignof(T) && size <= 16;

  // Vectors take the fewest instructions, but the cells past the input's edges must be set apart
  // from them. In three dimensions, that pays only for a thin halo of small elements. Other planes
  // are gathered, by cp.async if they can be.
  static constexpr bool gathers = rank == 3 && (!is_plain || radius > 1 || size > 4);
  static constexpr bool loads_vectors = is_plain && !gathers;
  static constexpr bool gathers_async = is_plain && gathers;

  // 1- and 2-byte outputs pass through shared memory, so that they are stored in vectors. Wider
  // ones gain nothing by that.
  static constexpr bool stages_output = has_contiguous_rows<typename Problem::output_view> &&
                                        sizeof(U) < 4 && sizeof(U) == alignof(U);

  // How many loads into registers a thread has in flight, for each plane of a step.
  static constexpr int scalar_loads = size <= 8 ? 4 : 1;

  // Each warp pays for the start of each step, so narrow elements, which are bound by instructions,
  // have fewer warps with more registers.
  static constexpr int threads = size < 4 ? 128 : 256;
  static constexpr int blocks_per_sm = [] {
    if (is_large) return 1;
    if (rank < 3) return size < 4 ? 5 : 4;
    if (size < 4) return radius <= 2 ? 4 : 3;
    return radius <= 2 ? 3 : 2;
  }();

  // For the launch bound. After Hopper, the compiler needs more registers.
  static constexpr int bound_blocks =
      arch::resident_blocks(threads, greater(blocks_per_sm - (arch::is_past_hopper ? 1 : 0), 1));

  // The rows are odd, so that padding can move the next row of patches to any vector of banks.
  // Three bytes across leave a warp some banks to spare, where that misses by less than a vector.
  // More planes would spill.
  static constexpr stencil_patch patch = [] {
    const int cols = stages_output && size < 4 && !gathers ? 4 - size : 1;
    if (is_large || rank == 1) return stencil_patch{1, 1, cols};
    if (rank == 2) return stencil_patch{1, size < 4 ? 11 : 9, cols};
    if (radius > 4 || (size == 4 && !gathers)) return stencil_patch{1, 5, cols};
    return stencil_patch{2, size == 8 && radius > 2 ? 3 : 5, cols};
  }();

  // The smallest tile must fit in `most_bytes` of shared memory, which every supported GPU has.
  static constexpr int least_rows = rank == 1 ? 1 : round_up(7, patch.rows);
  static constexpr int least_cols = rank == 1 ? 256 : round_up(16, patch.cols);
  static constexpr index_t most_bytes = 64 << 10;

  // A gathered tile has a thread for each column of cells, and a table of its planes.
  static constexpr int most_gathered_cols = threads - 2 * radius;
  static constexpr int most_depth = gathers ? 128 : 1 << 30;
  static constexpr gathering_costs gathering =
      size < 4    ? gathering_costs{0.53, 0.0022, 2.6, 0.055, 0.02, 0.67, 9, 51, 9.4}
      : size == 4 ? gathering_costs{0.024, 0.013, 1.8, 0.012, 0.0057, 0.045, 0.5, 1.7, 15}
                  : gathering_costs{0.22, 0.012, 3.1, 0.016, 0.011, 0.039, 0.42, 0.26, 10};

  // Other tiles are tried that are up to `most_lanes` patches wide, and that take one of between
  // `least_shares` and `most_shares` of an SM's shared memory. A stencil that is bound by memory
  // is faster in many small tiles.
  static constexpr int most_lanes = rank == 1 ? 8192 : 1024;
  static constexpr int least_shares = rank < 3 && size >= 4 && !is_large && radius <= 4 ? 8 : 1;
  static constexpr int most_shares = 32;

  // They are compared by these costs, in bytes that could be stored meanwhile, which were fitted to
  // stars on an H100. The first three are for each neighbour of a star.
  static constexpr double lane_cost = 0.11;       // of a patch, even an idle one in a busy row
  static constexpr double conflict_cost = 0.045;  // more, if its warp has a bank conflict
  static constexpr double round_cost = 0.018;     // of every thread, in each round of patches
  static constexpr double load_cost = 0.48;       // of a byte
  static constexpr double cut_cost = stages_output ? 103 : 59;  // of a row that is not whole
  static constexpr double step_cost = 760;
  static constexpr double idle_warps = 2.8;  // an SM runs as if it had this many more, that wait
};

}  // namespace gridstride::detail
