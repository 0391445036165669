#include "support/gemm.hpp"

#include <cuda_fp16.h>

#include <cmath>

namespace {

using small_tile = gs::tile<32, 32, 8>;

}  // namespace

TEST_CASE("gemm sums narrow types in wide ones, at any alignment") {
  using test::by_cols;
  using test::by_rows;
  for (const test::gemm_case& g :
       std::vector<test::gemm_case>{{2, 4, 3}, {2, 4, 3, 1, 1}, {40, 33, 300, 3, 1, 2, 2, 1}}) {
    test::check_gemm<__half, __half, by_rows, by_rows, by_rows>(g);
    test::check_gemm<std::int8_t, int, by_rows, by_cols, by_rows>(g);
  }
}

TEST_CASE("A beta of 0 never reads c, and an alpha of 0 never reads a or b") {
  constexpr index_t n = 129;
  const gs::device_buffer<float> ones(n * 3, 1);
  const gs::device_buffer<float> nans(n * 3, NAN);
  gs::device_buffer<float> c(n * n, NAN);
  gs::gemm(gs::row_major(ones, n, 3), gs::row_major(ones, 3, n), gs::row_major(c, n, n));
  CHECK_THAT(c, test::same_bits(std::vector(n * n, 3.0F)));
  gs::gemm(gs::row_major(nans, n, 3), gs::row_major(nans, 3, n), gs::row_major(c, n, n),
           {.alpha = 0, .beta = 0.5}, gs::stream());
  CHECK_THAT(c, test::same_bits(std::vector(n * n, 1.5F)));
}

TEST_CASE("The epilogue runs once for each element, after the whole sum") {
  constexpr index_t m = 37;
  constexpr index_t n = 41;
  const gs::device_buffer<float> ones(n * 20, 1);
  gs::device_buffer<float> c(2 * m * n, 1);
  gs::device_buffer<int> calls(1);
  int* const counter = calls.data();
  const auto a = gs::row_major(ones, m, 20);
  const auto b = gs::row_major(ones, 20, n);
  const gs::stream stream;

  gs::gemm<small_tile>(
      a, b, gs::batched(gs::col_major(c, m, n), 2, m * n), {.alpha = 2, .beta = 3},
      gs::epilogue([=] __device__(float v, index_t row, index_t col, index_t batch) {
        atomicAdd(counter, 1);
        return v * v + static_cast<float>((batch * n + col) * m + row);
      }),
      stream);
  std::vector<float> expected(2 * m * n);
  for (std::size_t i = 0; i < expected.size(); ++i) expected[i] = static_cast<float>(i) + 43 * 43;
  CHECK_THAT(c, test::same_bits(expected));
  CHECK(calls.to_host()[0] == 2 * m * n);

  gs::gemm(a, b, gs::row_major(c, m, n),
           gs::epilogue([] __device__(float v, index_t row, index_t col) {
             return static_cast<float>(row * n + col) - v;
           }));
  for (std::size_t i = 0; i < m * n; ++i) expected[i] = static_cast<float>(i) - 20;
  CHECK_THAT(c, test::same_bits(expected));
}

TEST_CASE("A batch-invariant float gemm is a chain of IEEE multiply-adds") {
  constexpr index_t k = 1000;
  const auto a = test::random_data(1).reals<float>(k);
  const auto b = test::random_data(2).reals<float>(k);
  float expected = 0;
  for (std::size_t i = 0; i < a.size(); ++i) expected = std::fma(a[i], b[i], expected);

  const gs::device_buffer on_a(a);
  const gs::device_buffer on_b(b);
  gs::device_buffer<float> c(1);
  gs::gemm(gs::row_major(on_a, 1, k), gs::row_major(on_b, k, 1), gs::row_major(c, 1, 1),
           {.batch_invariant = true});
  CHECK(c.to_host()[0] == expected);
}

TEST_CASE("gemm updates one block of a matrix from two others") {
  gs::device_buffer<float> buffer(std::vector<float>{9, 1, 2, 3, 10, 10, 4, 10, 10});
  const auto m = gs::row_major(buffer, 3, 3);
  gs::gemm(m.block(1, 0, 2, 1), m.block(0, 1, 1, 2), m.block(1, 1, 2, 2), {.alpha = -1, .beta = 1});
  CHECK(buffer.to_host() == std::vector<float>{9, 1, 2, 3, 7, 4, 4, 6, 2});
  test::check_mentions(gs::gemm_kernel_name<small_tile>(m.block(1, 0, 2, 1), m.block(0, 1, 1, 2),
                                                        m.block(1, 1, 2, 2)),
                       {"32x32x8"});
}

TEST_CASE("gemm refuses what cannot work before it writes") {
  const gs::device_buffer<float> in(64, 1);
  gs::device_buffer<float> out(64, 2);
  const auto a = gs::row_major(in, 2, 3);
  const auto b = gs::row_major(in, 3, 4);
  const auto c = gs::row_major(out, 2, 4);
  CHECK_REFUSED(gs::gemm(a, a, c), "gemm", "2x3", "2x4");
  CHECK_REFUSED(gs::gemm(a, b, gs::row_major(out, 4, 2)), "gemm", "4x2");
  CHECK_REFUSED(gs::gemm(gs::row_major(out.data() + 7, 2, 3), b, c), "gemm", "overlaps");
  CHECK_REFUSED(gs::gemm(gs::batched(a, 3, 6), b, gs::batched(c, 2, 8)), "3, 2 and 2");
  CHECK_REFUSED(gs::gemm(a, b, gs::batched(c, 2, 7)), "overlap at stride 7");
  CHECK_REFUSED(gs::gemm(a, b, c, {.alpha = 1e300}), "gemm", "alpha");
  CHECK(out.to_host() == std::vector(64, 2.0F));
}
