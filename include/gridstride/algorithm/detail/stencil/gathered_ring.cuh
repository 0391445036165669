// Gathers the planes of a stencil's tile into shared memory, with their halos, a cell at a time.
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
class gathered_ring {
  using T = typename Problem::input;
  using tiling = stencil_tiling<Problem>;
  using tuning = stencil_tuning<Problem>;
  static constexpr int depth = tuning::patch.planes;  // of a step

  static constexpr int source_unit = tuning::is_plain ? sizeof(T) : 1;  // bytes save an instruction

 public:
  /// A barrier must follow.
  __device__ __forceinline__ gathered_ring(const Problem& p, const tiling& how,
                                           const stencil_tile& tile)
      : p_(p),
        how_(how),
        last_row_(tile.rows + 2 * tiling::halo_y),
        last_plane_(round_up(tile.planes, depth) + 2 * tiling::halo_z) {
    const index_t z = tile.z - tiling::halo_z;
    const index_t y = tile.y - tiling::halo_y;
    tabulate(plane_sources(), last_plane_, z, p.shape[0], how.plane_size);
    tabulate(row_sources(), last_row_, y, p.shape[1], p.shape[2]);
    if (p.edges.is_constant) {
      fill(0, how.ring_bytes);
      row_ = static_cast<int>(greater(-y, 0));
      last_row_ = static_cast<int>(lesser(p.shape[1] - y, last_row_));
      first_plane_ = static_cast<int>(greater(-z, 0));
      last_plane_ = static_cast<int>(lesser(p.shape[0] - z, last_plane_));
    }

    // The threads take the columns in turn. One that is left over, or whose column holds the
    // boundary's constant, gets no row.
    const int cols = tile.cols + 2 * tiling::halo_x;
    const int col = thread_x() % cols;
    source_ = p.edges.source(tile.x - tiling::halo_x + col, p.shape[2]) * source_unit;
    offset_ = col * tuning::size;
    row_step_ = tuning::threads / cols;
    row_ = thread_x() < row_step_ * cols && source_ >= 0 ? row_ + thread_x() / cols : last_row_;
  }

  /// Loads the step's planes from number `first` on, over the oldest. The caller commits the copies
  /// and waits.
  __device__ __forceinline__ void load(int first) {
    slots<index_t, depth> columns;
    GRIDSTRIDE_UNROLL
    for (int d = 0; d < depth; ++d) {
      columns[d] = source_ + plane_sources()[first + d];
      if (!is_loaded(first + d)) fill(load_at_ + d * how_.plane_bytes, how_.plane_bytes);
    }
    if constexpr (tuning::gathers_async) {
      slots<const T*, depth> starts;
      GRIDSTRIDE_UNROLL
      for (int d = 0; d < depth; ++d)
        starts[d] = arch::computed_once(advanced(p_.in.data(), columns[d]));
      move<2>(
          first, [&](int d, index_t row) { return advanced(starts[d], row); },
          [](const T* from, T* to, bool wanted) { arch::copy_async<sizeof(T)>(to, from, wanted); });
    } else {
      move<tuning::scalar_loads>(
          first, [&](int d, index_t row) -> T { return p_.in[columns[d] + row]; },
          [](const T& value, T* to, bool wanted) {
            if (wanted) *to = value;
          });
    }
    load_at_ += depth * how_.plane_bytes;
    if (load_at_ == how_.ring_bytes) load_at_ = 0;
  }

  /// The planes that the next step reads.
  __device__ __forceinline__ stencil_window next_window() {
    const int slot = window_slot_;
    window_slot_ = slot + depth == tiling::slots ? 0 : slot + depth;
    return {.corner = dynamic_shared<std::byte>() + slot * how_.plane_bytes,
            .strides = {how_.plane_bytes, how_.row_bytes, sizeof(T)},
            .layout = window_layout::ring,
            .unwrapped = tiling::slots - slot,
            .jump = -how_.ring_bytes};
  }

 private:
  [[nodiscard]] __device__ index_t* plane_sources() const {
    return reinterpret_cast<index_t*>(dynamic_shared<std::byte>() + how_.sources_at);
  }
  [[nodiscard]] __device__ index_t* row_sources() const {
    return plane_sources() + tiling::plane_sources;
  }

  /// Gives the sources of `count` places from `first` on, along a dimension.
  __device__ __forceinline__ void tabulate(index_t* sources, int count, index_t first,
                                           index_t extent, index_t stride) const {
    GRIDSTRIDE_UNROLL_BY(1)
    for (int i = thread_x(); i < count; i += tuning::threads)
      sources[i] = greater(p_.edges.source(first + i, extent), 0) * (stride * source_unit);
  }

  /// A plane that is not loaded holds the boundary's constant, and its source is not used.
  [[nodiscard]] __device__ bool is_loaded(int plane) const {
    return plane >= first_plane_ && plane < last_plane_;
  }

  /// Sets part of the ring to the boundary's constant.
  __device__ __forceinline__ void fill(int offset, int bytes) const {
    GRIDSTRIDE_UNROLL_BY(1)
    for (int at = thread_x() * tuning::size; at < bytes; at += tuning::threads * tuning::size)
      *reinterpret_cast<T*>(dynamic_shared<std::byte>() + (offset + at)) = p_.edges.fill;
  }

  __device__ __forceinline__ static const T* advanced(const T* place, index_t bytes) {
    return reinterpret_cast<const T*>(reinterpret_cast<const std::byte*>(place) + bytes);
  }

  /// Takes this thread's rows `Rows` at a time, so that their loads are all in flight. `start`
  /// gives the load for a plane and a row's source, and `finish(load, cell, wanted)` completes it.
  /// A row past the end repeats the last, so that no load has a condition.
  template <int Rows, class Start, class Finish>
  __device__ __forceinline__ void move(int first_plane, Start start, Finish finish) const {
    const index_t* const sources = arch::computed_once_in_shared(row_sources());
    std::byte* const column =
        arch::computed_once_in_shared(dynamic_shared<std::byte>() + (load_at_ + offset_));
    GRIDSTRIDE_UNROLL_BY(1)
    for (int first = row_; first < last_row_; first += Rows * row_step_) {
      slots<decltype(start(0, 0)), Rows * depth> loads;
      GRIDSTRIDE_UNROLL
      for (int n = 0; n < Rows; ++n) {
        const index_t source =
            sources[n == 0 ? first : lesser(first + n * row_step_, last_row_ - 1)];
        GRIDSTRIDE_UNROLL
        for (int d = 0; d < depth; ++d) loads[n * depth + d] = start(d, source);
      }
      GRIDSTRIDE_UNROLL
      for (int n = 0; n < Rows; ++n) {
        const int row = first + n * row_step_;
        std::byte* const cells = arch::computed_once_in_shared(column + row * how_.row_bytes);
        GRIDSTRIDE_UNROLL
        for (int d = 0; d < depth; ++d) {
          finish(loads[n * depth + d], reinterpret_cast<T*>(cells + d * how_.plane_bytes),
                 row < last_row_ && is_loaded(first_plane + d));
        }
      }
    }
  }

  const Problem& p_;
  const tiling& how_;
  int last_row_;         // the end of the rows that are loaded
  int first_plane_ = 0;  // of those that are loaded
  int last_plane_;
  int load_at_ = 0;  // the offset in shared memory of the next plane to load
  int window_slot_ = 0;

  // This thread's column, and its rows.
  index_t source_ = 0;
  int offset_ = 0;  // in a row in shared memory
  int row_ = 0;     // the first
  int row_step_ = 0;
};

}  // namespace gridstride::detail
