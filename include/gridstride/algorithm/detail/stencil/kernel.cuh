// A stencil's kernels. A block takes a tile of a plane, and in three dimensions marches through the
// planes with a ring of them in shared memory. A thread computes a patch of neighbouring outputs in
// unrolled code, so the compiler keeps in registers whatever they read more than once, and loads
// nothing that the function does not use.
#pragma once

#include <gridstride/algorithm/detail/stencil/congruent_ring.cuh>
#include <gridstride/algorithm/detail/stencil/gathered_ring.cuh>
#include <gridstride/algorithm/detail/stencil/outputs.cuh>
#include <gridstride/algorithm/detail/stencil/plan.cuh>
#include <gridstride/runtime/detail/enqueue.cuh>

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

template <class Problem>
using stencil_ring = std::conditional_t<stencil_tuning<Problem>::gathers, gathered_ring<Problem>,
                                        congruent_ring<Problem>>;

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

template <class Problem>
void run_tiled_stencil(const Problem& p, const tile_shape& shape, const exec& on) {
  const stencil_plan<Problem> plan(p, shape);
  enqueue_all("stencil", stencil_kernel<stub::arg<Problem>>, plan.blocks,
              stencil_tuning<Problem>::threads, plan.tiling.bytes, on, p, plan);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
