// cuBLASLt, as the peer.
#pragma once

#include "cublas.hpp"

#include <gridstride/runtime/device_buffer.hpp>

#include <cublasLt.h>

#include <cstddef>
#include <memory>
#include <type_traits>

namespace bench {

template <class Handle>
using owned = std::unique_ptr<std::remove_pointer_t<Handle>, cublasStatus_t (*)(Handle)>;

template <class Create, class Handle, class... Args>
owned<Handle> make(Create create, cublasStatus_t (*destroy)(Handle), Args... args) {
  Handle handle = nullptr;
  check(create(&handle, args...));
  return {handle, destroy};
}

/// `c = gelu(a b + bias[col])` for square row-major bf16 matrices, by the heuristic's first choice.
class fused_bias_gelu {
 public:
  fused_bias_gelu(int side, const void* bias)
      : handle_(make(cublasLtCreate, cublasLtDestroy)),
        operation_(make(cublasLtMatmulDescCreate, cublasLtMatmulDescDestroy, CUBLAS_COMPUTE_32F,
                        CUDA_R_32F)),
        layout_(make(cublasLtMatrixLayoutCreate, cublasLtMatrixLayoutDestroy, CUDA_R_16BF,
                     static_cast<std::uint64_t>(side), static_cast<std::uint64_t>(side), side)) {
    const cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_GELU_BIAS;
    check(cublasLtMatmulDescSetAttribute(operation_.get(), CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue,
                                         sizeof epilogue));
    check(cublasLtMatmulDescSetAttribute(operation_.get(), CUBLASLT_MATMUL_DESC_BIAS_POINTER,
                                         reinterpret_cast<const void*>(&bias), sizeof bias));

    const auto preference = make(cublasLtMatmulPreferenceCreate, cublasLtMatmulPreferenceDestroy);
    const std::size_t bytes = workspace_.size_bytes();
    check(cublasLtMatmulPreferenceSetAttribute(
        preference.get(), CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &bytes, sizeof bytes));
    int found = 0;
    auto* const layout = layout_.get();
    check(cublasLtMatmulAlgoGetHeuristic(handle_.get(), operation_.get(), layout, layout, layout,
                                         layout, preference.get(), 1, &choice_, &found));
    if (found == 0) check(CUBLAS_STATUS_NOT_SUPPORTED);
  }

  void operator()(const void* a, const void* b, void* c) {
    const float one = 1;
    const float zero = 0;
    auto* const layout = layout_.get();
    check(cublasLtMatmul(handle_.get(), operation_.get(), &one, b, layout, a, layout, &zero, c,
                         layout, c, layout, &choice_.algo, workspace_.data(),
                         workspace_.size_bytes(), nullptr));
  }

 private:
  owned<cublasLtHandle_t> handle_;
  owned<cublasLtMatmulDesc_t> operation_;
  owned<cublasLtMatrixLayout_t> layout_;
  cublasLtMatmulHeuristicResult_t choice_{};
  gridstride::device_buffer<std::byte> workspace_ =
      gridstride::device_buffer<std::byte>(cublas_workspace_bytes);
};

}  // namespace bench
