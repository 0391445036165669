// Computes the outputs of a stencil's tile, and stores them.
#pragma once

#include <gridstride/algorithm/detail/stencil/tile.cuh>
#include <gridstride/device/shared_memory.cuh>

#include <cstddef>

namespace gridstride::detail {

/// Each call is for the planes of the tile from `first` on, as many as a patch has.
template <class Problem>
class tile_outputs {
  using T = typename Problem::input;
  using U = typename Problem::output;
  using tiling = stencil_tiling<Problem>;
  using tuning = stencil_tuning<Problem>;
  static constexpr int threads = tuning::threads;
  static constexpr int patch_planes = tuning::patch.planes;
  static constexpr int patch_rows = tuning::patch.rows;
  static constexpr int patch_cols = tuning::patch.cols;
  static_assert(patch_cols <= 4);
  static constexpr bool has_rows = has_contiguous_rows<typename Problem::output_view>;

 public:
  __device__ __forceinline__ tile_outputs(Problem& p, const tiling& how, const stencil_tile& tile)
      : p_(p), how_(how), tile_(tile) {
    if constexpr (has_rows) next_ = p.address(p.out, tile.z, tile.y, tile.x);
  }

  /// The user's function is called once for each output, and for no other point. So the outputs
  /// that make no whole patch go in columns or one by one, on the threads with the fewest patches.
  __device__ __forceinline__ void compute(const stencil_window& window, int first) {
    const int planes = planes_from(first);
    const int down = planes < patch_planes ? 0 : tile_.rows / patch_rows;
    GRIDSTRIDE_UNROLL_BY(1)
    for (int i = thread_x(); i < down * how_.patches_across.value(); i += threads) {
      const int col = i % how_.patches_across * patch_cols;
      if (col + patch_cols <= tile_.cols) {
        compute_patch<patch_planes, patch_rows, patch_cols>(
            window, first, 0, i / how_.patches_across * patch_rows, col);
      }
    }

    const int from_last = threads - 1 - thread_x();
    if constexpr (patch_cols > 1) {
      const int spare = tile_.cols % patch_cols;
      GRIDSTRIDE_UNROLL_BY(1)
      for (int i = from_last; i < down * spare; i += threads) {
        const int row = spare == 1 ? i : spare == 2 ? i / 2 : i / 3;
        compute_patch<patch_planes, patch_rows, 1>(window, first, 0, row * patch_rows,
                                                   tile_.cols - 1 - (i - row * spare));
      }
    }
    if constexpr (patch_planes * patch_rows > 1) {
      const int done = down * patch_rows;
      GRIDSTRIDE_UNROLL_BY(1)
      for (int i = from_last; i < (tile_.rows - done) * how_.width.value(); i += threads) {
        GRIDSTRIDE_UNROLL_BY(1)
        for (int plane = 0; i % how_.width < tile_.cols && plane < planes; ++plane)
          compute_patch<1, 1, 1>(window, first, plane, done + i / how_.width, i % how_.width);
      }
    }
    if constexpr (has_rows) next_ += patch_planes * how_.plane_size;
  }

  /// A barrier must come between `compute` and this.
  __device__ __forceinline__ void store([[maybe_unused]] int first) const {
    if constexpr (tuning::stages_output) {
      U* const to = next_ - patch_planes * how_.plane_size;
      // A group of threads stores each plane. Without `computed_once`, each thread would keep its
      // plane's address in registers for the whole march.
      const int plane = patch_planes == 1 ? 0 : arch::computed_once(thread_x()) / tiling::storers;
      if (plane < planes_from(first))
        how_.results(staged(to) + plane * how_.results_plane, to + plane * how_.plane_size,
                     tile_.rows, tile_.cols);
    }
  }

 private:
  [[nodiscard]] __device__ int planes_from(int first) const {
    return patch_planes == 1 ? 1 : lesser(tile_.planes - first, patch_planes);
  }

  /// The place in shared memory of a step's first output.
  [[nodiscard]] __device__ __forceinline__ U* staged(U* output) const {
    return congruent(dynamic_shared<std::byte>() + how_.results_at, output);
  }

  /// Every load comes before the first store, which the compiler would not let them pass.
  template <int Planes, int Rows, int Cols>
  __device__ __forceinline__ void compute_patch(stencil_window window, int first, int plane,
                                                int row, int col) const {
    const auto for_each_point = [](auto visit) {
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < Planes * Rows * Cols; ++i)
        visit(i, i % Planes, i / (Planes * Cols), i / Planes % Cols);
    };
    const index_t z = tile_.z + (first + plane);
    const index_t y = tile_.y + row;
    const index_t x = tile_.x + col;
    window.corner += row * how_.row_bytes + col * tuning::size;
    slots<U, Planes * Rows * Cols> values;
    for_each_point([&](int i, int dz, int dy, int dx) {
      values[i] = p_.compute(
          window, {tiling::halo_z + plane + dz, tiling::halo_y + dy, tiling::halo_x + dx}, z + dz,
          y + dy, x + dx);
    });
    if constexpr (tuning::stages_output) {
      const int pitch = how_.results.pitch();
      U* const corner = staged(next_) + (plane * how_.results_plane + row * pitch + col);
      for_each_point([&](int i, int dz, int dy, int dx) {
        (corner + (dz * how_.results_plane + dy * pitch))[dx] = values[i];
      });
    } else if constexpr (has_rows) {
      U* const corner = next_ + plane * how_.plane_size +
                        index_t{static_cast<unsigned>(row)} * p_.ld(p_.out) + col;
      for_each_point([&](int i, int dz, int dy, int dx) {
        (corner + dz * how_.plane_size + dy * p_.ld(p_.out))[dx] = values[i];
      });
    } else {
      for_each_point([&](int i, int dz, int dy, int dx) {
        p_.element(p_.out, z + dz, y + dy, x + dx) = values[i];
      });
    }
  }

  Problem& p_;
  const tiling& how_;
  const stencil_tile& tile_;
  U* next_ = nullptr;  // the first output of the next step, if they lie in rows
};

}  // namespace gridstride::detail
