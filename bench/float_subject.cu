// The sweeps' float products, which share the IEEE kernels.
#include "subject.cuh"

namespace bench {

subject float_subject() {
  return subject_of<float, gridstride::layout::row_major>::make("float", CUDA_R_32F,
                                                                CUBLAS_COMPUTE_32F);
}

subject split_subject() {
  return subject_of<float, gridstride::layout::row_major, gridstride::precision::split_t>::make(
      "split", CUDA_R_32F, CUBLAS_COMPUTE_32F);
}

subject tf32_subject() {
  return subject_of<float, gridstride::layout::row_major, gridstride::precision::tf32_t>::make(
      "tf32", CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32);
}

}  // namespace bench
