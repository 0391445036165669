// The wgmma kernel, on shapes that are small enough for the emulator. It is built only as emulated
// sm_90a; on a GPU the tests in linalg/ reach that kernel.
#include "support/gemm.hpp"

#include <cuda_bf16.h>

#include <cstdint>
#include <string>

namespace {

template <class T, class Out, class A, class B, class Tile = gs::default_tile,
          class Precision = gs::precision::ieee_t>
std::string check_hopper(const test::gemm_case& g, Precision precision = {}) {
  std::string kernels = test::check_gemm<T, Out, A, B, test::by_rows, Tile>(g, precision);
  test::check_mentions(kernels, {"wgmma"});
  return kernels;
}

}  // namespace

TEST_CASE("Hopper's gemm is right in each schedule") {
  using bf16 = __nv_bfloat16;
  const std::string kernels = check_hopper<bf16, bf16, test::by_rows, test::by_rows>(
      {.m = 150, .n = 200, .k = 300, .beta = 1, .unit = 8, .configs = 3});
  test::check_mentions(kernels, {"_swapped", "_pingpong", "_multicast", "_cluster"});
}

TEST_CASE("Hopper's gemm goes round its ring of stages, from one tile into the next") {
  using bf16 = __nv_bfloat16;
  const gs::emulator::use_devices small({.multiprocessors = 2, .shared_bytes = 130 << 10});
  const std::string kernels = check_hopper<bf16, bf16, test::by_rows, test::by_rows>(
      {.m = 100, .n = 136, .k = 330, .count = 3, .unit = 8, .configs = 2});
  test::check_mentions(kernels, {"_pingpong", "_multicast"});
}

TEST_CASE("Hopper's gemm is right with no beta, whose epilogue is unrolled") {
  using bf16 = __nv_bfloat16;
  const std::string kernels = check_hopper<bf16, bf16, test::by_rows, test::by_rows>(
      {.m = 170, .n = 184, .k = 72, .alpha = 2, .unit = 8, .configs = 3});
  test::check_mentions(kernels, {"_swapped", "wgmma_176x"});
}

TEST_CASE("Hopper's gemm stores 16-bit rows that start anywhere in a word") {
  using bf16 = __nv_bfloat16;
  std::string kernels;
  for (const index_t n : {65, 98}) {
    kernels += check_hopper<bf16, bf16, test::by_rows, test::by_rows>(
        {.m = 70, .n = n, .k = 9, .offset = 1, .configs = 2});
  }
  test::check_mentions(kernels, {"_swapped"});
}

TEST_CASE("Hopper's gemm takes each type and layout") {
  using test::by_cols;
  using test::by_rows;
  using narrow = gs::tile<64, 64, 32>;
  const test::gemm_case g{.m = 70, .n = 91, .k = 260, .alpha = 2, .unit = 16, .configs = 2};
  check_hopper<__nv_bfloat16, float, by_cols, by_cols, gs::tile<64, 256, 64>>(g);
  check_hopper<std::int8_t, std::int32_t, by_rows, by_cols, narrow>(g);
  check_hopper<float, float, by_rows, by_cols, narrow>(g, gs::precision::split);
  check_hopper<float, float, by_cols, by_cols, narrow>(g, gs::precision::tf32);  // A in registers
}
