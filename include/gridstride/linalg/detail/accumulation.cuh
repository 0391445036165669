// How a tensor-core main loop sums its products. A problem's accumulation policy has:
//
//   sets             how many sets of accumulators the instructions write
//   b_slice(set, a)  the slice of B's K tile that `set` takes times slice `a` of A's, or `no_slice`
//   restarted_sets   how many of the first sets start afresh in every K tile
//   register_sets    how many sets it holds in all
//   state<Set>       those registers, with `begin`, `during_k_tile`, `after_k_tile<Cols>`, `finish`
//
// `begin` is told the first K tile. `during_k_tile` runs beside a K tile's products, and is told
// the next one, or any at the end. By `after_k_tile` the restarted sets are complete; the others
// may still be in flight.
#pragma once

#include <gridstride/core/index.hpp>

namespace gridstride::detail {

inline constexpr int no_slice = -1;

/// The part of the output that a warp or a block has. `rows` or `cols` may be zero or less.
template <class Index>
struct output_window {
  Index batch;
  Index row;
  Index col;
  int rows;
  int cols;

  /// What lies `down` and `across` from its first element.
  [[nodiscard]] __device__ output_window from(int down, int across) const {
    return {batch, row + down, col + across, rows - down, cols - across};
  }
};

/// The tensor cores' own accumulators are the result.
struct direct_accumulation {
  static constexpr int sets = 1;
  static constexpr int restarted_sets = 0;
  static constexpr int register_sets = 1;
  __host__ __device__ static constexpr int b_slice(int /*set*/, int a) { return a; }

  [[nodiscard]] direct_accumulation transposed() const { return *this; }

  template <class Set>
  struct state {
    __device__ void begin(const direct_accumulation& /*policy*/, const output_window<int>& /*warp*/,
                          int /*lane*/, int /*k_tile*/) {}

    __device__ void during_k_tile(int /*next_k_tile*/) {}

    template <int Cols>
    __device__ void after_k_tile() {}

    __device__ __forceinline__ const Set& finish(const direct_accumulation& /*policy*/,
                                                 const output_window<int>& /*warp*/, int /*lane*/) {
      return set[0];
    }

    Set set[sets];
  };
};

}  // namespace gridstride::detail
