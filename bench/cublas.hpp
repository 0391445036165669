// cuBLAS, as the peer.
#pragma once

#include <cublas_v2.h>

#include <stdexcept>
#include <string>

namespace bench {

inline void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error(std::string("cuBLAS: ") + cublasGetStatusString(status));
}

/// What cuBLAS recommends for Hopper.
inline constexpr int cublas_workspace_bytes = 32 << 20;

/// A handle on the default stream, in the default mode, which keeps `float` in IEEE precision.
class cublas {
 public:
  cublas() { check(cublasCreate(&handle_)); }
  cublas(const cublas&) = delete;
  cublas& operator=(const cublas&) = delete;
  ~cublas() { cublasDestroy(handle_); }

  operator cublasHandle_t() const { return handle_; }

 private:
  cublasHandle_t handle_ = nullptr;
};

}  // namespace bench
