// Chooses the kernel for a GEMM.
#pragma once

#include <gridstride/core/tile.hpp>
#include <gridstride/linalg/detail/fp16x3/plan.cuh>
#include <gridstride/linalg/detail/gemv/kernel.cuh>
#include <gridstride/linalg/detail/simt/kernel.cuh>
#include <gridstride/linalg/detail/simt/split_k.cuh>
#include <gridstride/linalg/detail/tensor_core/plan.cuh>

#include <concepts>

namespace gridstride::detail {

/// Whether a call compiles the tensor-core kernels for its own type.
template <class Tile, class T, class Precision>
concept tensor_core_call = is_tensor_tile<Tile, sizeof(gemm_accumulator_t<T>)> &&
                           (arch::tensor_input<T> || arch::fp64_input<T>) &&
                           (!std::same_as<T, float> || std::same_as<Precision, precision::tf32_t>);

/// Whether it compiles those for halves, which keep three floats for each sum.
template <class Tile, class T, class Precision>
concept halved_call = is_tensor_tile<Tile, 3 * sizeof(float)> && std::same_as<T, float> &&
                      std::same_as<Precision, precision::split_t>;

template <class Tile>
struct transposed_tile {
  using type = Tile;
};
template <int M, int N, int K>
struct transposed_tile<tile<M, N, K>> {
  using type = tile<N, M, K>;
};

/// Whether the CUDA cores would be done before the operands could be repacked.
template <class Problem>
bool is_tiny(const Problem& p) {
  return p.k() <= 64 && fits(p.m() * p.n(), p.batches(), 0, 256 * 256);
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Offers `fastest`, and then its like with K in one piece. Returns whether either was accepted.
template <class Gemm, class Problem, class Accept>
bool offer_with_and_without_split(const Gemm& fastest, const Problem& p, Accept accept) {
  return accept(fastest) || (fastest.splits() && accept(Gemm(p, false)));
}

/// With K in one piece, every tile sums a row in the same order. The CUDA cores would not.
template <class Tile, class Problem, class Accept>
bool offer_tensor_cores(const Problem& p, bool batch_invariant, Accept accept) {
  if (!suits_tensor_cores(p)) return false;
  const tensor_core_gemm<Tile, Problem> fastest(p, !batch_invariant);
  if (!fastest.exists()) return false;
  if (batch_invariant) {
    if (accept(fastest)) return true;
    throw out_of_memory(message("gridstride::gemm: batch_invariant needs ", fastest.scratch_bytes(),
                                " bytes of scratch to repack an operand"));
  }
  if (std::same_as<Tile, default_tile> && fastest.repacks() && is_tiny(p)) return false;
  return offer_with_and_without_split(fastest, p, accept);
}

/// Whether halves are used depends on every row, so they are never batch-invariant.
template <class Tile, class Problem, class Accept>
bool offer_halves(const Problem& p, bool batch_invariant, Accept accept) {
  if (batch_invariant || !suits_tensor_cores(p) || !suits_halves(p)) return false;
  if (std::same_as<Tile, default_tile> && !repays_halves(p)) return false;
  const halved_gemm<Tile, Problem> fastest(p, true);
  return fastest.exists() && offer_with_and_without_split(fastest, p, accept);
}

template <class Tile, class Problem, class Accept>
bool offer_deep([[maybe_unused]] const Problem& p, [[maybe_unused]] bool batch_invariant,
                [[maybe_unused]] Accept accept) {
  if constexpr (std::same_as<Tile, default_tile>) {
    const deep_gemm<Problem> deep(p);
    return !batch_invariant && deep.splits() && accept(deep);
  } else {
    return false;
  }
}

template <class Tile, class Precision, class Problem, class Accept>
void offer_tiles(const Problem& p, bool batch_invariant, Accept accept) {
  using T = typename Problem::input;
  if constexpr (!tensor_core_call<Tile, T, Precision> && !halved_call<Tile, T, Precision>) {
    if (!offer_deep<Tile>(p, batch_invariant, accept)) offer_cuda_cores<Tile>(p, accept);
  } else if constexpr (!Problem::output_is_row_major) {
    offer_tiles<typename transposed_tile<Tile>::type, Precision>(transposed_problem(p),
                                                                 batch_invariant, accept);
  } else if constexpr (halved_call<Tile, T, Precision>) {
    if (offer_halves<Tile>(p, batch_invariant, accept) ||
        offer_deep<Tile>(p, batch_invariant, accept))
      return;
    offer_cuda_cores<default_tile>(standby_problem<Problem>{p}, accept);
  } else if (!offer_tensor_cores<Tile>(p, batch_invariant, accept)) {
    offer_cuda_cores<tile<64, 64, sizeof(T) <= 4 ? 16 : 8>>(
        p, accept);  // one tile, to save compile time
  }
}

/// Offers ways to solve `p`, the fastest first, until `accept(gemm)` is true. Each has `name()`,
/// `scratch_bytes()` and `run(scratch, exec)`, and the last needs no scratch.
template <class Tile, class Precision, class Problem, class Accept>
void select_gemm(const Problem& p, bool batch_invariant, Accept accept) {
  if constexpr (std::same_as<Tile, default_tile>) {
    if (!batch_invariant && !p.c.empty()) {
      if (p.n() == 1) return offer_gemv(as_gemv(p), accept);
      if (p.m() == 1) return offer_gemv(as_gemv(transposed_problem(p)), accept);
    }
  }
  offer_tiles<Tile, Precision>(p, batch_invariant, accept);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
