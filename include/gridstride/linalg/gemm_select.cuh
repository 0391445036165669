// Chooses the kernel for a GEMM.
#pragma once

#include <gridstride/core/tile.hpp>
#include <gridstride/linalg/gemm_cuda_cores.cuh>
#include <gridstride/linalg/gemm_tensor_cores.cuh>
#include <gridstride/runtime/device.hpp>

#include <concepts>

namespace gridstride::detail {

/// Whether a call compiles the tensor-core kernels.
template <class Tile, class T, class Precision>
concept tensor_core_call = is_tensor_tile<Tile> && arch::tensor_input<T> &&
                           (!std::same_as<T, float> || std::same_as<Precision, precision::tf32_t>);

template <class Tile>
struct transposed_tile {
  using type = Tile;
};
template <int M, int N, int K>
struct transposed_tile<tile<M, N, K>> {
  using type = tile<N, M, K>;
};

/// Whether the CUDA cores would be done before the operands could be repacked.
template <class Problem>
bool is_tiny(const Problem& p) {
  return p.k() <= 64 && fits(p.m() * p.n(), p.batches(), 0, 256 * 256);
}

inline namespace GRIDSTRIDE_TARGET {

/// The time that `Gemm` takes, in elements of output per SM, padding and idle SMs included.
template <class Gemm, class Problem>
double tile_cost(const Problem& p, int sms) {
  return static_cast<double>(ceil_div(Gemm::tiles(p).size(), sms)) * Gemm::tiling::rows::extent *
         Gemm::tiling::cols::extent;
}

template <class Tile, class Problem, class Accept>
void offer_cuda_cores(const Problem& p, Accept& accept) {
  using accumulator = typename Problem::accumulator;
  using large = cuda_core_gemm<tile_or_t<Tile, default_gemm_tile<accumulator>>, Problem>;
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

/// The fastest plan, and then one that splits nothing. Returns whether either was accepted.
template <class Tile, class Problem, class Accept>
bool offer_tensor_cores(const Problem& p, Accept& accept) {
  if (!suits_tensor_cores(p)) return false;
  const tensor_core_gemm<Tile, Problem> fastest(p, true);
  if (!fastest.exists()) return false;
  if (std::same_as<Tile, default_tile> && fastest.repacks() && is_tiny(p)) return false;
  return accept(fastest) || (fastest.splits() && accept(tensor_core_gemm<Tile, Problem>(p, false)));
}

/// Offers ways to solve `p`, the fastest first, until `accept(gemm)` is true. Each has `name()`,
/// `scratch_bytes()` and `run(scratch, exec)`, and the last needs no scratch.
template <class Tile, class Precision, class Problem, class Accept>
void select_gemm(const Problem& p, Accept accept) {
  if constexpr (!tensor_core_call<Tile, typename Problem::input, Precision>) {
    offer_cuda_cores<Tile>(p, accept);
  } else if constexpr (!Problem::output_is_row_major) {
    select_gemm<typename transposed_tile<Tile>::type, Precision>(transposed_problem(p), accept);
  } else if (!offer_tensor_cores<Tile>(p, accept)) {
    offer_cuda_cores<tile<64, 64, 16>>(p, accept);  // one tile, to save compile time
  }
}

}  // namespace GRIDSTRIDE_TARGET
}  // namespace gridstride::detail
