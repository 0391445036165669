// GEMM on the tensor cores of sm_80 and later: cp.async fills a ring of stages, warps move slices
// of them into registers, and mma.sync multiplies those.
#pragma once

#include <gridstride/arch/target.cuh>
#include <gridstride/device/detail/tensor_core/operand_copier.cuh>
#include <gridstride/device/shared_memory.cuh>
#include <gridstride/linalg/detail/fold/accumulators.cuh>
#include <gridstride/linalg/detail/problem.cuh>
#include <gridstride/linalg/detail/scheduler.cuh>
#include <gridstride/linalg/detail/tensor_core/sm80_fragments.cuh>
#include <gridstride/linalg/detail/tensor_core/store.cuh>
#include <gridstride/linalg/detail/tf32x3/fragments.cuh>
#include <gridstride/linalg/detail/tiled_candidates.cuh>

#include <cstddef>
#include <type_traits>

namespace gridstride::detail {

/// How operands reach shared memory.
enum class operand_path {
  vectorized,  // in 16 bytes, from aligned rows that need no transposing
  direct,      // element by element, from any operand as it is
};

template <class Problem, int M, int N, operand_path Path, int Warps>
struct sm80_tiling {
  using T = typename Problem::input;
  using U = typename Problem::b_input;
  static constexpr int m = M;
  static constexpr int n = N;
  template <class Element, bool KMajor>
  using layout_of =
      std::conditional_t<tf32x3_problem<Problem>, tf32x3_layout<KMajor>,
                         operand_layout<Element, KMajor || !arch::mma_traits<T>::takes_mn_major>>;
  using a = layout_of<T, Problem::a_is_k_major>;
  using b = layout_of<U, Problem::b_is_k_major>;
  static constexpr int copy_bytes =
      Path == operand_path::vectorized ? swizzle_vector_bytes : greater<int>(sizeof(T), 4);

  // Shared memory's bandwidth is the limit, so a warp takes as much as its registers hold, while
  // that leaves `Warps`: one for each of the SM's schedulers, or more where they have much to copy.
  static constexpr int register_bytes = static_cast<int>(sizeof(typename Problem::accumulator)) *
                                        Problem::accumulation_type::register_sets;
  static constexpr int warp_area = lesser(M * N / Warps, (16 << 10) / register_bytes);
  static constexpr int warp_m = warp_area >= 64 * 64 ? 64 : warp_area >= 32 * 32 ? 32 : 16;
  static constexpr int warp_n = warp_area >= 32 * 64 ? 64 : warp_area >= 16 * 32 ? 32 : 16;
  static constexpr int threads = M / warp_m * (N / warp_n) * warp_size;
  using accumulators = warp_accumulators<typename Problem::accumulator, warp_m / mma_rows, warp_n>;

  // Three stages of 128x128 fit the 99 KiB of the smallest GPUs that have these instructions. The K
  // tiles of a small tile pass so quickly that it needs more to cover the latency of memory.
  static constexpr int stages = M * N < 64 * 64 ? 5 : 3;
  static constexpr int min_blocks = Warps > 4 && M* N <= 64 * 64 ? 2 : 1;
  static constexpr int a_bytes = a::bytes(M);
  static constexpr int stage_bytes = a_bytes + b::bytes(N);

  /// Where wgmma can take aligned operands, it is faster.
  static constexpr bool is_compiled =
      arch::has_mma && (arch::fp64_input<T> || tf32x3_problem<Problem> ||
                        Path == operand_path::direct || !arch::has_wgmma);
};

/// A thread's share of the copies of a job's operands.
template <class Tiling, class Problem>
struct sm80_copiers {
  __device__ __forceinline__ sm80_copiers(const Problem& p, const gemm_job<int>& job)
      : a(as_stored(p.a[job.tile.batch]), job.tile.row, job.first_k_tile * Tiling::a::tile_k),
        b(as_stored(p.b[job.tile.batch]), job.tile.col, job.first_k_tile * Tiling::b::tile_k) {}

