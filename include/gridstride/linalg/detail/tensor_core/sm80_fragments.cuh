// How a warp of the mma.sync kernel multiplies its fragments of a K tile.
#pragma once

#include <gridstride/arch/mma.cuh>
#include <gridstride/arch/mma_fp64.cuh>
#include <gridstride/device/detail/tensor_core/operand_fragment.cuh>
#include <gridstride/linalg/detail/accumulation.cuh>

#include <concepts>
#include <cstddef>
#include <cstdint>

namespace gridstride::detail {

/// Adds the product of A's 16 rows `i` and B's 8 columns `j` to the four accumulators at `d`.
template <class T, class U, class Algebra, class Word, class A, class B>
__device__ __forceinline__ void multiply_fragments(Word* d, const A& a, int i, const B& b, int j) {
  if constexpr (std::same_as<T, double>) {
    arch::mma_fp64(d, a.values[2 * i], a.values[2 * i + 1], b.values[j]);
  } else if constexpr (complex_number<T>) {
    const T upper = Algebra::left(a.values[2 * i]);
    const T lower = Algebra::left(a.values[2 * i + 1]);
    const T column = Algebra::right(b.values[j]);
    arch::mma_fp64(d, upper.real(), lower.real(), column.real());
    arch::mma_fp64(d + 4, upper.real(), lower.real(), column.imag());
    arch::mma_fp64(d, upper.imag(), lower.imag(), -column.imag());
    arch::mma_fp64(d + 4, upper.imag(), lower.imag(), column.real());
  } else {
    arch::mma<T, U>(d, a.groups[i], b.groups[j / 2][j % 2 * 2], b.groups[j / 2][j % 2 * 2 + 1]);
  }
}

/// A warp's operands for each slice of a K tile. Only those still needed take registers.
template <class Tiling, class Problem>
class warp_operands {
  using policy = typename Problem::accumulation_type;
  using set_type = typename Tiling::accumulators;

 public:
  static constexpr int slices = complex_number<typename Problem::input> ? 2 : k_slices;

  /// `row` and `col` are the warp's first, in the tile.
  __device__ __forceinline__ void load(const std::byte* stage, int row, int col, int slice,
                                       int lane) {
    a_[slice].load(stage, row, slice, lane);
    b_[slice].load(stage + Tiling::a_bytes, col, slice, lane);
  }

  /// Takes the products of `slice` with itself and with the slices before it that the policy asks
  /// for.
  template <class State>
  __device__ __forceinline__ void multiply(int slice, State& state) const {
    GRIDSTRIDE_UNROLL
    for (int set = 0; set < policy::restarted_sets; ++set) {
      if (slice == 0) state.set[set] = {};
    }
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < policy::sets * slices; ++i) {
      const int set = i / slices;
      const int a_slice = i % slices;
      const int b_slice = policy::b_slice(set, a_slice);
      if (b_slice != no_slice && greater(a_slice, b_slice) == slice)
        multiply(a_slice, b_slice, state.set[set]);
    }
  }

 private:
  /// Goes back and forth over the columns, so that each mma shares an operand with the one before.
  __device__ __forceinline__ void multiply(int a_slice, int b_slice, set_type& set) const {
    constexpr int across = Tiling::warp_n / 8;
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < set_type::groups; ++i) {
      GRIDSTRIDE_UNROLL
      for (int turn = 0; turn < across; ++turn) {
        const int j = i % 2 == 0 ? turn : across - 1 - turn;
        multiply_fragments<typename Problem::input, typename Problem::b_input,
                           decltype(Problem::algebra)>(set.from((i * across + j) * 4), a_[a_slice],
                                                       i, b_[b_slice], j);
      }
    }
  }

  operand_fragment<typename Tiling::a, Tiling::warp_m, true> a_[static_cast<std::size_t>(slices)];
  operand_fragment<typename Tiling::b, Tiling::warp_n, false> b_[static_cast<std::size_t>(slices)];
};

}  // namespace gridstride::detail
