// A stencil's tile: its shape, its layout in shared memory, and the part that one block has.
#pragma once

#include <gridstride/algorithm/detail/stencil/row_storer.cuh>
#include <gridstride/algorithm/detail/stencil/tuning.cuh>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <type_traits>

namespace gridstride::detail {

struct tile_shape {
  int rows;  // of outputs
  int cols;
  bool spreads;  // whether rows are padded to avoid bank conflicts
  int depth;     // the planes that a block marches through

  // If not 0, the marches after the first `long_marches` have this many.
  int short_depth = 0;
  int long_marches = 0;

  // Only deep patches have these choices.
  int warps = 2;
  bool is_flat = false;  // whether the ring is, which needs whole rows
};

/// What the choice of a tile depends on in the device.
struct stencil_device {
  bool operator==(const stencil_device&) const = default;

  /// How many blocks with `bytes` of shared memory an SM has room for.
  [[nodiscard]] int blocks_of(std::size_t bytes) const {
    return sm_bytes / (static_cast<int>(bytes) + reserved_bytes);
  }

  static constexpr int reserved_bytes = 1024;  // of shared memory, by the driver for each block

  int sms;
  int sm_bytes;     // of shared memory
  int block_bytes;  // that the kernel can have
};

/// Shared memory holds a ring of the input's planes with their halos, the sources of their planes
/// and rows if they are gathered, and then any outputs that are staged. What moves in aligned
/// vectors is congruent to global memory.
template <class Problem>
struct stencil_tiling {
  using tuning = stencil_tuning<Problem>;
  using T = typename Problem::input;
  using U = typename Problem::output;
  static constexpr int halo_z = Problem::radius().z;
  static constexpr int halo_y = Problem::radius().y;
  static constexpr int halo_x = Problem::radius().x;

  /// The planes that a step reads, and any that are being copied for the next.
  static constexpr bool loads_ahead = tuning::loads_vectors || tuning::gathers_async;
  static_assert(2 * halo_z % tuning::patch.planes == 0);
  static constexpr int slots =
      Problem::rank < 3 ? 1 : 2 * halo_z + (loads_ahead ? 2 : 1) * tuning::patch.planes;

  static constexpr int source_bytes = tuning::gathers ? sizeof(index_t) : 0;
  static constexpr int plane_sources = tuning::gathers ? tuning::most_depth + 2 * halo_z : 0;

  /// The threads that store each plane of a step's staged outputs.
  static constexpr int storers = tuning::threads / tuning::patch.planes;

  /// The elements in a vector of each.
  static constexpr int input_width = tuning::loads_vectors ? widest_access / sizeof(T) : 1;
  static constexpr int output_width = tuning::stages_output ? widest_access / sizeof(U) : 1;

  /// The most shared memory that the smallest tile takes, with its padding.
  static constexpr index_t least_bytes =
      slots * (tuning::least_rows + 2 * halo_y + 1) *
          (tuning::least_cols + 2 * halo_x + 2 * input_width + 1) * index_t{sizeof(T)} +
      (tuning::least_rows + 2 * halo_y + plane_sources) * source_bytes +
      (tuning::stages_output ? tuning::patch.planes * (tuning::least_rows + 2) *
                                   (tuning::least_cols + output_width) * index_t{sizeof(U)}
                             : 0) +
      4 * widest_access;

  stencil_tiling(const Problem& p, const tile_shape& shape)
      : rows(shape.rows),
        cols(shape.cols),
        width(cols + 2 * halo_x),
        patches_across(greater(cols / tuning::patch.cols, 1)),
        plane_size(p.plane_size()),
        row_bytes(width.value() * size) {
    if constexpr (tuning::loads_vectors) {
      input_ld = p.ld(p.in) * size;
      input_limit = end_of(p.in) - misalignment(end_of(p.in), widest_access) / size;
      vectors =
          small_divisor(staged_vectors<T>(static_cast<int>(lesser(p.shape[2], width.value()))));
      row_bytes = staged_pitch<T>(width.value(), p.ld(p.in)) * size;
    }
    if (shape.spreads) spread_over_banks();
    plane_bytes = (rows + 2 * halo_y) * row_bytes;
    if constexpr (tuning::loads_vectors)
      plane_bytes = staged_pitch<T>(plane_bytes / size, plane_size) * size;
    ring_bytes = slots * plane_bytes;
    sources_at = round_up(bytes_of<std::byte>(ring_bytes), widest_access) + widest_access;
    const int sources = (rows + 2 * halo_y + plane_sources) * source_bytes;
    bytes = results_at = sources_at + round_up(bytes_of<std::byte>(sources), widest_access);
    if constexpr (tuning::stages_output) {
      results = {cols, p.ld(p.out)};
      results_plane = staged_pitch<U>(rows * results.pitch(), plane_size);
      bytes += bytes_of<U>(tuning::patch.planes * results_plane) + widest_access;
    }
  }

  [[nodiscard]] int bytes_for_each_row() const {
    return slots * row_bytes + source_bytes +
           tuning::patch.planes * results.pitch() * int{sizeof(U)};
  }

  /// The share of warps that have patches from two rows, in some of the same banks.
  [[nodiscard]] double conflicting_warps() const {
    constexpr int lanes = lesser(all_banks / lesser(patch_bytes, 16), warp_size);  // at one time
    constexpr int spare = all_banks - lanes * lesser(patch_bytes, 16);
    const int across = patches_across.value();
    const bool is_spread = (gap() + least_gap) * greater(across, lanes) <= spare * across;
    return Problem::rank == 1 || across % lanes == 0 || is_spread ? 0
                                                                  : lesser(1.0 * lanes / across, 1);
  }

  int rows;  // of outputs
  int cols;
  small_divisor width;           // with the halo
  small_divisor patches_across;  // of which the last few may be idle

  index_t plane_size;              // in global memory
  index_t input_ld = 0;            // in bytes
  const T* input_limit = nullptr;  // the end of the input's last whole vector
  small_divisor vectors;           // the most that a row of the input touches

  int row_bytes;  // in the ring
  int plane_bytes = 0;
  int ring_bytes = 0;
  std::size_t sources_at = 0;

  std::size_t results_at = 0;
  row_storer<std::conditional_t<tuning::stages_output, U, std::byte>, storers> results;
  int results_plane = 0;

  std::size_t bytes = 0;

 private:
  static constexpr int size = sizeof(T);
  static constexpr int all_banks = 4 * warp_size;  // in bytes
  static constexpr int patch_bytes = tuning::patch.cols * size;
  static constexpr int least_gap = patch_bytes < 4 ? 4 : 0;  // so that two rows share no word

  /// How far a row of patches starts, in the banks, past the end of the row before.
  [[nodiscard]] int gap() const {
    return (tuning::patch.rows * row_bytes - patches_across.value() * patch_bytes - least_gap) &
           (all_banks - 1);
  }

  /// Pads the rows until that is under a step of the padding, and closes the rest with idle lanes.
  void spread_over_banks() {
    constexpr int step = input_width * size;
    for (int tries = 1; tries < all_banks / step && gap() >= step; ++tries) row_bytes += step;
    const int across = patches_across.value();
    if (least_gap == 0 && across >= warp_size / 2 && gap() < step)
      patches_across = small_divisor(across + gap() / patch_bytes);
  }
};

/// The outputs of one block. It marches through `planes` of them.
struct stencil_tile {
  index_t z;
  index_t y;
  index_t x;
  int planes;
  int rows;
  int cols;
};

}  // namespace gridstride::detail
