// GEMM on the CUDA cores: any element type, shape, layout and alignment, with no scratch.
#pragma once

#include <gridstride/device/block_gemm.cuh>
#include <gridstride/device/grid_stride.cuh>
#include <gridstride/linalg/detail/problem.cuh>
#include <gridstride/linalg/detail/tile_order.cuh>
#include <gridstride/runtime/launch.cuh>

#include <concepts>
#include <cstddef>
#include <string>

namespace gridstride::detail {
namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Two blocks on an SM, if their sums take at most half of its registers.
template <class Tiling, class Acc>
inline constexpr int cuda_core_blocks =
    sizeof(Acc) * Tiling::rows::extent * Tiling::cols::extent <= (64 << 10) &&
            Tiling::threads <= 256
        ? 2
        : 1;

template <class Tiling, class Problem>
__global__ void __launch_bounds__(Tiling::threads,
                                  cuda_core_blocks<Tiling, typename Problem::accumulator>)
    gemm_cuda_cores_kernel(const Problem p, const tile_order<index_t> tiles) {
  using accumulator = typename Problem::accumulator;
  begin_kernel();
  if (p.is_called_off()) return;
  for (const index_t i : each_block(tiles.size())) {
    const auto at = tiles[i];
    const product_tile<accumulator, Tiling> product(
        p.a[at.batch], p.b[at.batch], p.algebra, at.row * Tiling::rows::extent,
        at.col * Tiling::cols::extent, thread_x(), dynamic_shared<accumulator>());
    product.template drain<Problem::output_is_row_major>(
        [&](auto& values) { p.write(values, at.batch); });
  }
}

template <class Tile, class Problem>
struct cuda_core_gemm {
  using tiling = gemm_tiling<typename Problem::accumulator, Tile>;

  static tile_order<index_t> tiles(const Problem& p) {
    constexpr index_t band = 16;
    return {p.batches(), ceil_div(p.m(), tiling::rows::extent),
            ceil_div(p.n(), tiling::cols::extent), band};
  }

  static std::string name() {
    return message("cuda_cores_", tiling::rows::extent, "x", tiling::cols::extent, "x",
                   tiling::depth);
  }

  static std::size_t scratch_bytes() { return 0; }

  void run(void* /*scratch*/, const exec& on) const {
    enqueue_evenly("gemm", gemm_cuda_cores_kernel<tiling, Problem>, tiles(p).size(),
                   tiling::threads, tiling::shared_bytes, on, p, tiles(p));
  }

  const Problem& p;
};

/// The time that `Gemm` takes, in elements of output per SM, padding and idle SMs included.
template <class Gemm, class Problem>
double tile_cost(const Problem& p, int sms) {
  return static_cast<double>(ceil_div(Gemm::tiles(p).size(), sms)) * Gemm::tiling::rows::extent *
         Gemm::tiling::cols::extent;
}

/// Calls `accept(gemm)` with `Tile`, or with the faster of two default tiles. They give the same
/// bits.
template <class Tile, class Problem, class Accept>
void offer_cuda_cores(const Problem& p, Accept accept) {
  using large = cuda_core_gemm<tile_or_t<Tile, typename Problem::cuda_core_tile>, Problem>;
  if constexpr (std::same_as<Tile, default_tile>) {
    // A quarter of the tile wastes less and fills more SMs, but loads more for each product.
    using small =
        cuda_core_gemm<tile<large::tiling::rows::extent / 2, large::tiling::cols::extent / 2, 16>,
                       Problem>;
    constexpr double small_penalty = 1.35;
    const int sms = device_attribute(cudaDevAttrMultiProcessorCount);
    if (tile_cost<small>(p, sms) * small_penalty < tile_cost<large>(p, sms) && accept(small{p}))
      return;
  }
  accept(large{p});
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
