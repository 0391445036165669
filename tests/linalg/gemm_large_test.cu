// Products too large for the emulator: blocks that take many tiles, and clusters.
#include "support/data.hpp"
#include "support/gpu.hpp"
#include "support/large_product.cuh"

using test::large_product;

TEST_CASE("gemm is right where each block takes several tiles") {
  SKIP_UNLESS_GPU();
  large_product(2680, 3400, 3208).run_and_check();
}

TEST_CASE("gemm takes random large shapes", "[large]") {
  SKIP_UNLESS_GPU();
  test::random_data random(5);
  for (int trial = 0; trial < 120; ++trial) {
    const auto size = [&](int bits) {
      const int n = random.between(1, 1 << random.between(5, bits));
      return trial % 3 == 0 ? n : (n + 7) / 8 * 8;
    };
    const index_t m = size(13);
    const index_t n = size(13);
    const index_t k = size(m * n < 1 << 20 ? 15 : 11);
    const index_t count = m * n * k < 1 << 27 ? random.between(1, 40) : 1;
    if (trial % 2 == 0) large_product(m, n, k, count).run_and_check();
    else large_product<gs::layout::col_major>(m, n, k, count).run_and_check();
  }
}

TEST_CASE("A half gemm passes 65535 batches and 2^32 elements", "[large]") {
  SKIP_UNLESS_GPU();
  large_product(16, 16, 8, 65536).run_and_check();
  test::skip_unless_free(13);
  large_product(49152, 65536, 1, 2).run_and_check();
}

TEST_CASE("A gemm that splits K can be captured in a graph") {
  SKIP_UNLESS_GPU();
  large_product product(33, 47, 9001);
  const gs::stream stream;
  const auto captured = gs::graph::capture(stream, [&] { product.run(stream); });
  for (int replay = 0; replay < 3; ++replay) {
    captured.launch(stream);
    stream.synchronize();
    product.check();
  }
}
