// Computes the outputs of a tile in deep patches, and stores them.
#pragma once

#include <gridstride/algorithm/detail/stencil/deep/flat_ring.cuh>
#include <gridstride/algorithm/detail/stencil/deep/row_ring.cuh>
#include <gridstride/arch/prefetch.cuh>

#include <cstddef>
#include <type_traits>

namespace gridstride::detail {

template <class Problem, bool Flat>
using deep_ring = std::conditional_t<Flat, flat_ring<Problem>, row_ring<Problem>>;

/// Each call is for the planes of the tile from `first` on, as many as a patch has.
///
/// Short rows of 1- and 2-byte outputs would take L2 several stores for each sector. So with a
/// flat ring they pass through shared memory, where they lie as in the output.
template <class Problem, bool Flat>
class deep_outputs {
  using U = typename Problem::output;
  using tiling = deep_tiling<Problem>;
  using tuning = deep_tuning<Problem>;
  static constexpr stencil_patch patch = tuning::patch;
  static constexpr int spare_planes = tuning::spare_planes;
  static constexpr bool is_staged = Flat && tuning::may_stage;
  static constexpr bool has_rows = has_contiguous_rows<typename Problem::output_view>;
  // Unless the compiler knows that a store misses the ring, it keeps nothing for the next plane.
  // The output itself is not restricted, since the user's function may read it.
  using results = std::conditional_t<is_staged, U* __restrict__, U*>;
  static_assert(patch.cols <= 2 && patch.rows % 2 == 0 && patch.planes % 2 == 0);

 public:
  __device__ __forceinline__ deep_outputs(Problem& p, const tiling& how, const stencil_tile& tile,
                                          const deep_ring<Problem, Flat>& ring)
      : p_(p), how_(how), tile_(tile), ring_(ring) {}

  /// The user's function is called once for each output, and for no other point. So the outputs
  /// that make no whole patch go in small ones, on the threads that have the fewest of the others.
  __device__ __forceinline__ void compute(int first) const {
    constexpr int rows = tuning::patch.rows;
    constexpr int cols = tuning::patch.cols;
    const int done = tile_.rows / rows * rows;
    GRIDSTRIDE_UNROLL_BY(1)
    for (int i = thread_x(); i < how_.rows / rows * how_.patches_across.value();
         i += how_.threads) {
      const int row = ring_.patch_row(i / how_.patches_across) * rows;
      const int col = i % how_.patches_across * cols;
      if (row < done && col + cols <= tile_.cols)
        compute_patch<patch.planes, rows, cols>(first, 0, row, col);
    }

    if constexpr (cols > 1) compute_last_column(first, tile_.cols % cols * done / rows);
    GRIDSTRIDE_UNROLL_BY(1)
    for (int i = how_.threads - 1 - thread_x_afresh(); i < (tile_.rows - done) * how_.cols;
         i += how_.threads) {
      if (i % how_.width < tile_.cols)
        compute_patch<patch.planes, 1, 1>(first, 0, done + i / how_.width, i % how_.width);
    }
  }

  /// L2 is slow over a store to a part of a sector, unless it has that sector or soon gets the
  /// rest. So this asks it for the ends of the rows, if there is anything between them.
  __device__ __forceinline__ void prefetch([[maybe_unused]] int first) const {
    if constexpr (has_rows) {
      const plane_team<patch.planes> team(how_.threads);
      if (tile_.cols == p_.shape[2] || team.plane >= planes_from(first)) return;
      const U* const start = corner(first + team.plane);
      if constexpr (Flat) {
        constexpr int line = greater(cache_line_bytes / int{sizeof(U)}, 1);
        GRIDSTRIDE_UNROLL_BY(1)
        for (int at = team.rank * line; at < (tile_.rows - 1) * how_.ld.value() + tile_.cols;
             at += team.threads * line)
          arch::prefetch_sector(start + at);
      } else {
        GRIDSTRIDE_UNROLL_BY(1)
        for (int row = team.rank; row < tile_.rows; row += team.threads) {
          const U* const head = start + row * p_.shape[2];  // where the tile before ends
          if (misalignment(head, sector_bytes) != 0) arch::prefetch_sector(head);
        }
      }
    }
  }

  /// A barrier must come between `compute` and this.
  __device__ __forceinline__ void store([[maybe_unused]] int first) const {
    if constexpr (is_staged) {
      if (tile_.cols == how_.ld.value()) store_runs(first);
      else store_between_margins(first);
    }
  }

 private:
  [[nodiscard]] __device__ int planes_from(int first) const {
    return lesser(tile_.planes - first, tuning::patch.planes);
  }

  /// The first output of a step.
  [[nodiscard]] __device__ __forceinline__ U* corner(int first) const {
    return p_.address(p_.out, tile_.z + first, tile_.y, tile_.x);
  }

