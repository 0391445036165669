// A stencil's kernels. A block takes a tile of a plane, and in three dimensions marches through the
// planes with a ring of them in shared memory. Within a plane, a thread marches down some rows.
// That loop is unrolled, so the compiler keeps in registers whatever its outputs read more than
// once, and loads nothing that the function does not use.
#pragma once

#include <gridstride/algorithm/detail/stencil/element_loader.cuh>
#include <gridstride/algorithm/detail/stencil/vector_loader.cuh>
#include <gridstride/device/grid_stride.cuh>
#include <gridstride/device/shared_memory.cuh>
#include <gridstride/runtime/detail/allocation.hpp>
#include <gridstride/runtime/launch.cuh>

#include <cstddef>
#include <type_traits>

namespace gridstride::detail {

/// Computes `Across` outputs in each of the first `rows` of `Down` rows, from `(z, y, x)` on.
template <int Down, int Across, int Pitch, int Plane, class Problem>
__device__ __forceinline__ void compute_outputs(Problem& p, const typename Problem::input* center,
                                                plane_ring ring, int rows, index_t z, index_t y,
                                                index_t x) {
  using U = typename Problem::output;
  GRIDSTRIDE_UNROLL
  for (int i = 0; i < Down; ++i) {
    if (i >= rows) return;
    slots<U, Across> results;
    GRIDSTRIDE_UNROLL
    for (int j = 0; j < Across; ++j)
      results[j] = p.compute(center + i * Pitch + j, Plane, Pitch, ring, z, y + i, x + j);

    if constexpr (Across > 1 && has_contiguous_rows<typename Problem::output_view>) {
      U* const to = &p.element(p.out, z, y + i, x);
      if (arch::is_aligned(to, access_bytes<U, Across>)) {
        store_vector<Across, arch::space::inferred>(to, results.items);
        continue;
      }
    }
    GRIDSTRIDE_UNROLL
    for (int j = 0; j < Across; ++j) p.element(p.out, z, y + i, x + j) = results[j];
  }
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

template <int Lanes, int Across, int Down, int Repeats, class Problem>
__global__ void __launch_bounds__(stencil_tuning::threads, stencil_tiling<Problem>::blocks_per_sm)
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
  const std::conditional_t<(tiling::width > 1),
                           vector_loader<Problem, tiling::rows(tile), tiling::cols(tile)>,
                           element_loader<Problem, tiling::rows(tile), tiling::cols(tile)>>
      loader(p, first_y, first_x);

  const int row = thread_x() / Lanes * Down;
  const auto rows = static_cast<int>(lesser(p.shape[1] - p.margin(1, r.y) - first_y - row, Down));
  const auto compute_plane = [&](index_t z, int slot) {
    const plane_ring wrap{slot, tiling::planes};
    GRIDSTRIDE_UNROLL_BY(2)
    for (int repeat = 0; repeat < Repeats; ++repeat) {
      const int col = (repeat * Lanes + thread_x() % Lanes) * Across;
      const T* const center = ring + slot * plane + (row + r.y) * pitch + tiling::halo_x + col;
      const index_t x = first_x + col;
      if (p.is_output(x, 2, r.x) && p.is_output(x + Across - 1, 2, r.x)) {
        compute_outputs<Down, Across, pitch, plane>(p, center, wrap, rows, z, first_y + row, x);
      } else if (Across > 1 && x < p.shape[2]) {
        GRIDSTRIDE_UNROLL_BY(1)
        for (int i = 0; i < rows * Across; ++i) {
          if (p.is_output(x + i % Across, 2, r.x))
            compute_outputs<1, 1, pitch, plane>(p, center + i / Across * pitch + i % Across, wrap,
                                                1, z, first_y + row + i / Across, x + i % Across);
        }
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
  const index_t sms = device_attribute(cudaDevAttrMultiProcessorCount);
  const auto depth_for = [&](index_t blocks) {
    return ceil_div(planes, ceil_div(blocks, down * across));
  };
  const index_t wanted = greater(depth_for(tuning::blocks_per_sm * sms),
                                 lesser(depth_for(3 * sms), tuning::radii_in_march * r.z));
  const index_t depth = lesser(wanted, 1 << 30);  // the kernel counts its steps in an int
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
