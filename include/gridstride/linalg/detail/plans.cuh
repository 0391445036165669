// Which kernels a call compiles, for each element type, precision and tile.
#pragma once

#include <gridstride/core/tile.hpp>
#include <gridstride/linalg/detail/fp16x3/plan.cuh>
#include <gridstride/linalg/detail/fp8/dequantize.cuh>
#include <gridstride/linalg/detail/gemv/kernel.cuh>
#include <gridstride/linalg/detail/simt/kernel.cuh>
#include <gridstride/linalg/detail/small/plan.cuh>
#include <gridstride/linalg/detail/tensor_core/repack.cuh>
#include <gridstride/linalg/detail/tensor_core/sm80.cuh>
#include <gridstride/linalg/detail/tensor_core/sm90_plan.cuh>
#include <gridstride/linalg/detail/tf32x3/plan.cuh>

#include <concepts>
#include <cstddef>
#include <type_traits>

namespace gridstride::detail {

/// A family of kernels. `list` appends the ways in which it could run a request, and launches
/// nothing. `run` enqueues one of them, and returns the condition under which the product is still
/// to be done; that has no counter unless the device may decline the work.
template <class Plan, class Problem>
concept gemm_plan =
    gemm_problem<Problem> &&
    requires(const Problem& p, const gemm_request& request, candidate_list& candidates,
             const gemm_choice& choice, void* scratch, const exec& on) {
      Plan::template list<Problem>(request, candidates);
      { Plan::run(p, choice, scratch, on) } -> std::same_as<run_condition>;
    };

template <class... Plans>
struct plan_list {
  template <class... More>
  constexpr plan_list<Plans..., More...> operator+(plan_list<More...> /*more*/) const {
    return {};
  }

  template <plan_kind... Kinds>
  static constexpr auto only() {
    constexpr unsigned wanted = ((1U << static_cast<int>(Kinds)) | ...);
    return (plan_list<>{} + ... +
            std::conditional_t<(wanted >> static_cast<int>(Plans::kind) & 1U) != 0,
                               plan_list<Plans>, plan_list<>>{});
  }

