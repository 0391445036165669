// Products of float, double, complex numbers and int8. Shapes are M, N, K.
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

timing complex_gemm() {
  return worst({multiply<cuda::std::complex<float>>(cube(2048)),
                multiply<cuda::std::complex<double>>(cube(2048))});
}

/// The peer does an ordinary product of the same shape.
timing min_plus() {
  product<float> p(cube(4096));
  const auto ours = [&] { gs::gemm(p.a(), p.b(), p.c(), gs::min_plus{}); };
  ours();
  const auto a = p.a().first();
  const auto b = p.b().first();
  const auto c = p.c().first();
  expect_each(
      c.size(),
      [=] __device__(gs::index_t i) {
        float shortest = INFINITY;
        for (gs::index_t k = 0; k < a.cols(); ++k)
          shortest = fminf(shortest, a(i / c.cols(), k) + b(k, i % c.cols()));
        return c.data()[i] == shortest;
      },
      "paths are not the shortest");
  return compare(ours, [&] { p.peer(); }, {.calls = 2});
}

}  // namespace

std::vector<test_case> gemm_cases() {
  return {{"sgemm", sgemm},
          {"sgemm_odd", [] { return multiply<float>({4095, 4097, 4093}); }},
          {"tf32", tf32},
          {"int8", int8},
          {"dgemm", [] { return multiply<double>(cube(4096)); }},
          {"complex_gemm", complex_gemm},
          {"min_plus", min_plus}};
}

}  // namespace bench
