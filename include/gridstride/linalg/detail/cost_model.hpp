// Predicts a GEMM kernel's time from counts of its work, with weights that were fitted to measured
// times. scripts/fit-gemm-costs evaluates the same formula, and writes cost_weights.hpp.
#pragma once

#include <gridstride/core/index.hpp>
#include <gridstride/linalg/detail/cost_weights.hpp>

#include <cmath>
#include <cstddef>

namespace gridstride::detail {

constexpr double as_real(index_t n) { return static_cast<double>(n); }

/// The counts. "Busiest" is the SM that gets the most blocks.
enum class cost_term {
  // These take place one after another.
  launch,
  late_start,  // the SMs have no room for this launch beside the one before
  waves,
  busiest_outputs,
  busiest_unaligned_outputs,
  last_outputs,  // of one tile, whose epilogue nothing can hide
  multicast_launch,
  cluster_reductions,
  cluster_blocks,
  busiest_cluster_sums,
  reducer_launch,
  reducer_bytes,
  staging_launches,
  staging_bytes,
  twice_cached_bytes,  // of the operands, that both halves of L2 must fetch
  shared_a_k_tiles,    // in turn, that come by multicast
  shared_b_k_tiles,
  unhidden_math,    // `busiest_math` again, for the share that overlaps no other limit
  sustained_loads,  // in a product so long that power limits the clock
  ragged_rows,      // of the busiest, which end inside an epilogue tile
  all_outputs,      // and `output_bytes` again
  missing_outputs,  // from the last tile in a row, which leave the SMs' shares uneven
  cold_bytes,       // of the operands, which no amount of overlap quite hides

  // These are six limits on the main loop, which overlap each other: the SM's arithmetic,
  busiest_math,
  busiest_operand_reads,
  k_tiles_in_turn,
  // the latency of memory, which the stages divide,
  round_trips,
  multicast_round_trips,
  // the least time for a K tile,
  k_tile_issues,
  // the bandwidth into one SM,
  busiest_loaded_bytes,
  busiest_requested_bytes,
  busiest_off_line_bytes,  // those in rows that straddle two cache lines
  busiest_off_sector_bytes,
  // that of L2,
  l2_bytes,
  l2_off_line_bytes,
  l2_off_sector_bytes,
  paired_l2_bytes,  // if neighbouring blocks share their requests, even with no cluster

  // and that of DRAM.
  operand_bytes,
  output_bytes,
  partial_lines,  // of the output, which two blocks share
  partial_sectors,
  far_partial_lines,  // which two clusters share

  count
};

class cost_terms {
 public:
  double& operator[](cost_term term) { return counts_[static_cast<std::size_t>(term)]; }
  double operator[](cost_term term) const { return counts_[static_cast<std::size_t>(term)]; }

  [[nodiscard]] double nanoseconds(cost_row row) const {
    using enum cost_term;
    const auto sum = [&](cost_term first, cost_term last) {
      double total = 0;
      for (auto i = static_cast<std::size_t>(first); i <= static_cast<std::size_t>(last); ++i)
        total += cost_weights[static_cast<std::size_t>(row)][i] * counts_[i];
      return total;
    };

    // Together the limits take as long as the slowest, and a fifth longer if two are equal.
    double fourth_powers = 0;
    for (const double limit :
         {sum(busiest_math, k_tiles_in_turn), sum(round_trips, multicast_round_trips),
          sum(k_tile_issues, k_tile_issues), sum(busiest_loaded_bytes, busiest_off_sector_bytes),
          sum(l2_bytes, paired_l2_bytes), sum(operand_bytes, far_partial_lines)}) {
      fourth_powers += limit * limit * limit * limit;
    }
    return sum(launch, cold_bytes) + std::sqrt(std::sqrt(fourth_powers));
  }

 private:
  static_assert(sizeof(cost_weights[0]) ==
                sizeof(double) * static_cast<std::size_t>(cost_term::count));

  double counts_[static_cast<std::size_t>(cost_term::count)] = {};
};

}  // namespace gridstride::detail
