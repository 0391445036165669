// Products of float in `precision::split`, against cuBLAS's in IEEE precision.
#include "product.cuh"

#include <numbers>

namespace bench {
namespace {

/// The relative Frobenius errors of `ours` and of the peer, against cuBLAS's product in double.
timing errors(product<float>& p, const std::function<void()>& ours) {
  product<double> exact(p.sizes());
  gs::copy(p.a().first(), exact.a().first());
  gs::copy(p.b().first(), exact.b().first());
  exact.peer();
  const gs::span<const double> expected(exact.c().first().data(), exact.c().first().size());
  const float* const got = p.c().first().data();
  const auto differences = gs::computed<double>(
      expected.size(), [=] __device__(gs::index_t i) { return got[i] - expected[i]; });
  const auto error_of = [&](const std::function<void()>& call) {
    gs::fill(p.c().first(), NAN);
    call();
    return gs::norm2(differences) / gs::norm2(expected);
  };
  return {error_of(ours), error_of([&] { p.peer(); })};
}

void split(product<float>& p) {
  gs::gemm(p.a(), p.b(), p.c(), {.precision = gs::precision::split});
}

std::string kernel(product<float>& p) {
  return gs::gemm_kernel_name(p.a(), p.b(), p.c(), {.precision = gs::precision::split});
}

timing timed(int side) {
  product<float> p(cube(side));
  const timing error = errors(p, [&] { split(p); });
  expect(error.ours <= error.peer, "the error is larger than the peer's");
  timing result = p.measure([&] { split(p); });
  result.detail = gs::detail::message(side, " ", kernel(p));
  return result;
}

/// Normal values times powers of two up to `spread` either way, or uniform ones in [0, 1).
struct distribution {
  __device__ float operator()(gs::index_t i) const {
    const double uniform = (random_bits(seed, i) + 0.5) * 0x1p-32;
    if (positive) return static_cast<float>(uniform);
    const double normal =
        sqrt(-2 * log(uniform)) * cos(std::numbers::pi * random_real(seed + 2, i));
    return static_cast<float>(ldexp(
        normal, static_cast<int>(random_bits(seed + 4, i) % static_cast<unsigned>(2 * spread + 1)) -
                    spread));
  }

  const char* name;
  bool positive;
  int spread;
  std::uint64_t seed = 1;
};

/// In place of times, this gives errors in units of 1e-7.
timing split_errors() {
  std::vector<timing> all;
  for (const int k : {64, 256, 1024, 4096, 16384, 65536}) {
    product<float> p({2048, 2048, k});
    for (distribution values : {distribution{"normal", false, 0},
                                {"positive", true, 0},
                                {"wide", false, 4},
                                {"very wide", false, 30}}) {
      for (const auto operand : {p.a().first(), p.b().first()}) {
        gs::copy(gs::computed<float>(operand.size(), values),
                 gs::span(operand.data(), operand.size()));
        ++values.seed;
      }
      const timing error = errors(p, [&] { split(p); });
      all.push_back({1e7 * error.ours, 1e7 * error.peer,
                     gs::detail::message("K = ", k, ", ", values.name, ", ", kernel(p))});
    }
  }
  return worst(all);
}

}  // namespace

std::vector<test_case> gemm_split_cases() {
  return {{"sgemm_split", [] { return worst({timed(4096), timed(8192)}); }},
          {"split_errors", split_errors}};
}

}  // namespace bench
