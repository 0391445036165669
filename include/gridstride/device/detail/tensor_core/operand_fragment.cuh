// A warp's operands for mma.sync, loaded from shared memory into registers.
#pragma once

#include <gridstride/arch/mma.cuh>
#include <gridstride/device/detail/operand_layout.cuh>

#include <concepts>
#include <cstddef>
#include <cstdint>

namespace gridstride::detail {

/// Loads one slice of K of `group` of 16 rows of A or columns of B, counting from `first`.
template <class Layout, bool IsA>
__device__ __forceinline__ void load_matrices(std::uint32_t (&to)[4], const std::byte* operand,
                                              int first, int group, int slice, int lane) {
  // Of the four matrices, mma wants A's in order of rows first and B's in order of K first.
  const int half = IsA ? lane / 8 % 2 : lane / 16;
  const int k_half = IsA ? lane / 16 : lane / 8 % 2;
  const int place =
      Layout::k_major
          ? (first + group * 16 + half * 8) * swizzle_row_bytes +
                swizzled(lane % 8, slice * k_slice_bytes + k_half * swizzle_vector_bytes)
          : first / 64 * Layout::strip_bytes + (slice * 16 + k_half * 8) * swizzle_row_bytes +
                swizzled(lane % 8, (first % 64 + group * 16 + half * 8) * 2);
  arch::ldmatrix<!Layout::k_major>(to, operand + place);
}

/// One slice of K of a warp's `Extent` rows of A or columns of B, in registers, in groups of 16.
template <class Layout, int Extent, bool IsA>
struct operand_fragment {
  __device__ __forceinline__ void load(const std::byte* operand, int first, int slice, int lane) {
    GRIDSTRIDE_UNROLL
    for (int g = 0; g < Extent / 16; ++g) {
      load_matrices<Layout, IsA>(groups[g], operand, first, g, slice, lane);
      if constexpr (std::same_as<typename Layout::element, float> && arch::has_mma) {
        for (std::uint32_t& x : groups[g]) x = arch::round_to_tf32(x);
      }
    }
  }

  std::uint32_t groups[static_cast<std::size_t>(Extent / 16)][4];
};

/// In double precision a slice is four elements of K, and a lane has one of every eighth row.
template <class Layout, int Extent, bool IsA>
  requires arch::fp64_input<typename Layout::element>
struct operand_fragment<Layout, Extent, IsA> {
  using T = typename Layout::element;
  static constexpr int size = sizeof(T);

  /// Any four will do if A and B agree. These touch every bank once, K-major or not.
  __device__ static int k_of(int slice, int t) {
    return size == 16 ? 2 * t + slice : t % 2 + (t ^ slice) * 2 + t / 2 * 8;
  }

  __device__ __forceinline__ void load(const std::byte* operand, int first, int slice, int lane) {
    const int k = k_of(slice, lane % 4);
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < Extent; i += 8) {
      const int across = i % per_swizzle_row<T>;
      const int place = Layout::k_major ? i * swizzle_row_bytes + swizzled(lane / 4, k * size)
                                        : (i - across) * swizzle_row_bytes +
                                              swizzled(k, (across + lane / 4) * size);
      const std::byte* const from = operand + first * swizzle_row_bytes + place;
      if constexpr (IsA && size == 16) {
        // mma pairs the parts of two rows. After one load of both parts they would have to move.
        const auto* const parts = reinterpret_cast<const volatile double*>(from);
        values[i / 8] = T(double{parts[0]}, double{parts[1]});
      } else {
        arch::load<arch::space::shared, size>(&values[i / 8], from);
      }
    }
  }

  slots<T, Extent / 8> values;
};

}  // namespace gridstride::detail
