#include "support/gemm.hpp"
#include "support/gpu.hpp"
#include "support/resource.hpp"

#include <catch2/generators/catch_generators.hpp>

#include <cfloat>

namespace split_test {

constexpr std::size_t m = gs::emulated ? 20 : 200;
constexpr std::size_t n = gs::emulated ? 24 : 264;
constexpr std::size_t k = 1000;

/// A tile makes a small product use fp16x3.
using tile = gs::tile<64, 64, 32>;

struct operands {
  template <class Options>
  [[nodiscard]] std::vector<float> product(const Options& options, const gs::exec& on = {}) const {
    const gs::device_buffer on_a(a);
    const gs::device_buffer on_b(b);
    gs::device_buffer<float> c(m * n, 1);
    gs::gemm<tile>(gs::row_major(on_a, m, k), gs::row_major(on_b, k, n), gs::row_major(c, m, n),
                   options, on);
    return c.to_host();
  }

  [[nodiscard]] std::vector<float> ieee() const { return product(gs::gemm_options<>{}); }
  [[nodiscard]] std::vector<float> split(const gs::exec& on = {}) const {
    return product(gs::gemm_options<gs::precision::split_t>{.precision = gs::precision::split}, on);
  }

  /// The root mean square of the errors, each as a share of its sum of magnitudes.
  [[nodiscard]] double error_of(const std::vector<float>& c) const {
    double squares = 0;
    for (std::size_t i = 0; i < m * n; ++i) {
      double sum = 0;
      double size = 0;
      for (std::size_t j = 0; j < k; ++j) {
        const double term = static_cast<double>(a[i / n * k + j]) * b[j * n + i % n];
        sum += term;
        size += std::fabs(term);
      }
      squares += std::pow((c[i] - sum) / size, 2);
    }
    return std::sqrt(squares / (m * n));
  }

