// Copies the planes of a stencil's tile into shared memory, with their halos, in aligned vectors.
#pragma once

#include <gridstride/algorithm/detail/stencil/tile.cuh>
#include <gridstride/device/shared_memory.cuh>

#include <cstddef>
#include <cstdint>

namespace gridstride::detail {

/// Planes, rows and columns are counted from the start of the halo. Rows are copied in aligned
/// vectors, which overrun their ends, so the columns past the input's edges are set afterwards.
/// An input that has no such vectors goes element by element.
template <class Problem>
class congruent_ring {
  using T = typename Problem::input;
  using tiling = stencil_tiling<Problem>;
  using tuning = stencil_tuning<Problem>;
  static constexpr int threads = tuning::threads;
  static constexpr int size = sizeof(T);
  static constexpr int vector = widest_access;
  static constexpr int edge_lanes = tiling::halo_x <= 1 ? 2 : tiling::halo_x <= 2 ? 4 : 8;

 public:
  __device__ __forceinline__ congruent_ring(const Problem& p, const tiling& how,
                                            const stencil_tile& tile)
      : p_(p),
        how_(how),
        z_(tile.z - tiling::halo_z),
        y_(tile.y - tiling::halo_y),
        x_(tile.x - tiling::halo_x),
        planes_(tile.planes + 2 * tiling::halo_z, z_, p.shape[0]),
        rows_(tile.rows + 2 * tiling::halo_y, y_, p.shape[1]),
        cols_(tile.cols + 2 * tiling::halo_x, x_, p.shape[2]) {
    if constexpr (tuning::loads_vectors) {
      load_at_ = extend_at_ = window_at_ = misalignment(p.address(p.in, z_, y_, x_), vector);
      next_ = arch::computed_once(p.address(p.in, z_, y_ + rows_.first, x_ + cols_.first));
      if (has_rows_to_extend()) edge_ = edge_of(thread_x() % edge_lanes);

      // The vectors of the input's last plane may cross its end, and so may those of tiny planes
      // before that.
      if (p.address(p.in, z_ + planes_.last - 1, y_ + rows_.last - 1, x_ + cols_.last) >
          how.input_limit)
        planes_.last -= how.plane_size < vector ? vector : 1;
      if (how.input_ld > UINT32_MAX) planes_.last = 0;
    }
  }

  [[nodiscard]] __device__ int loaded() const { return loaded_; }
  [[nodiscard]] __device__ int extended() const { return extended_; }

  /// The caller commits the copies and waits.
  __device__ __forceinline__ void load_next() {
    if constexpr (tuning::loads_vectors) {
      const int plain_rows = planes_.has(loaded_) ? rows_.inside() : 0;
      if (plain_rows < rows_.all) load_pieces(plain_rows);
      load_vectors(plain_rows);
      next_ += how_.plane_size;
    } else {
      load_elements();
    }
    ++loaded_;
    advance(load_at_);
  }

  [[nodiscard]] __device__ bool has_rows_to_extend() const {
    return tuning::loads_vectors && cols_.inside() < cols_.all;
  }

  /// Sets the columns past the input's edges, in a plane that has arrived. A barrier must follow.
  __device__ __forceinline__ void extend_next() {
    GRIDSTRIDE_UNROLL_BY(1)
    for (int i = 0; i < 2 * tiling::halo_x; i += edge_lanes) {
      const edge mine = i == 0 ? edge_ : edge_of(i + thread_x() % edge_lanes);
      const auto for_each_row = [&](auto set) {
        GRIDSTRIDE_UNROLL_BY(1)
        for (int row = thread_x() / edge_lanes; row < rows_.all; row += threads / edge_lanes)
          set(cell_at(extend_at_ + row * how_.row_bytes), row);
      };
      if (mine.source >= 0) {
        for_each_row([&](T* cells, int /*row*/) { cells[mine.col] = cells[mine.source]; });
      } else if (mine.col >= 0 && p_.edges.is_constant) {
        for_each_row([&](T* cells, int /*row*/) { cells[mine.col] = p_.edges.fill; });
      } else if (mine.col >= 0) {
        // Only `wrap` has a source beyond the tile, and then the row is longer than the radius.
        const index_t x = x_ + mine.col + (mine.col < cols_.first ? p_.shape[2] : -p_.shape[2]);
        const index_t z = source_plane(extended_);
        for_each_row(
            [&](T* cells, int row) { cells[mine.col] = p_.element(p_.in, z, source_row(row), x); });
      }
    }
    ++extended_;
    advance(extend_at_);
  }

