// A warp's operands for `mma`: from panels in shared memory into registers, and into its sums.
#pragma once

#include <gridstride/arch/mma.cuh>
#include <gridstride/arch/mma_fp64.cuh>
#include <gridstride/device/detail/operand_layout.cuh>
#include <gridstride/linalg/detail/fp16x3/accumulation.cuh>

#include <concepts>
#include <cstddef>
#include <cstdint>

namespace gridstride::detail {

/// One slice of K of a warp's `Extent` rows of A or columns of B, in registers, in groups of 16.
template <class Panel, int Extent, bool IsA>
struct panel_slice {
  __device__ __forceinline__ void load(const std::byte* panel, int first, int slice, int lane) {
    // Of the four matrices, mma wants A's in order of rows first and B's in order of K first.
    const int half = IsA ? lane / 8 % 2 : lane / 16;
    const int k_half = IsA ? lane / 16 : lane / 8 % 2;
    GRIDSTRIDE_UNROLL
    for (int g = 0; g < Extent / 16; ++g) {
      const int place = Panel::along_k
                            ? (first + g * 16 + half * 8) * line_bytes +
                                  swizzled(lane % 8, slice * slice_bytes + k_half * chunk_bytes)
                            : first / 64 * Panel::strip_bytes +
                                  (slice * 16 + k_half * 8) * line_bytes +
                                  swizzled(lane % 8, (first % 64 + g * 16 + half * 8) * 2);
      arch::load_matrices<!Panel::along_k>(groups[g], panel + place);
      if constexpr (std::same_as<typename Panel::element, float>) {
        for (std::uint32_t& x : groups[g]) x = arch::round_to_tf32(x);
      }
    }
  }

  std::uint32_t groups[static_cast<std::size_t>(Extent / 16)][4];
};

/// In double precision a slice is four elements of K, and a lane has one of every eighth line.
template <class Panel, int Extent, bool IsA>
  requires arch::fp64_input<typename Panel::element>
struct panel_slice<Panel, Extent, IsA> {
  using T = typename Panel::element;
  static constexpr int size = sizeof(T);

  /// Any four will do if A and B agree. These touch every bank once, whichever way lines run.
  __device__ static int k_of(int slice, int t) {
    return size == 16 ? 2 * t + slice : t % 2 + (t ^ slice) * 2 + t / 2 * 8;
  }

  __device__ __forceinline__ void load(const std::byte* panel, int first, int slice, int lane) {
    const int k = k_of(slice, lane % 4);
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < Extent; i += 8) {
      const int across = i % per_line<T>;
      const int place = Panel::along_k
                            ? i * line_bytes + swizzled(lane / 4, k * size)
                            : (i - across) * line_bytes + swizzled(k, (across + lane / 4) * size);
      const std::byte* const from = panel + first * line_bytes + place;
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

/// Adds the product of A's 16 rows `i` and B's 8 columns `j` to the four sums at `d`.
template <class Problem, class Word, class A, class B>
__device__ __forceinline__ void multiply_patch(Word* d, const A& a, int i, const B& b, int j) {
  using T = typename Problem::input;
  if constexpr (std::same_as<T, double>) {
    arch::mma_fp64(d, a.values[2 * i], a.values[2 * i + 1], b.values[j]);
  } else if constexpr (complex_number<T>) {
    using algebra = decltype(Problem::algebra);
    const T upper = algebra::left(a.values[2 * i]);
    const T lower = algebra::left(a.values[2 * i + 1]);
    const T column = algebra::right(b.values[j]);
    arch::mma_fp64(d, upper.real(), lower.real(), column.real());
    arch::mma_fp64(d + 4, upper.real(), lower.real(), column.imag());
    arch::mma_fp64(d, upper.imag(), lower.imag(), -column.imag());
    arch::mma_fp64(d + 4, upper.imag(), lower.imag(), column.real());
  } else {
    arch::mma<T>(d, a.groups[i], b.groups[j / 2][j % 2 * 2], b.groups[j / 2][j % 2 * 2 + 1]);
  }
}

/// A warp's operands for each slice of a step. Only those still needed take registers.
template <class Tiling, class Problem>
class mma_operands {
  using sums_type = typename Tiling::sums;

 public:
  static constexpr int slices = complex_number<typename Problem::input> ? 2 : step_slices;

  /// `row` and `col` are the warp's first, in the tile.
  __device__ __forceinline__ void load(const std::byte* stage, int row, int col, int slice,
                                       int lane) {
    a_[slice].load(stage, row, slice, lane);
    b_[slice].load(stage + Tiling::a::bytes, col, slice, lane);
  }

  __device__ __forceinline__ void multiply(int slice, sums_type& sums) const {
    multiply(slice, slice, sums);
  }

  __device__ __forceinline__ void multiply(int slice, halved_sums<sums_type>& sums) const {
    if (slice == 0) sums.highs = {};
    if (slice % 2 == 0) return multiply(slice, slice, sums.highs);
    multiply(slice - 1, slice, sums.mixed);
    multiply(slice, slice - 1, sums.mixed);
    if (slice == slices - 1) sums.fold();
  }

 private:
  /// Goes back and forth over the columns, so that each mma shares an operand with the one before.
  __device__ __forceinline__ void multiply(int a_slice, int b_slice, sums_type& sums) const {
    constexpr int across = Tiling::warp_n / 8;
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < sums_type::groups; ++i) {
      GRIDSTRIDE_UNROLL
      for (int turn = 0; turn < across; ++turn) {
        const int j = i % 2 == 0 ? turn : across - 1 - turn;
        multiply_patch<Problem>(sums.from((i * across + j) * 4), a_[a_slice], i, b_[b_slice], j);
      }
    }
  }

  panel_slice<typename Tiling::a, Tiling::warp_m, true> a_[static_cast<std::size_t>(slices)];
  panel_slice<typename Tiling::b, Tiling::warp_n, false> b_[static_cast<std::size_t>(slices)];
};

}  // namespace gridstride::detail
