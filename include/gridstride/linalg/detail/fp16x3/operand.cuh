// Turns a float operand into halves: one pass finds the scales, and another splits the elements.
#pragma once

#include <gridstride/core/batched.hpp>
#include <gridstride/core/operators.hpp>
#include <gridstride/device/detail/fragment.cuh>
#include <gridstride/device/grid_stride.cuh>
#include <gridstride/device/warp.cuh>
#include <gridstride/linalg/detail/fp16x3/accumulation.cuh>
#include <gridstride/linalg/detail/tensor_core/repack.cuh>
#include <gridstride/runtime/launch.cuh>

#include <cstddef>
#include <cstdint>

namespace gridstride::detail {

/// A lane's part of one block's patch of an operand as it is stored, with zeros past its edges. The
/// patch is long along K, so that few blocks meet at a line's scale.
template <bool AlongK>
class float_patch {
 public:
  static constexpr int threads = 256;
  static constexpr int warps = threads / warp_size;
  static constexpr int vectors = 8;
  static constexpr int width = 4;
  static constexpr int warp_rows = AlongK ? 1 : vectors;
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

  [[nodiscard]] __device__ index_t row(int vector) const { return row_ + (AlongK ? 0 : vector); }
  [[nodiscard]] __device__ index_t col(int vector) const {
    return col_ + (AlongK ? vector * warp_size * width : 0);
  }

  /// The row of A or column of B that holds element `j` of each vector.
  [[nodiscard]] __device__ index_t line(int j) const { return AlongK ? row_ : col_ + j; }

  float values[vectors][width];

 private:
  index_t row_;
  index_t col_;
};

/// Splits `x * scale`, and returns its loss in units, or `most` if that is less.
__device__ __forceinline__ float split_float(float x, float scale, arch::half_bits& high,
                                             arch::half_bits& low, float most) {
  const float scaled = multiply(x, scale);
  high = arch::half_bits::nearest(scaled);
  const float rest = scaled - high.value();
  low = arch::half_bits::nearest(rest * low_half_scale);

  const float error = fabsf(rest - low.value() / low_half_scale);
  const float allowed = fabsf(scaled) * halves_loss::unit;
  if (error < allowed || x == 0) return 0;
  return fminf(__fdividef(error, allowed), most);  // NaN, from an underflow too, gives `most`
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Sizes order as their bits do, with infinity and NaN on top.
template <bool AlongK>
__global__ void __launch_bounds__(float_patch<AlongK>::threads)
    find_scales_kernel(row_major_batch<const float> in, extents<3> patches, halves_scales scales) {
  using patch_type = float_patch<AlongK>;
  begin_kernel();
  for (const auto [batch, down, across] : each_block(patches)) {
    const patch_type patch(in[batch], down, across);
    std::uint32_t* const largest = scales.largest + batch * scales.stride;
    std::uint32_t sizes[patch_type::width]{};
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < patch_type::vectors * patch_type::width; ++i) {
      std::uint32_t& size = sizes[AlongK ? 0 : i % patch_type::width];
      size = greater(size,
                     __float_as_uint(patch.values[i / patch_type::width][i % patch_type::width]) &
                         0x7fffffffU);
    }

    if constexpr (AlongK) {
      const std::uint32_t size = warp_reduce(sizes[0], maximum{});
      if (thread_x() % warp_size == 0 && size != 0) atomicMax(largest + patch.line(0), size);
    } else {
      alignas(widest_access)
          __shared__ std::uint32_t of_warps[patch_type::warps * patch_type::cols];
      __syncthreads();
      store_vector<patch_type::width, arch::space::shared>(
          of_warps + thread_x() * patch_type::width, sizes);
      __syncthreads();
      if (thread_x() >= patch_type::cols) continue;
      std::uint32_t size = 0;
      for (int warp = 0; warp < patch_type::warps; ++warp)
        size = greater(size, of_warps[warp * patch_type::cols + thread_x()]);
      if (size != 0) atomicMax(largest + across * patch_type::cols + thread_x(), size);
    }
  }
}

/// Goes backwards, to start with what the first pass has left in L2.
template <bool AlongK>
__global__ void __launch_bounds__(float_patch<AlongK>::threads)
    split_floats_kernel(row_major_batch<const float> in, extents<3> patches, halves_scales scales,
                        row_major_batch<arch::half_bits> out, halves_loss loss) {
  using patch_type = float_patch<AlongK>;
  constexpr int width = patch_type::width;
  const auto spread = [](index_t k) { return 2 * k - k % halves_run; };
  const float most = 2 * static_cast<float>(loss.budget + 1);
  float lost = 0;
  begin_kernel();
  for (const auto [batch, up, across] : each_block(patches)) {
    const patch_type patch(in[batch], patches[1] - 1 - up, across);
    slots<float, width> factors;
    GRIDSTRIDE_UNROLL
    for (int j = 0; j < width; ++j)
      factors[j] = __int_as_float((127 + scales.exponent(batch, patch.line(j))) << 23);

    GRIDSTRIDE_UNROLL
    for (int p = 0; p < patch_type::vectors; ++p) {
      const index_t row = AlongK ? patch.row(p) : spread(patch.row(p));
      const index_t col = AlongK ? spread(patch.col(p)) : patch.col(p);
      if (row >= out.rows() || col >= out.cols()) break;
      slots<arch::half_bits, width> highs;
      slots<arch::half_bits, width> lows;
      GRIDSTRIDE_UNROLL
      for (int j = 0; j < width; ++j)
        lost += split_float(patch.values[p][j], factors[j], highs[j], lows[j], most);
      arch::half_bits* const to = &out[batch](row, col);
      store_vector<width>(to, highs.items);
      store_vector<width>(to + halves_run * (AlongK ? 1 : out.first().ld()), lows.items);
    }
  }
  if (lost > 0) atomicAdd(loss.units, static_cast<unsigned long long>(ceilf(fminf(lost, most))));
}

/// A, or the transpose of B, so that its rows run along K. Its halves keep its layout.
template <class Batch>
class halves_operand {
  static constexpr bool along_k = Batch::is_row_major;
  using patch = float_patch<along_k>;

