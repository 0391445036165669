// Chooses the kernel for a GEMM.
#pragma once

#include <gridstride/core/tile.hpp>
#include <gridstride/linalg/gemm_cuda_cores.cuh>
#include <gridstride/runtime/device.hpp>

#include <concepts>

namespace gridstride::detail {
inline namespace GRIDSTRIDE_TARGET {

/// The time that `Gemm` takes, in elements of output per SM, padding and idle SMs included.
template <class Gemm, class Problem>
double tile_cost(const Problem& p, int sms) {
  return static_cast<double>(ceil_div(Gemm::tiles(p).size(), sms)) * Gemm::tiling::rows::extent *
         Gemm::tiling::cols::extent;
}

/// Returns `use(gemm)`, where `gemm` has the static functions `name()` and `run(p, exec)`.
template <class Tile, class Problem, class Use>
auto select_gemm(const Problem& p, Use use) {
  using accumulator = typename Problem::accumulator;
  using large = cuda_core_gemm<tile_or_t<Tile, default_gemm_tile<accumulator>>, Problem>;
  if constexpr (std::same_as<Tile, default_tile>) {
    // A quarter of the tile wastes less and fills more SMs, but loads more for each product.
    using small =
        cuda_core_gemm<tile<large::tiling::rows::extent / 2, large::tiling::cols::extent / 2, 16>,
                       Problem>;
    constexpr double small_penalty = 1.35;
    const int sms = device_attribute(cudaDevAttrMultiProcessorCount);
    if (tile_cost<small>(p, sms) * small_penalty < tile_cost<large>(p, sms)) return use(small{});
  }
  return use(large{});
}

}  // namespace GRIDSTRIDE_TARGET
}  // namespace gridstride::detail
