// A stencil's kernels. Every problem has three dimensions here; those that the caller's lacks come
// first, and have a size of 1 and a radius of 0.
#pragma once

#include <gridstride/algorithm/detail/stencil/boundary.cuh>
#include <gridstride/algorithm/neighbors.cuh>
#include <gridstride/arch/async_copy.cuh>
#include <gridstride/core/callable.hpp>
#include <gridstride/core/matrix.hpp>
#include <gridstride/device/grid_stride.cuh>
#include <gridstride/device/shared_memory.cuh>
#include <gridstride/runtime/detail/allocation.hpp>
#include <gridstride/runtime/launch.cuh>

#include <cstddef>

namespace gridstride::detail {

struct stencil_box {
  [[nodiscard]] __host__ __device__ constexpr index_t size() const { return index_t{z} * y * x; }
  [[nodiscard]] __host__ __device__ constexpr stencil_box with_halo(stencil_box r) const {
    return {z + 2 * r.z, y + 2 * r.y, x + 2 * r.x};
  }

  int z;
  int y;
  int x;
};

struct stencil_tuning {
  static constexpr int threads = 256;

  // At `wanted_bytes`, four tiles fit on an H100's SM. A tile that cannot shrink so far may take
  // `most_bytes`, which every supported GPU has.
  static constexpr index_t wanted_bytes = 48 << 10;
  static constexpr index_t most_bytes = 64 << 10;

  /// Rows are long enough to coalesce, and the halos that tiles share come from L2.
  static constexpr stencil_box tile(int rank, stencil_box radius, index_t element_bytes) {
    stencil_box t = rank == 1   ? stencil_box{1, 1, 4096}
                    : rank == 2 ? stencil_box{1, 64, 64}
                                : stencil_box{8, 16, 64};
    while (t.with_halo(radius).size() * element_bytes > wanted_bytes && t.size() > threads) {
      const bool is_tall = t.y * t.x > threads && t.y >= 2 * t.z;
      if (t.x > warp_size && t.x >= 4 * t.y) t.x /= 2;
      else if (is_tall || t.z == 1) t.y /= 2;
      else t.z /= 2;
    }
    return t;
  }
};

/// `Swapped` is for column-major matrices, whose two dimensions are in the other order here.
template <int Radius, int Rank, bool Swapped, class In, class Out, class F>
struct stencil_problem {
  using input = typename In::value_type;
  static constexpr int rank = Rank;
  __host__ __device__ static constexpr stencil_box radius() {
    return {Rank >= 3 ? Radius : 0, Rank >= 2 ? Radius : 0, Radius};
  }

  template <class View>
  __device__ __forceinline__ decltype(auto) element(const View& view, index_t z, index_t y,
                                                    index_t x) const {
    if constexpr (matrix<View>) return view(y, x);
    else return view[z * (shape[1] * shape[2]) + (y * shape[2] + x)];
  }

  /// Whether an output lies at `i` along `dimension`, where the radius is `r`.
  [[nodiscard]] __device__ __forceinline__ bool is_output(index_t i, int dimension, int r) const {
    const int margin = edges.rule == boundary::rule::skip ? r : 0;
    return i >= margin && i < shape[dimension] - margin;
  }

  __device__ __forceinline__ void write(const input* center, index_t z_stride, index_t y_stride,
                                        index_t z, index_t y, index_t x) {
    const neighbors<input, Rank> at(center, z_stride, Swapped ? 1 : y_stride,
                                    Swapped ? y_stride : 1);
    const auto result = [&] {
      if constexpr (requires { f(at); }) return f(at);
      else if constexpr (Rank == 1) return call(f, at, x);
      else if constexpr (Rank == 2) return call(f, at, Swapped ? x : y, Swapped ? y : x);
      else return call(f, at, z, y, x);
    };
    element(out, z, y, x) = convert<typename Out::value_type>(result());
  }

