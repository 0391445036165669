// A stencil's kernels. A block takes a tile of a plane, and in three dimensions marches through the
// planes with a ring of them in shared memory. Within a plane, a thread marches down some rows.
// That loop is unrolled, so the compiler keeps in registers whatever its outputs read more than
// once, and loads nothing that the function does not use.
#pragma once

#include <gridstride/algorithm/detail/stencil/element_loader.cuh>
#include <gridstride/algorithm/detail/stencil/plane_loader.cuh>
#include <gridstride/algorithm/detail/stencil/vector_loader.cuh>
#include <gridstride/arch/target.cuh>
#include <gridstride/device/grid_stride.cuh>
#include <gridstride/device/shared_memory.cuh>
#include <gridstride/runtime/detail/allocation.hpp>
#include <gridstride/runtime/launch.cuh>

#include <cstddef>
#include <type_traits>

namespace gridstride::detail {

template <class Problem, int Rows, int Cols>
using stencil_loader =
    std::conditional_t<(stencil_tiling<Problem>::width > 1), vector_loader<Problem, Rows, Cols>,
                       std::conditional_t<Problem::rank == 3, plane_loader<Problem, Rows, Cols>,
                                          element_loader<Problem, Rows, Cols>>>;

/// Computes `Across` outputs in each of the first `rows` of `Down` rows, from `(z, y, x)` on.
template <int Down, int Across, int Pitch, int Plane, class Problem>
__device__ __forceinline__ void compute_outputs(Problem& p, const typename Problem::input* center,
                                                plane_ring ring, int rows, index_t z, index_t y,
                                                index_t x) {
  using U = typename Problem::output;
  constexpr bool has_rows = has_contiguous_rows<typename Problem::output_view>;
  [[maybe_unused]] U* to = nullptr;
  if constexpr (has_rows) to = rows > 0 ? &p.element(p.out, z, y, x) : nullptr;
  GRIDSTRIDE_UNROLL
  for (int i = 0; i < Down; ++i) {
    if (i >= rows) return;
    slots<U, Across> results;
    GRIDSTRIDE_UNROLL
    for (int j = 0; j < Across; ++j)
      results[j] = p.compute(center + i * Pitch + j, Plane, Pitch, ring, z, y + i, x + j);

    if constexpr (has_rows) {
      if (Across > 1 && arch::is_aligned(to, access_bytes<U, Across>)) {
        store_vector<Across, arch::space::inferred>(to, results.items);
      } else {
        GRIDSTRIDE_UNROLL
        for (int j = 0; j < Across; ++j) to[j] = results[j];
      }
      to += p.ld(p.out);
    } else {
      GRIDSTRIDE_UNROLL
      for (int j = 0; j < Across; ++j) p.element(p.out, z, y + i, x + j) = results[j];
    }
  }
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

template <int Lanes, int Across, int Down, int Repeats, class Problem>
__global__ void __launch_bounds__(stencil_tuning::threads,
                                  arch::resident_blocks(stencil_tuning::threads,
                                                        stencil_tiling<Problem>::blocks_per_sm))
    stencil_kernel(Problem p, const extents<3> tiles, const index_t depth) {
  using T = typename Problem::input;
  using tiling = stencil_tiling<Problem>;
  constexpr stencil_radius r = Problem::radius();
  constexpr stencil_tile tile{Lanes, Across, Down, Repeats};
  constexpr int pitch = tiling::pitch(tile);
  constexpr int plane = tiling::plane(tile);
  T* const ring = dynamic_shared<T>();

  const auto [tile_z, tile_y, tile_x] = this_block(tiles);
  const index_t first_z = p.margin(0, r.z) + tile_z * depth;
  const index_t last_z = lesser(first_z + depth, p.shape[0] - p.margin(0, r.z));
  const index_t first_y = p.margin(1, r.y) + tile_y * tiling::rows(tile);
  const index_t first_x = tile_x * tiling::cols(tile);
  const stencil_loader<Problem, tiling::rows(tile), tiling::cols(tile)> loader(p, first_y, first_x,
                                                                               ring);

  // The tile's outputs, and among their columns those that are whole groups of `Across`.
  const auto rows =
      static_cast<int>(lesser(p.shape[1] - p.margin(1, r.y) - first_y, tiling::rows(tile)));
  const int margin = p.margin(2, r.x);
  const auto first_col = static_cast<int>(greater(margin - first_x, 0));
  const auto last_col = static_cast<int>(lesser(p.shape[2] - margin - first_x, tiling::cols(tile)));
  const int first_whole = round_up(first_col, Across);
  const int last_whole = greater(last_col / Across * Across, first_whole);

  const auto compute_plane = [&](index_t z, int slot) {
    const auto compute = [&]<int Rows, int Cols>(int row, int col) {
      const T* const center =
          ring + slot * plane + (row + tiling::halo_y) * pitch + tiling::halo_x + col;
      compute_outputs<Rows, Cols, pitch, plane>(p, center, {slot, tiling::planes}, rows - row, z,
                                                first_y + row, first_x + col);
    };
    GRIDSTRIDE_UNROLL_BY(2)
    for (int repeat = 0; repeat < Repeats; ++repeat) {
      const int col = (repeat * Lanes + thread_x() % Lanes) * Across;
      if (col >= first_whole && col < last_whole)
        compute.template operator()<Down, Across>(thread_x() / Lanes * Down, col);
    }
    if constexpr (Across > 1) {
      if (first_col == first_whole && last_col == last_whole) return;
      GRIDSTRIDE_UNROLL_BY(1)
      for (int i = thread_x(); i < rows * 2 * Across; i += stencil_tuning::threads) {
        const int col = i % Across + (i / Across % 2 == 0 ? first_whole - Across : last_whole);
        if (col >= first_col && col < last_col)
          compute.template operator()<1, 1>(i / (2 * Across), col);
      }
    }
  };

  begin_kernel();
  if constexpr (Problem::rank < 3) {
    loader.load(ring, 0);
    arch::commit_copies();
    arch::wait_copies<0>();
    __syncthreads();
    compute_plane(0, 0);
  } else {
    // A step loads a plane into the slot that the step before has finished with, and meanwhile
    // computes the plane that lies `lag` behind it. The first steps only load.
    constexpr int lag = r.z + tiling::loading_planes;
    constexpr int prefetched = stencil_tuning::prefetched_planes;
    const auto planes = static_cast<int>(last_z - first_z);
    GRIDSTRIDE_UNROLL_BY(1)
    for (int step = -r.z, slot = 0; step < planes + lag; ++step) {
      if (step >= lag) {
        arch::wait_copies<tiling::loading_planes - 1>();
        __syncthreads();
      }
      if (step + prefetched < planes + r.z) loader.prefetch(first_z + step + prefetched);
      if (step < planes + r.z) loader.load(ring + slot * plane, first_z + step);
      arch::commit_copies();
      if (step >= lag)
        compute_plane(first_z + step - lag, slot - lag + (slot < lag ? tiling::planes : 0));
      slot = slot + 1 == tiling::planes ? 0 : slot + 1;
    }
  }
}

/// For a radius that shared memory cannot hold: the first pass copies the input with its boundary
/// around it, and the second reads neighbours from that.
template <class Problem>
__global__ void padded_stencil_kernel(Problem p, typename Problem::input* const copy,
                                      const extents<3> padded, const bool first_pass) {
  constexpr stencil_radius r = Problem::radius();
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
      p.element(p.out, k - r.z, j - r.y, i - r.x) =
          p.compute(here, padded[1] * padded[2], padded[2], {}, k - r.z, j - r.y, i - r.x);
    }
  }
}

