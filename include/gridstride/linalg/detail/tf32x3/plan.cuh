// A GEMM in 3xTF32.
#pragma once

#include <gridstride/linalg/detail/tensor_core/sm80.cuh>
#include <gridstride/linalg/detail/tf32x3/accumulation.cuh>

#include <cstddef>
#include <utility>

namespace gridstride::detail {
namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Runs the mma.sync `Plan` on a float problem as it is.
template <class Plan>
struct tf32x3_plan {
  static constexpr plan_kind kind = Plan::kind;

  template <gemm_problem Problem>
  static void list(const gemm_request& r, candidate_list& out) {
    // In a shorter sum, IEEE arithmetic loses less than the parts do.
    constexpr index_t least_k = 64;
    const bool is_aligned = r.a.is_aligned() && r.b.is_aligned();
    if (r.k < least_k || r.batch_invariant ||
        is_aligned != (Plan::path == operand_path::vectorized))
      return;

    const std::size_t first = out.size();
    Plan::template list<decltype(in_parts(std::declval<Problem>()))>(r, out);
    for (std::size_t i = first; i < out.size(); ++i) {
      out[i].config.staging = "_tf32x3";
      out[i].may_stand_in = false;
    }
  }

  template <gemm_problem Problem>
  static run_condition run(const Problem& p, const gemm_choice& choice, void* scratch,
                           const exec& on) {
    return Plan::run(in_parts(p), choice, scratch, on);
  }

 private:
  template <gemm_problem Problem>
  static auto in_parts(const Problem& p) {
    return p.with_operands(p.a, p.b, tf32x3_accumulation{});
  }
};

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