  In in;
  Out out;
  extents<3> shape;
  any_boundary<input> edges;
  F f;
};

/// Starts copying an element into shared memory, with `cp.async` if its size allows.
template <class Problem, class T>
__device__ __forceinline__ void stage_element(const Problem& p, T* to, index_t z, index_t y,
                                              index_t x, bool is_fill) {
  if constexpr (stored_view<decltype(p.in)> && sizeof(T) == alignof(T) && sizeof(T) >= 4 &&
                sizeof(T) <= 16) {
    arch::copy_async<sizeof(T)>(to, &p.element(p.in, z, y, x), !is_fill);
    if (is_fill) *to = p.edges.fill;
  } else {
    *to = is_fill ? p.edges.fill : p.element(p.in, z, y, x);
  }
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// A thread takes a (y, x) position and marches through the tile along z. The boundary rule is thus
/// applied once for each position, and the compiler can keep the neighbours along z in registers.
template <int Depth, int Height, int Width, class Problem>
__global__ void __launch_bounds__(stencil_tuning::threads)
    stencil_kernel(Problem p, const extents<3> tiles) {
  using T = typename Problem::input;
  constexpr stencil_box r = Problem::radius();
  constexpr stencil_box staged = stencil_box{Depth, Height, Width}.with_halo(r);
  constexpr int plane = staged.y * staged.x;
  T* const shared = dynamic_shared<T>();
  begin_kernel();
  for (const auto [tile_z, tile_y, tile_x] : each_block(tiles)) {
    const index_t z0 = tile_z * Depth;
    const index_t y0 = tile_y * Height;
    const index_t x0 = tile_x * Width;
    const auto source = [&](index_t i, int dimension, int radius) {
      return p.edges.source(lesser(i, p.shape[dimension] - 1 + radius), p.shape[dimension]);
    };
    const bool is_interior_in_z = z0 >= r.z && z0 + Depth + r.z <= p.shape[0];

    GRIDSTRIDE_UNROLL_BY(Depth == 1 ? 4 : 1)
    for (int cell = thread_x(); cell < plane; cell += stencil_tuning::threads) {
      const index_t y = Problem::rank < 2 ? 0 : source(y0 - r.y + cell / staged.x, 1, r.y);
      const index_t x = source(x0 - r.x + cell % staged.x, 2, r.x);
      if (Problem::rank < 3 || is_interior_in_z) {
        GRIDSTRIDE_UNROLL
        for (int k = 0; k < staged.z; ++k)
          stage_element(p, shared + k * plane + cell, z0 - r.z + k, greater(y, 0), greater(x, 0),
                        (y | x) < 0);
      } else {
        for (int k = 0; k < staged.z; ++k) {
          const index_t z = source(z0 - r.z + k, 0, r.z);
          stage_element(p, shared + k * plane + cell, greater(z, 0), greater(y, 0), greater(x, 0),
                        (z | y | x) < 0);
        }
      }
    }
    arch::commit_copies();
    arch::wait_copies<0>();
    __syncthreads();

    GRIDSTRIDE_UNROLL_BY(Depth == 1 ? 4 : 1)
    for (int cell = thread_x(); cell < Height * Width; cell += stencil_tuning::threads) {
      const int row = cell / Width;
      const int col = cell % Width;
      if (!p.is_output(y0 + row, 1, r.y) || !p.is_output(x0 + col, 2, r.x)) continue;
      const T* const column = shared + (r.z * staged.y + r.y + row) * staged.x + r.x + col;
      GRIDSTRIDE_UNROLL
      for (int k = 0; k < Depth; ++k) {
        if (is_interior_in_z || p.is_output(z0 + k, 0, r.z))
          p.write(column + k * plane, plane, staged.x, z0 + k, y0 + row, x0 + col);
      }
    }
    __syncthreads();
  }
}

/// For a radius that shared memory cannot hold: the first pass copies the input with its boundary
/// around it, and the second reads neighbours from that.
template <class Problem>
__global__ void padded_stencil_kernel(Problem p, typename Problem::input* const copy,
                                      const extents<3> padded, const bool first_pass) {
  constexpr stencil_box r = Problem::radius();
  begin_kernel();
  for (const auto [k, j, i] : grid_stride(padded)) {
    auto* const here = copy + (k * padded[1] + j) * padded[2] + i;
    if (first_pass) {
      const index_t z = p.edges.source(k - r.z, p.shape[0]);
      const index_t y = p.edges.source(j - r.y, p.shape[1]);
      const index_t x = p.edges.source(i - r.x, p.shape[2]);
      *here = (z | y | x) < 0 ? p.edges.fill : p.element(p.in, z, y, x);
    } else if (p.is_output(k - r.z, 0, r.z) && p.is_output(j - r.y, 1, r.y) &&
               p.is_output(i - r.x, 2, r.x)) {
      p.write(here, padded[1] * padded[2], padded[2], k - r.z, j - r.y, i - r.x);
    }
  }
}

template <class Problem>
void run_stencil(const Problem& p, const exec& on) {
  using T = typename Problem::input;
  using tuning = stencil_tuning;
  constexpr stencil_box r = Problem::radius();
  constexpr stencil_box t = tuning::tile(Problem::rank, r, sizeof(T));
  constexpr std::size_t bytes = bytes_of<T>(t.with_halo(r).size());
  if (p.shape.size() == 0) return;

  if constexpr (bytes <= tuning::most_bytes && alignof(T) <= arch::dynamic_shared_alignment) {
    const extents tiles{ceil_div(p.shape[0], t.z), ceil_div(p.shape[1], t.y),
                        ceil_div(p.shape[2], t.x)};
    enqueue("stencil", stencil_kernel<t.z, t.y, t.x, stub::arg<Problem>>, tiles.size(),
            tuning::threads, bytes, on, p, tiles);
  } else {
    const extents padded{p.shape[0] + 2 * r.z, p.shape[1] + 2 * r.y, p.shape[2] + 2 * r.x};
    const allocation copy = scratch(bytes_of<T>(checked_size<T>("stencil", padded.size())), on);
    for (const bool first_pass : {true, false}) {
      enqueue("stencil", padded_stencil_kernel<stub::arg<Problem>>,
              ceil_div(padded.size(), tuning::threads), tuning::threads, 0, on, p,
              static_cast<T*>(copy.data()), padded, first_pass);
    }
  }
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
