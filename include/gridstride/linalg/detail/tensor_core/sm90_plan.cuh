// Lists the tiles, clusters and schedules of a wgmma kernel, and launches one.
#pragma once

#include <gridstride/linalg/detail/tensor_core/sm90.cuh>
#include <gridstride/linalg/detail/tiled_candidates.cuh>

#include <initializer_list>
#include <span>

namespace gridstride::detail {

/// An `sm90_shape` on the current device, so that one copy of the listing serves every kernel.
struct sm90_kernel {
  int consumers;
  int consumer_rows;
  bool
      overlaps_k_tiles;  // or else a consumer needs another beside it to keep the tensor cores busy
  std::span<const int> widths;
  bool swapped;
  int blocks_per_sm;
  bool stores_by_tma;
  bool a_is_k_major;
  bool b_is_k_major;
  int element_bytes;
  cost_row row;
  cost_row paired_row;  // where two tiles share an SM: by ping-pong, or in two blocks
  kernel_occupancy occupancy;
};

/// The least multiple of `step` that covers `extent` in as few tiles as `most` does.
inline int even_tile(index_t extent, int most, int step) {
  return static_cast<int>(round_up(ceil_div(extent, ceil_div(extent, most)), step));
}

/// Lists `config` alone, and in each cluster whose blocks nearly all have a tile, with their splits
/// of K.
inline void list_multicasts(const gemm_request& r, const tiled_kernel& kernel, gemm_config config,
                            candidate_list& out) {
  // If another kernel holds one SM, a whole cluster cannot run. That is likely during a product of
  // over half a millisecond, so those use pairs, which give most of what multicast can.
  constexpr double long_product_bytes = 3e9;  // M N K times the size of an element, for each SM
  const bool is_long = r.outputs() * as_real(r.k) * r.input_bytes > long_product_bytes * r.sms;
  const index_t tiles = count_tiles(r, config);

  // In one short wave, a cluster's barriers cost more than it saves, unless rows straddle cache
  // lines.
  constexpr int short_k_tiles = 16;
  const bool is_short = tiles <= r.sms && r.k <= short_k_tiles * config.tile_k &&
                        lesser(r.a.alignment, r.b.alignment) == cache_line_bytes;

  // A product that is bound by its stores has few loads for a cluster to save.
  const bool loads_little = r.k <= scheduler_tuning::store_bound_k_tiles * config.tile_k;

  // Larger clusters than these are seldom faster, and their times are hard to predict.
  const int most = is_short ? 1 : is_long || loads_little ? 2 : max_sharers;
  const int most_down = r.is_grouped ? 1 : most;  // the tile below may have another B
  for (config.multicast_m = 1; config.multicast_m <= most_down; ++config.multicast_m) {
    for (config.multicast_n = 1; config.multicast() <= most; ++config.multicast_n) {
      if (count_tiles(r, config) - tiles > tiles / 5) continue;
      list_config(r, kernel, config, out);
      if (!config.ping_pong) list_splits(r, kernel, config, out);
    }
  }
}

/// From the aligned start of shared memory.
inline int stages_offset(const gemm_config& config) {
  return sm90_alignment + config.consumers * arch::warpgroup_size / warp_size *
                              config.epilogue_buffers * epilogue_tile_bytes;
}

/// Lists one tile with each size of ring, each multicast cluster and each split of K.
inline void list_sm90_tile(const gemm_request& r, const sm90_kernel& kernel, gemm_config config,
                           int computed_rows, candidate_list& out) {
  if (r.k == 0 || !fits_32_bits(r, config.tile_m, config.tile_n)) return;
  const int stage_bytes = operand_bytes(config.tile_m, kernel.a_is_k_major, kernel.element_bytes) +
                          operand_bytes(config.tile_n, kernel.b_is_k_major, kernel.element_bytes);
  tiled_kernel traits{kernel.row,
                      kernel.occupancy,
                      true,
                      computed_rows,
                      kernel.swapped ? config.tile_m : config.tile_n,
                      swizzle_row_bytes,
                      0,
                      true};

  // wgmma reads all its rows, even past a short tile's, so the last stage may need room after it.
  const int overhang =
      (computed_rows - (kernel.swapped ? config.tile_n : config.tile_m)) * swizzle_row_bytes;
  for (int blocks = 1; blocks <= kernel.blocks_per_sm; ++blocks) {
    config.shared_bytes = kernel.occupancy.shared_bytes_for(blocks, r.shared_bytes);
    traits.row = config.ping_pong || blocks == 2 ? kernel.paired_row : kernel.row;
    const auto set_buffers = [&](int buffers) {
      config.epilogue_buffers = buffers;
      traits.partials_offset = sm90_alignment + stages_offset(config);
      config.stages = lesser(
          (config.shared_bytes - traits.partials_offset - overhang) / stage_bytes, sm90_max_stages);
    };

    // A short K is bound by its stores, so buffers for them are worth more than a deep ring.
    set_buffers(1);
    const index_t k_tiles = ceil_div(r.k, config.tile_k);
    const int wanted = lesser(config.stages, k_tiles <= 2 ? 3 : k_tiles <= 8 ? 4 : 7);
    if (config.stages < 3) continue;
    if (kernel.stores_by_tma) set_buffers(most_epilogue_buffers);
    while (config.stages < wanted) set_buffers(config.epilogue_buffers / 2);
    list_multicasts(r, traits, config, out);
  }
}

inline void list_sm90(const gemm_request& r, const sm90_kernel& kernel, candidate_list& out) {
  // Nothing promises that the tensor cores round a product and its transpose alike.
  if (kernel.occupancy.most_per_sm == 0 || (kernel.swapped && r.batch_invariant)) return;
  const bool is_fixed = kernel.widths.size() == 1;  // and then so are the rows
  const index_t along_m = kernel.swapped ? r.n : r.m;
  const index_t along_n = kernel.swapped ? r.m : r.n;
  const int row_step =
      (kernel.swapped ? kernel.b_is_k_major : kernel.a_is_k_major) ? mma_rows : wgmma_rows;

  for (const bool ping_pong : {false, true}) {
    if (ping_pong && (kernel.consumers != 2 || is_fixed || !kernel.overlaps_k_tiles)) break;
    const int computed_rows = kernel.consumer_rows * (ping_pong ? 1 : kernel.consumers);
    const int rows = is_fixed ? computed_rows : even_tile(along_m, computed_rows, row_step);

    // A smaller kernel suits so few rows, but it may be a swapped one.
    const int too_few =
        computed_rows - (ping_pong || kernel.consumers == 1 ? wgmma_rows : kernel.consumer_rows);
    if (rows <= too_few && !r.batch_invariant) continue;

    // A width is useful if no narrower one makes as few tiles, or if it is whole cache lines.
    int narrower = 0;
    for (const int width : kernel.widths) {
      const bool is_useful = narrower == 0 ||
                             ceil_div(along_n, width) < ceil_div(along_n, narrower) ||
                             width == even_tile(along_n, width, wgmma_rows);
      narrower = width;
      gemm_config config{.family = "wgmma",
                         .variant = kernel.swapped ? "_swapped" : "",
                         .tile_m = kernel.swapped ? width : rows,
                         .tile_n = kernel.swapped ? rows : width,
                         .tile_k = swizzle_row_bytes / kernel.element_bytes,
                         .row_step = kernel.swapped ? mma_rows : 0,
                         .ping_pong = ping_pong,
                         .consumers = kernel.consumers};
      const index_t tiles = count_tiles(r, config);

      // Narrow tiles load too much, unless they are needed to fill the SMs.
      const bool is_too_narrow =
          !is_fixed && 2 * width < lesser(along_n, kernel.widths.back()) && tiles > 4 * r.sms;
      if (is_useful && !is_too_narrow && (!ping_pong || tiles > r.sms))
        list_sm90_tile(r, kernel, config, computed_rows, out);

      // One SM can load only so fast. If many would idle, shorter tiles put them to work.
      if (!is_useful || is_fixed || ping_pong || r.is_grouped || 4 * tiles > 3 * r.sms) continue;
      const index_t room = r.sms / (r.batches * ceil_div(along_n, width));
      const auto shorter = static_cast<int>(round_up(ceil_div(along_m, room), row_step));
      (kernel.swapped ? config.tile_n : config.tile_m) = shorter;
      if (shorter < rows && shorter > too_few && computed_rows > wgmma_rows)
        list_sm90_tile(r, kernel, config, computed_rows, out);
    }
  }
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// For aligned operands, and a row-major output. `OtherCosts` price it with one consumer fewer, and
/// then with two.
template <class Shape, cost_row Row, cost_row PairedRow = Row, cost_row... OtherCosts>
class sm90_plan {
  template <class Problem>
  static auto kernel() {
    return &gemm_sm90_kernel<Shape, stub::arg<Problem>, stub::arg<scheduler_for<Problem>>>;
  }

 public:
  static constexpr plan_kind kind = Shape::swapped ? plan_kind::swapped : plan_kind::tiled;

  /// Whether a TF32 B may be MN-major, although the instructions cannot read it so.
  static constexpr bool transposes_tf32_b = Shape::swapped;

  template <gemm_problem Problem>
  static void list(const gemm_request& r, candidate_list& out) {
    int consumers = Shape::consumers;
    for (const cost_row row : {Row, OtherCosts...}) {
      list_sm90(r,
                {consumers--, Shape::consumer_rows, Problem::accumulation_type::restarted_sets == 0,
                 Shape::n, Shape::swapped, Shape::blocks_per_sm, Shape::stores_by_tma,
                 Problem::a_is_k_major, Problem::b_is_k_major, sizeof(typename Problem::input), row,
                 PairedRow, occupancy_of(kernel<Problem>(), Shape::threads)},
                out);
    }
  }

  template <gemm_problem Problem>
  static run_condition run(const Problem& p, const gemm_choice& choice, void* scratch,
                           const exec& on) {
    using a = operand_layout<typename Problem::input, Problem::a_is_k_major>;
    using b = operand_layout<typename Problem::b_input, Problem::b_is_k_major>;
    const gemm_config& config = choice.config;

    // A block that has a split of K takes no other job: its partial sums may overwrite the stages.
    const scheduler_for<Problem> scheduler(p, choice,
                                           config.splits > 1 ? max_grid_x : config.resident_blocks);

    // A group may end anywhere, so its short tiles share one box, of three quarters of a tile.
    const auto edge_rows = static_cast<int>(Problem::is_grouped && p.m() > config.tile_m
                                                ? round_up(config.tile_m * 3 / 4, mma_rows)
                                                : p.m() % config.tile_m);

    // If the SMs have room for two such launches, this one may start while the one before still
    // runs.
    constexpr int early_k_tiles = 4;
    sm90_params params{
        .a = make_operand_maps<a>(as_stored(p.a), config.tile_m, edge_rows, config.multicast_n),
        .b = make_operand_maps<b>(as_stored(p.b), config.tile_n, p.n() % config.tile_n,
                                  config.multicast_m),
        .c = {},
        .has_c = false,
        .is_plain = false,
        .epilogue_buffers = config.epilogue_buffers,
        .stages_offset = stages_offset(config),
        .ping_pong = config.ping_pong,
        .consumers = config.consumers,
        .tile_m = config.tile_m,
        .tile_n = config.tile_n,
        .edge_rows = edge_rows,
        .stages = config.stages,
        .a_bytes = a::bytes(config.tile_m),
        .stage_bytes = a::bytes(config.tile_m) + b::bytes(config.tile_n),
        .prefetched_k_tiles = 2 * scheduler.blocks() <= config.resident_blocks ? early_k_tiles : 0,
        .first_row_mask = ((1 << config.multicast()) - 1) / ((1 << config.multicast_m) - 1)};
    if constexpr (stages_c<Problem>) {
      const bool in_vectors = config.splits == 1 && is_tma_storable(p.epilogue.c);
      params.is_plain = in_vectors && p.epilogue.is_plain();
      params.has_c = in_vectors && Shape::stores_by_tma;
      if (params.has_c) params.c = make_tensor_map("gemm", p.epilogue.c, mma_rows);
    }

    const split_k<typename Problem::accumulator> split(p, config, scratch);
    checked_launch("gemm", {start::early, config.cluster()}, kernel<Problem>(),
                   {scheduler.blocks(), Shape::threads, config.shared_bytes, on.stream()}, params,
                   p, scheduler, split);
    finish_split_k(p, split, on);
    return {};
  }
};

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
