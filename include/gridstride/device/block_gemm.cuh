// One tile of a matrix product, by one block, on the CUDA cores.
#pragma once

#include <gridstride/core/callable.hpp>
#include <gridstride/core/matrix.hpp>
#include <gridstride/device/detail/algebra.cuh>
#include <gridstride/device/detail/simt/main_loop.cuh>
#include <gridstride/device/gemm_tiling.cuh>
#include <gridstride/device/shared_memory.cuh>

#include <concepts>

namespace gridstride {
namespace detail {

template <class T, class Tile>
using block_gemm_tiling =
    gemm_tiling<gemm_accumulator_t<T>, tile_or_t<Tile, default_gemm_tile<gemm_accumulator_t<T>>>>;

}  // namespace detail

/// The number of threads in a block that calls `block_gemm<Tile>` on matrices of `T`. It may change
/// between releases.
template <detail::number T, tile_shape Tile>
inline constexpr int block_gemm_threads = detail::block_gemm_tiling<T, Tile>::threads;

/// Computes the tile of `a b` whose first element is `(r0, c0)`, and calls `f(sum, row, col)` once
/// for each element of it that is in range, with a sum of type `gemm_accumulator_t`. `a` and `b`
/// are in global memory, and `a.cols() == b.rows()`. Every thread of a block of
/// `block_gemm_threads` calls it; a block of another size traps. It begins with a
/// barrier, but has none after `f`.
template <tile_shape Tile, stored_matrix A, stored_matrix B, device_callable F>
  requires std::same_as<typename A::value_type, typename B::value_type> &&
           detail::number<typename A::value_type>
__device__ void block_gemm(const A& a, const B& b, detail::any_index r0, detail::any_index c0,
                           F f) {
  using accumulator = gemm_accumulator_t<typename A::value_type>;
  using tiling = detail::block_gemm_tiling<typename A::value_type, Tile>;
  static_assert(tiling::shared_bytes <= detail::max_static_shared_bytes,
                "gridstride: this tile needs over 48 KiB of static shared memory; make k smaller");
  if (detail::block_size() != tiling::threads || a.cols() != b.rows() || r0 < 0 || c0 < 0) __trap();
  if (r0 >= a.rows() || c0 >= b.cols()) return __syncthreads();

  auto* shared = static_cast<accumulator*>(
      detail::static_shared<tiling::shared_bytes, detail::widest_access>());
  const detail::product_tile<accumulator, tiling> product(a, b, detail::ordinary_algebra<>{}, r0,
                                                          c0, detail::thread_rank(), shared);
  product.template drain<true>([&](auto& fragment) {
    fragment.for_each(
        [&](const accumulator& sum, index_t row, index_t col) { detail::call(f, sum, row, col); });
  });
}

}  // namespace gridstride
