// Turns a float operand into hi and lo parts: one pass finds the scales, and another converts.
#pragma once

#include <gridstride/arch/half_bits.cuh>
#include <gridstride/core/batched.hpp>
#include <gridstride/core/operators.hpp>
#include <gridstride/device/detail/fragment.cuh>
#include <gridstride/device/grid_stride.cuh>
#include <gridstride/device/warp.cuh>
#include <gridstride/linalg/detail/fp16x3/accumulation.cuh>
#include <gridstride/linalg/detail/problem.cuh>
#include <gridstride/linalg/detail/tensor_core/staging.cuh>

#include <cstdint>

namespace gridstride::detail {

/// The loss is the sum, over both operands, of the relative errors of elements that kept fewer than
/// 22 bits. It is counted in these units.
inline constexpr float fp16x3_loss_unit = 0x1p-22F;

/// A lane's part of one block's patch of an operand as it is stored, with zeros past its edges. The
/// patch is long along K, so that few blocks meet at one scale.
template <bool KMajor>
class float_patch {
 public:
  static constexpr int threads = operand_staging_tuning::threads;
  static constexpr int warps = threads / warp_size;
  static constexpr int vectors = 8;
  static constexpr int width = 4;
  static constexpr int warp_rows = KMajor ? 1 : vectors;
  static constexpr int cols = warp_size * width * vectors / warp_rows;

  static extents<3> patches(index_t count, extents<2> shape) {
    return {count, ceil_div(shape[0], warps * warp_rows), ceil_div(shape[1], cols)};
  }

  /// The patch of `m` that is `down` and `across` among its patches.
  __device__ __forceinline__ float_patch(row_major_view<const float> m, index_t down,
                                         index_t across)
      : row_((down * warps + thread_x() / warp_size) * warp_rows),
        col_(across * cols + thread_x() % warp_size * width) {
    const bool whole = row(vectors - 1) < m.rows() && col(vectors - 1) + width <= m.cols() &&
                       m.ld() % width == 0 && arch::is_aligned(m.data(), widest_access);
    if (whole) {
      GRIDSTRIDE_UNROLL
      for (int p = 0; p < vectors; ++p) load_vector<width>(values[p], &m(row(p), col(p)));
      return;
    }
    GRIDSTRIDE_UNROLL
    for (int p = 0; p < vectors; ++p) {
      GRIDSTRIDE_UNROLL
      for (int j = 0; j < width; ++j)
        values[p][j] = row(p) < m.rows() && col(p) + j < m.cols() ? m(row(p), col(p) + j) : 0;
    }
  }

  [[nodiscard]] __device__ index_t row(int vector) const { return row_ + (KMajor ? 0 : vector); }
  [[nodiscard]] __device__ index_t col(int vector) const {
    return col_ + (KMajor ? vector * warp_size * width : 0);
  }

  /// The row of A or column of B that holds element `j` of each vector.
  [[nodiscard]] __device__ index_t owner(int j) const { return KMajor ? row_ : col_ + j; }

  float values[vectors][width];

 private:
  index_t row_;
  index_t col_;
};

/// Converts `x * scale`, and returns its loss in units, or `most` if that is less.
__device__ __forceinline__ float to_hi_lo(float x, float scale, arch::half_bits& hi,
                                          arch::half_bits& lo, float most) {
  const float scaled = multiply(x, scale);
  hi = arch::half_bits::nearest(scaled);
  const float rest = scaled - hi.value();
  lo = arch::half_bits::nearest(rest * fp16x3_lo_scale);

  const float error = fabsf(rest - lo.value() / fp16x3_lo_scale);
  const float allowed = fabsf(scaled) * fp16x3_loss_unit;
  if (error < allowed || x == 0) return 0;
  return fminf(__fdividef(error, allowed), most);  // NaN, from an underflow too, gives `most`
}

/// Zeroes `count` words. Unlike a memset, a kernel lets the launches on both sides overlap it.
struct clear_pass {
  __device__ __forceinline__ void operator()(index_t block) const {
    const index_t i = block * operand_staging_tuning::threads + thread_x();
    begin_kernel();
    if (i < count) words[i] = 0;
  }

