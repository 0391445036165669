// fp16x3, which is `precision::split`: a product of floats as three products of 16-bit floats.
//
// Each row of A and column of B is scaled by a power of two that brings its largest element near
// the top of the 16-bit range. An element is then `hi + lo / 2^11`, to 22 bits or more, and a
// product is `hi hi + (hi lo + lo hi) / 2^11`. Along K, a slice of 16 hi parts alternates with a
// slice of their lo parts, so the kernels load a pair of ordinary operands of twice the depth.
#pragma once

#include <gridstride/arch/wgmma.cuh>
#include <gridstride/core/detail/arithmetic.hpp>
#include <gridstride/linalg/detail/accumulation.cuh>

#include <cstdint>

namespace gridstride::detail {

inline constexpr int fp16x3_slice = 16;
inline constexpr float fp16x3_lo_scale = 0x1p11F;

/// The magnitude of the largest element in each row of A, or column of B, as the bits of a float.
struct fp16x3_scales {
  /// A tile may look at this many past a matrix's last.
  static constexpr int overhang = 512;

  /// The power of two by which row or column `i` is multiplied. Its largest element lands in
  /// `[2^14, 2^15)`, unless that factor is no normal float.
  [[nodiscard]] __device__ __forceinline__ int exponent(index_t batch, index_t i) const {
    return lesser(14 + 127 - static_cast<int>(largest[batch * stride + i] >> 23), 127);
  }

  /// Two factors that undo that power. Each has half of it, so that a row's times a column's is
  /// still a float.
  [[nodiscard]] __device__ __forceinline__ float2 inverse(index_t batch, index_t i) const {
    const int whole = exponent(batch, i);
    const int half = whole >> 1;
    return {__int_as_float((127 - half) << 23), __int_as_float((127 - whole + half) << 23)};
  }

  std::uint32_t* largest;
  index_t stride;
};

/// Tensor cores truncate as they add, which over a long sum is a bias. So the hi×hi products start
/// afresh in every K tile, and are added to an FP32 total that rounds. They are issued first, so
/// that this happens while the hi×lo products are still running. Those are too small for the bias
/// to matter.
struct fp16x3_accumulation {
  static constexpr int hi_hi = 0;
  static constexpr int hi_lo = 1;
  static constexpr int sets = 2;
  static constexpr int restarted_sets = 1;
  static constexpr int register_sets = 3;

  __host__ __device__ static constexpr int b_slice(int set, int a) {
    return set == hi_lo ? a ^ 1 : a % 2 == 0 ? a : no_slice;
  }

  template <class Set>
  struct state {
    __device__ __forceinline__ void begin(const fp16x3_accumulation& /*policy*/,
                                          const output_window<int>& /*warp*/, int /*lane*/,
                                          int /*k_tile*/) {
      total = set[hi_lo] = {};
    }

    __device__ void during_k_tile(int /*next_k_tile*/) {}

    template <int Cols>
    __device__ __forceinline__ void after_k_tile() {
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < Set::count; ++i) {
        if (Set::col(i) < Cols) total.words[i] = __float_as_uint(add(total[i], set[hi_hi][i]));
      }
      arch::fence_operands<Cols / 2>(
          total.words);  // or the additions would sink below the next wait
    }

    /// Completes the total, and undoes the scaling.
    __device__ __forceinline__ const Set& finish(const fp16x3_accumulation& policy,
                                                 const output_window<int>& warp, int lane) {
      const int row = warp.row + Set::lane_row(lane);
      const int col = warp.col + Set::lane_col(lane);
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < Set::count; ++i) {
        const float2 of_row = policy.rows.inverse(warp.batch, index_t{row} + Set::row(i));
        const float2 of_col = policy.cols.inverse(warp.batch, index_t{col} + Set::col(i));
        const float sum = multiply_add(set[hi_lo][i], 1 / fp16x3_lo_scale, total[i]);
        total.words[i] = __float_as_uint(
            multiply(multiply(sum, multiply(of_row.x, of_col.x)), multiply(of_row.y, of_col.y)));
      }
      return total;
    }

    Set set[sets];
    Set total;
  };

  fp16x3_scales rows;
  fp16x3_scales cols;
};

}  // namespace gridstride::detail