 public:
  using view = batched_view<const arch::half_bits, along_k ? layout::row_major : layout::col_major>;

  explicit halves_operand(const Batch& given) : given_(given) {}

  [[nodiscard]] index_t depth() const { return 2 * round_up(given_.cols(), halves_run); }

  [[nodiscard]] std::size_t scale_bytes() const {
    return round_up(bytes_of<std::uint32_t>(distinct() * given_.rows() + halves_scales::overhang),
                    allocation_alignment);
  }
  [[nodiscard]] std::size_t halves_bytes() const {
    return round_up(bytes_of<arch::half_bits>(distinct() * rows() * ld()), allocation_alignment);
  }

  [[nodiscard]] halves_scales scales_at(void* memory) const {
    return {static_cast<std::uint32_t*>(memory), distinct() == 1 ? 0 : given_.rows()};
  }

  /// The halves, once the work on `on` so far is done. The scales and the loss start at zero.
  view split(const halves_scales& scales, const halves_loss& loss, void* memory,
             const exec& on) const {
    const auto in = batched(as_stored(given_.first()), distinct(), given_.stride());
    const auto out = batched(row_major(static_cast<arch::half_bits*>(memory), rows(), cols(), ld()),
                             distinct(), rows() * ld());
    const extents<3> patches = patch::patches(
        distinct(), along_k ? extents{rows(), depth() / 2} : extents{depth() / 2, cols()});
    const index_t blocks = patches.size();
    enqueue("gemm", find_scales_kernel<along_k>, blocks, patch::threads, 0, on, in, patches,
            scales);
    enqueue("gemm", split_floats_kernel<along_k>, blocks, patch::threads, 0, on, in, patches,
            scales, out, loss);
    return {{out.first().data(), given_.rows(), depth(), ld()},
            given_.count(),
            distinct() == 1 ? 0 : out.stride()};
  }

 private:
  // The shape of the halves, as they are stored.
  [[nodiscard]] index_t distinct() const { return given_.stride() == 0 ? 1 : given_.count(); }
  [[nodiscard]] index_t rows() const { return along_k ? given_.rows() : depth(); }
  [[nodiscard]] index_t cols() const { return along_k ? depth() : given_.rows(); }
  [[nodiscard]] index_t ld() const { return loadable_ld<arch::half_bits>(cols()); }

  Batch given_;
};

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