  std::uint32_t* words;
  index_t count;
  index_t blocks = ceil_div(count, operand_staging_tuning::threads);
};

/// Magnitudes order as their bits do, with infinity and NaN on top. The scales start at zero.
template <bool KMajor>
struct find_scales_pass {
  using patch_type = float_patch<KMajor>;

  __device__ __forceinline__ void operator()(index_t block) const {
    constexpr int width = patch_type::width;
    const auto [batch, down, across] = shaped_space<3>{patches}(block);
    begin_kernel();
    const patch_type patch(in[batch], down, across);
    std::uint32_t* const largest = scales.largest + batch * scales.stride;
    std::uint32_t sizes[patch_type::width]{};
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < patch_type::vectors * width; ++i) {
      std::uint32_t& size = sizes[KMajor ? 0 : i % width];
      size = greater(size, __float_as_uint(patch.values[i / width][i % width]) & 0x7fffffffU);
    }

    if constexpr (KMajor) {
      const std::uint32_t size = warp_reduce(sizes[0], maximum{});
      if (thread_x() % warp_size == 0 && size != 0) atomicMax(largest + patch.owner(0), size);
    } else {
      alignas(widest_access)
          __shared__ std::uint32_t of_warps[patch_type::warps * patch_type::cols];
      store_vector<width, arch::space::shared>(of_warps + thread_x() * width, sizes);
      __syncthreads();
      if (thread_x() >= patch_type::cols) return;
      std::uint32_t size = 0;
      for (int warp = 0; warp < patch_type::warps; ++warp)
        size = greater(size, of_warps[warp * patch_type::cols + thread_x()]);
      if (size != 0) atomicMax(largest + across * patch_type::cols + thread_x(), size);
    }
  }

  row_major_batch<const float> in;
  fp16x3_scales scales;
  extents<3> patches;
  index_t blocks = patches.size();
};

/// Goes backwards, to start with what the first pass has left in L2. The parts keep the operand's
/// layout, and the loss is added to the counter of `accurate`.
template <bool KMajor>
struct convert_pass : find_scales_pass<KMajor> {
  using patch_type = float_patch<KMajor>;

  __device__ __forceinline__ void operator()(index_t block) const {
    constexpr int width = patch_type::width;
    const auto spread = [](index_t k) { return 2 * k - k % fp16x3_slice; };
    const auto [batch, down, across] = shaped_space<3>{this->patches}(this->blocks - 1 - block);
    begin_kernel();
    const patch_type patch(this->in[batch], down, across);
    slots<float, width> factors;
    GRIDSTRIDE_UNROLL
    for (int j = 0; j < width; ++j)
      factors[j] = __int_as_float((127 + this->scales.exponent(batch, patch.owner(j))) << 23);

    const float most = 2 * static_cast<float>(accurate.limit + 1);
    float lost = 0;
    GRIDSTRIDE_UNROLL
    for (int p = 0; p < patch_type::vectors; ++p) {
      const index_t row = KMajor ? patch.row(p) : spread(patch.row(p));
      const index_t col = KMajor ? spread(patch.col(p)) : patch.col(p);
      if (row >= out.rows() || col >= out.cols()) break;
      slots<arch::half_bits, width> hi;
      slots<arch::half_bits, width> lo;
      GRIDSTRIDE_UNROLL
      for (int j = 0; j < width; ++j)
        lost += to_hi_lo(patch.values[p][j], factors[j], hi[j], lo[j], most);
      arch::half_bits* const to = &out[batch](row, col);
      store_vector<width>(to, hi.items);
      store_vector<width>(to + fp16x3_slice * (KMajor ? 1 : out.first().ld()), lo.items);
    }
    if (lost > 0)
      atomicAdd(accurate.counter, static_cast<unsigned long long>(ceilf(fminf(lost, most))));
  }

  row_major_batch<arch::half_bits> out;
  run_condition accurate;
};

}  // namespace gridstride::detail
