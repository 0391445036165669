// Every way in which cuBLAS offers to compute a product of the sweeps.
#pragma once

#include "cublas_lt.hpp"
#include "subject.hpp"

#include <cstdint>

namespace bench {

/// cuBLAS is column-major, so it computes the transpose.
class cublas_ways {
 public:
  static constexpr std::size_t workspace_bytes = 64 << 20;
  static constexpr int most_heuristics = 8;

  /// cuBLASLt promotes its sums of FP8 unless `accumulates_fast`.
  cublas_ways(const subject& of, shape s, cudaStream_t stream, bool accumulates_fast = false)
      : of_(of),
        stream_(stream),
        b_op_(of.b_is_k_major ? CUBLAS_OP_T : CUBLAS_OP_N),
        operation_(make(cublasLtMatmulDescCreate, cublasLtMatmulDescDestroy, of.compute,
                        of.type == CUDA_R_64F ? CUDA_R_64F : CUDA_R_32F)),
        a_(layout(of.type, s.k, s.m, s.count)),
        b_(of.b_is_k_major ? layout(of.type, s.k, s.n, s.count)
                           : layout(of.type, s.n, s.k, s.count)),
        c_(layout(of.output_type, s.n, s.m, s.count)) {
    check(cublasSetStream(shared().plain, stream));
    check(cublasSetWorkspace(shared().plain, shared().workspace.data(), workspace_bytes));
    check(cublasLtMatmulDescSetAttribute(operation_.get(), CUBLASLT_MATMUL_DESC_TRANSA, &b_op_,
                                         sizeof b_op_));
    const auto fast = static_cast<std::int8_t>(accumulates_fast);
    check(cublasLtMatmulDescSetAttribute(operation_.get(), CUBLASLT_MATMUL_DESC_FAST_ACCUM, &fast,
                                         sizeof fast));
    const auto preference = make(cublasLtMatmulPreferenceCreate, cublasLtMatmulPreferenceDestroy);
    check(cublasLtMatmulPreferenceSetAttribute(preference.get(),
                                               CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                               &workspace_bytes, sizeof workspace_bytes));
    check(cublasLtMatmulAlgoGetHeuristic(shared().lt.get(), operation_.get(), b_.get(), a_.get(),
                                         c_.get(), c_.get(), preference.get(), most_heuristics,
                                         heuristics_, &found_));
    if (size() == 0) check(CUBLAS_STATUS_NOT_SUPPORTED);
  }

  [[nodiscard]] std::size_t size() const { return plain_ways() + static_cast<std::size_t>(found_); }

  /// Way 0 is `cublasGemmEx`, or its strided batched form, except for FP8, which that does not
  /// take.
  void run(std::size_t way, const operands& x) const {
    const float narrow[] = {0, 1};
    const double wide[] = {0, 1};
    const void* const zero =
        of_.type == CUDA_R_64F ? static_cast<const void*>(&wide[0]) : &narrow[0];
    const void* const one =
        of_.type == CUDA_R_64F ? static_cast<const void*>(&wide[1]) : &narrow[1];
    const auto [m, n, k, count] = x.sizes;
    const int ldb = of_.b_is_k_major ? k : n;
    if (way >= plain_ways()) {
      check(cublasLtMatmul(shared().lt.get(), operation_.get(), one, x.b, b_.get(), x.a, a_.get(),
                           zero, x.c, c_.get(), x.c, c_.get(),
                           &heuristics_[way - plain_ways()].algo, shared().workspace.data(),
                           workspace_bytes, stream_));
    } else if (count == 1) {
      check(cublasGemmEx(shared().plain, b_op_, CUBLAS_OP_N, n, m, k, one, x.b, of_.type, ldb, x.a,
                         of_.type, k, zero, x.c, of_.type, n, of_.compute, CUBLAS_GEMM_DEFAULT));
    } else {
      check(cublasGemmStridedBatchedEx(
          shared().plain, b_op_, CUBLAS_OP_N, n, m, k, one, x.b, of_.type, ldb, std::int64_t{k} * n,
          x.a, of_.type, k, std::int64_t{m} * k, zero, x.c, of_.type, n, std::int64_t{m} * n, count,
          of_.compute, CUBLAS_GEMM_DEFAULT));
    }
  }

  /// Way 0, for checking results. Left to itself, it may round partial sums to the output's type.
  void run_accurately(const operands& x) const {
    check(cublasSetMathMode(shared().plain, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
    run(0, x);
    check(cublasSetMathMode(shared().plain, CUBLAS_DEFAULT_MATH));
  }

 private:
  struct handles {
    cublas plain;
    owned<cublasLtHandle_t> lt = make(cublasLtCreate, cublasLtDestroy);
    gridstride::device_buffer<std::byte> workspace =
        gridstride::device_buffer<std::byte>(workspace_bytes);
  };

  [[nodiscard]] std::size_t plain_ways() const { return of_.type == CUDA_R_8F_E4M3 ? 0 : 1; }

  static handles& shared() {
    static auto* const all = new handles;  // outlives CUDA's own teardown
    return *all;
  }

  static owned<cublasLtMatrixLayout_t> layout(cudaDataType type, int rows, int cols, int count) {
    auto result = make(cublasLtMatrixLayoutCreate, cublasLtMatrixLayoutDestroy, type,
                       static_cast<std::uint64_t>(rows), static_cast<std::uint64_t>(cols), rows);
    const std::int64_t stride = std::int64_t{rows} * cols;
    check(cublasLtMatrixLayoutSetAttribute(result.get(), CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count,
                                           sizeof count));
    check(cublasLtMatrixLayoutSetAttribute(
        result.get(), CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride, sizeof stride));
    return result;
  }

  subject of_;
  cudaStream_t stream_;
  cublasOperation_t b_op_;
  owned<cublasLtMatmulDesc_t> operation_;
  owned<cublasLtMatrixLayout_t> a_;
  owned<cublasLtMatrixLayout_t> b_;
  owned<cublasLtMatrixLayout_t> c_;
  cublasLtMatmulHeuristicResult_t heuristics_[most_heuristics] = {};
  int found_ = 0;
};

}  // namespace bench
