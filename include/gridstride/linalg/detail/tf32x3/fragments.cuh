// How a warp of the mma.sync kernel loads, splits and multiplies its fragments in 3xTF32.
#pragma once

#include <gridstride/device/detail/tensor_core/operand_fragment.cuh>
#include <gridstride/linalg/detail/tf32x3/accumulation.cuh>

#include <cstddef>
#include <cstdint>

namespace gridstride::detail {

/// `ldmatrix` cannot transpose floats, so the lanes read an MN-major operand word by word, from
/// four consecutive k at once. Keeping those in every second swizzle row puts them in different
/// banks.
template <bool KMajor>
struct tf32x3_layout : operand_layout<float, KMajor> {
  __host__ __device__ static constexpr int offset(int mn, int k) {
    return operand_layout<float, KMajor>::offset(mn,
                                                 KMajor ? k : (k & ~7) | (k & 3) * 2 | (k & 4) / 4);
  }
};

/// The parts of 16 rows of A or columns of B, for one slice of K.
struct tf32x3_parts {
  __device__ __forceinline__ explicit tf32x3_parts(const std::uint32_t (&floats)[4]) {
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < 4; ++i) to_tf32_hi_lo(__uint_as_float(floats[i]), hi[i], lo[i]);
  }

  std::uint32_t hi[4];
  std::uint32_t lo[4];
};

/// A warp's operands for each slice of a K tile, as whole floats.
template <class Tiling>
class tf32x3_operands {
  static constexpr int down = Tiling::warp_m / 16;
  static constexpr int across = Tiling::warp_n / 16;

 public:
  static constexpr int slices = k_slices;

  /// `row` and `col` are the warp's first, in the tile.
  __device__ __forceinline__ void load(const std::byte* stage, int row, int col, int slice,
                                       int lane) {
    load_floats<typename Tiling::a, true>(a_[slice], stage, row, slice, lane);
    load_floats<typename Tiling::b, false>(b_[slice], stage + Tiling::a_bytes, col, slice, lane);
  }

  /// Tensor cores truncate as they add, which over a long sum is a bias. So the three products of a
  /// slice start from zero, the small ones first, and are then added to a total that rounds.
  template <class State>
  __device__ __forceinline__ void multiply(int slice, State& state) const {
    GRIDSTRIDE_UNROLL
    for (int j = 0; j < across; ++j) {
      const tf32x3_parts b(b_[slice][j]);
      std::uint32_t products[static_cast<std::size_t>(down)][8]{};
      GRIDSTRIDE_UNROLL
      for (int term = 0; term < 3; ++term) {
        GRIDSTRIDE_UNROLL
        for (int i = 0; i < down; ++i) {
          const tf32x3_parts a(a_[slice][i]);
          const std::uint32_t(&left)[4] = term == 0 ? a.lo : a.hi;
          const std::uint32_t(&right)[4] = term == 1 ? b.lo : b.hi;
          arch::mma<float>(products[i], left, right[0], right[1]);
          arch::mma<float>(products[i] + 4, left, right[2], right[3]);
        }
      }
      GRIDSTRIDE_UNROLL
      for (int n = 0; n < down * 8; ++n) {
        std::uint32_t& total = state.set[0].from((n / 8 * across + j) * 8)[n % 8];
        total =
            __float_as_uint(add(__uint_as_float(total), __uint_as_float(products[n / 8][n % 8])));
      }
    }
  }

 private:
  template <class Layout, bool IsA, std::size_t Groups>
  __device__ __forceinline__ static void load_floats(std::uint32_t (&to)[Groups][4],
                                                     const std::byte* operand, int first, int slice,
                                                     int lane) {
    GRIDSTRIDE_UNROLL
    for (int g = 0; g < static_cast<int>(Groups); ++g) {
      if constexpr (Layout::k_major) {
        load_matrices<Layout, IsA>(to[g], operand, first, g, slice, lane);
      } else {
        // The swizzle is an XOR within a swizzle row.
        const int mine = Layout::offset(first + lane / 4, lane % 4);
        GRIDSTRIDE_UNROLL
        for (int i = 0; i < 4; ++i) {
          const int ahead = Layout::offset(g * 16 + (IsA ? i % 2 : i / 2) * 8,
                                           slice * 8 + (IsA ? i / 2 : i % 2) * 4);
          const int within = ahead % swizzle_row_bytes;
          arch::load<arch::space::shared, 4>(&to[g][i],
                                             operand + (mine ^ within) + (ahead - within));
        }
      }
    }
  }

  std::uint32_t a_[slices][static_cast<std::size_t>(down)][4];
  std::uint32_t b_[slices][static_cast<std::size_t>(across)][4];
};

}  // namespace gridstride::detail
