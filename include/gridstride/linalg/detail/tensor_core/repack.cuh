// Repacks an operand whose rows are not aligned, or which the tensor cores need transposed.
#pragma once

#include <gridstride/algorithm/detail/map.cuh>
#include <gridstride/algorithm/detail/transpose/kernel.cuh>
#include <gridstride/arch/prefetch.cuh>
#include <gridstride/device/detail/tensor_core/tma_map.cuh>
#include <gridstride/device/grid_stride.cuh>
#include <gridstride/linalg/detail/problem.cuh>
#include <gridstride/linalg/detail/tensor_core/staging.cuh>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace gridstride::detail {

/// Gathers each vector of `out` from single elements, and zeroes the end of a row's last.
template <class T>
struct align_rows_pass {
  static align_rows_pass none() { return {{{}, 0, 0}, {{}, 0, 0}}; }

  __device__ __forceinline__ void operator()(index_t block) const {
    const index_t i = block * operand_staging_tuning::threads + thread_x();
    if (i >= vectors.size()) return;
    const auto [batch, row, vector] = shaped_space<3>{vectors}(i);
    const index_t col = vector * per_vector<T>;
    const T* const from = &in[batch](row, col);
    const auto count = static_cast<int>(lesser(in.cols() - col, per_vector<T>));
    arch::prefetch_sector(from);  // a small pass is bound by its latency
    begin_kernel();

    arch::word<sizeof(T)> elements[per_vector<T>]{};
    GRIDSTRIDE_UNROLL
    for (int j = 0; j < per_vector<T>; ++j) {
      if (j < count) arch::load<arch::space::global, sizeof(T)>(&elements[j], from + j);
    }
    arch::store<arch::space::global, swizzle_vector_bytes>(&out[batch](row, col), elements);
  }

  row_major_batch<const T> in;
  row_major_batch<T> out;
  extents<3> vectors{out.count(), out.rows(), ceil_div(out.cols(), per_vector<T>)};
  index_t blocks = ceil_div(vectors.size(), operand_staging_tuning::threads);
};

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// A, or the transpose of B, as the tensor cores take it: the caller's own, or else a copy.
template <class T, bool KMajor, bool KernelTransposes>
class repacked_operand {
  static constexpr bool transposes =
      !KMajor && !arch::mma_traits<T>::takes_mn_major && !KernelTransposes;
  using copy_type = staged_operand<T, KMajor || transposes>;

 public:
  using view = typename copy_type::view;

  repacked_operand(index_t count, bool is_repeated, bool is_aligned, index_t extent, index_t k)
      : copy_(count, is_repeated, extent, k), is_copied_(transposes || !is_aligned) {}

  template <class Batch>
  explicit repacked_operand(const Batch& m)
      : repacked_operand(m.count(), m.stride() == 0,
                         row_alignment(as_stored(m)) >= swizzle_vector_bytes, m.rows(), m.cols()) {}

  [[nodiscard]] std::size_t scratch_bytes() const { return is_copied_ ? copy_.bytes() : 0; }

  /// What the kernel sees in place of `given`.
  [[nodiscard]] gemm_request::operand describe(const gemm_request::operand& given) const {
    return is_copied_ ? copy_.describe() : given;
  }

  /// Launches a transposition at once. A copy that aligns rows is returned instead, so that A's and
  /// B's share one launch.
  template <class Batch>
  align_rows_pass<T> start(const Batch& given, void* scratch,
                           [[maybe_unused]] const exec& on) const {
    if constexpr (transposes)
      run_transposing<default_tile>("gemm", distinct_matrices(given), copy_.stored_at(scratch),
                                    identity{}, on);
    else if (is_copied_) return {distinct_matrices(given), copy_.stored_at(scratch)};
    return align_rows_pass<T>::none();
  }

  template <class Batch>
  view result([[maybe_unused]] const Batch& given, const void* scratch) const {
    if constexpr (!transposes) {
      if (!is_copied_) return given;
    }
    return copy_.view_at(scratch);
  }

 private:
  copy_type copy_;
  bool is_copied_;
};

/// Runs `Plan`, which needs aligned operands, after repacking whichever need it.
template <class Plan>
class repacking_plan {
  template <class Problem>
  using left = repacked_operand<typename Problem::input, Problem::a_is_k_major, false>;
  template <class Problem>
  using right =
      repacked_operand<typename Problem::b_input, Problem::b_is_k_major,
                       Plan::transposes_tf32_b && std::same_as<typename Problem::input, float>>;

 public:
  static constexpr plan_kind kind = Plan::kind;

  template <gemm_problem Problem>
  static void list(const gemm_request& r, candidate_list& out) {
    using repacked = decltype(std::declval<Problem>().with_operands(
        std::declval<typename left<Problem>::view>(),
        std::declval<typename right<Problem>::view>().transposed(),
        typename Problem::accumulation_type{}));
    const left<Problem> new_a(r.batches, r.a.is_repeated, r.a.is_aligned(), r.m, r.k);
    const right<Problem> new_b(r.batches, r.b.is_repeated, r.b.is_aligned(), r.n, r.k);
    gemm_request request = r;
    request.a = new_a.describe(r.a);
    request.b = new_b.describe(r.b);
    const std::size_t first = out.size();
    Plan::template list<repacked>(request, out);

    const std::size_t a = new_a.scratch_bytes();
    const std::size_t b = new_b.scratch_bytes();
    const bool transposes = repacked::a_is_k_major != Problem::a_is_k_major ||
                            repacked::b_is_k_major != Problem::b_is_k_major;
    const int launches = transposes && a != 0 && b != 0 ? 2 : 1;
    if (a + b != 0)
      count_staging(out, first, "_repacked", launches, 2 * static_cast<double>(a + b), a + b);
  }

  template <gemm_problem Problem>
  static run_condition run(const Problem& p, const gemm_choice& choice, void* scratch,
                           const exec& on) {
    const left<Problem> a(p.a);
    const right<Problem> b(p.b.transposed());
    scratch_cursor next(scratch);
    void* const a_copy = next.take(a.scratch_bytes());
    void* const b_copy = next.take(b.scratch_bytes());
    stage_both(a.start(p.a, a_copy, on), b.start(p.b.transposed(), b_copy, on), on);
    return Plan::run(
        p.with_operands(a.result(p.a, a_copy), b.result(p.b.transposed(), b_copy).transposed(),
                        p.accumulation),
        choice, next.take(0), on);
  }
};

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