  /// Its place in shared memory.
  [[nodiscard]] __device__ __forceinline__ U* staged(int first) const {
    return congruent(dynamic_shared<std::byte>() + how_.results_at, corner(first));
  }

  /// An odd width leaves a column of only `count` patches. So that more threads have work, each
  /// takes `spare_planes` of one patch's planes.
  __device__ __forceinline__ void compute_last_column(int first, int count) const {
    constexpr int rows = tuning::patch.rows;
    if (count == 0) return;
    int plane = 0;
    GRIDSTRIDE_UNROLL_BY(1)
    for (int i = how_.threads - 1 - thread_x_afresh();; i += how_.threads) {
      GRIDSTRIDE_UNROLL_BY(1)
      for (; i >= count && plane < planes_from(first); i -= count) plane += spare_planes;
      if (plane >= planes_from(first)) break;
      compute_patch<spare_planes, rows, 1>(first, plane, i * rows, tile_.cols - 1);
    }
  }

  /// For a patch that starts at `plane` of the step.
  template <int Planes, int Rows, int Cols>
  __device__ __forceinline__ void compute_patch(int first, int plane, int row, int col) const {
    U* to = nullptr;
    if constexpr (is_staged)
      to = staged(first) + (plane * how_.results_plane + row * how_.ld.value() + col);
    else if constexpr (has_rows)
      to = corner(first + plane) + (index_t{static_cast<unsigned>(row)} * p_.shape[2] + col);
    go_down<Planes, Rows, Cols>(first + plane, planes_from(first) - plane, row, col, to);
  }

  /// Stores the outputs of each plane as it is finished. The first is at `to`, if they lie in rows.
  template <int Planes, int Rows, int Cols>
  __device__ __forceinline__ void go_down(int first, int planes, int row, int col,
                                          [[maybe_unused]] results to) const {
    constexpr int radius = tiling::radius;
    const stencil_window window = ring_.template window<Rows, Cols>(first, row, col);
    GRIDSTRIDE_UNROLL
    for (int dz = 0; dz < Planes; ++dz) {
      if (dz > 0 && dz >= planes) break;
      const index_t z = tile_.z + (first + dz);
      slots<U, Rows * Cols> values;
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < Rows * Cols; ++i) {
        values[i] = p_.compute(
            window, {tiling::padding_planes + radius + dz, radius + i / Cols, radius + i % Cols}, z,
            tile_.y + (row + i / Cols), tile_.x + (col + i % Cols));
      }
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < Rows * Cols; ++i) {
        const int dy = i / Cols;
        const int dx = i % Cols;
        if constexpr (is_staged)
          (to + dy * how_.ld.value() + dz * how_.results_plane)[dx] = values[i];
        else if constexpr (has_rows) (to + dz * how_.plane_size + dy * p_.shape[2])[dx] = values[i];
        else p_.element(p_.out, z, tile_.y + (row + dy), tile_.x + (col + dx)) = values[i];
      }
    }
  }

  /// The outputs of a plane are consecutive.
  __device__ __forceinline__ void store_runs(int first) const {
    const plane_team<patch.planes> team(how_.threads);
    if (team.plane >= planes_from(first)) return;
    staged_run(staged(first) + team.plane * how_.results_plane,
               corner(first) + team.plane * how_.plane_size, tile_.rows * tile_.cols)
        .template store_all<sizeof(U)>(team.rank, team.threads);
  }

  /// With `boundary::skip`, each row has a gap, so a lane stores one element of each plane.
  __device__ __forceinline__ void store_between_margins(int first) const {
    const auto store_planes = [&]<int Planes>(int plane) {
      const U* const from = staged(first) + plane * how_.results_plane;
      U* const to = corner(first) + plane * how_.plane_size;
      GRIDSTRIDE_UNROLL_BY(1)
      for (int i = thread_x_afresh(); i < tile_.rows * tile_.cols; i += how_.threads) {
        const int at = i + i / how_.width * (2 * tiling::radius);
        slots<U, Planes> values;
        GRIDSTRIDE_UNROLL
        for (int d = 0; d < Planes; ++d) values[d] = (from + d * how_.results_plane)[at];
        U* place = to + at;
        GRIDSTRIDE_UNROLL
        for (int d = 0; d < Planes; ++d, place += how_.plane_size) *place = values[d];
      }
    };
    if (planes_from(first) == tuning::patch.planes)
      return store_planes.template operator()<patch.planes>(0);
    GRIDSTRIDE_UNROLL_BY(1)
    for (int plane = 0; plane < planes_from(first); ++plane)
      store_planes.template operator()<1>(plane);
  }

  Problem& p_;
  const tiling& how_;
  const stencil_tile& tile_;
  const deep_ring<Problem, Flat>& ring_;
};

}  // namespace gridstride::detail
