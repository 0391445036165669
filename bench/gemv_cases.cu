// Products of a matrix and a vector. Shapes are M, K.
#include "product.cuh"

namespace bench {
namespace {

template <gs::layout Layout>
timing matrix_times_vector(int m, int k) {
  constexpr bool by_rows = Layout == gs::layout::row_major;
  product<float, float, Layout> p({m, 1, k});
  const auto a = p.a().first();
  const gs::span<float> x(p.b().first().data(), k);
  const gs::span<float> y(p.c().first().data(), m);
  const float one = 1;
  const float zero = 0;
  timing result =
      p.measure([&] { gs::gemv(a, x, y); },
                [&] {
                  check(cublasSgemv(p.handle(), by_rows ? CUBLAS_OP_T : CUBLAS_OP_N,
                                    by_rows ? k : m, by_rows ? m : k, &one, a.data(),
                                    static_cast<int>(a.ld()), x.data(), 1, &zero, y.data(), 1));
                });
  const auto speed = static_cast<int>(4e-3 * static_cast<double>(a.size() + m + k) / result.ours);
  result.detail =
      gs::detail::message(m, "x", k, by_rows ? " row-major, " : " column-major, ", speed, " GB/s");
  return result;
}

timing in_both_layouts(const std::vector<std::pair<int, int>>& shapes) {
  std::vector<timing> all;
  for (const auto& [m, k] : shapes) {
    all.push_back(matrix_times_vector<gs::layout::row_major>(m, k));
    all.push_back(matrix_times_vector<gs::layout::col_major>(m, k));
  }
  return worst(all);
}

}  // namespace

std::vector<test_case> gemv_cases() {
  return {{"gemv", [] { return in_both_layouts({{16384, 16384}}); }},
          {"gemv_shapes", [] {
             return in_both_layouts({{1 << 25, 3},
                                     {1 << 22, 32},
                                     {1 << 18, 500},
                                     {11111, 11111},
                                     {500, 1 << 18},
                                     {32, 1 << 22},
                                     {3, 1 << 25}});
           }}};
}

}  // namespace bench
