// Products of float and int8. Shapes are M, N, K.
#include "product.cuh"

namespace bench {
namespace {

timing sgemm() {
  return worst(
      {multiply<float>(cube(2048)), multiply<float>(cube(4096)), multiply<float>(cube(8192))});
}

timing tf32() {
  product<float> p(cube(4096), CUBLAS_COMPUTE_32F_FAST_TF32);
  return p.measure([&] { gs::gemm(p.a(), p.b(), p.c(), {.precision = gs::precision::tf32}); });
}

timing int8() {
  return multiply<std::int8_t, std::int32_t, gs::layout::row_major, gs::layout::col_major>(
      cube(8192));
}

}  // namespace

std::vector<test_case> gemm_cases() {
  return {{"sgemm", sgemm},
          {"sgemm_odd", [] { return multiply<float>({4095, 4097, 4093}); }},
          {"tf32", tf32},
          {"int8", int8}};
}

}  // namespace bench
