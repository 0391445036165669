// Picks the tensor-core kernel and schedule that the cost model finds fastest, and runs them.
#pragma once

#include <gridstride/linalg/detail/tensor_core/cost_model.cuh>
#include <gridstride/linalg/detail/tensor_core/sm80.cuh>
#include <gridstride/linalg/detail/tensor_core/sm90.cuh>
#include <gridstride/linalg/detail/tensor_core/split_k.cuh>

#include <concepts>
#include <cstddef>
#include <string>

namespace gridstride::detail {

/// Whether the kernels have this tile, where each sum takes `SumBytes` of registers.
template <class Tile, int SumBytes>
inline constexpr bool is_tensor_tile = std::same_as<Tile, default_tile>;

template <int M, int N, int K, int SumBytes>
inline constexpr bool is_tensor_tile<tile<M, N, K>, SumBytes> =
    (M == 64 || M == 128 || M == 256) && (N == 64 || N == 128 || N == 256) &&
    M * N * SumBytes <= 128 << 10;

/// Whether there is a product to take, and 32 bits can index its rows, columns and tiles.
template <class Problem>
bool suits_tensor_cores(const Problem& p) {
  constexpr index_t longest = 1 << 30;
  constexpr index_t smallest_tile = 64;
  return !p.c.empty() && p.k() > 0 && p.m() <= longest && p.n() <= longest && p.k() <= longest &&
         fits(ceil_div(p.m(), smallest_tile) * ceil_div(p.n(), smallest_tile), p.batches(), 0,
              longest);
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// For a `Problem` whose operands can be loaded as they are, and whose output is row-major.
template <class Tile, class Problem>
class tensor_kernel {
  using input = typename Problem::input;
  using partials_type = partial_sums<typename Problem::accumulator>;

 public:
  /// The plan needs only the shape, so the operands need not exist yet.
  tensor_kernel(const decltype(Problem::c)& c, index_t k, index_t most_splits)
      : work_{static_cast<int>(c.count()),
              static_cast<int>(c.rows()),
              static_cast<int>(c.cols()),
              ceil_div(static_cast<int>(k), per_line<input>),
              step_weight<input>,
              sizeof(typename Problem::accumulator),
              sizeof(typename Problem::output)},
        most_splits_(static_cast<int>(most_splits)) {
    consider_tiles(Tile{});
  }

  /// Whether this program has a kernel that the current device can run.
  [[nodiscard]] bool exists() const { return run_ != nullptr; }
  [[nodiscard]] bool splits() const { return schedule().splits > 1; }

  [[nodiscard]] std::size_t scratch_bytes() const {
    return bytes_of<typename partials_type::quad>(
        splits() ? schedule().tiles.batches * partials(nullptr).piece_quads() : 0);
  }

  [[nodiscard]] std::string name() const {
    return message(kernel_.family, "_", kernel_.m, "x", kernel_.n, "x",
                   per_line<input> / (is_halved<Problem> ? 2 : 1),
                   schedule().cluster > 1 ? "_multicast" : "",
                   splits() ? message("_split", schedule().splits) : "");
  }

  void run(const Problem& p, void* scratch, const exec& on) const {
    run_(p, schedule(), partials(scratch), on);
    if (splits()) join_partial_sums(p, partials(scratch), on);
  }

 private:
  // Each tile costs compile time, so these are the few that leave no size far from its best.
  void consider_tiles(default_tile /*tile*/) {
    if constexpr (complex_number<input>) {
      consider<mma_gemm<Problem, 64, 64>>();
    } else if constexpr (std::same_as<input, double>) {
      consider<mma_gemm<Problem, 128, 128>, mma_gemm<Problem, 64, 64>>();
    } else if constexpr (is_halved<Problem>) {
      if constexpr (arch::may_have_wgmma)
        consider<wgmma_gemm<Problem, 128, 128>, wgmma_gemm<Problem, 64, 128>,
                 wgmma_gemm<Problem, 64, 64>>();
      if (!exists()) consider<mma_gemm<Problem, 64, 64>>();
    } else {
      if constexpr (arch::may_have_wgmma) {
        consider<wgmma_gemm<Problem, 128, 256>, wgmma_gemm<Problem, 256, 128>,
                 wgmma_gemm<Problem, 128, 192>, wgmma_gemm<Problem, 128, 128>,
                 wgmma_gemm<Problem, 64, 128>, wgmma_gemm<Problem, 64, 64>>();
      }
      if (!exists())
        consider<mma_gemm<Problem, 128, 256>, mma_gemm<Problem, 128, 128>,
                 mma_gemm<Problem, 64, 64>>();
    }
  }

  template <int M, int N, int K>
  void consider_tiles(tile<M, N, K> /*tile*/) {
    if constexpr (arch::may_have_wgmma && !arch::fp64_input<input>)
      consider<wgmma_gemm<Problem, M, N>>();
    if (!exists()) consider<mma_gemm<Problem, M, N>>();
  }

  template <class... Kernels>
  void consider() {
    (consider(Kernels::traits(), Kernels::run), ...);
  }

  using launcher = void (*)(const Problem&, const tensor_schedule&, const partials_type&,
                            const exec&);

  void consider(const tensor_kernel_traits& kernel, launcher launch) {
    if (kernel.resident == 0) return;
    const tensor_plan plan = best_plan(work_, kernel, sms_, most_splits_);
    if (exists() && plan.cycles >= plan_.cycles) return;
    kernel_ = kernel;
    plan_ = plan;
    run_ = launch;
  }

  [[nodiscard]] const tensor_schedule& schedule() const { return plan_.schedule; }

  [[nodiscard]] partials_type partials(void* memory) const {
    return {static_cast<typename partials_type::quad*>(memory), schedule().splits, work_.m,
            work_.n};
  }

  tensor_work work_;
  int most_splits_;
  int sms_ = device_attribute(cudaDevAttrMultiProcessorCount);
  tensor_kernel_traits kernel_{};
  tensor_plan plan_{};
  launcher run_ = nullptr;
};

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
