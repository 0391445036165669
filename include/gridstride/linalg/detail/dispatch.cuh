// From a checked GEMM to a launch: list the candidates, price them, and run the cheapest that gets
// its scratch.
#pragma once

#include <gridstride/linalg/detail/candidate.hpp>
#include <gridstride/linalg/detail/choice_cache.hpp>
#include <gridstride/linalg/detail/plans.cuh>
#include <gridstride/linalg/detail/problem.cuh>
#include <gridstride/runtime/detail/workspace.hpp>

#include <concepts>
#include <cstddef>
#include <cstdlib>
#include <string_view>
#include <vector>

namespace gridstride::detail {

template <class Epilogue>
concept without_function = std::same_as<decltype(Epilogue::f), no_function>;

template <gemm_problem Problem>
gemm_request request_for(const Problem& p, bool batch_invariant) {
  const int device = current_device();
  const auto describe = [](const auto& stored, bool k_major) {
    return gemm_request::operand{k_major, stored.stride() == 0,
                                 stored.first().ld() == stored.first().cols(),
                                 row_alignment(stored)};
  };

  // Folding an output costs about as much as storing it in 16 bits.
  int c_alignment = cache_line_bytes;
  int output_bytes = 2;
  if constexpr (Problem::stores_c) {
    c_alignment = row_alignment(as_stored(p.epilogue.c));
    output_bytes = sizeof(typename Problem::epilogue_type::output);
  }
  return {.batches = p.batches(),
          .m = p.m(),
          .n = p.n(),
          .k = p.k(),
          .a = describe(as_stored(p.a), Problem::a_is_k_major),
          .b = describe(as_stored(p.b), Problem::b_is_k_major),
          .c_alignment = c_alignment,
          .is_complex = complex_number<typename Problem::input>,
          .batch_invariant = batch_invariant,
          .may_split_k = Problem::splits_k && !batch_invariant,
          .stores_c = Problem::stores_c,
          .has_function = !without_function<typename Problem::epilogue_type>,
          .is_grouped = Problem::is_grouped,
          .input_bytes = sizeof(typename Problem::input),
          .accumulator_bytes = sizeof(typename Problem::accumulator),
          .output_bytes = output_bytes,
          .device = device,
          .sms = device_attribute(cudaDevAttrMultiProcessorCount, device),
          .shared_bytes = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device)};
}

/// Null if there is none. Without `may_use_scratch`, it is the stand-in for the fastest.
inline const gemm_candidate* cheapest(const candidate_list& candidates, bool may_use_scratch) {
  const gemm_candidate* best = nullptr;
  for (const gemm_candidate& next : candidates) {
    if (!may_use_scratch && (next.scratch_bytes != 0 || !next.may_stand_in)) continue;
    if (best == nullptr || next.rank < best->rank ||
        (next.rank == best->rank && next.price() < best->price()))
      best = &next;
  }
  return best;
}

/// With K in one piece, the tensor cores sum a row in one order and the CUDA cores in another. So
/// that the shape cannot decide between them, this keeps only the former where they exist.
inline void keep_one_order(candidate_list& candidates) {
  bool has_tensor_cores = false;
  for (const gemm_candidate& c : candidates)
    has_tensor_cores = has_tensor_cores || c.on_tensor_cores;
  std::erase_if(candidates,
                [&](const gemm_candidate& c) { return c.on_tensor_cores != has_tensor_cores; });
}

/// The order of a fold also depends on the width of a tile and on how warps share it, which is the
/// same in all the wgmma kernels. This keeps the width nearest to 128, which is listed for any M.
inline void keep_one_fold_order(candidate_list& candidates) {
  if (candidates.empty()) return;
  const auto distance = [](const gemm_choice& c) { return std::abs(c.config.tile_n - 128); };
  gemm_choice kept = candidates.front();
  for (const gemm_candidate& c : candidates) {
    if (distance(c) < distance(kept)) kept = c;
  }
  const auto is_wgmma = [](const gemm_choice& c) {
    return std::string_view(c.config.family) == "wgmma";
  };
  std::erase_if(candidates, [&](const gemm_candidate& c) {
    return c.config.tile_n != kept.config.tile_n ||
           (c.plan != kept.plan && !(is_wgmma(c) && is_wgmma(kept)));
  });
}

