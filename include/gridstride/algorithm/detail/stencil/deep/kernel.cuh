// The kernel of stencils with deep patches.
#pragma once

#include <gridstride/algorithm/detail/stencil/deep/outputs.cuh>
#include <gridstride/runtime/detail/enqueue.cuh>

namespace gridstride::detail {

template <class Problem>
using deep_plan = stencil_plan<Problem, deep_tiling<Problem>>;

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// A step computes its planes, and then starts loading those that the next one adds. The other
/// blocks on the SM compute while the copies arrive, which is faster than fewer blocks with room to
/// load ahead.
template <class Problem, bool Flat>
__global__ void __launch_bounds__(deep_tuning<Problem>::most_warps* warp_size,
                                  deep_tuning<Problem>::bound_blocks)
    deep_stencil_kernel(Problem p, const __grid_constant__ deep_plan<Problem> plan) {
  constexpr int depth = deep_tuning<Problem>::patch.planes;
  constexpr int lead = deep_tiling<Problem>::lead;
  const stencil_tile tile = plan.tile(p, static_cast<int>(blockIdx.x));
  const deep_ring<Problem, Flat> ring(p, plan.tiling, tile);
  const deep_outputs<Problem, Flat> outputs(p, plan.tiling, tile, ring);
  __syncthreads();
  begin_kernel();

  GRIDSTRIDE_UNROLL_BY(1)
  for (int first = 0; first <= lead; first += depth) ring.load(first);
  GRIDSTRIDE_UNROLL_BY(1)
  for (int first = 0; first < tile.planes; first += depth) {
    arch::commit_copies();
    arch::wait_copies<0>();
    __syncthreads();
    if (ring.has_cells_outside()) {
      GRIDSTRIDE_UNROLL_BY(1)
      for (int next = first == 0 ? 0 : first + lead; next <= first + lead; next += depth)
        ring.extend(next);
      __syncthreads();
    }
    outputs.prefetch(first);
    outputs.compute(first);
    __syncthreads();
    if (first + depth < tile.planes) ring.load(first + depth + lead);
    outputs.store(first);
  }
}

template <deep_stencil Problem>
void run_tiled_stencil(const Problem& p, const tile_shape& shape, const exec& on) {
  const deep_plan<Problem> plan(p, shape);
  enqueue_all("stencil",
              shape.is_flat ? deep_stencil_kernel<stub::arg<Problem>, true>
                            : deep_stencil_kernel<stub::arg<Problem>, false>,
              plan.blocks, plan.tiling.threads, plan.tiling.bytes, on, p, plan);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
