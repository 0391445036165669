// A ring of planes of 1- and 2-byte elements with their halos, which are copied row by row.
#pragma once

#include <gridstride/algorithm/detail/stencil/deep/plane_table.cuh>

#include <cstddef>

namespace gridstride::detail {

/// Like its planes, its rows have a table of their sources and of places that are congruent to
/// them. Only the columns past an edge are set after a row has arrived.
///
/// Rows and columns are counted from the start of the halo. Each call is for as many planes as a
/// step has, from number `first` on.
template <class Problem>
class row_ring {
  using T = typename Problem::input;
  using tiling = deep_tiling<Problem>;
  using step_planes = typename plane_table<Problem>::step_planes;
  static constexpr int size = sizeof(T);
  static constexpr int radius = tiling::radius;
  static constexpr int depth = tiling::patch.planes;
  static constexpr int vector = widest_access;
  static_assert(2 * radius <= warp_size, "each column of the halo has a lane");

 public:
  /// A barrier must follow.
  __device__ __forceinline__ row_ring(const Problem& p, const tiling& how, const stencil_tile& tile)
      : p_(p),
        how_(how),
        planes_(p, how, tile, 0),
        x_(tile.x - radius),
        rows_(tile.rows + 2 * radius),
        first_col_(static_cast<int>(greater(-x_, 0))),
        last_col_(static_cast<int>(lesser(p.shape[2] - x_, tile.cols + 2 * radius))),
        outside_(tile.cols + 2 * radius - (last_col_ - first_col_)) {
    tabulate_rows(tile);
    if (has_cells_outside()) take_column();
  }

  /// Starts copying over the oldest planes. The caller commits the copies and waits.
  __device__ __forceinline__ void load(int first) const {
    const step_planes planes(planes_, first);
    const index_t safe_end = safe_rows_end(planes, first);
    GRIDSTRIDE_UNROLL_BY(1)
    for (int i = thread_x_afresh(); i < rows_ * how_.vectors.value(); i += how_.threads) {
      const int row = i / how_.vectors;
      const int done = i % how_.vectors * vector;
      const int at = first_col_ * size + done;
      const index_t source = row_sources()[row];
      const piece mine{arch::computed_once(first_column() + (source + at)),
                       arch::computed_once(row_places()[row] + at), done, last_col_ * size - at};
      if (source < 0) {
        GRIDSTRIDE_UNROLL
        for (int d = 0; d < depth; ++d) {
          const covering_vector v = mine.in_plane(0, planes.places[d]);
          if (v.last > 0) fill_vector(v.to, p_.edges.fill);
        }
      } else if (source < safe_end) {
        GRIDSTRIDE_UNROLL
        for (int d = 0; d < depth; ++d) {
          const covering_vector v = mine.in_plane(planes.sources[d], planes.places[d]);
          arch::copy_async_covering(v.to, v.from, v.first, v.last);
        }
      } else {
        load_carefully(mine, first);
      }
    }
  }

  [[nodiscard]] __device__ bool has_cells_outside() const { return outside_ > 0; }

  /// Sets the columns past the input's edges, in planes that have arrived. A barrier must follow.
  __device__ __forceinline__ void extend(int first) const {
    if (col_ < 0) return;
    const step_planes planes(planes_, first);
    const auto for_each_row = [&](auto set) {
      GRIDSTRIDE_UNROLL_BY(1)
      for (int row = thread_x_afresh() >> column_bits(); row < rows_;
           row += how_.threads >> column_bits())
        set(row_places()[row] + col_ * size, row);
    };
    if (copied_col_ >= 0) {
      for_each_row([&](int to, int /*row*/) { planes.copy(to, to + (copied_col_ - col_) * size); });
    } else if (p_.edges.is_constant) {
      for_each_row([&](int to, int /*row*/) { planes.fill(to, p_.edges.fill); });
    } else {
      // Only `wrap` has a source beyond the tile, and then the row is longer than the radius.
      const index_t col = col_ + (col_ < first_col_ ? p_.shape[2] : -p_.shape[2]);
      for_each_row([&](int to, int row) {
        planes.fetch(to, first_column() + (row_sources()[row] + col * size));
      });
    }
  }

  /// Which row of patches is the `nth` that the threads take.
  [[nodiscard]] __device__ static int patch_row(int nth) { return nth; }

  /// The planes that a step reads, for a patch of `Rows` and `Cols` at `row` and `col`.
  template <int Rows, int Cols>
  [[nodiscard]] __device__ __forceinline__ stencil_window window(int first, int row,
                                                                 int col) const {
    return {.corner = in_shared_at<std::byte>(col * size),
            .strides = {0, 0, size},
            .layout = window_layout::tabled_rows,
            .planes = {planes_.places() + first, true},
            .others = {row_places() + row, Rows % 2 == 0}};
  }

