// One tile of a matrix product, by one block, on the CUDA cores.
#pragma once

#include <gridstride/arch/async_copy.cuh>
#include <gridstride/core/callable.hpp>
#include <gridstride/core/detail/arithmetic.hpp>
#include <gridstride/core/matrix.hpp>
#include <gridstride/device/detail/algebra.cuh>
#include <gridstride/device/detail/fragment.cuh>
#include <gridstride/device/detail/simt/epilogue_tile.cuh>
#include <gridstride/device/detail/simt/operand_loader.cuh>
#include <gridstride/device/gemm_tiling.cuh>
#include <gridstride/device/shared_memory.cuh>

#include <concepts>

namespace gridstride {
namespace detail {

/// A thread's part of one output tile, in registers. Constructing it computes it.
template <class Acc, class Tiling>
class product_tile {
  using rows = typename Tiling::rows;
  using cols = typename Tiling::cols;
  static constexpr int depth = Tiling::depth;

 public:
  /// The tile of `a b` at `(r0, c0)`. Every thread of the block calls this, with the same
  /// `Tiling::shared_bytes` at `shared`.
  template <class A, class B, class Algebra>
  __device__ __forceinline__ product_tile(const A& a, const B& b, const Algebra& algebra,
                                          index_t r0, index_t c0, int rank, Acc* shared)
      : shared_(shared), rank_(rank), r0_(r0), c0_(c0), rows_(a.rows()), cols_(b.cols()) {
    constexpr int b_panel = depth * rows::pitch;
    const Acc* a_step = shared + Tiling::warp_row(rank) + Tiling::lane_row(rank) * rows::width;
    const Acc* b_step =
        shared + b_panel + Tiling::warp_col(rank) + Tiling::lane_col(rank) * cols::width;
    const auto load = [&](operands& to) {
      load_side<rows>(to.a, a_step);
      load_side<cols>(to.b, b_step);
      a_step += rows::pitch;
      b_step += cols::pitch;
    };

    __syncthreads();  // the previous tile may still be reading shared memory
    const Acc zero = algebra.template zero<Acc>();
    index_t panels = ceil_div(a.cols(), depth);
    const auto remainder = static_cast<int>(a.cols() - greater(panels - 1, 0) * depth);
    panel_loader<Acc, rows, depth, Tiling::threads, A> a_panels(a, r0, remainder, rank, shared,
                                                                zero);
    panel_loader<Acc, cols, depth, Tiling::threads, typename B::transposed_type> b_panels(
        b.transposed(), c0, remainder, rank, shared + b_panel, zero);

    GRIDSTRIDE_UNROLL
    for (int i = 0; i < rows::items * cols::items; ++i)
      sums_[i / cols::items][i % cols::items] = zero;

    // Shared memory and the operands in registers are both double-buffered: each step loads the
    // next one's operands before it multiplies, so the last step of a stage reads from the other
    // stage.
    operands even;
    operands odd;
    int other = Tiling::stage_size;
    await_panels();
    load(even);
    for (; panels > 0; --panels) {
      if (panels > 1) {
        a_panels.start_next(shared + other);
        b_panels.start_next(shared + other + b_panel);
      }
      GRIDSTRIDE_UNROLL_BY(1)  // unrolled, a panel's code would overflow the instruction cache
      for (int k = 0; k < depth - 2; k += 2) {
        load(odd);
        accumulate(even, algebra);
        load(even);
        accumulate(odd, algebra);
      }
      load(odd);
      accumulate(even, algebra);

      await_panels();
      const int jump = 2 * other - Tiling::stage_size;
      a_step += jump - depth * rows::pitch;
      b_step += jump - depth * cols::pitch;
      other = Tiling::stage_size - other;
      load(even);
      accumulate(odd, algebra);
    }
  }

  /// Calls `use(batch)` with each `output_batch` in turn. Every thread of the block calls this.
  template <bool AlongRows, class Use>
  __device__ __forceinline__ void drain(Use use) const {
    using batch_type = output_batch<Acc, Tiling, AlongRows>;
    const index_t row = r0_ + Tiling::warp_row(rank_);
    const index_t col = c0_ + Tiling::warp_col(rank_);
    const typename batch_type::window part{row, col,
                                           static_cast<int>(lesser(rows_ - row, rows::extent)),
                                           static_cast<int>(lesser(cols_ - col, cols::extent))};
    __syncthreads();
    GRIDSTRIDE_UNROLL_BY(1)
    for (int i = 0; i < batch_type::count; ++i) {
      batch_type batch(sums_, i, rank_, part, shared_);
      use(batch);
    }
  }

 private:
  struct operands {
    slots<Acc, rows::items> a;
    slots<Acc, cols::items> b;
  };

  __device__ __forceinline__ static void await_panels() {
    arch::commit_copies();
    arch::wait_copies<0>();
    __syncthreads();
  }

  template <class Side>
  __device__ __forceinline__ static void load_side(slots<Acc, Side::items>& to, const Acc* from) {
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < Side::items; i += Side::width)
      load_vector<Side::width, arch::space::shared>(&to[i], from + Side::offset(i));
  }

  // The path snakes, so that each multiplication reuses an operand of the one before.
  template <class Algebra>
  __device__ __forceinline__ void accumulate(const operands& x, const Algebra& algebra) {
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < rows::items; ++i) {
      GRIDSTRIDE_UNROLL
      for (int step = 0; step < cols::items; ++step) {
        const int j = i % 2 == 0 ? step : cols::items - 1 - step;
        sums_[i][j] = algebra.add_product(sums_[i][j], x.a[i], x.b[j]);
      }
    }
  }

  slots<Acc, cols::items> sums_[static_cast<std::size_t>(rows::items)];
  Acc* shared_;
  int rank_;
  index_t r0_;
  index_t c0_;
  index_t rows_;
  index_t cols_;
};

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
/// `block_gemm_threads` calls it; a block of another size traps. It acts as a barrier.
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
  product.template drain<true>([&](auto& batch) {
    batch.for_each(
        [&](const accumulator& sum, index_t row, index_t col) { detail::call(f, sum, row, col); });
  });
}

}  // namespace gridstride