template <int Lanes, int Across, int Down, int Repeats, class Problem>
void run_tiled_stencil(const Problem& p, const exec& on) {
  using tiling = stencil_tiling<Problem>;
  using tuning = stencil_tuning;
  constexpr stencil_radius r = Problem::radius();
  constexpr stencil_tile tile{Lanes, Across, Down, Repeats};
  const index_t planes = p.shape[0] - 2 * p.margin(0, r.z);
  const index_t rows = p.shape[1] - 2 * p.margin(1, r.y);
  if (planes <= 0 || rows <= 0) return;

  const index_t down = ceil_div(rows, tiling::rows(tile));
  const index_t across = ceil_div(p.shape[2], tiling::cols(tile));
  const index_t resident = device_attribute(cudaDevAttrMultiProcessorCount) *
                           lesser(device_attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor) /
                                      (tiling::bytes(tile) + 1024),
                                  tiling::blocks_per_sm);
  const index_t depth = march_depth(planes, r.z, down * across, greater(resident, 1));
  const extents tiles{ceil_div(planes, depth), down, across};
  enqueue_all("stencil", stencil_kernel<Lanes, Across, Down, Repeats, stub::arg<Problem>>,
              tiles.size(), tuning::threads, bytes_of<std::byte>(tiling::bytes(tile)), on, p, tiles,
              ceil_div(planes, tiles[0]));
}

template <class Problem>
void run_stencil(const Problem& p, const exec& on) {
  using T = typename Problem::input;
  using tiling = stencil_tiling<Problem>;
  using tuning = stencil_tuning;
  constexpr stencil_radius r = Problem::radius();
  constexpr stencil_tile wide = tiling::wide();
  constexpr stencil_tile narrow = tiling::narrow();
  if (p.shape.size() == 0) return;

  if constexpr (tiling::bytes(wide) <= tuning::most_bytes &&
                alignof(T) <= arch::dynamic_shared_alignment) {
    if constexpr (narrow.lanes < wide.lanes && tiling::bytes(narrow) <= tuning::most_bytes) {
      if (p.shape[2] <= tiling::cols(wide) * tuning::narrow_eighths / 8)
        return run_tiled_stencil<narrow.lanes, narrow.across, narrow.down, narrow.repeats>(p, on);
    }
    run_tiled_stencil<wide.lanes, wide.across, wide.down, wide.repeats>(p, on);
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
