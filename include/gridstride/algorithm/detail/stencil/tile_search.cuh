// Chooses the shape of a stencil's tile, and how far a block marches.
#pragma once

#include <gridstride/algorithm/detail/stencil/marches.hpp>
#include <gridstride/algorithm/detail/stencil/tile.cuh>
#include <gridstride/algorithm/detail/stencil/tile_cost.cuh>

#include <initializer_list>

namespace gridstride::detail {

template <class Problem>
class tile_search {
  using tiling = stencil_tiling<Problem>;
  using tuning = stencil_tuning<Problem>;
  static constexpr int patch_rows = tuning::patch.rows;
  static constexpr int patch_cols = tuning::patch.cols;

 public:
  tile_search(const Problem& p, const stencil_device& device)
      : p_(p), device_(device), all_(p.outputs()) {}

  tile_shape best() {
    best_ = {tuning::least_rows, static_cast<int>(lesser(all_[2], tuning::least_cols)), false, 1};
    if constexpr (tuning::gathers) consider_gathered();
    else consider_congruent();
    if constexpr (Problem::rank == 3) {
      const index_t tiles = ceil_div(all_[1], best_.rows) * ceil_div(all_[2], best_.cols);
      const index_t resident = index_t{blocks_per_sm(tiling(p_, best_))} * device_.sms;
      best_.depth = even_march_depth(
          {all_[0], tiles, resident, tuning::patch.planes, tuning::radius, tuning::most_depth});
    }
    return best_;
  }

 private:
  [[nodiscard]] int blocks_per_sm(const tiling& how) const {
    return greater(lesser(device_.blocks_of(how.bytes), tuning::blocks_per_sm), 1);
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
        const int room = lesser(device_.sm_bytes / shares - stencil_device::reserved_bytes,
                                device_.block_bytes) -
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
    const tile_counts counts(all_, how.rows, how.cols);
    const auto marches = static_cast<double>(ceil_div(all_[0], tiling::slots));
    const double for_each_sm = counts.tiles * marches / device_.sms;
    const double resident = lesser(greater(for_each_sm, 1), blocks_per_sm(how));
    const double time = tuning::gathers ? gathered_time(how, counts, resident)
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
template <class Search, class Problem>
tile_shape choose_tile(const Problem& p, const stencil_device& device) {
  struct question {
    bool operator==(const question&) const = default;

    index_t sizes[7];
    boundary::rule rule;
    bool is_constant;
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
                       p.edges.rule,
                       p.edges.is_constant,
                       device};
  for (const answer& entry : known) {
    if (entry.to == asked) return entry.shape;
  }
  const tile_shape shape = Search(p, device).best();
  known[oldest] = {asked, shape};
  oldest = (oldest + 1) % kept;
  return shape;
}

}  // namespace gridstride::detail
