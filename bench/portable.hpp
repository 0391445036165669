// `gemm` as a program gets it that is built without sm_90a.
#pragma once

#include <gridstride/core/matrix.hpp>

#include <cuda_bf16.h>

namespace bench {

using bf16_input = gridstride::row_major_view<const __nv_bfloat16>;

void portable_gemm(bf16_input a, bf16_input b, gridstride::row_major_view<__nv_bfloat16> c);

}  // namespace bench
