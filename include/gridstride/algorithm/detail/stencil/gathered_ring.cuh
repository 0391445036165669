// Gathers the planes of a stencil's tile into shared memory, with their halos, a cell at a time.
#pragma once

#include <gridstride/algorithm/detail/stencil/tabled_ring.cuh>

#include <cstddef>

namespace gridstride::detail {

template <class Problem>
class gathered_ring : public tabled_ring<Problem> {
  using ring = tabled_ring<Problem>;
  using T = typename Problem::input;
  using tiling = stencil_tiling<Problem>;
  using tuning = stencil_tuning<Problem>;
  using ring::how_;
  using ring::last_row_;
  using ring::p_;
  using ring::row_;
  using ring::row_step_;
  static constexpr int depth = tuning::patch.planes;

 public:
  /// A barrier must follow.
  __device__ __forceinline__ gathered_ring(const Problem& p, const tiling& how,
                                           const stencil_tile& tile)
      : ring(p, how, tile) {
    const int cols = tile.cols + 2 * tiling::halo_x;
    const int col = thread_x() % cols;
    const index_t source = p.edges.source(tile.x - tiling::halo_x + col, p.shape[2]);
    source_ = source * ring::source_unit;
    offset_ = col * tuning::size;
    ring::share_rows(cols, source >= 0);
  }

  /// Loads the step's planes from number `first` on, over the oldest. The caller commits the copies
  /// and waits.
  __device__ __forceinline__ void load(int first) {
    slots<index_t, depth> columns;
    GRIDSTRIDE_UNROLL
    for (int d = 0; d < depth; ++d) {
      columns[d] = source_ + ring::plane_sources()[first + d];
      if (!ring::is_loaded(first + d))
        ring::fill(ring::load_at_ + d * how_.plane_bytes, how_.plane_bytes);
    }
    if constexpr (tuning::gathers_async) {
      slots<const T*, depth> starts;
      GRIDSTRIDE_UNROLL
      for (int d = 0; d < depth; ++d)
        starts[d] = arch::computed_once(ring::advanced(p_.in.data(), columns[d]));
      move<2>(
          first, [&](int d, index_t row) { return ring::advanced(starts[d], row); },
          [](const T* from, T* to, bool wanted) { arch::copy_async<sizeof(T)>(to, from, wanted); });
    } else {
      move<tuning::scalar_loads>(
          first, [&](int d, index_t row) -> T { return p_.in[columns[d] + row]; },
          [](const T& value, T* to, bool wanted) {
            if (wanted) *to = value;
          });
    }
    ring::advance();
  }

 private:
  /// Takes this thread's rows `Rows` at a time, so that their loads are all in flight. `start`
  /// gives the load for a plane and a row's source, and `finish(load, cell, wanted)` completes it.
  /// A row past the end repeats the last, so that no load has a condition.
  template <int Rows, class Start, class Finish>
  __device__ __forceinline__ void move(int first_plane, Start start, Finish finish) const {
    const index_t* const sources = arch::computed_once_in_shared(ring::row_sources());
    std::byte* const column =
        arch::computed_once_in_shared(dynamic_shared<std::byte>() + (ring::load_at_ + offset_));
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
                 row < last_row_ && ring::is_loaded(first_plane + d));
        }
      }
    }
  }

  // This thread's column.
  index_t source_;
  int offset_;  // in a row in shared memory
};

}  // namespace gridstride::detail
