// Lists the ways to launch a tiled kernel, and counts the work of each for the cost model.
#pragma once

#include <gridstride/linalg/detail/candidate.hpp>
#include <gridstride/linalg/detail/occupancy.cuh>
#include <gridstride/linalg/detail/split_k.cuh>
#include <gridstride/linalg/detail/tensor_core/sm90_costs.hpp>

namespace gridstride::detail {

/// What the cost model needs to know of a kernel, beside its `gemm_config`.
struct tiled_kernel {
  cost_row row;
  kernel_occupancy occupancy;
  bool on_tensor_cores;
  int computed_m;  // what the arithmetic covers, which may be more than the tile
  int computed_n;
  int k_tile_bytes;     // of one row of A in shared memory
  int partials_offset;  // where a cluster's partial sums start in shared memory
  bool uses_tma = false;
};

/// The bytes of the operands and the output, which every kernel must move.
inline void count_memory(const gemm_request& r, cost_terms& terms) {
  using enum cost_term;
  terms[launch] = 1;
  terms[operand_bytes] = terms[cold_bytes] = r.a_bytes() + r.b_bytes();
  terms[output_bytes] = r.outputs() * r.output_bytes;
}

/// Gives a candidate the scratch and the second kernel of a split of K outside a cluster.
inline void count_reducer(const gemm_request& r, gemm_candidate& candidate) {
  candidate.scratch_bytes = scratch_partials(r).bytes(candidate.config.splits, r.accumulator_bytes);
  candidate.terms[cost_term::reducer_launch] = 1;
  candidate.terms[cost_term::reducer_bytes] = static_cast<double>(candidate.scratch_bytes);
}

/// The alignment in bytes of rows that start on `alignment`, once they are cut into `piece_bytes`.
inline int alignment_of_pieces(int alignment, int piece_bytes) {
  return lesser(alignment, piece_bytes & -piece_bytes);
}

/// Counts the loads of one operand, of which a block has `extent` rows of A or columns of B and
/// requests its share of `sharers`. `busiest` and `all` are the K tiles of one SM and of the
/// device.
inline void count_loads(const gemm_request& r, const tiled_kernel& kernel,
                        const gemm_request::operand& x, int extent, int sharers, double busiest,
                        double all, cost_terms& terms) {
  using enum cost_term;
  const int alignment =
      x.k_major ? x.alignment : alignment_of_pieces(x.alignment, extent * r.input_bytes);
  const double loaded =
      1.0 * kernel.k_tile_bytes *
      (kernel.uses_tma && !x.k_major ? round_up(extent, cache_line_bytes / r.input_bytes) : extent);
  const double requested = loaded / sharers;
  const double off_line = requested * (1 - 1.0 * alignment / cache_line_bytes);

  // Below four bytes, a copy goes through registers.
  const double off_sector =
      requested * (alignment < 4 ? 2 : greater(1 - 1.0 * alignment / sector_bytes, 0));
  terms[busiest_loaded_bytes] += busiest * loaded;
  terms[busiest_requested_bytes] += busiest * requested;
  terms[busiest_off_line_bytes] += busiest * off_line;
  terms[busiest_off_sector_bytes] += busiest * off_sector;
  terms[l2_bytes] += all * requested;
  terms[l2_off_line_bytes] += all * off_line;
  terms[l2_off_sector_bytes] += all * off_sector;
}

/// Counts the blocks of a multicast cluster that lie past the edge, too. Of groups it takes the
/// expected number, in which each group's last tile is half empty.
inline index_t count_tiles(const gemm_request& r, const gemm_config& config) {
  const index_t across = round_up(ceil_div(r.n, config.tile_n), config.multicast_n);
  if (r.is_grouped) {
    const index_t groups = lesser(r.batches, r.m);
    return greater(r.m / config.tile_m + groups / 2, groups) * across;
  }
  return r.batches * round_up(ceil_div(r.m, config.tile_m), config.multicast_m) * across;
}

/// Only the device knows how many jobs the groups make, so their last wave counts as half full.
inline double count_waves(const gemm_request& r, index_t jobs, int at_once) {
  return r.is_grouped && jobs > at_once ? as_real(jobs) / at_once + 0.5
                                        : as_real(ceil_div(jobs, at_once));
}

/// Lists `config`, if the device can run it.
inline void list_config(const gemm_request& r, const tiled_kernel& kernel, gemm_config config,
                        candidate_list& out) {
  using enum cost_term;
  if (config.splits_in_cluster) {
    const auto bytes =
        partials_layout::in_cluster(config).bytes(config.splits, r.accumulator_bytes);
    config.shared_bytes =
        greater(config.shared_bytes, kernel.partials_offset + static_cast<int>(bytes));
  }
  const index_t jobs = count_tiles(r, config) * config.splits;
  const int c_alignment = alignment_of_pieces(r.c_alignment, config.tile_n * r.output_bytes);
  const int store_bound_k_tiles = c_alignment < sector_bytes
                                      ? scheduler_tuning::store_bound_k_tiles_if_sharing_sectors
                                      : scheduler_tuning::store_bound_k_tiles;
  config.is_store_bound = r.stores_c && r.k <= store_bound_k_tiles * config.tile_k;

  // A small grid starts while the previous kernel still runs. Asking for over half of an SM's
  // shared memory keeps its blocks from piling up on whichever SM first has room.
  if (!kernel.uses_tma && 2 * jobs <= r.sms)
    config.shared_bytes =
        greater(config.shared_bytes, kernel.occupancy.shared_bytes_for(2, r.shared_bytes) + 1);
  const int sms = kernel.occupancy.usable_sms(config.cluster(), r.sms);
  config.resident_blocks = sms * kernel.occupancy.per_sm(config.shared_bytes, r.shared_bytes);
  if (config.resident_blocks == 0) return;

  gemm_candidate& candidate = out.emplace_back(
      gemm_candidate{{config}, kernel.row, {}, gemm_rank::ordinary, kernel.on_tensor_cores});
  const double busiest = count_waves(r, jobs, sms);
  const double k_tiles = as_real(ceil_div(ceil_div(r.k, config.tile_k), config.splits));
  const auto rows = static_cast<int>(lesser(r.m, config.tile_m));
  const auto cols = static_cast<int>(lesser(r.n, config.tile_n));
  const double k_tile_bytes = kernel.k_tile_bytes;

  // The tiles of a group share its rows evenly, if the kernel's time follows them.
  const double rows_in_group_tile = as_real(r.m * ceil_div(r.n, config.tile_n)) / as_real(jobs);
  const double computed_n =
      r.is_grouped && config.row_step != 0
          ? lesser(rows_in_group_tile + config.row_step / 2.0, 1.0 * kernel.computed_n)
          : kernel.computed_n;

  // A tile whose width ends inside an epilogue tile calls the function under a mask there, and the
  // function's loads are then not shared between rows.
  constexpr double masked_function_nanoseconds = 700;
  if (r.has_function && kernel.uses_tma && kernel.computed_n % 64 != 0 && jobs > sms)
    candidate.function_nanoseconds = busiest * masked_function_nanoseconds;

  cost_terms& terms = candidate.terms;
  count_memory(r, terms);
  terms[waves] = count_waves(r, jobs, config.resident_blocks);
  terms[busiest_outputs] = busiest * rows * cols * r.output_bytes;
  // 16-bit outputs are stored in pairs, which take more work if their rows start between words.
  const double stores = r.output_bytes != 2 ? 1 : c_alignment >= 4 ? 0.5 : 0.7;
  terms[busiest_unaligned_outputs] = c_alignment < 16 ? busiest * rows * cols * stores : 0;
  terms[partial_lines] = r.outputs() / cols * (1 - 1.0 * c_alignment / cache_line_bytes);
  terms[late_start] = 2 * jobs > config.resident_blocks ? 1 : 0;
  terms[last_outputs] = rows * cols * r.output_bytes;
  terms[multicast_launch] = config.multicast() - 1;
  terms[busiest_math] =
      busiest * k_tiles * kernel.computed_m * computed_n * k_tile_bytes * (r.is_complex ? 2 : 1);
  terms[busiest_operand_reads] =
      busiest * k_tiles * (kernel.computed_m + computed_n) * k_tile_bytes;
  terms[k_tiles_in_turn] = terms[k_tile_issues] = terms[waves] * k_tiles;
  terms[round_trips] = terms[waves] * k_tiles / (config.stages - 1);
  count_loads(r, kernel, r.a, rows, config.multicast_n, busiest * k_tiles, as_real(jobs) * k_tiles,
              terms);
  count_loads(r, kernel, r.b, cols, config.multicast_m, busiest * k_tiles, as_real(jobs) * k_tiles,
              terms);
  if (kernel.uses_tma) {
    count_sm90_terms(r, config, busiest, c_alignment, terms);
    candidate.handicap = power_handicap(r, config, kernel.computed_n);
  }
  if (config.splits_in_cluster) {
    terms[cluster_reductions] = terms[waves];
    terms[cluster_blocks] = terms[waves] * config.splits;
    terms[busiest_cluster_sums] = busiest * rows * cols * r.accumulator_bytes;
  } else if (config.splits > 1) {
    count_reducer(r, candidate);
  }
}

/// Lists `config` with each split of K that could help to fill the device.
inline void list_splits(const gemm_request& r, const tiled_kernel& kernel, gemm_config config,
                        candidate_list& out) {
  // Past this many waves, the last is too small a share of the time to be worth evening out.
  const index_t most_waves = config.multicast() == 1 ? 4 : 1;
  constexpr index_t least_k_tiles = 2;  // in a split that needs a second kernel
  if (!r.may_split_k) return;
  const index_t resident = index_t{kernel.occupancy.usable_sms(config.multicast(), r.sms)} *
                           kernel.occupancy.per_sm(config.shared_bytes, r.shared_bytes);
  const index_t tiles = count_tiles(r, config);
  const index_t k_tiles = ceil_div(r.k, config.tile_k);

  const bool has_clusters = kernel.occupancy.usable_sms(2, r.sms) > 0;
  config.splits_in_cluster = true;
  for (config.splits = 2; config.splits <= lesser(k_tiles, max_cluster / config.multicast());
       ++config.splits) {
    if (has_clusters && tiles <= most_waves * resident / config.splits)
      list_config(r, kernel, config, out);
  }

  // One wave at most, which bounds the scratch by one tile for each resident block.
  config.splits_in_cluster = false;
  const index_t fewest = has_clusters ? greater(max_cluster / 2 / config.multicast(), 1) : 1;
  for (index_t splits = lesser(resident / tiles, k_tiles / least_k_tiles); splits > fewest;
       splits /= 2) {
    config.splits = static_cast<int>(splits);
    list_config(r, kernel, config, out);
  }
}

}  // namespace gridstride::detail
