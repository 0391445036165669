// A product of floats as three products of 16-bit floats: `precision::split`.
//
// Each row of A and column of B is scaled by a power of two that brings its largest element near
// the top of the 16-bit range. An element is then `high + low / 2^11`, to 22 bits or more, and a
// product is `high high + (high low + low high) / 2^11`. Along K, 16 highs alternate with their 16
// lows, so the kernels load a pair of ordinary operands of twice the depth.
#pragma once

#include <gridstride/arch/half_bits.cuh>
#include <gridstride/core/detail/arithmetic.hpp>
#include <gridstride/device/detail/accumulators.cuh>

#include <concepts>
#include <cstdint>

namespace gridstride::detail {

inline constexpr int halves_run = 16;
inline constexpr float low_half_scale = 0x1p11F;

/// The size of the largest element in each row of A, or column of B, as the bits of a float.
struct halves_scales {
  /// A tile may look at this many lines past a matrix's last.
  static constexpr int overhang = 256;

  /// The power of two by which a line is multiplied. Its largest element lands in `[2^14, 2^15)`,
  /// unless that factor is no normal float.
  [[nodiscard]] __device__ __forceinline__ int exponent(index_t batch, index_t line) const {
    return lesser(14 + 127 - static_cast<int>(largest[batch * stride + line] >> 23), 127);
  }

  std::uint32_t* largest;
  index_t stride;
};

/// The sum, over both operands, of the relative errors of elements that kept fewer than 22 bits.
/// It is held within a quarter of single precision's bound for the product, `K / 2^24`.
struct halves_loss {
  static constexpr float unit = 0x1p-22F;
  static index_t budget_for(index_t k) { return k / 16; }

  [[nodiscard]] __device__ bool is_too_great() const { return *units > budget; }

  unsigned long long* units;
  unsigned long long budget;
};

/// The product of the halves. `Base` is a `gemm_problem` on them.
template <class Base>
struct halved_problem : Base {
  [[nodiscard]] __device__ bool is_called_off() const { return loss.is_too_great(); }

  halves_scales rows;
  halves_scales cols;
  halves_loss loss;
};

template <class Problem>
concept is_halved = std::same_as<typename Problem::input, arch::half_bits>;

/// Tensor cores truncate as they add, which over a long sum is a bias. So the products of highs
/// start afresh in every step, and are folded into a total that rounds. The others are too small
/// for it to matter.
template <class Sums>
struct halved_sums {
  __device__ __forceinline__ void fold() {
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < Sums::count; ++i) total.words[i] = __float_as_uint(add(total[i], highs[i]));
  }

  /// Completes `total`, and undoes the scaling. The warp's sums start at `first`.
  template <class Problem>
  __device__ __forceinline__ void finish(const Problem& p, output_place first, int lane) {
    const int row = first.row + Sums::lane_row(lane);
    const int col = first.col + Sums::lane_col(lane);
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < Sums::count; ++i) {
      const int exponent = p.rows.exponent(first.batch, index_t{row} + Sums::row(i)) +
                           p.cols.exponent(first.batch, index_t{col} + Sums::col(i));
      total.words[i] =
          __float_as_uint(ldexpf(multiply_add(mixed[i], 1 / low_half_scale, total[i]), -exponent));
    }
  }

  Sums total;
  Sums highs;
  Sums mixed;
};

/// What a warp holds for `Sums` of a `Problem` while it multiplies.
template <class Problem, class Sums>
using running_sums = std::conditional_t<is_halved<Problem>, halved_sums<Sums>, Sums>;

/// The bytes of registers that each of them takes.
template <class Problem>
inline constexpr int running_sum_bytes =
    static_cast<int>(sizeof(typename Problem::accumulator)) * (is_halved<Problem> ? 3 : 1);

/// The `Sums` of a product, once every step is done.
template <class Problem, class Running>
__device__ __forceinline__ const auto& final_sums([[maybe_unused]] const Problem& p, Running& sums,
                                                  [[maybe_unused]] output_place first,
                                                  [[maybe_unused]] int lane) {
  if constexpr (is_halved<Problem>) {
    sums.finish(p, first, lane);
    return sums.total;
  } else {
    return sums;
  }
}

}  // namespace gridstride::detail
