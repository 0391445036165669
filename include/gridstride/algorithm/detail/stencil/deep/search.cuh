// Chooses the shape of a tile with deep patches, its block, and how far that marches.
#pragma once

#include <gridstride/algorithm/detail/stencil/deep/tile_cost.cuh>
#include <gridstride/algorithm/detail/stencil/marches.hpp>

#include <cstdint>
#include <initializer_list>

namespace gridstride::detail {

template <class Problem>
class deep_search {
  using tiling = deep_tiling<Problem>;
  using tuning = deep_tuning<Problem>;
  static constexpr stencil_patch patch = tuning::patch;

 public:
  deep_search(const Problem& p, const stencil_device& device)
      : p_(p), device_(device), all_(p.outputs()) {}

  [[nodiscard]] tile_shape best() const {
    tile_shape best{.rows = patch.rows,
                    .cols = static_cast<int>(lesser(all_[2], tuning::least_cols)),
                    .spreads = false,
                    .depth = 0};
    double least = time_of(tiling(p_, best));
    for_each_candidate([&](const tile_shape& shape, const tiling& how) {
      const double time = time_of(how);
      if (time >= least) return;
      least = time;
      best = shape;
    });
    return with_marches(best);
  }

  /// Calls `visit(shape, tiling)` for each tile that may be the best, and that a block can hold.
  /// Their rows are whole, or of whole warps, or about as wide and cut the input evenly.
  template <class Visit>
  void for_each_candidate(Visit visit) const {
    constexpr int warp_cols = warp_size * patch.cols;
    if (all_[2] <= tuning::most_warps * warp_cols) for_width(static_cast<int>(all_[2]), visit);
    for (int cols = warp_cols; cols <= lesser(all_[2] - 1, 4 * warp_cols); cols += warp_cols) {
      const index_t even = round_up(ceil_div(all_[2], ceil_div(all_[2], cols)), patch.cols);
      for_width(cols, visit);
      if (even < cols && even > cols - warp_cols) for_width(static_cast<int>(even), visit);
    }
  }

  /// Sets how far the blocks march.
  [[nodiscard]] tile_shape with_marches(tile_shape shape) const {
    constexpr int step = patch.planes;
    const index_t tiles = ceil_div(all_[1], shape.rows) * ceil_div(all_[2], shape.cols);
    const index_t resident = index_t{blocks_per_sm(tiling(p_, shape))} * device_.sms;
    const index_t in_turn = all_[0] * tiles / resident;  // the planes of one block after another
    const auto depth = static_cast<int>(
        lesser(2 * in_turn / (2 * tuning::long_waves + 1), lesser(all_[0], tuning::most_depth)) /
        step * step);
    if (depth < 2 * step * tuning::short_marches) {
      shape.depth =
          even_march_depth({all_[0], tiles, resident, step, tuning::radius, tuning::most_depth});
      return shape;
    }
    const index_t long_planes = all_[0] - depth * resident / (2 * tiles);
    const index_t marches = ceil_div(long_planes, depth);
    shape.long_marches = static_cast<int>(lesser(marches, INT32_MAX));
    shape.depth = static_cast<int>(long_planes / marches / step * step);
    shape.short_depth = round_up(shape.depth / tuning::short_marches, step);
    return shape;
  }

  [[nodiscard]] int blocks_per_sm(const tiling& how) const {
    return greater(lesser(device_.blocks_of(how.bytes), tuning::sm_warps * warp_size / how.threads),
                   1);
  }

 private:
  /// Tries each block with one or two rounds of patches, and with a warp for a column left over.
  template <class Visit>
  void for_width(int cols, Visit visit) const {
    const int across = greater(cols / patch.cols, 1);
    const int spare = cols % patch.cols == 0 ? 0 : 1;
    for (int warps = 2; warps <= tuning::most_warps; ++warps) {
      int fewer = 0;
      for (const int busy_warps : {warps - spare, warps, 2 * warps - spare, 2 * warps}) {
        const int down = busy_warps * warp_size / across;
        if (down == 0) continue;
        const auto rows = static_cast<int>(
            round_up(ceil_div(all_[1], ceil_div(all_[1], down * patch.rows)), patch.rows));
        if (rows == fewer || 2 * rows / patch.rows * across < (warps - 1) * warp_size) continue;
        fewer = rows;
        for (const bool is_flat : {false, true}) {
          if (is_flat && (cols < all_[2] || rows > tuning::most_flat_rows)) break;
          const tile_shape shape{.rows = rows,
                                 .cols = cols,
                                 .spreads = true,
                                 .depth = 0,
                                 .warps = warps,
                                 .is_flat = is_flat};
          const tiling how(p_, shape);
          if (static_cast<int>(how.bytes) <= device_.block_bytes) visit(shape, how);
        }
      }
    }
  }

  [[nodiscard]] double time_of(const tiling& how) const {
    // A small input leaves some SMs idle, or with few blocks.
    const tile_counts counts(all_, how.rows, how.cols);
    const auto marches = static_cast<double>(ceil_div(all_[0], tiling::ring_planes));
    const double for_each_sm = counts.tiles * marches / device_.sms;
    const double resident = lesser(greater(for_each_sm, 1), blocks_per_sm(how));
    return deep_time(p_, how, counts, resident) / lesser(for_each_sm, 1);
  }

  const Problem& p_;
  const stencil_device& device_;
  extents<3> all_;
};

}  // namespace gridstride::detail
