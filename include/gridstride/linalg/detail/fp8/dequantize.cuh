// A block-scaled product for GPUs with no tensor cores, which multiplies float copies.
#pragma once

#include <gridstride/device/grid_stride.cuh>
#include <gridstride/linalg/detail/fp8/accumulation.cuh>
#include <gridstride/linalg/detail/problem.cuh>
#include <gridstride/linalg/detail/tensor_core/staging.cuh>

#include <cstddef>
#include <utility>

namespace gridstride::detail {

/// Writes A, or the transpose of B, with its scales applied.
template <class Batch>
struct dequantize_pass {
  __device__ __forceinline__ void operator()(index_t block) const {
    const index_t i = block * operand_staging_tuning::threads + thread_x();
    if (i >= cells.size()) return;
    const auto [batch, mn, k] = shaped_space<3>{cells}(i);
    begin_kernel();
    const int offset = scales.k_offset(static_cast<int>(k / operand_scales::k_tile)) +
                       scales.row_offset(static_cast<int>(batch), static_cast<int>(mn));
    const float scale = scales.data == nullptr ? 1 : scales.data[offset];
    out[batch](mn, k) = multiply(scale, convert<float>(in[batch](mn, k)));
  }

  Batch in;
  operand_scales scales;
  row_major_batch<float> out;
  extents<3> cells{out.count(), out.rows(), out.cols()};
  index_t blocks = ceil_div(cells.size(), operand_staging_tuning::threads);
};

namespace GRIDSTRIDE_DETAIL_PER_TU {

template <class Plan>
class dequantizing_plan {
  using copy = staged_operand<float, true>;

 public:
  static constexpr plan_kind kind = Plan::kind;

  template <gemm_problem Problem>
  static void list(const gemm_request& r, candidate_list& out) {
    const copy a(r.batches, r.a.is_repeated, r.m, r.k);
    const copy b(r.batches, r.b.is_repeated, r.n, r.k);
    using in_floats = decltype(std::declval<Problem>().with_operands(
        a.view_at(nullptr), b.view_at(nullptr).transposed(), direct_accumulation{}));
    const std::size_t first = out.size();
    Plan::template list<in_floats>(r, out);
    const std::size_t bytes = a.bytes() + b.bytes();
    count_staging(out, first, "_dequantized", 1, static_cast<double>(bytes), bytes);
  }

  template <gemm_problem Problem>
  static run_condition run(const Problem& p, const gemm_choice& choice, void* scratch,
                           const exec& on) {
    const copy a(p.batches(), p.a.stride() == 0, p.m(), p.k());
    const copy b(p.batches(), p.b.stride() == 0, p.n(), p.k());
    scratch_cursor next(scratch);
    void* const a_copy = next.take(a.bytes());
    void* const b_copy = next.take(b.bytes());
    const auto b_rows = p.b.transposed();
    stage_both(dequantize_pass<decltype(p.a)>{p.a, p.accumulation.rows, a.stored_at(a_copy)},
               dequantize_pass<decltype(p.b.transposed())>{b_rows, p.accumulation.cols,
                                                           b.stored_at(b_copy)},
               on);
    return Plan::run(
        p.with_operands(a.view_at(a_copy), b.view_at(b_copy).transposed(), direct_accumulation{}),
        choice, next.take(0), on);
  }
};

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
