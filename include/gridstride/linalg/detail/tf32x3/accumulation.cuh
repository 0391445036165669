// 3xTF32, the form of `precision::split` that needs no pass before the product. Each warp splits
// the floats that it loads into two TF32 parts, and a product is `lo hi + hi lo + hi hi`. That
// takes twice the tensor-core time of fp16x3, so it suits the products that are too small for
// fp16x3.
#pragma once

#include <gridstride/core/detail/arithmetic.hpp>
#include <gridstride/device/detail/operand_layout.cuh>
#include <gridstride/linalg/detail/accumulation.cuh>
#include <gridstride/linalg/detail/scheduler.cuh>

#include <concepts>
#include <cstdint>

namespace gridstride::detail {

/// The parts are scaled by this, which makes those of the least float normal numbers.
inline constexpr float tf32x3_scale = 0x1p23F;

/// Veltkamp's split, in three instructions: `hi + lo` is exactly `x * tf32x3_scale`, and `hi` has
/// 11 bits. The tensor cores drop the last bit or two of `lo`. From about 2^92, `lo` is not finite.
__device__ __forceinline__ void to_tf32_hi_lo(float x, std::uint32_t& hi, std::uint32_t& lo) {
  constexpr float scale = tf32x3_scale;
  const float high = multiply_add(x, -0x1p13F * scale, multiply(x, (0x1p13F + 1) * scale));
  hi = __float_as_uint(high);
  lo = __float_as_uint(multiply_add(x, scale, -high));
}

/// The one set is an FP32 total, to which the warp's operands add the products of each slice.
struct tf32x3_accumulation : direct_accumulation {
  static constexpr int register_sets = 2;  // the parts and the products take as many again
};

template <class Problem>
concept tf32x3_problem = std::same_as<typename Problem::accumulation_type, tf32x3_accumulation>;

/// Undoes the scaling of a lane's totals. An infinity, a NaN or an overflow anywhere in a sum
/// leaves its total not finite, and the lane then does its sums again in IEEE arithmetic.
template <class Problem, class Set>
__device__ __forceinline__ void finish_tf32x3(const Problem& p, const gemm_job<int>& job,
                                              const output_window<int>& warp, int lane,
                                              Set& total) {
  const output_window<int> mine = warp.from(Set::lane_row(lane), Set::lane_col(lane));
  bool has_failed = false;
  GRIDSTRIDE_UNROLL
  for (int i = 0; i < Set::count; ++i) {
    const bool is_inside = Set::row(i) < mine.rows && Set::col(i) < mine.cols;
    has_failed |= is_inside && !isfinite(total[i]);
    total.words[i] = __float_as_uint(multiply(total[i], 1 / (tf32x3_scale * tf32x3_scale)));
  }
  if (!has_failed) return;

  constexpr int tile_k = per_swizzle_row<float>;
  const auto end =
      static_cast<int>(lesser<index_t>((job.first_k_tile + job.k_tiles) * tile_k, p.k()));
  total = {};
  GRIDSTRIDE_UNROLL_BY(1)
  for (int k = job.first_k_tile * tile_k; k < end; ++k) {
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < Set::count; ++i) {
      const float a = p.a[mine.batch](mine.row + lesser(Set::row(i), mine.rows - 1), k);
      const float b = p.b[mine.batch](k, mine.col + lesser(Set::col(i), mine.cols - 1));
      total.words[i] = __float_as_uint(multiply_add(a, b, total[i]));
    }
  }
}

}  // namespace gridstride::detail
