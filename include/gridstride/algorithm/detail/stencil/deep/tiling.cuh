// The layout in shared memory of a tile with deep patches.
#pragma once

#include <gridstride/algorithm/detail/stencil/deep/banks.cuh>
#include <gridstride/algorithm/detail/stencil/deep/tuning.cuh>
#include <gridstride/algorithm/detail/stencil/plan.cuh>
#include <gridstride/device/detail/staging.cuh>

#include <cstddef>
#include <cstdint>

namespace gridstride::detail {

/// Shared memory holds a ring of the input's planes, the tables of that ring, and then any outputs
/// that are staged. The ring is a `flat_ring` or a `row_ring`.
template <class Problem>
struct deep_tiling {
  using tuning = deep_tuning<Problem>;
  using T = typename Problem::input;
  using U = typename Problem::output;
  static constexpr int size = sizeof(T);
  static constexpr int vector = widest_access;
  static constexpr int radius = tuning::radius;
  static constexpr stencil_patch patch = tuning::patch;
  static constexpr int ring_planes = 2 * radius + patch.planes;

  /// Planes are loaded a step's worth at a time. Those that fill the ring before the first step's
  /// own are `lead`, of which the first few are only padding.
  static constexpr int lead = round_up(2 * radius, patch.planes);
  static constexpr int padding_planes = lead - 2 * radius;
  static constexpr int tabled_planes = tuning::most_depth + lead;

  /// The most shared memory that the smallest tile takes, with no padding.
  static constexpr index_t least_bytes =
      index_t{ring_planes} *
          ((patch.rows + 2 * radius) * ((tuning::least_cols + 2 * radius) * size + 2 * vector) +
           (3 + 2 * radius) * vector) +
      (tabled_planes + patch.rows + 2 * radius + 4) * vector;

  deep_tiling(const Problem& p, const tile_shape& shape)
      : rows(shape.rows),
        cols(shape.cols),
        threads(shape.warps * warp_size),
        width(cols),
        patches_across(greater(cols / patch.cols, 1)),
        plane_size(p.plane_size()),
        is_flat(shape.is_flat) {
    if (is_flat) lay_out_flat(p);
    else lay_out_rows(p, shape.spreads);
    plane_sources_at = take(tabled_planes, sizeof(index_t));
    plane_places_at = take(tabled_planes, sizeof(int));
    if (is_flat && tuning::may_stage) {
      results_plane = staged_pitch<U>(rows * ld.value(), plane_size);
      results_at = take(patch.planes * results_plane + vector, sizeof(U));
    }
  }

  int rows;  // of outputs
  int cols;
  int threads;
  small_divisor width;
  small_divisor patches_across;
  index_t plane_size;  // in global memory
  bool is_flat;
  double conflicting_warps = 0;  // the share whose patches have a bank conflict

  int period = vector;  // modulo which a cell's place in the ring is congruent to its source
  int row_bytes = 0;    // in the ring
  int plane_bytes = 0;
  int plane_sources_at = 0;
  int plane_places_at = 0;
  int places_at = 0;  // of the rows, or of a flat ring's columns
  std::size_t bytes = 0;

  // Of a row ring.
  small_divisor vectors;   // the most that a row of the input touches
  index_t safe_bytes = 0;  // of a plane, whose vectors cannot pass the end of the input
  int padding = 0;         // after each row of patches
  int row_sources_at = 0;

  // Of a flat ring.
  small_divisor ld;
  int constants_at = stencil_window::beyond;  // in each plane
  int results_plane = 0;
  int results_at = 0;
  std::uint8_t order[tuning::most_flat_rows / patch.rows] = {};  // of the rows of patches

 private:
  /// Returns the offset of that much more shared memory.
  int take(int count, int each) {
    const auto start = static_cast<int>(bytes);
    bytes += round_up(bytes_of<std::byte>(count * each), widest_access);
    return start;
  }

  void lay_out_rows(const Problem& p, bool spreads) {
    const int all_rows = rows + 2 * radius;
    const int all_cols = cols + 2 * radius;
    const auto loaded = static_cast<int>(lesser(p.shape[2], all_cols));
    vectors = small_divisor(staged_vectors<T>(loaded));
    safe_bytes = plane_size * size - misalignment(end_of(p.in), vector);

    // The vectors of two rows must not meet, but a row's may cover the halo of the next.
    row_bytes = staged_pitch<T>(greater(loaded, all_cols - vector / size + 1), p.shape[2]) * size;

    // Copies are quicker if they keep their sectors whole, but short rows need finer padding.
    if (patches_across.value() >= warp_size) period = sector_bytes;
    row_bytes += static_cast<int>((p.shape[2] * size - row_bytes) & (period - 1));
    const patch_lanes lanes{patches_across.value(), patch.cols * size};
    if (spreads) padding = lanes.padding_for(patch.rows * row_bytes, period);
    conflicting_warps = lanes.conflicting_warps(patch.rows * row_bytes + padding);

    // A row may start up to a period late for its own sake and for its plane's, and each row past
    // an edge moves the later ones by a period.
    plane_bytes = round_up((all_rows - 1) * row_bytes + (all_rows - 1) / patch.rows * padding +
                               all_cols * size + (2 + 2 * radius) * period,
                           period);
    take(ring_planes, plane_bytes);
    places_at = take(all_rows, sizeof(int));
    row_sources_at = take(all_rows, sizeof(index_t));
  }

  /// A plane may start up to a line late. After it come enough of the boundary's constant for any
  /// one patch, in the banks that its own rows have.
  void lay_out_flat(const Problem& p) {
    constexpr int line = cache_line_bytes;
    period = line;
    ld = small_divisor(static_cast<int>(p.shape[2]));
    row_bytes = ld.value() * size;
    const patch_lanes lanes{patches_across.value(), patch.cols * size,
                            !p.edges.is_constant ? 2
                            : row_bytes % 4 == 0 ? 4
                                                 : 6};
    conflicting_warps = lanes.reorder(patch.rows * row_bytes, rows / patch.rows, order);

    plane_bytes = round_up(line + (rows + 2 * radius) * row_bytes + 2 * vector, line);
    if (p.edges.is_constant) {
      constants_at = plane_bytes;
      plane_bytes += round_up(2 * line + (patch.rows + 2 * radius) * row_bytes + vector, line);
    }
    take(ring_planes, plane_bytes);
    places_at = take(cols + 2 * radius, sizeof(int));
  }
};

}  // namespace gridstride::detail
