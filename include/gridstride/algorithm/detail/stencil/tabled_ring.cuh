// A ring of planes in shared memory that are gathered from anywhere in a stencil's input.
#pragma once

#include <gridstride/algorithm/detail/stencil/tile.cuh>
#include <gridstride/device/shared_memory.cuh>

#include <cstddef>

namespace gridstride::detail {

/// A cell's source in the input is the sum of those of its plane, its row and its column. So the
/// boundary rule is applied once for the whole march: there is a table of planes and one of rows,
/// and each thread keeps a column. An edge then costs no more than the interior, and alignment does
/// not matter. Rows that hold the boundary's constant are set beforehand, and never loaded.
///
/// Planes, rows and columns are counted from the start of the halo.
template <class Problem>
class tabled_ring {
  using T = typename Problem::input;
  using tiling = stencil_tiling<Problem>;
  using tuning = stencil_tuning<Problem>;
  static constexpr int depth = tuning::patch.planes;  // of a step

 public:
  /// The planes that the next step reads.
  __device__ __forceinline__ stencil_window next_window() {
    const int slot = window_slot_;
    window_slot_ = slot + depth == tiling::slots ? 0 : slot + depth;
    return {.corner = dynamic_shared<std::byte>() + slot * how_.plane_bytes,
            .strides = {how_.plane_bytes, how_.row_bytes, sizeof(T)},
            .is_ring = true,
            .unwrapped = tiling::slots - slot,
            .jump = -how_.ring_bytes};
  }

 protected:
  static constexpr int source_unit = tuning::is_plain ? sizeof(T) : 1;  // bytes save an instruction

  /// A barrier must follow.
  __device__ __forceinline__ tabled_ring(const Problem& p, const tiling& how,
                                         const stencil_tile& tile)
      : p_(p),
        how_(how),
        last_row_(tile.rows + 2 * tiling::halo_y),
        last_plane_(round_up(tile.planes, depth) + 2 * tiling::halo_z) {
    const index_t z = tile.z - tiling::halo_z;
    const index_t y = tile.y - tiling::halo_y;
    tabulate(plane_sources(), last_plane_, z, p.shape[0], how.plane_size);
    tabulate(row_sources(), last_row_, y, p.shape[1], p.shape[2]);
    if (!p.edges.is_constant) return;

    // A word ring puts the constant in its columns as it loads them.
    if (!tuning::gathers_words || y < 0 || y + last_row_ > p.shape[1]) fill(0, how.ring_bytes);
    first_row_ = static_cast<int>(greater(-y, 0));
    last_row_ = static_cast<int>(lesser(p.shape[1] - y, last_row_));
    first_plane_ = static_cast<int>(greater(-z, 0));
    last_plane_ = static_cast<int>(lesser(p.shape[0] - z, last_plane_));
  }

  [[nodiscard]] __device__ index_t* plane_sources() const {
    return reinterpret_cast<index_t*>(dynamic_shared<std::byte>() + how_.sources_at);
  }
  [[nodiscard]] __device__ index_t* row_sources() const {
    return plane_sources() + tiling::plane_sources;
  }

  /// Shares the rows among the threads, which take `columns` columns in turn. A thread that is left
  /// over, or whose column is not `wanted`, gets none.
  __device__ __forceinline__ void share_rows(int columns, bool wanted = true) {
    row_step_ = tuning::threads / columns;
    row_ =
        thread_x() < row_step_ * columns && wanted ? first_row_ + thread_x() / columns : last_row_;
  }

  /// A plane that is not loaded holds the boundary's constant, and its source is not used.
  [[nodiscard]] __device__ bool is_loaded(int plane) const {
    return plane >= first_plane_ && plane < last_plane_;
  }

  /// Sets part of the ring to the boundary's constant.
  __device__ __forceinline__ void fill(int offset, int bytes) const {
    constexpr int width = tuning::gathers_words ? 4 / sizeof(T) : 1;
    constexpr int step = bytes_of<T>(width);
    slots<T, width> cells;
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < width; ++i) cells[i] = p_.edges.fill;
    GRIDSTRIDE_UNROLL_BY(1)
    for (int at = thread_x() * step; at < bytes; at += tuning::threads * step) {
      T* const to = reinterpret_cast<T*>(dynamic_shared<std::byte>() + (offset + at));
      if constexpr (width > 1) store_vector<width, arch::space::shared>(to, cells.items);
      else *to = cells[0];
    }
  }

  /// Moves on to the slots of the next step's planes.
  __device__ __forceinline__ void advance() {
    load_at_ += depth * how_.plane_bytes;
    if (load_at_ == how_.ring_bytes) load_at_ = 0;
  }

  __device__ __forceinline__ static const T* advanced(const T* place, index_t bytes) {
    return reinterpret_cast<const T*>(reinterpret_cast<const std::byte*>(place) + bytes);
  }

  const Problem& p_;
  const tiling& how_;
  int last_row_;  // the end of the rows that are loaded
  int row_ = 0;   // the first that this thread loads
  int row_step_ = 0;
  int load_at_ = 0;  // the offset in shared memory of the next plane to load

 private:
  /// Gives the sources of `count` places from `first` on, along a dimension.
  __device__ __forceinline__ void tabulate(index_t* sources, int count, index_t first,
                                           index_t extent, index_t stride) const {
    GRIDSTRIDE_UNROLL_BY(1)
    for (int i = thread_x(); i < count; i += tuning::threads)
      sources[i] = greater(p_.edges.source(first + i, extent), 0) * (stride * source_unit);
  }

  int first_row_ = 0;  // of those that are loaded
  int first_plane_ = 0;
  int last_plane_;
  int window_slot_ = 0;
};

}  // namespace gridstride::detail
