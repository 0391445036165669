// The sweeps' bf16 product with a row-major B.
#include "subject.cuh"

#include <cuda_bf16.h>

namespace bench {

subject bf16_subject() {
  return subject_of<__nv_bfloat16, gridstride::layout::row_major>::make("bf16", CUDA_R_16BF,
                                                                        CUBLAS_COMPUTE_32F);
}

}  // namespace bench
