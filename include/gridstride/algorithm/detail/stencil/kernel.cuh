// A stencil's kernels. A block takes a tile of a plane, and in three dimensions marches through the
// planes with a ring of them in shared memory. A thread computes a patch of neighbouring outputs in
// unrolled code, so the compiler keeps in registers whatever they read more than once, and loads
// nothing that the function does not use.
#pragma once

#include <gridstride/algorithm/detail/stencil/congruent_ring.cuh>
#include <gridstride/algorithm/detail/stencil/gathered_ring.cuh>
#include <gridstride/algorithm/detail/stencil/outputs.cuh>
#include <gridstride/algorithm/detail/stencil/plan.cuh>
#include <gridstride/algorithm/detail/stencil/tile_search.cuh>
#include <gridstride/algorithm/detail/stencil/word_ring.cuh>
#include <gridstride/device/grid_stride.cuh>
#include <gridstride/runtime/detail/allocation.hpp>
#include <gridstride/runtime/launch.cuh>

#include <type_traits>

namespace gridstride::detail {

__device__ __forceinline__ void await_planes() {
  arch::commit_copies();
  arch::wait_copies<0>();
  __syncthreads();
}

/// In one or two dimensions, a tile has one plane.
template <class Problem>
__device__ __forceinline__ void compute_plane(congruent_ring<Problem>& ring,
                                              tile_outputs<Problem>& outputs) {
  ring.load_next();
  await_planes();
  if (ring.has_rows_to_extend()) {
    ring.extend_next();
    __syncthreads();
  }
  outputs.compute(ring.next_window(0), 0);
  if constexpr (stencil_tuning<Problem>::stages_output) __syncthreads();
  outputs.store(0);
}

/// A step computes its planes, and then starts loading into the slots that it has finished with.
/// Those loads have the whole of the next step to arrive. The first two steps only load.
template <class Problem>
__device__ __forceinline__ void march(congruent_ring<Problem>& ring, tile_outputs<Problem>& outputs,
                                      int planes) {
  using tiling = stencil_tiling<Problem>;
  constexpr int depth = stencil_tuning<Problem>::patch.planes;
  GRIDSTRIDE_UNROLL_BY(1)
  for (int first = -2 * depth; first < planes; first += depth) {
    if (first >= 0) outputs.compute(ring.next_window(first), first);
    await_planes();

    // A load into a register would wait behind the copies, so the rows are extended first.
    GRIDSTRIDE_UNROLL_BY(1)
    while (ring.has_rows_to_extend() && ring.extended() < ring.loaded()) ring.extend_next();
    const int wanted = lesser(first + depth + tiling::slots, planes + 2 * tiling::halo_z);
    GRIDSTRIDE_UNROLL_BY(1)
    while (ring.loaded() < wanted) ring.load_next();
    if (first >= 0) outputs.store(first);
    if (stencil_tuning<Problem>::stages_output || ring.has_rows_to_extend()) __syncthreads();
  }
}

/// A step computes its planes, and loads those that the next one adds. So the first few only load.
/// Copies have spare slots, and arrive meanwhile. Other loads wait for the oldest planes' slots.
template <class Problem>
__device__ __forceinline__ void march(gathered_ring<Problem>& ring, tile_outputs<Problem>& outputs,
                                      int planes) {
  constexpr bool loads_ahead = stencil_tiling<Problem>::loads_ahead;
  constexpr int depth = stencil_tuning<Problem>::patch.planes;
  constexpr int lead = 2 * Problem::radius().z + depth;
  __syncthreads();
  GRIDSTRIDE_UNROLL_BY(1)
  for (int first = -lead; first < planes; first += depth) {
    const bool has_next = first + depth < planes;
    if (first >= 0) await_planes();
    if (loads_ahead && has_next) ring.load(first + lead);
    if (first >= 0) {
      outputs.compute(ring.next_window(), first);
      if (stencil_tuning<Problem>::stages_output || !loads_ahead) __syncthreads();
      outputs.store(first);
    }
    if (!loads_ahead && has_next) ring.load(first + lead);
  }
}

/// A word ring loads through registers. A thread starts its loads as soon as it has computed its
/// patches, so they arrive while the block waits at the barrier and stores the outputs.
template <class Problem>
__device__ __forceinline__ void march(word_ring<Problem>& ring, tile_outputs<Problem>& outputs,
                                      int planes) {
  constexpr int depth = stencil_tuning<Problem>::patch.planes;
  constexpr int lead = 2 * Problem::radius().z + depth;
  GRIDSTRIDE_UNROLL_BY(1)
  for (int first = -lead; first < planes; first += depth) {
    __syncthreads();
    if (first >= 0) outputs.compute(ring.next_window(), first);
    ring.load(first + lead, first + depth < planes, [&] {
      __syncthreads();
      if (first >= 0) outputs.store(first);
    });
  }
}

template <class Problem>
using stencil_ring =
    std::conditional_t<stencil_tuning<Problem>::gathers_words, word_ring<Problem>,
                       std::conditional_t<stencil_tuning<Problem>::gathers, gathered_ring<Problem>,
                                          congruent_ring<Problem>>>;

namespace GRIDSTRIDE_DETAIL_PER_TU {

template <class Problem>
__global__ void __launch_bounds__(stencil_tuning<Problem>::threads,
                                  stencil_tuning<Problem>::bound_blocks)
    stencil_kernel(Problem p, const stencil_plan<Problem> plan) {
  const stencil_tile tile = plan.tile(p, static_cast<int>(blockIdx.x));
  stencil_ring<Problem> ring(p, plan.tiling, tile);
  tile_outputs<Problem> outputs(p, plan.tiling, tile);
  begin_kernel();
  if constexpr (Problem::rank < 3) compute_plane(ring, outputs);
  else march(ring, outputs, tile.planes);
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
      constexpr index_t size = sizeof *here;
      const stencil_window window{reinterpret_cast<const std::byte*>(here),
                                  {padded[1] * padded[2] * size, padded[2] * size, size}};
      p.element(p.out, k - r.z, j - r.y, i - r.x) =
          p.compute(window, {}, k - r.z, j - r.y, i - r.x);
    }
  }
}

template <class Problem>
void run_tiled_stencil(const Problem& p, const tile_shape& shape, const exec& on) {
  const stencil_plan<Problem> plan(p, shape);
  enqueue_all("stencil", stencil_kernel<stub::arg<Problem>>, plan.blocks,
              stencil_tuning<Problem>::threads, plan.tiling.bytes, on, p, plan);
}

template <class Problem>
void run_stencil(const Problem& p, const exec& on) {
  using T = typename Problem::input;
  using tuning = stencil_tuning<Problem>;
  constexpr stencil_radius r = Problem::radius();
  if (p.outputs().size() == 0) return;

  if constexpr (stencil_tiling<Problem>::least_bytes <= tuning::most_bytes &&
                alignof(T) <= arch::dynamic_shared_alignment) {
    const kernel_limits limits = limits_of("stencil", stencil_kernel<stub::arg<Problem>>);
    const stencil_device device{
        device_attribute(cudaDevAttrMultiProcessorCount, limits.device),
        device_attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor, limits.device),
        static_cast<int>(limits.shared_bytes())};
    run_tiled_stencil(p, choose_tile(p, device), on);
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
