// A GEMM on the tensor cores, from start to end: plan, repack, multiply, and join the partial sums.
#pragma once

#include <gridstride/linalg/gemm_mma.cuh>
#include <gridstride/linalg/gemm_problem.cuh>
#include <gridstride/linalg/gemm_wgmma.cuh>
#include <gridstride/linalg/tensor_operand.cuh>
#include <gridstride/linalg/tensor_plan.cuh>
#include <gridstride/linalg/tensor_split.cuh>

#include <concepts>
#include <cstddef>
#include <string>
#include <utility>

namespace gridstride::detail {

template <class Tile>
inline constexpr bool is_tensor_tile = std::same_as<Tile, default_tile>;

template <int M, int N, int K>
inline constexpr bool is_tensor_tile<tile<M, N, K>> =
    (M == 64 || M == 128 || M == 256) && (N == 64 || N == 128 || N == 256) && M * N <= 128 * 256;

/// Whether there is a product to take, and 32 bits can index its rows, columns and tiles.
template <class Problem>
bool suits_tensor_cores(const Problem& p) {
  constexpr index_t longest = 1 << 30;
  constexpr index_t smallest_tile = 64;
  return !p.c.empty() && p.k() > 0 && p.m() <= longest && p.n() <= longest && p.k() <= longest &&
         fits(ceil_div(p.m(), smallest_tile) * ceil_div(p.n(), smallest_tile), p.batches(), 0,
              longest);
}

template <class Problem>
tensor_work work_of(const Problem& p) {
  return {static_cast<int>(p.batches()), static_cast<int>(p.m()), static_cast<int>(p.n()),
          ceil_div(static_cast<int>(p.k()), per_line<typename Problem::input>),
          sizeof(typename Problem::output)};
}

inline namespace GRIDSTRIDE_TARGET {

/// For a `Problem` whose output is row-major.
template <class Tile, class Problem>
class tensor_core_gemm {
  using left = tensor_operand<decltype(Problem::a)>;
  using right = tensor_operand<decltype(std::declval<Problem>().b.transposed())>;

 public:
  /// The problem that the kernels see.
  using packed =
      gemm_problem<typename left::view, decltype(std::declval<typename right::view>().transposed()),
                   decltype(Problem::c), decltype(Problem::f)>;

  tensor_core_gemm(const Problem& p, bool may_split)
      : p_(p), a_(p.a), b_(p.b.transposed()), may_split_(may_split) {
    consider_tiles(Tile{});
  }

  /// Whether this program has a kernel that the current device can run.
  [[nodiscard]] bool exists() const { return run_ != nullptr; }

  [[nodiscard]] bool splits() const { return schedule().splits > 1; }
  [[nodiscard]] bool repacks() const { return a_.scratch_bytes() + b_.scratch_bytes() != 0; }

  [[nodiscard]] std::size_t scratch_bytes() const {
    const int quads = splits() ? schedule().tiles.batches * partials(nullptr).piece_quads() : 0;
    return a_.scratch_bytes() + b_.scratch_bytes() + bytes_of<partial_sums::quad>(quads);
  }

  [[nodiscard]] std::string name() const {
    return message(kernel_.family, "_", kernel_.m, "x", kernel_.n, "x",
                   per_line<typename Problem::input>, schedule().cluster > 1 ? "_multicast" : "",
                   splits() ? message("_split", schedule().splits) : "",
                   repacks() ? "_repacked" : "");
  }

  void run(void* scratch, const exec& on) const {
    auto* const for_a = static_cast<std::byte*>(scratch);
    std::byte* const for_b = for_a + a_.scratch_bytes();
    const partial_sums sums = partials(for_b + b_.scratch_bytes());
    const packed p{
        a_.loadable(for_a, on), b_.loadable(for_b, on).transposed(), p_.c, p_.alpha, p_.beta, p_.f};
    run_(p, schedule(), sums, on);
    if (splits()) join_partial_sums(p, sums, on);
  }

 private:
  void consider_tiles(default_tile /*tile*/) {
    if constexpr (arch::may_have_wgmma) {
      consider<wgmma_gemm<packed, 128, 256>>();
      consider<wgmma_gemm<packed, 256, 128>>();
      consider<wgmma_gemm<packed, 128, 192>>();
      consider<wgmma_gemm<packed, 128, 128>>();
      consider<wgmma_gemm<packed, 64, 128>>();
      consider<wgmma_gemm<packed, 64, 64>>();
      if (exists()) return;
    }
    consider<mma_gemm<packed, 128, 128>>();
    consider<mma_gemm<packed, 64, 64>>();
  }

  template <int M, int N, int K>
  void consider_tiles(tile<M, N, K> /*tile*/) {
    if constexpr (arch::may_have_wgmma) consider<wgmma_gemm<packed, M, N>>();
    if (!exists()) consider<mma_gemm<packed, M, N>>();
  }

  template <class Kernel>
  void consider() {
    const tensor_kernel_traits kernel = Kernel::traits();
    if (kernel.resident == 0) return;
    const tensor_plan plan = best_plan(
        work_of(p_), kernel, device_attribute(cudaDevAttrMultiProcessorCount), may_split_);
    if (exists() && plan.cycles >= plan_.cycles) return;
    kernel_ = kernel;
    plan_ = plan;
    run_ = Kernel::run;
  }

  [[nodiscard]] const tensor_schedule& schedule() const { return plan_.schedule; }

  [[nodiscard]] partial_sums partials(void* memory) const {
    return {static_cast<partial_sums::quad*>(memory), schedule().splits, static_cast<int>(p_.m()),
            static_cast<int>(p_.n())};
  }

  const Problem& p_;
  left a_;
  right b_;
  bool may_split_;
  tensor_kernel_traits kernel_{};
  tensor_plan plan_{};
  void (*run_)(const packed&, const tensor_schedule&, const partial_sums&, const exec&) = nullptr;
};

}  // namespace GRIDSTRIDE_TARGET
}  // namespace gridstride::detail
