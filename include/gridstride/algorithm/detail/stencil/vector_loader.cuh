// Copies the planes of a stencil's tile into shared memory in vectors, for 1- and 2-byte elements.
#pragma once

#include <gridstride/algorithm/detail/stencil/tiling.cuh>
#include <gridstride/arch/prefetch.cuh>
#include <gridstride/core/detail/small_divisor.hpp>
#include <gridstride/device/detail/fragment.cuh>

#include <cstddef>

namespace gridstride::detail {

/// Rows move in vectors, and the boundary rule is applied to each vector once for all planes. Only
/// the columns that lie past the ends of the input's rows go element by element.
template <class Problem, int Rows, int Cols>
class vector_loader {
  using T = typename Problem::input;
  using tiling = stencil_tiling<Problem>;
  static constexpr int threads = stencil_tuning::threads;
  static constexpr int width = tiling::width;
  static constexpr int pitch = Cols + 2 * tiling::halo_x;
  static constexpr int vectors = ceil_div((Rows + 2 * tiling::halo_y) * pitch / width, threads);

  static constexpr int in_flight = ceil_div(vectors, ceil_div(vectors, 3));

  // In place of the offset of a vector.
  static constexpr index_t filled = -1;
  static constexpr index_t absent = -2;

 public:
  /// The tile's first output is at `(y, x)`.
  __device__ __forceinline__ vector_loader(const Problem& p, index_t y, index_t x, T* /*ring*/)
      : p_(p),
        y_(y - tiling::halo_y),
        x_(x - tiling::halo_x),
        rows_(static_cast<int>(lesser(p.shape[1] - y, Rows)) + 2 * tiling::halo_y) {
    // The columns that are read, and among them those that are inside the input.
    const int first_read = tiling::halo_x - Problem::radius().x;
    const int last_read =
        tiling::halo_x + static_cast<int>(lesser(p.shape[2] - x, Cols)) + Problem::radius().x;
    const int first = static_cast<int>(greater(-x_, 0));
    last_ = static_cast<int>(lesser(p.shape[2] - x_, pitch));
    left_cols_ = greater(first - first_read, 0);
    edge_cols_ = left_cols_ + greater(last_read - last_, 0);
    if (edge_cols_ > 0) edge_divisor_ = small_divisor(edge_cols_);

    const bool is_interior = y_ >= 0 && y_ + rows_ <= p.shape[1];
    GRIDSTRIDE_UNROLL
    for (int v = 0; v < vectors; ++v) {
      const int row = cell(v) / pitch;
      const int col = cell(v) % pitch;
      const index_t from = is_interior ? y_ + row : source_row(lesser(row, rows_ - 1));
      offsets_[v] = row >= rows_ || col < first || col >= last_ ? absent
                    : from < 0                                  ? filled
                                                                : from * p.ld(p.in) + (x_ + col);
    }
  }

  __device__ __forceinline__ void prefetch(index_t z) const {
    if (z < 0 || z >= p_.shape[0]) return;
    const T* const plane = p_.input_from(z).data();
    GRIDSTRIDE_UNROLL
    for (int v = 0; v < vectors; ++v) {
      if (offsets_[v] >= 0) arch::prefetch_sector(plane + offsets_[v]);
    }
  }

  /// `z` may lie outside the input. A barrier must follow.
  __device__ __forceinline__ void load(T* plane, index_t z) const {
    if constexpr (Problem::rank == 3) z = p_.edges.source(z, p_.shape[0]);
    if (z >= 0) load_vectors(plane, p_.input_from(z));
    if (p_.edges.is_constant) fill_vectors(plane, z < 0);
    if (edge_cols_ > 0) load_edges(plane, z);
  }

 private:
  /// Where this thread's vector `v` lies in a plane of the tile.
  __device__ static int cell(int v) { return (v * threads + thread_x()) * width; }

  /// The elements of that vector that are inside the input's rows.
  [[nodiscard]] __device__ int count(int v) const { return lesser(last_ - cell(v) % pitch, width); }

  [[nodiscard]] __device__ __forceinline__ index_t source_row(int row) const {
    return Problem::rank < 2 ? 0 : p_.edges.source(y_ + row, p_.shape[1]);
  }

  __device__ __forceinline__ void load_vectors(T* plane, span<const T> in) const {
    using slice = gathered_slice<in_flight, width>;
    GRIDSTRIDE_UNROLL
    for (int first = 0; first < vectors; first += in_flight) {
      slice mine{};
      GRIDSTRIDE_UNROLL
      for (int v = 0; v < lesser(in_flight, vectors - first); ++v) {
        mine.starts[v] = offsets_[first + v];
        mine.counts[v] = offsets_[first + v] >= 0 ? count(first + v) : 0;
      }
      const fragment_of<span<const T>, slice> loaded(in, mine);
      GRIDSTRIDE_UNROLL
      for (int v = 0; v < in_flight; ++v) {
        T* const to = plane + cell(first + v);
        if (mine.count(v) == width) {
          store_vector<width, arch::space::shared>(to,
                                                   reinterpret_cast<const T*>(loaded.vector(v)));
        } else if (mine.count(v) > 0) {
          GRIDSTRIDE_UNROLL
          for (int j = 0; j < width - 1; ++j) {
            if (j < mine.count(v)) to[j] = loaded[v * width + j];
          }
        }
      }
    }
  }

  __device__ __forceinline__ void fill_vectors(T* plane, bool all) const {
    GRIDSTRIDE_UNROLL
    for (int v = 0; v < vectors; ++v) {
      if (offsets_[v] == absent || (offsets_[v] != filled && !all)) continue;
      GRIDSTRIDE_UNROLL_BY(1)
      for (int j = 0; j < count(v); ++j) plane[cell(v) + j] = p_.edges.fill;
    }
  }

  __device__ __forceinline__ void load_edges(T* plane, index_t z) const {
    constexpr int together = 2;
    const int cells = rows_ * edge_cols_;
    GRIDSTRIDE_UNROLL_BY(1)
    for (int first = thread_x(); first < cells; first += together * threads) {
      slots<T, together> values;
      int places[static_cast<std::size_t>(together)];
      GRIDSTRIDE_UNROLL
      for (int n = 0; n < together; ++n) {
        const int i = first + n * threads < cells ? first + n * threads : first;
        const int row = Problem::rank < 2 ? 0 : i / edge_divisor_;
        const int edge = i - row * edge_cols_;
        const int col =
            edge + (edge < left_cols_ ? tiling::halo_x - Problem::radius().x : last_ - left_cols_);
        const index_t y = source_row(row);
        const index_t x = p_.edges.source(x_ + col, p_.shape[2]);
        values[n] = (z | y | x) < 0 ? p_.edges.fill : p_.element(p_.in, z, y, x);
        places[n] = row * pitch + col;
      }
      GRIDSTRIDE_UNROLL
      for (int n = 0; n < together; ++n) plane[places[n]] = values[n];
    }
  }

  const Problem& p_;
  index_t y_;  // of the plane's first cell
  index_t x_;
  int rows_;
  int last_;  // the column after the last that is inside the input
  int left_cols_;
  int edge_cols_;
  small_divisor edge_divisor_;
  index_t offsets_[static_cast<std::size_t>(vectors)];  // in a plane of the input
};

}  // namespace gridstride::detail
