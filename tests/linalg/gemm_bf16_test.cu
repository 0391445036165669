#include "support/gemm.hpp"
#include "support/resource.hpp"

#include <cuda_bf16.h>

namespace {

using bf16 = __nv_bfloat16;
using test::by_cols;
using test::by_rows;

template <class Tile = gs::default_tile>
std::string check_rows(const test::gemm_case& g, const gs::exec& on = {}) {
  return test::check_gemm<bf16, bf16, by_rows, by_rows, by_rows, Tile>(g, gs::precision::ieee, on);
}

}  // namespace

TEST_CASE("A bf16 gemm takes random shapes, layouts and alignments", "[many]") {
  test::check_random_gemms<bf16, bf16>(1);
}

TEST_CASE("A bf16 gemm is right on both sides of each edge") {
  for (const index_t k : {0, 1, 63, 64, 65, 193, 320})
    check_rows({.m = 17, .n = 23, .k = k, .unit = 8});
  for (const index_t side : {0, 1, 64, 65, 129}) {
    check_rows({.m = side, .n = 9, .k = 70, .beta = 1, .unit = 8});
    check_rows({.m = 9, .n = side, .k = 70, .beta = 1, .unit = 8});
  }
}

TEST_CASE("Each schedule of Hopper's kernels is right on ragged tiles", "[many]") {
  if (!check_rows({.m = 256, .n = 256, .k = 256}).starts_with("wgmma")) SKIP("needs sm_90a");
  std::string kernels;
  for (const index_t m : {9, 200, 1000}) {
    kernels += check_rows({.m = m, .n = 2999, .k = 200, .beta = 1, .unit = 8, .configs = 40});
    kernels += check_rows({.m = m, .n = 1001, .k = 23, .offset = 1, .configs = 10});
    kernels += check_rows({.m = m, .n = 392, .k = 1400, .count = 2, .unit = 8, .configs = 40});
  }
  test::check_mentions(kernels, {"_swapped", "_pingpong", "_multicast", "_split", "_cluster"});
}

TEST_CASE("The tile argument sets the tile of the tensor cores") {
  if (test::tensor_family() == "cuda_cores") SKIP("needs sm_80");
  const test::gemm_case g{.m = 260, .n = 131, .k = 70, .alpha = 2, .beta = 1, .unit = 8};
  test::check_mentions(check_rows<gs::tile<128, 128, 32>>(g), {"mma_128x128"});
  test::check_mentions(check_rows<gs::tile<64, 64, 16>>(g), {"mma_64x64"});
  test::check_mentions(check_rows<gs::tile<32, 32, 8>>(g), {"cuda_cores_32x32x8"});
  check_rows<gs::tile<256, 128, 64>>(g);
  test::check_gemm<bf16, float, by_cols, by_cols, by_rows, gs::tile<64, 256, 64>>(g);
}

TEST_CASE("A gemm repacks into no more scratch than its operands, and does without") {
  if (test::tensor_family() == "cuda_cores") SKIP("needs sm_80");
  const gs::stream stream;
  test::counting_resource resource;
  const test::gemm_case odd{.m = 67, .n = 69, .k = 71};
  const test::gemm_case deep{.m = 16, .n = 16, .k = 8192};
  using repacking = gs::tile<64, 64, 16>;  // with no tile, the operands may be loaded directly

  test::check_mentions(check_rows<repacking>(odd, {stream, resource}), {"_repacked"});
  CHECK(resource.peak > 0);
  CHECK(resource.peak <= (67 + 71) * 72 * sizeof(bf16) + 512);

  resource.limit = 0;
  check_rows<repacking>(odd, {stream, resource});
  check_rows(odd, {stream, resource});
  test::check_mentions(check_rows(deep, {stream, resource}), {"_split"});
  CHECK(resource.live == 0);
}

TEST_CASE("One operand serves a batch, and is repacked once") {
  constexpr index_t count = 3;
  const gs::stream stream;
  test::counting_resource resource;
  std::vector<bf16> rights;
  std::vector<bf16> expected;
  for (const float value : {1.0F, 2.0F, 3.0F}) {
    rights.insert(rights.end(), 67 * 8, value);
    expected.insert(expected.end(), 8 * 8, 67 * value);
  }
  const gs::device_buffer<bf16> a(8 * 67, bf16(1.0F));
  const gs::device_buffer b(rights);
  gs::device_buffer<bf16> c(count * 8 * 8);
  gs::gemm<gs::tile<64, 64, 16>>(
      gs::row_major(a, 8, 67), gs::batched(gs::row_major(b, 67, 8), count, 67 * 8),
      gs::batched(gs::row_major(c, 8, 8), count, 8 * 8), gs::exec{stream, resource});
  CHECK_THAT(c, test::same_bits(expected));
  CHECK(resource.peak < 2 * a.size_bytes());
}

#ifdef GRIDSTRIDE_EMULATE
TEST_CASE("A gemm chooses a tile that fits a small GPU") {
  const test::gemm_case g{.m = 130, .n = 260, .k = 40, .unit = 8, .configs = 1};
  const gs::emulator::use_devices ada({.shared_bytes = 101376});
  test::check_mentions(check_rows(g), {"mma_128x128x64"});
  const gs::emulator::use_devices turing({.shared_bytes = 65536});
  const std::string kernels = check_rows(g);
  test::check_mentions(kernels, {"mma_64x64x64"});
  CHECK(kernels.find("mma_128x256") == std::string::npos);
  test::check_mentions(check_rows<gs::tile<256, 128, 64>>({256, 256, 8}), {"cuda_cores"});
}
#endif
