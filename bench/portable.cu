// Built for plain sm_90, as a shared library so that it keeps its own kernels.
#include "portable.hpp"

#include <gridstride/linalg/gemm.cuh>

namespace bench {

void portable_gemm(bf16_input a, bf16_input b, gridstride::row_major_view<__nv_bfloat16> c) {
  gridstride::gemm(a, b, c);
}

}  // namespace bench