  std::vector<float> a = test::random_data(1).reals<float>(m * k);
  std::vector<float> b = test::random_data(2).reals<float>(k * n);
};

TEST_CASE("A split gemm takes random shapes, layouts and alignments", "[many]") {
  test::random_data random(7);
  std::string kernels;
  for (int trial = 0; trial < (gs::emulated ? 8 : 120); ++trial) {
    test::gemm_case g = test::random_gemm(random, gs::emulated ? 70 : 330);
    g.k += trial % 5 == 0 ? 1500 : 256;
    kernels += test::check_gemm_in<float, float, tile>(trial, g, gs::precision::split) + " ";
  }
  if (test::tensor_family() != "cuda_cores") test::check_mentions(kernels, {"_fp16x3", "_split"});
}

TEST_CASE("A large split gemm uses fp16x3 unasked, and is exact on 16-bit integers", "[large]") {
  SKIP_UNLESS_GPU();
  test::random_data random(8);
  for (int trial = 0; trial < 12; ++trial) {
    const index_t rows = random.between(700, 3000);
    const index_t cols = random.between(700, 3000);
    const index_t depth = random.between(1100, 3000);
    CAPTURE(rows, cols, depth);
    const gs::device_buffer wide(random.integers<float>(std::max(rows, cols) * depth, 20000));
    const gs::device_buffer signs(random.integers<float>(std::max(rows, cols) * depth, 1));
    const auto a = gs::row_major(trial % 2 == 0 ? wide : signs, rows, depth);
    const auto b = gs::row_major(trial % 2 == 0 ? signs : wide, depth, cols);
    gs::device_buffer<float> got(rows * cols);
    gs::device_buffer<float> expected(rows * cols);
    gs::gemm(a, b, gs::row_major(got, rows, cols), {.precision = gs::precision::split});
    gs::gemm<tile>(a, b, gs::row_major(expected, rows, cols));
    CHECK_THAT(got, test::same_bits(expected));
    if (test::tensor_family() == "cuda_cores") continue;
    test::check_mentions(gs::gemm_kernel_name(a, b, gs::row_major(got, rows, cols),
                                              {.precision = gs::precision::split}),
                         {"_fp16x3"});
  }
}

TEST_CASE("A split gemm is more accurate than an IEEE one") {
  if (test::tensor_family() == "cuda_cores") SKIP("needs sm_80");
  operands x;
  test::random_data random(3);
  SECTION("with both signs") {}
  SECTION("with no cancellation") {
    for (float& v : x.a) v = std::fabs(v);
    for (float& v : x.b) v = std::fabs(v);
  }
  SECTION("over a range of a million") {
    for (float& v : x.a) v = std::ldexp(1 + v / 2, random.between(-10, 10));
  }
  SECTION("with rows and columns of very different sizes") {
    for (std::size_t i = 0; i < m * k; ++i)
      x.a[i] = std::ldexp(x.a[i], static_cast<int>(i / k % 11) * 10 - 10);
    for (std::size_t i = 0; i < k * n; ++i)
      x.b[i] = std::ldexp(x.b[i], -static_cast<int>(i % n % 9) * 10);
  }
  SECTION("with the largest rows and the smallest columns") {
    for (float& v : x.a) v = std::ldexp(v, 127);
    for (float& v : x.b) v = std::ldexp(v, -120);
  }
  SECTION("with sums near the largest float") {
    for (float& v : x.a) v = std::ldexp(v, 60);
    for (float& v : x.b) v = std::ldexp(v, 61);
  }
  SECTION("with one element that loses a few bits") { x.a[5] = 0x1.fffffep-31F; }
  CHECK(x.error_of(x.split()) < x.error_of(x.ieee()));
}

TEST_CASE("What fp16x3 cannot hold gets the IEEE result") {
  operands x;
  const float odd = GENERATE(INFINITY, -INFINITY, NAN, FLT_MAX, 1e20F, 1e-20F, FLT_TRUE_MIN);
  CAPTURE(odd);
  SECTION("in a") { x.a.back() = odd; }
  SECTION("in b") { x.b[n + 3] = odd; }
  CHECK_THAT(test::unprinted{x.split()}, test::same_bits(x.ieee()));
}

TEST_CASE("A split gemm takes little more scratch than its operands, and does without") {
  const operands x;
  const gs::stream stream;
  test::counting_resource resource;
  constexpr index_t side = 256;
  gs::device_buffer<float> square(side * side, 1);
  gs::device_buffer<float> out(side * side);
  const auto a = gs::row_major(square, side, side);
  gs::gemm<tile>(a, a, gs::row_major(out, side, side), {.precision = gs::precision::split},
                 {stream, resource});
  CHECK_THAT(out, test::same_bits(std::vector<float>(side * side, side)));
  static_cast<void>(x.split({stream, resource}));
  CHECK(resource.peak <= 3 * std::max(square.size_bytes(), (m + n) * k * 2));

  resource.limit = 0;
  CHECK_THAT(test::unprinted{x.split({stream, resource})}, test::same_bits(x.ieee()));
  CHECK(resource.live == 0);
}

TEST_CASE("A split gemm runs beta and the epilogue once, whichever way it goes") {
  const float first = GENERATE(1.0F, 1e-30F);
  std::vector<float> values(n * k, 1);
  values[0] = first;
  const gs::device_buffer in(values);
  gs::device_buffer<float> c(n * n, 5);
  const auto a = gs::row_major(in, n, k);
  const gs::stream stream;
  const gs::epilogue add_row(
      [] __device__(float v, index_t row, index_t /*col*/) { return v + static_cast<float>(row); });
  const auto run = [&] {
    gs::gemm<tile>(a, a.transposed(), gs::row_major(c, n, n),
                   {.beta = 2, .precision = gs::precision::split}, add_row, stream);
  };
  gs::graph::capture(stream, run).launch(stream);

  std::vector<float> expected;
  for (std::size_t i = 0; i < n * n; ++i) {
    const std::size_t value = k + 10 + i / n - (first < 1 && (i < n || i % n == 0) ? 1 : 0);
    expected.push_back(static_cast<float>(value));
  }
  CHECK_THAT(c, test::same_bits(expected));
}

}  // namespace split_test
