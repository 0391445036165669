// Matrix products. Shapes are M, N, K, and matrices row-major.
#include "cublas.hpp"
#include "harness.cuh"

#include <cmath>
#include <cstddef>

namespace bench {
namespace {

timing sgemm(int m, int n, int k) {
  const cublas handle;
  const auto a = random_reals(gs::index_t{m} * k, 1);
  const auto b = random_reals(gs::index_t{k} * n, 2);
  gs::device_buffer<float> c(gs::index_t{m} * n, NAN);
  const auto ours = [&] {
    gs::gemm(gs::row_major(a, m, k), gs::row_major(b, k, n), gs::row_major(c, m, n));
  };
  const auto peer = [&] {
    const float one = 1;
    const float zero = 0;
    check(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b.data(), n, a.data(), k,
                      &zero, c.data(), n));
  };

  ours();
  const auto got = c.to_host();
  peer();
  const auto expected = c.to_host();
  const float tolerance = 2e-7F * static_cast<float>(k);
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (!(std::abs(got[i] - expected[i]) <= tolerance))
      expect(false, "element " + std::to_string(i));
  }
  return compare(ours, peer,
                 {.calls = std::max(1, static_cast<int>(2.5e11 / m / n / k)), .samples = 9});
}

}  // namespace

std::vector<test_case> gemm_cases() {
  return {
      {"sgemm",
       [] {
         return worst({sgemm(2048, 2048, 2048), sgemm(4096, 4096, 4096), sgemm(8192, 8192, 8192)});
       }},
      {"sgemm_odd", [] { return sgemm(4095, 4097, 4093); }}};
}

}  // namespace bench
