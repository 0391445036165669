// The sweeps' bf16 product with a column-major B, as in a linear layer.
#include "subject.cuh"

#include <cuda_bf16.h>

namespace bench {

subject bf16_k_major_subject() {
  return subject_of<__nv_bfloat16, gridstride::layout::col_major>::make("bf16_k_major", CUDA_R_16BF,
                                                                        CUBLAS_COMPUTE_32F);
}

}  // namespace bench
