// The SIMT kernel: GEMM on the CUDA cores, for any element type, shape, layout and alignment.
#pragma once

#include <gridstride/device/detail/simt/main_loop.cuh>
#include <gridstride/device/shared_memory.cuh>
#include <gridstride/linalg/detail/fold/accumulators.cuh>
#include <gridstride/linalg/detail/problem.cuh>
#include <gridstride/linalg/detail/scheduler.cuh>
#include <gridstride/linalg/detail/split_k.cuh>
#include <gridstride/linalg/detail/tiled_candidates.cuh>
#include <gridstride/runtime/detail/enqueue.cuh>

#include <concepts>
#include <cstddef>

namespace gridstride::detail {

/// Stands for a `split_k` in a kernel that never splits K.
struct no_split_k {};

/// Two blocks on an SM, if their accumulators take at most half of its registers.
template <class Tiling, class Acc>
inline constexpr int simt_min_blocks =
    sizeof(Acc) * Tiling::rows::extent * Tiling::cols::extent <= (64 << 10) &&
            Tiling::threads <= 256
        ? 2
        : 1;

/// The epilogue tiles pass through the stages, so a cluster's partial sums come after those.
template <class Tiling>
inline constexpr std::size_t simt_partials_offset = round_up(Tiling::shared_bytes, widest_access);

namespace GRIDSTRIDE_DETAIL_PER_TU {

template <class Tiling, class Problem, class Scheduler, class SplitK>
__global__ void __launch_bounds__(Tiling::threads,
                                  simt_min_blocks<Tiling, typename Problem::accumulator>)
    gemm_simt_kernel(const Problem p, const Scheduler scheduler,
                     [[maybe_unused]] const SplitK split) {
  using Acc = typename Problem::accumulator;
  using Index = typename Scheduler::index_type;
  typename Scheduler::assignment jobs = scheduler.my_jobs();
  for (Index i = jobs.first; i < jobs.end; i += jobs.step) {
    const gemm_job<Index> job = jobs.job(i);
    const output_window<Index>& tile = job.tile;
    const index_t first = job.first_k_tile * Tiling::tile_k;
    const auto k = lesser<index_t>(job.k_tiles * Tiling::tile_k, p.k() - first);
    begin_kernel();
    if (!p.condition.holds()) return;

    const index_t rows = Scheduler::is_ragged ? tile.row + tile.rows : p.m();
    const product_tile<Acc, Tiling> product(p.a[tile.batch].block(0, first, rows, k),
                                            p.b[tile.batch].block(first, 0, k, p.n()), p.algebra,
                                            tile.row, tile.col, thread_x(), dynamic_shared<Acc>());
    if constexpr (!std::same_as<SplitK, no_split_k>) {
      if (split.is_split()) {
        const partial_tile<Acc, Index> partials(
            split, job, dynamic_shared<Acc>() + simt_partials_offset<Tiling> / sizeof(Acc));
        product.template drain<true>([&](auto& fragment) {
          fragment.for_each([&](const Acc& sum, index_t row, index_t col) {
            partials.row(static_cast<int>(row - tile.row))[col - tile.col] = sum;
          });
        });
        return partials.finish(p.epilogue, thread_x(), Tiling::threads);
      }
    }
    if constexpr (Problem::stores_c) {
      product.template drain<decltype(p.epilogue.c)::is_row_major>(
          [&](auto& fragment) { p.epilogue(fragment, tile.batch); });
    } else {
      fold_simt_rows<Tiling>(p.epilogue, product, tile, dynamic_shared<Acc>());
    }

    // A grid can have a block for every job that an `int` counts. Saying so frees registers.
    if constexpr (std::same_as<Index, int>) return;
  }
}

/// Without split-K, every tile gives the same bits. Split-K needs a row-major output. With `int` as
/// the `Index` a block starts sooner, but the plan declines the very largest products.
template <class Tile, int Stages, cost_row Row, bool SplitsK, class Index = index_t>
class simt_plan {
  template <class Problem>
  using tiling = gemm_tiling<typename Problem::accumulator, Tile, Stages>;
  template <class Problem>
  using split_type = std::conditional_t<SplitsK && Problem::splits_k,
                                        split_k<typename Problem::accumulator>, no_split_k>;
  template <class Problem>
  static auto kernel() {
    return &gemm_simt_kernel<tiling<Problem>, stub::arg<Problem>,
                             stub::arg<scheduler_for<Problem, Index>>, split_type<Problem>>;
  }

 public:
  static constexpr plan_kind kind = plan_kind::simt;

  template <gemm_problem Problem>
  static void list(const gemm_request& r, candidate_list& out) {
    using shape = tiling<Problem>;
    const gemm_config config{.family = "cuda_cores",
                             .tile_m = shape::rows::extent,
                             .tile_n = shape::cols::extent,
                             .tile_k = shape::tile_k,
                             .stages = Stages,
                             .shared_bytes = static_cast<int>(shape::shared_bytes)};
    if (std::same_as<Index, int> && !fits_32_bits(r, config.tile_m, config.tile_n)) return;
    const tiled_kernel traits{Row,
                              occupancy_of(kernel<Problem>(), shape::threads),
                              false,
                              config.tile_m,
                              config.tile_n,
                              config.tile_k * r.accumulator_bytes,
                              static_cast<int>(simt_partials_offset<shape>)};
    list_config(r, traits, config, out);
    if (SplitsK) list_splits(r, traits, config, out);
  }

  template <gemm_problem Problem>
  static run_condition run(const Problem& p, const gemm_choice& choice,
                           [[maybe_unused]] void* scratch, const exec& on) {
    const gemm_config& config = choice.config;
    const scheduler_for<Problem, Index> scheduler(p, choice, max_grid_x);
    const auto launch = [&](const split_type<Problem>& split) {
      checked_launch(
          "gemm", {start_without_crowding(scheduler.blocks()), config.cluster()}, kernel<Problem>(),
          {scheduler.blocks(), tiling<Problem>::threads, config.shared_bytes, on.stream()}, p,
          scheduler, split);
    };
    if constexpr (SplitsK && Problem::splits_k) {
      const split_k<typename Problem::accumulator> split(p, config, scratch);
      launch(split);
      finish_split_k(p, split, on);
    } else {
      launch({});
    }
    return {};
  }
};

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
