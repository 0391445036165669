// Chooses the shape of a stencil's tile, and how far a block marches.
#pragma once

#include <gridstride/algorithm/detail/stencil/tile.cuh>
#include <gridstride/algorithm/detail/stencil/tile_cost.cuh>

#include <initializer_list>

namespace gridstride::detail {

/// What the choice depends on in the device.
struct stencil_device {
  bool operator==(const stencil_device&) const = default;

  int sms;
  int sm_bytes;     // of shared memory
  int block_bytes;  // that the kernel can have
};

template <class Problem>
class tile_search {
  using tiling = stencil_tiling<Problem>;
  using tuning = stencil_tuning<Problem>;
  static constexpr int patch_rows = tuning::patch.rows;
  static constexpr int patch_cols = tuning::patch.cols;
  static constexpr int reserved_bytes = 1024;  // of shared memory, by the driver for each block

 public:
  tile_search(const Problem& p, const stencil_device& device)
      : p_(p), device_(device), all_(p.outputs()) {}

  tile_shape best() {
    best_ = {tuning::least_rows, static_cast<int>(lesser(all_[2], tuning::least_cols)), false, 1};
    if constexpr (tuning::is_deep) consider_deep();
    else if constexpr (tuning::gathers) consider_gathered();
    else consider_congruent();
    return with_marches(best_);
  }

  /// Sets how far the blocks march.
  [[nodiscard]] tile_shape with_marches(tile_shape shape) const {
    constexpr int step = tuning::patch.planes;
    const tiling how(p_, shape);
    shape.depth = march_depth(how);
    if constexpr (tuning::is_deep) {
      const index_t tiles = ceil_div(all_[1], how.rows) * ceil_div(all_[2], how.cols);
      const index_t resident = index_t{blocks_per_sm(how)} * device_.sms;
      const index_t in_turn = all_[0] * tiles / resident;  // the planes of one block after another
      const auto depth = static_cast<int>(
          lesser(2 * in_turn / (2 * tuning::long_waves + 1), lesser(all_[0], tuning::most_depth)) /
          step * step);
      if (depth < 2 * step * tuning::short_marches) return shape;
      const index_t long_planes = all_[0] - depth * resident / (2 * tiles);
      const index_t marches = ceil_div(long_planes, depth);
      shape.long_marches = static_cast<int>(lesser(marches, INT32_MAX));
      shape.depth = static_cast<int>(long_planes / marches / step * step);
      shape.short_depth = round_up(shape.depth / tuning::short_marches, step);
    }
    return shape;
  }

  /// Each march starts with two radii of planes that another block loads too, and the last wave
  /// should be nearly full.
  [[nodiscard]] int march_depth(const tiling& how) const {
    if constexpr (Problem::rank < 3) return 1;
    const index_t tiles = ceil_div(all_[1], how.rows) * ceil_div(all_[2], how.cols);
    const index_t resident = index_t{blocks_per_sm(how)} * device_.sms;
    index_t best = 0;
    double least = 0;
    for (int waves = 1; waves <= tuning::most_waves; ++waves) {
      const index_t marches = greater(waves * resident / tiles, 1);
      const index_t depth = round_up(ceil_div(all_[0], marches), tuning::patch.planes);
      const index_t needed = ceil_div(ceil_div(all_[0], depth) * tiles, resident);
      const double time = (static_cast<double>(needed) + tuning::uneven_waves) *
                          static_cast<double>(depth + tuning::radius + 2 * tuning::patch.planes);
      if (best != 0 && time >= least) continue;
      best = depth;
      least = time;
    }
    return static_cast<int>(lesser(best, tuning::most_depth));
  }

  [[nodiscard]] int blocks_per_sm(const tiling& how) const {
    const int room = device_.sm_bytes / (static_cast<int>(how.bytes) + reserved_bytes);
    return greater(lesser(room, tuning::blocks_per_sm), 1);
  }

 private:
  /// Tries even cuts, and rows of whole warps, with each number of warps up to three rounds.
  void consider_deep() {
    constexpr int warp_cols = warp_size * patch_cols;
    const auto consider_warps = [&](int cols) {
      const int across = greater(cols / patch_cols, 1);
      for (int lanes = warp_size; lanes <= 3 * tuning::threads; lanes += warp_size) {
        if (lanes / across == (lanes - warp_size) / across) continue;
        for (const bool spreads : {false, true}) consider(lanes / across, cols, spreads);
      }
    };
    for (index_t parts = ceil_div(all_[2], tuning::most_gathered_cols / patch_cols * patch_cols);;
         parts += 1 + parts / 8) {
      const auto cols =
          static_cast<int>(lesser(all_[2], round_up(ceil_div(all_[2], parts), patch_cols)));
      consider_warps(cols);
      if (cols <= warp_cols) break;
    }
    for (int cols = warp_cols; cols <= lesser(all_[2] - 1, 4 * warp_cols); cols += warp_cols)
      if (cols <= tuning::most_gathered_cols) consider_warps(cols);
  }

