// Counts what only the wgmma kernels are fast enough to feel.
#pragma once

#include <gridstride/linalg/detail/candidate.hpp>

#include <cmath>

namespace gridstride::detail {

/// From 0 to 1, as a product grows so long that power limits the clock.
inline double sustained_share(const gemm_request& r) {
  constexpr double half_way = 6e8;  // M N K times the size of an element, for each SM
  const double work = r.outputs() * as_real(r.k) * r.input_bytes / r.sms;
  return work / (work + half_way);
}

/// The weights are fitted to short bursts. Long products in a row are bound by their energy, which
/// grows with what each output takes from L2, and with how often a wgmma of `width` reads its A.
/// Ping-pong and a third consumer then lose about 4% more. An 8-bit tile that is no wider than it
/// is tall loses 5% or more if its cluster multicasts B and not A.
inline double power_handicap(const gemm_request& r, const gemm_config& config, int width) {
  const double from_l2 =
      1.0 / (config.tile_m * config.multicast_m) + 1.0 / (config.tile_n * config.multicast_n);
  const bool shares_only_b = r.input_bytes == 1 && config.tile_n <= config.tile_m &&
                             config.multicast_m > 1 && config.multicast_n == 1;
  const double schedule =
      (config.ping_pong || config.consumers > 2 ? 0.04 : 0) + (shares_only_b ? 0.25 : 0);
  const double share = sustained_share(r);
  return 1 + share * share * (4 * from_l2 + 8.0 / width + schedule);
}

/// Adds to `terms`, which has the counts of any tiled kernel. The busiest SM has `busiest` jobs,
/// and the rows of a tile of C start on `c_alignment` bytes.
inline void count_sm90_terms(const gemm_request& r, const gemm_config& config, double busiest,
                             int c_alignment, cost_terms& terms) {
  using enum cost_term;
  const index_t down = ceil_div(r.is_grouped ? ceil_div(r.m, r.batches) : r.m, config.tile_m);
  const index_t across = ceil_div(r.n, config.tile_n);

  // With no cluster, consecutive blocks run side by side, and behave like a pair that shares B.
  // Each pair or cluster that reads a line is in either half of L2, by chance.
  const double a_readers = as_real(ceil_div(across, config.multicast_n));
  const double b_readers =
      as_real(ceil_div(down, config.multicast() * config.splits == 1 ? 2 : config.multicast_m));
  const auto in_both_halves = [](double readers) { return 1 - std::exp2(1 - readers); };
  terms[twice_cached_bytes] =
      r.a_bytes() * in_both_halves(a_readers) + r.b_bytes() * in_both_halves(b_readers);
  terms[paired_l2_bytes] = r.a_bytes() * a_readers + r.b_bytes() * b_readers;
  terms[shared_a_k_tiles] = config.multicast_n > 1 ? terms[k_tiles_in_turn] : 0;
  terms[shared_b_k_tiles] = config.multicast_m > 1 ? terms[k_tiles_in_turn] : 0;
  terms[multicast_round_trips] = config.multicast() > 1 ? terms[round_trips] : 0;

  terms[unhidden_math] = terms[busiest_math];
  terms[sustained_loads] = terms[busiest_loaded_bytes] * sustained_share(r);

  const double rows = r.outputs() / as_real(r.n);
  terms[ragged_rows] =
      config.tile_n * r.output_bytes % cache_line_bytes == 0 ? 0 : busiest * config.tile_m;
  terms[all_outputs] = terms[output_bytes];
  terms[missing_outputs] =
      terms[output_bytes] * (1 - as_real(r.n) / as_real(across * config.tile_n));
  terms[partial_sectors] = c_alignment < sector_bytes ? rows * as_real(across) : 0;
  terms[far_partial_lines] = c_alignment < cache_line_bytes ? rows * a_readers : 0;
}

}  // namespace gridstride::detail