 private:
  /// An aligned vector, of which the bytes from `first` up to `last` belong to a row, if any do.
  struct covering_vector {
    std::byte* to;
    const std::byte* from;
    int first;
    int last;
  };

  /// A byte of a row, in any plane. It stands for the aligned vector that holds it.
  struct piece {
    [[nodiscard]] __device__ __forceinline__ covering_vector in_plane(index_t plane_source,
                                                                      int plane_place) const {
      const int before = (place + plane_place) & (vector - 1);
      return {in_shared_at<std::byte>((place + plane_place) & -vector),
              rounded_down<vector>(source + plane_source), greater(before - done, 0),
              before + left};
    }

    const std::byte* source;
    int place;
    int done;  // the bytes of the row before it
    int left;  // and the rest
  };

  // In bytes. A row that holds the boundary's constant has a negative source.
  [[nodiscard]] __device__ index_t* row_sources() const {
    return in_shared_at<index_t>(how_.row_sources_at);
  }
  [[nodiscard]] __device__ int* row_places() const { return in_shared_at<int>(how_.places_at); }

  /// Where the ring's first column is, or would be, in the input's first row.
  [[nodiscard]] __device__ const std::byte* first_column() const {
    return reinterpret_cast<const std::byte*>(p_.in.data() + x_);
  }

  /// The rows inside the input are evenly spaced. The others are congruent to sources elsewhere,
  /// which may move them by up to a period, so each is given a period more.
  __device__ __forceinline__ void tabulate_rows(const stencil_tile& tile) const {
    const index_t y = tile.y - radius;
    const auto first_inside = static_cast<int>(greater(-y, 0));
    const auto last_inside = static_cast<int>(lesser(p_.shape[1] - y, rows_)) - 1;
    GRIDSTRIDE_UNROLL_BY(1)
    for (int i = thread_x(); i < rows_; i += how_.threads) {
      const index_t source = p_.edges.source(y + i, p_.shape[1]) * p_.shape[2] * size;
      const int earliest = i * how_.row_bytes + i / tiling::patch.rows * how_.padding +
                           (lesser(i, first_inside) + greater(i - last_inside, 0)) * how_.period;
      row_sources()[i] = source;
      row_places()[i] =
          earliest + ((misalignment(first_column() + source, cache_line_bytes) - earliest) &
                      (how_.period - 1));
    }
  }

  /// Of a thread's number, those that say which of the columns past the edges it sets.
  [[nodiscard]] __device__ int column_bits() const { return 32 - __clz(outside_ - 1); }

  __device__ __forceinline__ void take_column() {
    const int nth = thread_x() & ((1 << column_bits()) - 1);
    if (nth >= outside_) return;
    col_ = nth < first_col_ ? nth : last_col_ + nth - first_col_;
    const index_t x = p_.edges.source(x_ + col_, p_.shape[2]);
    if (x >= x_ + first_col_ && x < x_ + last_col_) copied_col_ = static_cast<int>(x - x_);
  }

  /// A row whose source offset is below the result can be copied with no checks. None can if one of
  /// `planes` is padding or holds the boundary's constant. Otherwise the limit keeps a row's
  /// vectors from passing the end of the input. Where the boundary rule has reordered the planes,
  /// any of them may be the input's last.
  [[nodiscard]] __device__ __forceinline__ index_t safe_rows_end(const step_planes& planes,
                                                                 int first) const {
    const index_t front = planes.sources[0];
    const index_t back = planes.sources[depth - 1];
    if (first < tiling::padding_planes || (front | back) < 0) return 0;
    const index_t plane_bytes = how_.plane_size * size;
    const index_t after =
        back - front == (depth - 1) * plane_bytes ? (p_.shape[0] - 1) * plane_bytes - back : 0;
    return after + how_.safe_bytes - (x_ + last_col_) * size + 1;
  }

  __device__ __forceinline__ void load_carefully(const piece& mine, int first) const {
    GRIDSTRIDE_UNROLL_BY(1)
    for (int plane = greater(first, tiling::padding_planes); plane < first + depth; ++plane) {
      const index_t source = planes_.sources()[plane];
      const covering_vector v = mine.in_plane(source, planes_.places()[plane]);
      if (v.last <= 0) continue;
      if (source >= 0)
        arch::copy_async_part(v.to, v.from, v.first, lesser(v.last, vector),
                              v.from < rounded_down<vector>(end_of(p_.in)));
      else fill_vector(v.to, p_.edges.fill);
    }
  }

  const Problem& p_;
  const tiling& how_;
  plane_table<Problem> planes_;
  index_t x_;  // of the first column
  int rows_;
  int first_col_;  // of those inside the input
  int last_col_;
  int outside_;  // the number of the others

  // The one of those that this thread sets, and the one in the ring that it copies. Each may be -1.
  int col_ = -1;
  int copied_col_ = -1;
};

}  // namespace gridstride::detail