  /// Tries rows of whole half warps, and about as wide that cut the input evenly, with from half a
  /// round of patches to three rounds.
  void consider_gathered() {
    for (const int lanes : {8, 16, 24, 32, 48, 64, 96, 128, 200}) {
      const int widest = lanes * patch_cols;
      const index_t parts = ceil_div(all_[2], widest);
      const auto even =
          static_cast<int>(lesser(all_[2], round_up(ceil_div(all_[2], parts), patch_cols)));
      consider_rounds(even);
      if (parts == 1) return;
      if (lanes % (warp_size / 2) == 0 && even != widest) consider_rounds(widest);
    }
  }

  void consider_rounds(int cols) {
    if (cols > tuning::most_gathered_cols) return;
    for (const bool spreads : {false, true}) {
      const tiling lowest(p_, {patch_rows, cols, spreads, 1});
      for (const int quarters : {2, 3, 4, 6, 8, 12}) {
        const int down = quarters * tuning::threads / 4 / lowest.patches_across.value();
        if (down > 0) consider(down, cols, spreads);
      }
      if (lowest.conflicting_warps() == 0) return;
    }
  }

  /// Tries rows of whole warps, and about as wide that cut the input evenly.
  void consider_congruent() {
    for (int lanes = warp_size; lanes <= tuning::most_lanes; lanes *= 2) {
      const int cols = lanes * patch_cols;
      const index_t parts = (all_[2] + cols / 2) / cols;
      if (cols < all_[2]) consider_width(cols);
      if (parts <= 1) {
        consider_width(static_cast<int>(all_[2]));
        break;
      }
      consider_width(static_cast<int>(round_up(ceil_div(all_[2], parts), patch_cols)));
    }
  }

  /// Tries as many rows as fill each share of an SM's shared memory, and as many of those as make
  /// whole rounds of patches.
  void consider_width(int cols) {
    for (const bool spreads : {false, true}) {
      const tiling lowest(p_, {patch_rows, cols, spreads, 1});
      const int across = lowest.patches_across.value();
      for (int shares = tuning::least_shares; shares <= tuning::most_shares;
           shares += shares < tuning::blocks_per_sm ? 1 : shares) {
        const int room = lesser(device_.sm_bytes / shares - reserved_bytes, device_.block_bytes) -
                         static_cast<int>(lowest.bytes);
        if (room < 0) break;
        const int down = 1 + room / (patch_rows * lowest.bytes_for_each_row());
        const int filling = down * across / tuning::threads * tuning::threads / across;
        consider(down, cols, spreads);
        if (filling > 0 && filling < down) consider(filling, cols, spreads);
      }
      if (lowest.conflicting_warps() == 0) return;
    }
  }

  void consider(int most_down, int cols, bool spreads) {
    const index_t tiles_down = ceil_div(all_[1], most_down * patch_rows);
    const auto rows = static_cast<int>(round_up(ceil_div(all_[1], tiles_down), patch_rows));
    const tile_shape shape{rows, cols, spreads, 1};
    const tiling how(p_, shape);
    if (static_cast<int>(how.bytes) > device_.block_bytes) return;
    const double time = time_of(how);
    if (least_ != 0 && time >= least_) return;
    least_ = time;
    best_ = shape;
  }

  [[nodiscard]] double time_of(const tiling& how) const {
    // A small input leaves some SMs idle, or with few blocks.
    const tile_counts counts(all_, how);
    const auto marches = static_cast<double>(ceil_div(all_[0], tiling::slots));
    const double for_each_sm = counts.tiles * marches / device_.sms;
    const double resident = lesser(greater(for_each_sm, 1), blocks_per_sm(how));
    const double time = tuning::is_deep   ? deep_time(how, counts, resident)
                        : tuning::gathers ? gathered_time(how, counts, resident)
                                          : congruent_time(how, counts, resident);
    return time / lesser(for_each_sm, 1);
  }

  const Problem& p_;
  const stencil_device& device_;
  extents<3> all_;
  tile_shape best_{};
  double least_ = 0;
};

/// A search takes the host longer than a launch, and stencils repeat, so the last few are kept.
template <class Problem>
tile_shape choose_tile(const Problem& p, const stencil_device& device) {
  struct question {
    bool operator==(const question&) const = default;

    index_t sizes[7];
    stencil_device device;
  };
  struct answer {
    question to;
    tile_shape shape;
  };
  constexpr int kept = 16;
  static thread_local answer known[kept];
  static thread_local int oldest = 0;

  const extents<3> all = p.outputs();
  const question asked{{all[0], all[1], all[2], p.shape[1], p.shape[2], p.ld(p.in), p.ld(p.out)},
                       device};
  for (const answer& entry : known) {
    if (entry.to == asked) return entry.shape;
  }
  const tile_shape shape = tile_search<Problem>(p, device).best();
  known[oldest] = {asked, shape};
  oldest = (oldest + 1) % kept;
  return shape;
}

}  // namespace gridstride::detail