/// `Tile`, once its rank has been checked.
template <class Tile>
using checked_gemm_tile =
    std::conditional_t<std::same_as<Tile, default_tile>, Tile, tile_or_t<Tile, tile<1, 1, 1>>>;

template <class Tile>
struct transposed_tile {
  using type = Tile;
};
template <int M, int N, int K>
struct transposed_tile<tile<M, N, K>> {
  using type = tile<N, M, K>;
};

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Chooses among `Plans` for a `Problem` whose output is not empty.
template <gemm_problem Problem, gemm_plan<Problem>... Plans>
class dispatcher {
 public:
  dispatcher(const Problem& p, plan_list<Plans...> /*plans*/, bool batch_invariant)
      : p_(p), request_(request_for(p, batch_invariant)) {}

  /// Every way to run the problem, with its price.
  [[nodiscard]] candidate_list candidates() const {
    candidate_list all;
    all.reserve(1024);
    int plan = 0;
    for (const auto list : {&Plans::template list<Problem>...}) {
      const std::size_t first = all.size();
      list(request_, all);
      for (std::size_t i = first; i < all.size(); ++i) {
        all[i].plan = plan;
        all[i].nanoseconds = all[i].terms.nanoseconds(all[i].row) + all[i].function_nanoseconds;
        if (std::same_as<typename Problem::input, float> && all[i].on_tensor_cores)
          all[i].handicap *= relaxed_precision_handicap;
      }
      ++plan;
    }
    if (request_.batch_invariant) keep_one_order(all);
    if (request_.batch_invariant && !Problem::stores_c) keep_one_fold_order(all);
    return all;
  }

  [[nodiscard]] gemm_decision decide() const {
    static auto& cache = *new choice_cache;  // one for each problem type and list of plans
    return cache.find_or(request_, [&] {
      const candidate_list all = candidates();
      require(!all.empty(), "gemm", "this tile needs more shared memory than the ",
              request_.shared_bytes, " bytes that a block can have on this device");
      const gemm_candidate* const frugal = cheapest(all, false);
      const gemm_candidate* const fastest = cheapest(all, true);
      return gemm_decision{*fastest, frugal != nullptr ? *frugal : *fastest};
    });
  }

  void run(const exec& on) const {
    const auto [fastest, without_scratch] = decide();
    const scratch_memory memory(fastest.scratch_bytes, on, scratch_memory::if_available{});
    if (memory.data() != nullptr || fastest.scratch_bytes == 0) {
      const run_condition declined = run(p_, fastest, memory.data(), on);
      if (declined.counter != nullptr) run(p_.only_if(declined), without_scratch, nullptr, on);
    } else if (without_scratch.scratch_bytes == 0) {
      run(p_, without_scratch, nullptr, on);
    } else {
      throw out_of_memory(message(
          "gridstride::gemm: this call needs ", fastest.scratch_bytes,
          " bytes of scratch; with batch_invariant or block scales, no other kernel can stand in"));
    }
  }

  /// Runs any one of the candidates, for the tests and the benchmark.
  void run(const gemm_choice& choice, const exec& on) const {
    run(p_, choice, scratch_memory(choice.scratch_bytes, on).data(), on);
  }

 private:
  static run_condition run(const Problem& p, const gemm_choice& choice, void* scratch,
                           const exec& on) {
    using launcher = run_condition (*)(const Problem&, const gemm_choice&, void*, const exec&);
    constexpr launcher launchers[] = {&Plans::template run<Problem>...};
    return launchers[choice.plan](p, choice, scratch, on);
  }

  Problem p_;
  gemm_request request_;
};

/// The dispatcher of an ordinary product. Only the SIMT kernel stores columns, so for the others a
/// column-major output is computed as its transpose.
template <class Tile, class Precision, gemm_problem Problem>
auto dispatcher_for(const Problem& p, bool batch_invariant) {
  using T = typename Problem::input;
  using given = checked_gemm_tile<Tile>;
  if constexpr (!decltype(p.epilogue.c)::is_row_major &&
                (std::same_as<given, default_tile> || tensor_core_tile<given, T, Precision>)) {
    return dispatcher(transposed_problem(p),
                      plans_of<Problem, Precision>(typename transposed_tile<given>::type{}),
                      batch_invariant);
  } else {
    return dispatcher(p, plans_of<Problem, Precision>(given{}), batch_invariant);
  }
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