  /// The planes that the next step reads, of which the first is number `first`.
  __device__ __forceinline__ stencil_window next_window(int first) {
    const int start = window_at_;
    const int unwrapped = tiling::slots - first % tiling::slots;
    const int end = start + unwrapped * how_.plane_bytes;
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < tuning::patch.planes; ++i) advance(window_at_);
    return {dynamic_shared<std::byte>() + start,
            {how_.plane_bytes, how_.row_bytes, size},
            Problem::rank == 3 ? window_layout::ring : window_layout::strided,
            unwrapped,
            restart(end) - end};
  }

 private:
  /// The cells along one side, of which those from `first` up to `last` are inside the input.
  struct side {
    __device__ side(int count, index_t start, index_t extent)
        : all(count),
          first(arch::computed_once(static_cast<int>(greater(-start, 0)))),
          last(arch::computed_once(static_cast<int>(lesser(extent - start, count)))) {}

    [[nodiscard]] __device__ int inside() const { return last - first; }
    [[nodiscard]] __device__ bool has(int i) const { return i >= first && i < last; }

    int all;
    int first;
    int last;
  };

  /// A column that is past an edge, and the one in the tile that it copies. Each may be -1.
  struct edge {
    int col = -1;
    int source = -1;
  };

  /// For number `i` of the halo's columns.
  [[nodiscard]] __device__ __forceinline__ edge edge_of(int i) const {
    const int col = i < tiling::halo_x ? i : cols_.all - 2 * tiling::halo_x + i;
    if (col >= cols_.all || cols_.has(col)) return {};
    const index_t x = p_.edges.source(x_ + col, p_.shape[2]);
    const bool is_near = x >= x_ + cols_.first && x < x_ + cols_.last;
    return {col, is_near ? static_cast<int>(x - x_) : -1};
  }

  [[nodiscard]] __device__ __forceinline__ index_t source_plane(int plane) const {
    return Problem::rank < 3 || planes_.has(plane) ? z_ + plane
                                                   : p_.edges.source(z_ + plane, p_.shape[0]);
  }
  [[nodiscard]] __device__ __forceinline__ index_t source_row(int row) const {
    return Problem::rank < 2 || rows_.has(row) ? y_ + row : p_.edges.source(y_ + row, p_.shape[1]);
  }

  __device__ static T* cell_at(int offset) {
    return reinterpret_cast<T*>(dynamic_shared<std::byte>() + offset);
  }

  /// Each turn of the ring starts a few bytes in, which keeps it congruent.
  __device__ static int restart(int end) { return tuning::loads_vectors ? end & (vector - 1) : 0; }

  __device__ __forceinline__ void advance(int& offset) const {
    offset += how_.plane_bytes;
    if (offset >= how_.ring_bytes) offset = restart(offset);
  }

  /// Calls `visit(row, to, at)` for each vector of `rows` rows, where `row_of` gives their numbers.
  /// It lies at offset `to` in shared memory, and `at` bytes after the row's first column inside.
  template <class RowOf, class Visit>
  __device__ __forceinline__ void for_each_vector(int rows, RowOf row_of, Visit visit) const {
    const int first = load_at_ + cols_.first * size;
    GRIDSTRIDE_UNROLL_BY(1)
    for (int i = thread_x(); i < rows * how_.vectors.value(); i += threads) {
      const int nth = i / how_.vectors;
      const int start = first + row_of(nth) * how_.row_bytes;
      const int at = (i - nth * how_.vectors.value()) * vector - (start & (vector - 1));
      if (at < cols_.inside() * size) visit(nth, start + at, at);
    }
  }

