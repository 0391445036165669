// Copies the planes of a three-dimensional stencil's tile into shared memory element by element.
// The boundary rule is applied to each cell once for all planes, so edges cost no more than the
// interior.
#pragma once

#include <gridstride/algorithm/detail/stencil/tiling.cuh>
#include <gridstride/arch/async_copy.cuh>

#include <cstddef>
#include <cstdint>

namespace gridstride::detail {

template <class Problem, int Rows, int Cols>
class plane_loader {
  using T = typename Problem::input;
  using tiling = stencil_tiling<Problem>;
  static constexpr int threads = stencil_tuning::threads;
  static constexpr int pitch = Cols + 2 * tiling::halo_x;
  static constexpr int cells = (Rows + 2 * tiling::halo_y) * pitch;
  static constexpr int count = ceil_div(cells, threads);

  // In place of the offset of a cell that is constant, or that no output reads.
  static constexpr index_t absent = -1;

 public:
  /// The tile's first output is at `(y, x)`. A constant boundary is written to every plane of
  /// `ring` now.
  __device__ __forceinline__ plane_loader(const Problem& p, index_t y, index_t x, T* ring)
      : p_(p), y_(y - tiling::halo_y), x_(x - tiling::halo_x) {
    const bool is_interior =
        y_ >= 0 && x_ >= 0 && y_ + cells / pitch <= p.shape[1] && x_ + pitch <= p.shape[2];
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < count; ++i) {
      const int cell = i * threads + thread_x();
      offsets_[i] = static_cast<std::uint32_t>(cell >= cells ? absent
                                               : is_interior ? (y_ + cell / pitch) * p.shape[2] +
                                                                   x_ + cell % pitch
                                                             : offset_of(cell));
    }
    if (!p.edges.is_constant || is_interior) return;
    GRIDSTRIDE_UNROLL_BY(1)
    for (int slot = 0; slot < tiling::planes; ++slot) fill(ring + slot * cells);
  }

  __device__ __forceinline__ void prefetch(index_t /*z*/) const {}

  /// `z` may lie outside the input. The caller commits the copies and waits.
  __device__ __forceinline__ void load(T* plane, index_t z) const {
    const index_t size = p_.shape[1] * p_.shape[2];
    z = p_.edges.source(z, p_.shape[0]);
    if (z < 0) return fill(plane);
    if (size > UINT32_MAX) {
      GRIDSTRIDE_UNROLL_BY(1)
      for (int cell = thread_x(); cell < cells; cell += threads) {
        if (const index_t offset = offset_of(cell); offset != absent)
          plane[cell] = p_.in[z * size + offset];
      }
      return;
    }
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < count; ++i) {
      T* const to = plane + i * threads + thread_x();
      const bool is_wanted = offsets_[i] != static_cast<std::uint32_t>(absent);
      if constexpr (tiling::is_async && is_span<typename Problem::input_view>)
        arch::copy_async<sizeof(T)>(to, arch::computed_once(p_.in.data() + z * size) + offsets_[i],
                                    is_wanted);
      else if (is_wanted) *to = p_.in[z * size + offsets_[i]];
    }
  }

 private:
  [[nodiscard]] __device__ __forceinline__ index_t offset_of(int cell) const {
    const index_t y = y_ + cell / pitch;
    const index_t x = x_ + cell % pitch;
    if (y >= p_.shape[1] + tiling::halo_y || x >= p_.shape[2] + tiling::halo_x) return absent;
    const index_t row = p_.edges.source(y, p_.shape[1]);
    const index_t col = p_.edges.source(x, p_.shape[2]);
    return (row | col) < 0 ? absent : row * p_.shape[2] + col;
  }

  /// A thread fills the cells that it loads, so its own order of accesses is enough.
  __device__ __forceinline__ void fill(T* plane) const {
    GRIDSTRIDE_UNROLL_BY(1)
    for (int cell = thread_x(); cell < cells; cell += threads) plane[cell] = p_.edges.fill;
  }

  const Problem& p_;
  index_t y_;  // of the plane's first cell
  index_t x_;
  std::uint32_t offsets_[static_cast<std::size_t>(
      count)];  // in a plane of the input, unless that is too large
};

}  // namespace gridstride::detail
