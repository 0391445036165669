#include "support/gemm.hpp"
#include "support/gpu.hpp"

#include <catch2/generators/catch_generators.hpp>

#include <cfloat>

namespace tf32x3_test {

bool is_tf32x3(const gs::detail::gemm_candidate& c) { return c.config.name().ends_with("_tf32x3"); }

namespace {

auto dispatcher_of(gs::row_major_view<const float> a, gs::row_major_view<const float> b,
                   gs::row_major_view<float> c) {
  return gs::detail::dispatcher_for<gs::default_tile, gs::precision::split_t>(
      gs::detail::checked_problem("gemm", a, b, c, gs::gemm_options<>{}, gs::detail::no_function{}),
      false);
}

}  // namespace

struct operands {
  operands(index_t rows, index_t cols, index_t depth) : m(rows), n(cols), k(depth) {}

  /// The product by one kernel with K in `splits` pieces: 3xTF32, or else the CUDA cores.
  [[nodiscard]] std::vector<float> product(bool in_parts, int splits = 1) const {
    const gs::device_buffer on_a(a);
    const gs::device_buffer on_b(b);
    gs::device_buffer<float> c(m * n, 1);
    const auto dispatcher =
        dispatcher_of(gs::row_major(on_a, m, k), gs::row_major(on_b, k, n), gs::row_major(c, m, n));
    const auto all = dispatcher.candidates();
    const auto chosen = std::ranges::find_if(all, [&](const auto& x) {
      return x.config.splits == splits &&
             (in_parts ? is_tf32x3(x) : x.config.name().starts_with("cuda_cores"));
    });
    REQUIRE(chosen != all.end());
    dispatcher.run(*chosen, {});
    return c.to_host();
  }

  /// The error of output `i`, as a share of its sum of magnitudes.
  [[nodiscard]] double error_of(const std::vector<float>& c, index_t i) const {
    double sum = 0;
    double size = 0;
    for (index_t j = 0; j < k; ++j) {
      const double term = double{a[test::at(i / n * k + j)]} * b[test::at(j * n + i % n)];
      sum += term;
      size += std::fabs(term);
    }
    return std::fabs(c[test::at(i)] - sum) / size;
  }

  [[nodiscard]] double rms_error_of(const std::vector<float>& c) const {
    double squares = 0;
    for (index_t i = 0; i < m * n; ++i) squares += std::pow(error_of(c, i), 2);
    return std::sqrt(squares / static_cast<double>(m * n));
  }

  [[nodiscard]] double bound() const { return static_cast<double>(k) * 0x1p-24; }

  index_t m;
  index_t n;
  index_t k;
  std::vector<float> a = test::random_data(1).reals<float>(m * k);
  std::vector<float> b = test::random_data(2).reals<float>(k * n);
};

TEST_CASE("3xTF32 takes random shapes, layouts and alignments, in every tile", "[many]") {
  if (test::tensor_family() == "cuda_cores") SKIP("needs sm_80");
  test::random_data random(9);
  std::string kernels;
  for (int trial = 0; trial < (gs::emulated ? 8 : 120); ++trial) {
    test::gemm_case g = test::random_gemm(random, gs::emulated ? 70 : 330);
    g.k += 64;
    g.offset = trial / 4 % 2;
    g.unit = g.offset == 0 ? 4 : 1;
    g.configs = gs::emulated ? 1 : 3;
    kernels +=
        test::check_gemm_in<float, float, gs::default_tile, gs::precision::split_t, test::by_rows>(
            trial, g, gs::precision::split);
  }
  test::check_mentions(kernels, {"x32_tf32x3", "_direct_tf32x3", "_split"});
}

TEST_CASE("3xTF32 is more accurate than IEEE arithmetic, over the whole range of float") {
  if (test::tensor_family() == "cuda_cores") SKIP("needs sm_80");
  operands x(36, 40, GENERATE(64, 500));
  CAPTURE(x.k);
  test::random_data random(3);
  SECTION("with both signs") {}
  SECTION("with no cancellation") {
    for (float& v : x.a) v = std::fabs(v);
    for (float& v : x.b) v = std::fabs(v);
  }
  SECTION("with tiny and subnormal elements") {
    for (float& v : x.a) v = std::ldexp(v, -124);
    for (float& v : x.b) v = std::ldexp(v, 80);
  }
  SECTION("with large and small elements in each row") {
    for (index_t j = 0; j < x.k; ++j) {
      const int exponent = random.between(-80, 80);
      const auto scale = [](float& v, int by) { v = std::ldexp(v, by); };
      for (index_t i = 0; i < x.m; ++i) scale(x.a[test::at(i * x.k + j)], exponent);
      for (index_t i = 0; i < x.n; ++i) scale(x.b[test::at(j * x.n + i)], -exponent);
    }
  }
  CHECK(x.rms_error_of(x.product(true)) < x.rms_error_of(x.product(false)));
}

TEST_CASE("3xTF32 keeps the error bound where every part rounds the same way") {
  if (test::tensor_family() == "cuda_cores") SKIP("needs sm_80");
  operands x(33, 33, 64);
  const float value = GENERATE(0x1.001ffep0F, 0x1.002002p0F, 0x1.ffeffep0F, 0x1.fffffep0F);
  std::ranges::fill(x.a, value);
  std::ranges::fill(x.b, value);
  CHECK(x.error_of(x.product(true), 0) < x.bound() / 4);
}

TEST_CASE("The outputs that 3xTF32 cannot hold are computed in IEEE arithmetic") {
  if (test::tensor_family() == "cuda_cores") SKIP("needs sm_80");
  operands x(35, GENERATE(37, 40), 200);
  const float odd = GENERATE(INFINITY, -INFINITY, NAN, FLT_MAX, -1e30F, 1e26F);
  const int splits = GENERATE(1, 3);
  CAPTURE(x.n, odd, splits);
  SECTION("in a") { x.a.back() = odd; }
  SECTION("in b") { x.b[test::at(2 * x.n - 1)] = odd; }
  const std::vector<float> got = x.product(true, splits);
  const std::vector<float> ieee = x.product(false);
  index_t wrong = 0;
  for (index_t i = 0; i < x.m * x.n; ++i) {
    const float expected = ieee[test::at(i)];
    const bool is_right = std::isnan(expected)   ? std::isnan(got[test::at(i)])
                          : std::isinf(expected) ? got[test::at(i)] == expected
                                                 : x.error_of(got, i) < x.bound();
    wrong += is_right ? 0 : 1;
  }
  CHECK(wrong == 0);
}

TEST_CASE("3xTF32 never stands in for fp16x3, since it is slow on what that declines") {
  if (test::tensor_family() == "cuda_cores") SKIP("needs sm_80");
  constexpr index_t side = 1024;
  const gs::device_buffer<float> in(side * side, gs::uninitialized);
  gs::device_buffer<float> out(side * side, gs::uninitialized);
  const auto a = gs::row_major(in, side, side);
  const auto dispatcher = dispatcher_of(a, a, gs::row_major(out, side, side));
  CHECK(std::ranges::any_of(dispatcher.candidates(), is_tf32x3));
  CHECK(dispatcher.decide().without_scratch.config.name().starts_with("cuda_cores"));
}

}  // namespace tf32x3_test