  __device__ __forceinline__ void load_vectors(int rows) const {
    for_each_vector(
        rows, [&](int nth) { return rows_.first + nth; },
        [&](int nth, int to, int at) {
          const std::byte* const row =
              reinterpret_cast<const std::byte*>(next_) +
              std::uint64_t{static_cast<unsigned>(nth)} * static_cast<std::uint32_t>(how_.input_ld);
          arch::copy_async_part(cell_at(to), row + at, greater(-at, 0),
                                lesser(cols_.inside() * size - at, vector), true);
        });
  }

  /// Loads the other rows element by element, since one past an edge is not congruent to its
  /// source.
  __device__ __forceinline__ void load_pieces(int plain_rows) const {
    constexpr int width = tiling::input_width;
    const index_t z = source_plane(loaded_);
    const auto row_of = [&](int nth) { return nth < rows_.first ? nth : nth + plain_rows; };
    for_each_vector(rows_.all - plain_rows, row_of, [&](int nth, int to, int at) {
      const index_t y = source_row(row_of(nth));
      const int col = at / size;
      const T* const from = p_.address(p_.in, z, y, x_ + (cols_.first + col));
      const auto readable = static_cast<unsigned>((z | y) < 0 ? 0 : cols_.inside());
      const auto is_read = [&](int j) { return static_cast<unsigned>(col + j) < readable; };
      if constexpr (size >= 4) {
        if (readable != 0) {
          GRIDSTRIDE_UNROLL
          for (int j = 0; j < width; ++j)
            arch::copy_async<sizeof(T)>(cell_at(to) + j, from + j, is_read(j));
          return;
        }
      }
      slots<T, width> values;
      GRIDSTRIDE_UNROLL
      for (int j = 0; j < width; ++j) values[j] = is_read(j) ? from[j] : p_.edges.fill;
      store_vector<width, arch::space::shared>(cell_at(to), values.items);
    });
  }

  __device__ __forceinline__ void load_elements() const {
    constexpr int together = tuning::scalar_loads;
    const index_t z = source_plane(loaded_);
    const int count = rows_.all * how_.width.value();
    GRIDSTRIDE_UNROLL_BY(1)
    for (int first = thread_x(); first < count; first += together * threads) {
      slots<T, together> values;
      slots<int, together> places;
      GRIDSTRIDE_UNROLL
      for (int n = 0; n < together; ++n) {
        const int i = first + n * threads;
        const int row = Problem::rank < 2 ? 0 : i / how_.width;
        const int col = i - row * how_.width.value();
        places[n] = i < count && col < cols_.all ? row * how_.row_bytes + col * size : -1;
        if (places[n] < 0) continue;
        const index_t y = source_row(row);
        const index_t x = cols_.has(col) ? x_ + col : p_.edges.source(x_ + col, p_.shape[2]);
        if ((z | y | x) < 0) values[n] = p_.edges.fill;
        else values[n] = p_.element(p_.in, z, y, x);
      }
      GRIDSTRIDE_UNROLL
      for (int n = 0; n < together; ++n) {
        if (places[n] >= 0) *cell_at(load_at_ + places[n]) = values[n];
      }
    }
  }

  const Problem& p_;
  const tiling& how_;
  index_t z_;  // of the first cell
  index_t y_;
  index_t x_;
  side planes_;  // inside it are only those that can be loaded in whole vectors
  side rows_;
  side cols_;
  edge edge_;  // this thread's first

  const T* next_ = nullptr;  // the first element inside the input, of the next plane to load
  int loaded_ = 0;
  int extended_ = 0;

  // The offsets in shared memory of the next plane for each purpose.
  int load_at_ = 0;
  int extend_at_ = 0;
  int window_at_ = 0;
};

}  // namespace gridstride::detail
