#include "support/gemm.hpp"

#include <algorithm>
#include <cstdint>

using test::by_cols;
using test::by_rows;

TEST_CASE("A TF32 gemm takes random shapes, layouts and alignments", "[many]") {
  test::check_random_gemms<float, float>(3, gs::precision::tf32);
}

TEST_CASE("An int8 gemm takes random shapes, layouts and alignments", "[many]") {
  test::check_random_gemms<std::int8_t, std::int32_t>(4);
}

TEST_CASE("TF32 is chosen only where it is predicted to be clearly faster than IEEE") {
  if (test::tensor_family() == "cuda_cores") SKIP("needs sm_80");
  using namespace gs::detail;
  test::guarded_buffer in(std::vector<float>(1 << 20));
  test::guarded_buffer out(std::vector<float>(1 << 20));
  test::random_data random(9);
  int close_calls = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const auto side = [&] { return random.between(9, 16 << random.between(0, 6)); };
    const index_t m = side();
    const index_t n = side();
    const index_t k = side();
    CAPTURE(m, n, k);
    const auto dispatcher = dispatcher_for<gs::default_tile, gs::precision::tf32_t>(
        checked_problem("gemm", by_rows{m, k}.batch(in), by_rows{k, n}.batch(in),
                        by_rows{m, n}.batch(out), gs::gemm_options<>{}, no_function{}),
        false);
    const candidate_list all = dispatcher.candidates();
    candidate_list ieee = all;
    std::erase_if(ieee, [](const gemm_candidate& c) { return c.on_tensor_cores; });
    const double exact = cheapest(ieee, true)->nanoseconds;
    const double chosen = dispatcher.decide().fastest.nanoseconds;
    CHECK((chosen == exact || 1.15 * chosen <= exact));
    if (std::ranges::any_of(all, [&](const auto& c) { return c.nanoseconds < chosen; }))
      ++close_calls;
  }
  CHECK(close_calls > 0);
}

TEST_CASE("TF32 rounds operands to the nearest, and only when it is asked for") {
  if (test::tensor_family() == "cuda_cores") SKIP("needs sm_80");
  constexpr float up = 1 + 0x1p-11F + 0x1p-12F;
  constexpr float down = 1 + 0x1p-12F;
  const gs::device_buffer<float> left(
      std::vector<float>{up, 0, 0, 0, down, 0, 0, 0, NAN, 0, 0, 0, -INFINITY, 0, 0, 0});
  const gs::device_buffer<float> right(8, 1);
  gs::device_buffer<float> out(8);
  const auto a = gs::row_major(left, 4, 4);
  const auto b = gs::col_major(right, 4, 2);
  const auto c = gs::row_major(out, 4, 2);

  // With no tile, so small a product would be quicker on the CUDA cores.
  gs::gemm<gs::tile<64, 64, 32>>(a, b, c, {.precision = gs::precision::tf32});
  const auto rounded = out.to_host();
  CHECK(rounded[0] == 1 + 0x1p-10F);
  CHECK(rounded[2] == 1);
  CHECK(std::isnan(rounded[4]));
  CHECK(rounded[6] == -INFINITY);

  gs::gemm(a, b, c, {.alpha = 1, .precision = gs::precision::ieee});
  CHECK(out.to_host()[0] == up);
}

TEST_CASE("An int8 gemm has the whole range, and wraps into an int8 output") {
  constexpr index_t k = 1040;
  const gs::device_buffer<std::int8_t> lowest(k, std::int8_t{-128});
  const gs::device_buffer<std::int8_t> highest(k, std::int8_t{127});
  gs::device_buffer<std::int32_t> c(1);
  gs::gemm(gs::row_major(lowest, 1, k), gs::col_major(highest, k, 1), gs::row_major(c, 1, 1));
  CHECK(c.to_host()[0] == -128 * 127 * k);

  for (const index_t unit : {1, 16}) {
    test::check_gemm<std::int8_t, std::int8_t, by_rows, by_cols, by_rows>(
        {.m = 70, .n = 150, .k = 200, .alpha = 3, .beta = 1, .unit = unit});
  }
}