  template <template <class> class Wrapper>
  static constexpr plan_list<Wrapper<Plans>...> wrapped_in() {
    return {};
  }
};

/// `Plan`, for when no other can run.
template <class Plan>
struct last_resort : Plan {
  template <gemm_problem Problem>
  static void list(const gemm_request& r, candidate_list& out) {
    const std::size_t first = out.size();
    Plan::template list<Problem>(r, out);
    for (std::size_t i = first; i < out.size(); ++i) out[i].rank = gemm_rank::last_resort;
  }
};

/// Whether `T` is multiplied as it is on the tensor cores.
template <class T, class Precision>
concept tensor_core_call =
    arch::mma_input<T> && (!std::same_as<T, float> || std::same_as<Precision, precision::tf32_t>);

template <class T, class Precision>
concept fp16x3_call = std::same_as<T, float> && std::same_as<Precision, precision::split_t>;

/// Whether the tensor-core kernels have the caller's tile, where each output takes `RegisterBytes`
/// of registers.
template <class Tile, int RegisterBytes>
inline constexpr bool is_tensor_tile = false;

template <int M, int N, int K, int RegisterBytes>
inline constexpr bool is_tensor_tile<tile<M, N, K>, RegisterBytes> =
    (M == 64 || M == 128 || M == 256) && (N == 64 || N == 128 || N == 256) &&
    M * N * RegisterBytes <= 128 << 10;

/// Whether the caller's `Tile` runs on the tensor cores.
template <class Tile, class T, class Precision>
concept tensor_core_tile =
    (tensor_core_call<T, Precision> &&
     is_tensor_tile<Tile, (float8<T> ? promoted_accumulation::register_sets : 1) *
                              sizeof(gemm_accumulator_t<T>)>) ||
    (fp16x3_call<T, Precision> &&
     is_tensor_tile<Tile, fp16x3_accumulation::register_sets * sizeof(float)>);

namespace GRIDSTRIDE_DETAIL_PER_TU {

// Every kernel costs compile time, so these are the few that leave no shape far from its best.

/// Nothing, unless this translation unit may be built for Hopper.
template <class... Plans>
constexpr auto if_hopper() {
  if constexpr (arch::may_have_wgmma) return plan_list<Plans...>{};
  else return plan_list<>{};
}

/// A large tile and one a quarter of its size, which wastes less and fills more SMs.
template <bool SplitsK, int M, int N, int K>
constexpr auto two_simt_tiles(tile<M, N, K> /*large*/) {
  return plan_list<
      simt_plan<tile<M, N, K>, 2, cost_row::simt_128x128, SplitsK, int>,
      simt_plan<tile<M / 2, N / 2, lesser(2 * K, 16)>, 2, cost_row::simt_64x64, SplitsK>>{};
}

template <class T>
constexpr auto simt_plans() {
  using enum cost_row;
  if constexpr (std::same_as<T, float>) {
    return plan_list<simt_plan<tile<128, 128, 16>, 2, simt_128x128, true>,
                     simt_plan<tile<64, 128, 16>, 3, simt_64x128, true, int>,
                     simt_plan<tile<64, 64, 16>, 4, simt_64x64, true, int>,
                     simt_plan<tile<32, 64, 32>, 3, simt_32x64, true, int>,
                     simt_plan<tile<32, 32, 32>, 4, simt_32x32, true, int>>{};
  } else {
    return two_simt_tiles<true>(default_gemm_tile<gemm_accumulator_t<T>>{});
  }
}

/// For a GPU with no tensor cores, or a call that cannot have its scratch.
template <class T>
using simt_fallback = plan_list<
    last_resort<simt_plan<tile<64, 64, sizeof(T) <= 4 ? 16 : 8>, 2, cost_row::simt_64x64, false>>>;

/// In a swapped kernel B is wgmma's A, which may come from registers. TF32 leans on those kernels,
/// because a row-major B then needs no transposed copy.
/// A `Lean` list leaves registers for a fold or for walking groups, which need no fine widths.
/// Only 16-bit floats, the commonest, are worth the compile time of widths that are not multiples
/// of 16.
template <class T, bool Lean>
constexpr auto hopper_plans() {
  using enum cost_row;
  constexpr bool is_fine = sizeof(T) == 2 && !Lean;
  using few_rows =
      std::conditional_t<Lean, widths<32, 64, 128>, widths<16, 32, 48, 64, 80, 96, 112, 128>>;
  using coarse = std::conditional_t<Lean, widths<64, 128, 192, 256>,
                                    widths<64, 112, 128, 144, 176, 192, 224, 256>>;
  using fine = widths<64, 80, 96, 104, 112, 128, 136, 144, 160, 176, 192, 208, 224, 256>;
  using tall = std::conditional_t<Lean, widths<64, 128>, widths<96, 128, 144, 160>>;
  constexpr auto large =
      if_hopper<sm90_plan<sm90_shape<2, 1, std::conditional_t<is_fine, fine, coarse>>, wgmma_128,
                          wgmma_64_ping_pong>,
                sm90_plan<sm90_shape<2, 2, tall>, wgmma_256, wgmma_128_ping_pong>>();
  constexpr auto least =
      if_hopper<sm90_plan<sm90_shape<1, 1, few_rows>, wgmma_64, wgmma_64_paired>>();
  if constexpr (std::same_as<T, float>) {
    return large +
           if_hopper<
               sm90_plan<sm90_shape<2, 1, widths<32, 64, 96, 128, 160, 192, 224, 256>, true>,
                         wgmma_tf32, wgmma_tf32_ping_pong>,
               sm90_plan<sm90_shape<1, 1, few_rows, true>, wgmma_tf32_64, wgmma_tf32_64_paired>>();
  } else if constexpr (is_fine) {
    using heights = widths<32, 64, 72, 80, 88, 96, 104, 112, 120, 136, 144, 152, 160, 176, 192>;
    return large +
           if_hopper<sm90_plan<sm90_shape<3, 1, heights, true>, wgmma_swapped_192,
                               wgmma_swapped_ping_pong, wgmma_swapped, wgmma_swapped_64>>() +
           least;
  } else if constexpr (Lean) {
    // Groups have any number of rows, which a swapped tile's main loops follow closely.
    return large +
           if_hopper<sm90_plan<sm90_shape<2, 2, widths<32, 64, 96, 112, 128, 144, 160>, true>,
                               wgmma_256, wgmma_swapped_128_ping_pong>>() +
           least;
  } else {
    return large +
           if_hopper<sm90_plan<sm90_shape<2, 1, widths<80, 96, 112, 144, 160, 192, 208>, true>,
                               wgmma_swapped, wgmma_swapped_ping_pong>>() +
           least;
  }
}

template <class T, bool Lean>
constexpr auto tensor_core_plans() {
  using enum cost_row;
  using enum operand_path;
  if constexpr (complex_number<T>) {
    return plan_list<sm80_plan<64, 64, direct, dmma_direct_64x64>>{};
  } else if constexpr (arch::fp64_input<T>) {
    constexpr plan_list<
        sm80_plan<128, 128, vectorized, dmma_128x128>, sm80_plan<64, 64, vectorized, dmma_64x64>,
        sm80_plan<32, 64, vectorized, dmma_32x64>, sm80_plan<64, 32, vectorized, dmma_32x64>>
        aligned;
    return aligned.wrapped_in<repacking_plan>() +
           plan_list<sm80_plan<64, 64, direct, dmma_direct_64x64>,
                     sm80_plan<32, 32, direct, dmma_direct_32x32>>{};
  } else {
    constexpr bool tf32 = std::same_as<T, float>;
    constexpr auto aligned =
        hopper_plans<T, Lean>() + plan_list<sm80_plan<128, 256, vectorized, mma_128x256>,
                                            sm80_plan<128, 128, vectorized, mma_128x128>,
                                            sm80_plan<64, 64, vectorized, mma_64x64>>{};
    constexpr auto repacking = aligned.template wrapped_in<repacking_plan>();
    if constexpr (sizeof(T) == 1) return repacking;
    else if constexpr (tf32)
      return repacking + plan_list<sm80_plan<128, 128, direct, mma_direct_tf32_128x128>,
                                   sm80_plan<64, 64, direct, mma_direct_tf32>>{};
    else
      return repacking + plan_list<sm80_plan<64, 64, direct, mma_direct_16_bit, 8>,
                                   sm80_plan<128, 128, direct, mma_direct_16_bit_128x128, 8>>{};
  }
}

constexpr auto fp16x3_plans() {
  using enum cost_row;
  constexpr auto on_parts = if_hopper<sm90_plan<sm90_shape<2, 1, widths<128>>, fp16x3_wgmma_128>,
                                      sm90_plan<sm90_shape<1, 1, widths<64>>, fp16x3_wgmma_64>>() +
                            plan_list<sm80_plan<64, 64, operand_path::vectorized, fp16x3_mma>>{};
  return on_parts.wrapped_in<fp16x3_plan>();
}

constexpr auto tf32x3_plans() {
  using enum cost_row;
  using enum operand_path;
  return plan_list<sm80_plan<64, 64, vectorized, tf32x3_64x64>,
                   sm80_plan<32, 64, vectorized, tf32x3_32x64>,
                   sm80_plan<64, 64, direct, tf32x3_direct_64x64>,
                   sm80_plan<32, 64, direct, tf32x3_direct_32x64>>::wrapped_in<tf32x3_plan>();
}

/// The promotion doubles the accumulators, which bounds a tile's width. Block scales need tiles
/// that start on their strips, and a warp that has rows of C.
template <bool BlockScaled>
constexpr auto fp8_plans() {
  using enum cost_row;
  constexpr plan_list<sm80_plan<128, 128, operand_path::vectorized, mma_128x128>,
                      sm80_plan<64, 64, operand_path::vectorized, mma_64x64>>
      portable;
  if constexpr (BlockScaled) {
    return if_hopper<
               sm90_plan<sm90_shape<2, 1, widths<64, 128, 192>>, fp8_wgmma_128>,
               sm90_plan<sm90_shape<1, 1, widths<32, 64>>, fp8_wgmma_64, fp8_wgmma_64_paired>>() +
           portable;
  } else {
    return if_hopper<
               sm90_plan<sm90_shape<2, 1, widths<64, 96, 112, 128, 144, 160, 192>>, fp8_wgmma_128>,
               sm90_plan<sm90_shape<2, 1, widths<48, 80, 96, 112, 144, 160, 176>, true>,
                         fp8_wgmma_swapped>,
               sm90_plan<sm90_shape<1, 1, widths<16, 32, 48, 64, 80, 96, 128>>, fp8_wgmma_64,
                         fp8_wgmma_64_paired>>() +
           portable;
  }
}

template <class T>
constexpr auto thin_plans() {
  constexpr plan_list<gemv_plan<false>, gemv_plan<true>> vectors;
  if constexpr (small_element<T>) return vectors + plan_list<small_plan, long_k_plan>{};
  else return vectors;
}

/// The plans of a call with no tile. `float` may always use the IEEE kernels.
template <class T, class Precision, bool Lean>
constexpr auto plans_for(default_tile /*tile*/) {
  if constexpr (fp16x3_call<T, Precision>)
    return thin_plans<T>() + simt_plans<T>() + fp16x3_plans() + tf32x3_plans();
  else if constexpr (!tensor_core_call<T, Precision>) return thin_plans<T>() + simt_plans<T>();
  else if constexpr (std::same_as<T, float>)
    return thin_plans<T>() + simt_plans<T>() + tensor_core_plans<T, Lean>();
  else return thin_plans<T>() + tensor_core_plans<T, Lean>() + simt_fallback<T>{};
}

/// The plans of a call with a tile, which compiles no other.
template <class T, class Precision, bool Lean, int M, int N, int K>
constexpr auto plans_for(tile<M, N, K> /*tile*/) {
  using enum cost_row;
  if constexpr (!tensor_core_tile<tile<M, N, K>, T, Precision>) {
    return plan_list<simt_plan<tile<M, N, K>, 2, simt_128x128, false>>{};
  } else if constexpr (arch::fp64_input<T>) {
    return plan_list<sm80_plan<M, N, operand_path::direct, dmma_direct_64x64>>{} +
           simt_fallback<T>{};
  } else {
    using shape = sm90_shape<M == 64 ? 1 : 2, M == 256 ? 2 : 1, widths<N>>;
    constexpr cost_row hopper_row = M == 64 ? wgmma_64 : wgmma_128;
    constexpr cost_row mma_row = M * N < 128 * 128 ? mma_64x64 : mma_128x128;
    constexpr auto aligned = if_hopper<sm90_plan<shape, hopper_row>>() +
                             plan_list<sm80_plan<M, N, operand_path::vectorized, mma_row>>{};
    if constexpr (fp16x3_call<T, Precision>)
      return aligned.template wrapped_in<fp16x3_plan>() + simt_fallback<T>{};
    else return aligned.template wrapped_in<repacking_plan>() + simt_fallback<T>{};
  }
}

template <class T, class Precision, bool BlockScaled, class Tile>
constexpr auto fp8_plans_for([[maybe_unused]] Tile tile) {
  if constexpr (std::same_as<Tile, default_tile>)
    return fp8_plans<BlockScaled>().template wrapped_in<repacking_plan>() + simt_fallback<T>{};
  else return plans_for<T, Precision, true>(tile);
}

/// The plans that can run an ordinary `Problem`.
template <class Problem, class Precision, class Tile>
constexpr auto plans_of([[maybe_unused]] Tile tile) {
  using T = typename Problem::input;
  using enum plan_kind;
  if constexpr (float8<T>) {
    constexpr bool is_scaled =
        std::same_as<typename Problem::accumulation_type, block_scaled_accumulation>;
    constexpr auto plans = fp8_plans_for<T, Precision, is_scaled>(Tile{});
    if constexpr (is_scaled)
      return plans.template only<tiled>() +
             plans.template only<simt>().template wrapped_in<dequantizing_plan>();
    else return plans;
  } else if constexpr (stages_c<Problem>) {
    return plans_for<T, Precision, !Problem::splits_k>(tile);
  } else {
    return plans_for<T, Precision, !Problem::splits_k>(tile)
        .template only<tiled, swapped, simt, thin>();
  }
}

/// A semiring keeps the order of its operands and of its sum, so it never splits K. Its two
/// operations take more registers than one multiply-add, the more so for integers.
template <class Acc, class Tile>
constexpr auto semiring_plans() {
  constexpr int k = sizeof(Acc) <= 4 ? 16 : sizeof(Acc) <= 16 ? 8 : 4;
  constexpr int float_m = arch::may_be_past_hopper ? 64 : 128;  // or sm_120 would spill
  if constexpr (!std::same_as<Tile, default_tile>)
    return plan_list<simt_plan<Tile, 2, cost_row::simt_128x128, false>>{};
  else if constexpr (std::same_as<Acc, float>)
    return two_simt_tiles<false>(tile<float_m, 128, 8>{});
  else return two_simt_tiles<false>(tile<64, 64, k>{});
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
