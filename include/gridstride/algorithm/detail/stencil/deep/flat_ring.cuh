// A ring of planes that have whole rows of 1- and 2-byte elements, just as they lie in the input.
#pragma once

#include <gridstride/algorithm/detail/stencil/deep/plane_table.cuh>

#include <cstddef>

namespace gridstride::detail {

/// Short rows would take shared memory longer to receive one by one, and to extend past the edges,
/// than to compute from. Here a plane is one copy of whole cache lines, and has no columns of halo:
/// a table gives each column's source. Only the rows past an edge are set after a plane has
/// arrived.
///
/// Rows are counted from the start of the halo. Each call is for as many planes as a step has, from
/// number `first` on.
template <class Problem>
class flat_ring {
  using T = typename Problem::input;
  using tiling = deep_tiling<Problem>;
  static constexpr int size = sizeof(T);
  static constexpr int radius = tiling::radius;
  static constexpr int vector = widest_access;

 public:
  /// A barrier must follow.
  __device__ __forceinline__ flat_ring(const Problem& p, const tiling& how,
                                       const stencil_tile& tile)
      : p_(p),
        how_(how),
        y_(tile.y - radius),
        rows_(tile.rows + 2 * radius),
        first_row_(static_cast<int>(greater(-y_, 0))),
        last_row_(static_cast<int>(lesser(p.shape[1] - y_, rows_))),
        planes_(p, how, tile, misalignment(row_of_first_plane(y_), cache_line_bytes)) {
    GRIDSTRIDE_UNROLL_BY(1)
    for (int i = thread_x(); i < tile.cols + 2 * radius; i += how.threads) {
      const index_t x = p.edges.source(tile.x - radius + i, p.shape[2]);
      columns()[i] = x < 0 ? stencil_window::beyond : static_cast<int>(x) * size;
    }
    if (!p.edges.is_constant) return;
    GRIDSTRIDE_UNROLL_BY(1)
    for (int at = thread_x() * vector; at < tiling::ring_planes * how.plane_bytes;
         at += how.threads * vector)
      fill_vector(in_shared_at<std::byte>(at), p.edges.fill);
  }

  /// Starts copying over the oldest planes. The caller commits the copies and waits.
  __device__ __forceinline__ void load(int first) const {
    const plane_team<tiling::patch.planes> team(how_.threads);
    if (first + team.plane < tiling::padding_planes) return;
    const index_t source = planes_.sources()[first + team.plane];
    const staged_run run(
        in_shared_at<std::byte>(planes_.places()[first + team.plane] + first_row_ * how_.row_bytes),
        row_of_first_plane(y_ + first_row_) + source, (last_row_ - first_row_) * how_.row_bytes);
    if (source >= 0) return run.load_lines(team.rank, team.threads, end_of(p_.in));
    GRIDSTRIDE_UNROLL_BY(1)
    for (int at = team.rank * vector; at < run.last; at += team.threads * vector)
      fill_vector(run.shared + at, p_.edges.fill);
  }

  [[nodiscard]] __device__ bool has_cells_outside() const { return outside() > 0; }

  /// Sets the rows past the input's edges, in planes that have arrived. A barrier must follow.
  __device__ __forceinline__ void extend(int first) const {
    GRIDSTRIDE_UNROLL_BY(1)
    for (int i = thread_x_afresh(); i < outside() * how_.ld.value(); i += how_.threads) {
      const typename plane_table<Problem>::step_planes planes(planes_, first);
      const int nth = i / how_.ld;
      const int row = nth < first_row_ ? nth : last_row_ + nth - first_row_;
      const int col = i % how_.ld * size;
      const int to = row * how_.row_bytes + col;
      const index_t y = p_.edges.source(y_ + row, p_.shape[1]);
      if (y < 0) planes.fill(to, p_.edges.fill);
      else if (y >= y_ + first_row_ && y < y_ + last_row_)
        planes.copy(to, static_cast<int>(y - y_) * how_.row_bytes + col);
      else planes.fetch(to, row_of_first_plane(y) + col);
    }
  }

  /// Which row of patches is the `nth` that the threads take.
  [[nodiscard]] __device__ int patch_row(int nth) const { return how_.order[nth]; }

  /// The planes that a step reads, for a patch of `Rows` and `Cols` at `row` and `col`.
  template <int Rows, int Cols>
  [[nodiscard]] __device__ __forceinline__ stencil_window window(int first, int row,
                                                                 int col) const {
    // Each constant is in the bank next to the row's own, which no other lane then reads.
    constexpr int word = 4;
    const int start = row * how_.row_bytes;
    const int left = how_.constants_at + ((start - word) & (cache_line_bytes - 1));
    return {.corner = dynamic_shared<std::byte>(),
            .strides = {0, how_.row_bytes, size},
            .layout = window_layout::tabled_columns,
            .planes = {planes_.places() + first, true},
            .others = {columns() + col, Cols % 2 == 0},
            .start = start,
            .left_constant = left,
            .right_constant = left + how_.row_bytes + 2 * word - size,
            .radius = radius};
  }

 private:
  [[nodiscard]] __device__ int* columns() const { return in_shared_at<int>(how_.places_at); }
  [[nodiscard]] __device__ int outside() const { return rows_ - (last_row_ - first_row_); }

  /// Where row `y` is, or would be.
  [[nodiscard]] __device__ const std::byte* row_of_first_plane(index_t y) const {
    return reinterpret_cast<const std::byte*>(p_.in.data()) + y * how_.row_bytes;
  }

  const Problem& p_;
  const tiling& how_;
  index_t y_;  // of the first row
  int rows_;
  int first_row_;  // of those inside the input
  int last_row_;
  plane_table<Problem> planes_;
};

}  // namespace gridstride::detail
