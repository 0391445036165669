// Chooses a stencil's kernel and its tile.
#pragma once

#include <gridstride/algorithm/detail/stencil/deep/kernel.cuh>
#include <gridstride/algorithm/detail/stencil/deep/search.cuh>
#include <gridstride/algorithm/detail/stencil/kernel.cuh>
#include <gridstride/algorithm/detail/stencil/padded.cuh>
#include <gridstride/algorithm/detail/stencil/tile_search.cuh>

namespace gridstride::detail {

template <class Problem>
inline constexpr bool fits_in_tiles =
    stencil_tiling<Problem>::least_bytes <= stencil_tuning<Problem>::most_bytes &&
    alignof(typename Problem::input) <= arch::dynamic_shared_alignment;

template <deep_stencil Problem>
inline constexpr bool fits_in_tiles<Problem> =
    deep_tiling<Problem>::least_bytes <= stencil_tuning<Problem>::most_bytes;

/// For a kernel that has `limits`.
inline stencil_device stencil_device_of(const kernel_limits& limits) {
  return {device_attribute(cudaDevAttrMultiProcessorCount, limits.device),
          device_attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor, limits.device),
          static_cast<int>(limits.shared_bytes())};
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

template <class Problem>
void run_stencil(const Problem& p, const exec& on) {
  if (p.outputs().size() == 0) return;

  if constexpr (!fits_in_tiles<Problem>) {
    run_padded_stencil(p, on);
  } else if constexpr (deep_stencil<Problem>) {
    const kernel_limits limits =
        limits_of("stencil", deep_stencil_kernel<stub::arg<Problem>, false>);
    run_tiled_stencil(p, choose_tile<deep_search<Problem>>(p, stencil_device_of(limits)), on);
  } else {
    const kernel_limits limits = limits_of("stencil", stencil_kernel<stub::arg<Problem>>);
    run_tiled_stencil(p, choose_tile<tile_search<Problem>>(p, stencil_device_of(limits)), on);
  }
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