  /// Asks L2 for the first K tiles that the main loop takes.
  __device__ __forceinline__ void prefetch(int k_tiles) const {
    GRIDSTRIDE_UNROLL_BY(1)
    for (int i = 0; i < lesser(k_tiles, Tiling::stages); ++i) {
      a.prefetch((i == 0 ? k_tiles : i) - 1);
      b.prefetch((i == 0 ? k_tiles : i) - 1);
    }
  }

  operand_copier<typename Tiling::a, Problem::a_is_k_major, Tiling::m, Tiling::threads,
                 Tiling::copy_bytes>
      a;
  operand_copier<typename Tiling::b, Problem::b_is_k_major, Tiling::n, Tiling::threads,
                 Tiling::copy_bytes>
      b;
};

/// Sums a job. Its last K tile, the only one that may be ragged, goes first, so that the loop has
/// no check on K. `row` and `col` are the warp's first, in the tile.
template <class Tiling, class Problem, class State>
__device__ __forceinline__ void sm80_main_loop(sm80_copiers<Tiling, Problem>& copiers,
                                               const gemm_job<int>& job, int row, int col, int lane,
                                               State& state) {
  using operands_type = std::conditional_t<tf32x3_problem<Problem>, tf32x3_operands<Tiling>,
                                           warp_operands<Tiling, Problem>>;
  constexpr int slices = operands_type::slices;
  constexpr int stages = Tiling::stages;
  const auto stage = [](int i) { return dynamic_shared<std::byte>() + i * Tiling::stage_bytes; };
  auto& a = copiers.a;
  auto& b = copiers.b;
  const auto copy_next = [&](int into, bool wanted, int part, int parts) {
    a.copy_next(stage(into), wanted, part, parts);
    b.copy_next(stage(into) + Tiling::a_bytes, wanted, part, parts);
    if (part == parts - 1) arch::commit_copies();
  };
  const auto await_stage = [] {
    arch::wait_copies<stages - 2>();
    __syncthreads();
  };

  arch::allow_unwritten_shared();  // rows past the end, and the stage after the last
  a.copy_padded(stage(0), job.k_tiles - 1);
  b.copy_padded(stage(0) + Tiling::a_bytes, job.k_tiles - 1);
  arch::commit_copies();
  GRIDSTRIDE_UNROLL
  for (int i = 1; i < stages - 1; ++i) copy_next(i, i < job.k_tiles, 0, 1);
  await_stage();

  // While one slice is multiplied, the next is loaded and part of a later K tile is copied.
  operands_type operands;
  operands.load(stage(0), row, col, 0, lane);
  int reading = 0;
  int writing = stages - 1;
  GRIDSTRIDE_UNROLL_BY(1)
  for (int left = job.k_tiles; left > 0; --left) {
    state.during_k_tile(job.first_k_tile + job.k_tiles - left);
    GRIDSTRIDE_UNROLL
    for (int slice = 0; slice < slices; ++slice) {
      const int next = (slice + 1) % slices;
      if (next == 0) {
        await_stage();
        writing = reading;
        reading = reading == stages - 1 ? 0 : reading + 1;
      }
      operands.load(stage(reading), row, col, next, lane);
      if (next != 0) copy_next(writing, left >= stages, slice, slices - 1);
      operands.multiply(slice, state);
    }
    state.template after_k_tile<Tiling::warp_n>();
  }
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Each block has one job. Where the body is compiled out, the launch bound is one warp, and the
/// host reads that.
template <class Tiling, class Problem, class Scheduler>
__global__ void __launch_bounds__(Tiling::is_compiled ? Tiling::threads : warp_size,
                                  Tiling::min_blocks)
    gemm_sm80_kernel([[maybe_unused]] const Problem p, [[maybe_unused]] const Scheduler scheduler,
                     [[maybe_unused]] const split_k<typename Problem::accumulator> split,
                     [[maybe_unused]] const bool starts_early) {
  if constexpr (Tiling::is_compiled) {
    using Acc = typename Problem::accumulator;
    const int warp = thread_x() / warp_size;
    const int lane = thread_x() % warp_size;
    const int row = warp / (Tiling::n / Tiling::warp_n) * Tiling::warp_m;
    const int col = warp % (Tiling::n / Tiling::warp_n) * Tiling::warp_n;
    const gemm_job<int> job = scheduler.only_job();
    sm80_copiers<Tiling, Problem> copiers(p, job);
    if (starts_early) copiers.prefetch(job.k_tiles);
    begin_kernel();
    if (!p.condition.holds() || (Scheduler::is_ragged && job.tile.rows == 0)) return;

    typename Problem::accumulation_type::template state<typename Tiling::accumulators> state{};
    state.begin(p.accumulation, job.tile.from(row, col), lane, job.first_k_tile + job.k_tiles - 1);
    sm80_main_loop(copiers, job, row, col, lane, state);

    const output_window<int> mine = job.tile.from(row, col);
    if constexpr (tf32x3_problem<Problem>) finish_tf32x3(p, job, mine, lane, state.set[0]);
    const typename Tiling::accumulators& acc = state.finish(p.accumulation, mine, lane);
    if constexpr (!Problem::stores_c) {
      const tile_fold<typename Problem::epilogue_type, int, Tiling::m, Tiling::n / Tiling::warp_n,
                      Tiling::warp_n>
          folds(p.epilogue, job.tile, dynamic_shared<std::byte>());
      static_assert(decltype(folds)::shared_bytes <= Tiling::stages * Tiling::stage_bytes);
      fold_mma_rows(p.epilogue, acc, job.tile, row, col, lane, folds);
      folds.template finish<Tiling::threads>();
    } else if (Problem::splits_k && split.is_split()) {
      const partial_tile<Acc, int> partials(split, job, dynamic_shared<Acc>());
      write_partials<false>(partials, acc, job.tile, mine, lane);
      partials.finish(p.epilogue, thread_x(), Tiling::threads);
    } else {
      __syncthreads();  // the stages become the warps' epilogue tiles
      direct_sink sink{dynamic_shared<std::byte>() + warp * epilogue_tile_bytes};
      run_epilogue<false>(p.epilogue, acc, mine, lane, sink);
    }
  }
}

template <int M, int N, operand_path Path, cost_row Row, int Warps = 4>
class sm80_plan {
  template <class Problem>
  using tiling = sm80_tiling<Problem, M, N, Path, Warps>;
  template <class Problem>
  static auto kernel() {
    return &gemm_sm80_kernel<tiling<Problem>, stub::arg<Problem>,
                             stub::arg<scheduler_for<Problem>>>;
  }

 public:
  static constexpr plan_kind kind = plan_kind::tiled;
  static constexpr operand_path path = Path;
  static constexpr bool transposes_tf32_b = Path == operand_path::direct;

  template <gemm_problem Problem>
  static void list(const gemm_request& r, candidate_list& out) {
    using shape = tiling<Problem>;
    if (emulated && !shape::is_compiled) return;  // the emulator does not see launch bounds
    // On Hopper this kernel rounds differently from wgmma, so batch-invariant calls use it only for
    // double, which has no wgmma.
    constexpr bool is_second =
        Path == operand_path::direct && !arch::fp64_input<typename Problem::input>;
    if (r.k == 0 || !fits_32_bits(r, M, N) || (is_second && r.batch_invariant)) return;
    const gemm_config config{.family = "mma",
                             .variant = is_second ? "_direct" : "",
                             .tile_m = M,
                             .tile_n = N,
                             .tile_k = shape::a::tile_k,
                             .stages = shape::stages,
                             .shared_bytes = shape::stages * shape::stage_bytes};
    const tiled_kernel traits{
        Row, occupancy_of(kernel<Problem>(), shape::threads), true, M, N, swizzle_row_bytes, 0};
    list_config(r, traits, config, out);
    list_splits(r, traits, config, out);
  }

  template <gemm_problem Problem>
  static run_condition run(const Problem& p, const gemm_choice& choice, void* scratch,
                           const exec& on) {
    const gemm_config& config = choice.config;
    const scheduler_for<Problem> scheduler(p, choice, max_grid_x);
    const split_k<typename Problem::accumulator> split(p, config, scratch);
    const start when = start_without_crowding(scheduler.blocks());
    checked_launch("gemm", {when, config.cluster()}, kernel<Problem>(),
                   {scheduler.blocks(), tiling<Problem>::threads, config.shared_bytes, on.stream()},
                   p, scheduler, split, when == start::early);
    finish_split_k(p, split, on);
    return {};
  }
};

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
