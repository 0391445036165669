// The sweeps' double product.
#include "subject.cuh"

namespace bench {

subject double_subject() {
  return subject_of<double, gridstride::layout::row_major>::make("double", CUDA_R_64F,
                                                                 CUBLAS_COMPUTE_64F);
}

}  // namespace bench
