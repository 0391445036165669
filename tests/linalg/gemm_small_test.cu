// Batches of tiny matrices, and tall and skinny products.
#include "support/gemm.hpp"

#include <cuda_bf16.h>

namespace small_test {

constexpr int trials = gs::emulated ? 12 : 120;

/// Half are packed, since the kernels merge packed rows and matrices into longer runs.
test::gemm_case small_case(test::random_data& random) {
  const auto side = [&] { return index_t{random.between(2, 1 << random.between(1, 5))}; };
  const bool packed = random.between(0, 1) == 0;
  return {.m = side(),
          .n = side(),
          .k = side(),
          .padding = packed ? 0 : random.between(0, 5),
          .offset = random.between(0, 3),
          .alpha = random.between(1, 2),
          .beta = random.between(-1, 1),
          .unit = packed || random.between(0, 1) == 0 ? 1 : 8,
          .configs = 1};
}

TEMPLATE_TEST_CASE("gemm takes batches of tiny matrices, and one long side", "[many]",
                   __nv_bfloat16, double) {
  test::random_data random(11);
  std::string kernels;
  for (int trial = 0; trial < trials; ++trial) {
    test::gemm_case g = small_case(random);
    const index_t many = random.between(100, gs::emulated ? 300 : 5000);
    if (trial % 4 == 0) g.count = gs::emulated ? many / 20 : many / 4;
    else if (trial % 4 == 1) g.m = many;
    else if (trial % 4 == 2) g.n = many;
    else g.k = 8 * many;
    kernels += test::check_gemm_in<TestType, TestType, gs::default_tile>(random.between(0, 7), g,
                                                                         gs::precision::ieee);
  }
  test::check_mentions(kernels, {"small", "long_k"});
}

TEST_CASE("Small 16-bit products are right on the tensor cores and off them", "[many]") {
  test::random_data random(12);
  for (int trial = 0; trial < trials / 2; ++trial) {
    test::gemm_case g = small_case(random);
    g.configs = 2;
    if (trial % 3 == 0) g.count = random.between(2, 9);
    else (trial % 3 == 1 ? g.m : g.n) = random.between(33, 130);
    test::check_mentions(test::check_gemm_in<__nv_bfloat16, __nv_bfloat16, gs::default_tile>(
                             random.between(0, 7), g, gs::precision::ieee),
                         {"small_mma"});
  }
}

TEST_CASE("Slices of a long K share an instruction when the output is tiny", "[many]") {
  for (const index_t side : {2, 3, 4, 5, 8, 9}) {
    const test::gemm_case g{
        .m = side, .n = side / 2 + 1, .k = (gs::emulated ? 700 : 9000) + 17 * side, .configs = 1};
    test::check_mentions(test::check_gemm_in<__nv_bfloat16, __nv_bfloat16, gs::default_tile>(
                             static_cast<int>(side % 8), g, gs::precision::ieee),
                         {"long_k"});
  }
}

TEST_CASE(
    "A batch of tiny matrices gets the kernel for them, with its epilogue and a shared operand") {
  constexpr index_t count = gs::emulated ? 700 : 70000;
  const gs::device_buffer<float> twos(count * 9, 2);
  gs::device_buffer<float> out(count * 9, 1);
  const auto a = gs::batched(gs::row_major(twos, 3, 3), count, 9);
  const auto b = gs::row_major(twos, 3, 3);
  const auto c = gs::batched(gs::row_major(out, 3, 3), count, 9);
  CHECK(gs::gemm_kernel_name(a, b, c) == "small");
  gs::gemm(a, b, c, {.beta = 1},
           gs::epilogue([] __device__(float v, index_t row, index_t col, index_t batch) {
             return v + static_cast<float>(batch * 9 + row * 3 + col);
           }));
  std::vector<float> expected(count * 9);
  for (std::size_t i = 0; i < expected.size(); ++i) expected[i] = static_cast<float>(i) + 13;
  CHECK_THAT(out, test::same_bits(expected));
}

TEST_CASE("A long sum over two columns of a wider matrix fits shared memory") {
  constexpr index_t k = gs::emulated ? 60000 : 4000000;
#ifdef GRIDSTRIDE_EMULATE
  const gs::emulator::use_devices small_gpu({.multiprocessors = 1, .shared_bytes = 65536});
#endif
  const gs::device_buffer<float> ones(k * 5, 1);
  gs::device_buffer<float> out(4);
  const auto columns = gs::row_major(ones, k, 5).block(0, 0, k, 2);
  const auto c = gs::row_major(out, 2, 2);
  test::check_mentions(gs::gemm_kernel_name(columns.transposed(), columns, c), {"long_k"});
  gs::gemm(columns.transposed(), columns, c);
  CHECK(out.to_host() == std::vector<float>(4, k));
}

}  // namespace small_test
