// A GEMM on small integers, where every type is exact, with its reference on the host.
#pragma once

#include "support/data.hpp"

#include <gridstride/linalg/gemm.cuh>

#include <cmath>
#include <complex>
#include <map>
#include <string>

namespace test {

struct gemm_case {
  index_t m;
  index_t n;
  index_t k;
  index_t padding = 0;  // after each stored row and each matrix
  index_t offset = 0;   // of the first elements from an aligned address
  index_t count = 1;
  int alpha = 1;
  int beta = 0;
  index_t unit = 1;  // rows and matrices start on multiples of it

  /// If not 0, checks not dispatch's choice but every kernel that it could choose, in about this
  /// many of their configurations each.
  int configs = 0;
};

/// Of three kinds: unaligned; ragged, in aligned rows; and of whole, aligned vectors.
inline gemm_case random_gemm(random_data& random, int most) {
  const int kind = random.between(0, 2);
  const int unit = kind == 2 ? 16 : 1;
  const auto size = [&] { return index_t{random.between(1, most / unit)} * unit; };
  return {.m = size(),
          .n = size(),
          .k = size(),
          .padding = random.between(0, 2),
          .offset = kind == 0 ? random.between(0, 3) : 0,
          .count = random.between(1, 2),
          .alpha = random.between(1, 2),
          .beta = random.between(-1, 1),
          .unit = kind == 0 ? 1 : 16};
}

/// What the reference computes in.
template <class T>
auto widened(T x) {
  if constexpr (requires { x.imag(); }) return std::complex<double>(x.real(), x.imag());
  else if constexpr (std::is_arithmetic_v<T>) return static_cast<double>(x);
  else return static_cast<double>(static_cast<float>(x));
}

template <class T, class Wide>
T narrowed(Wide x) {
  using part = gs::detail::scalar_t<T>;
  // Adding zero turns -0 into 0, whose sign depends on the order of the sum.
  if constexpr (requires { x.imag(); })
    return T(static_cast<part>(x.real() + 0), static_cast<part>(x.imag() + 0));
  else if constexpr (std::is_integral_v<T>) return static_cast<T>(static_cast<std::int64_t>(x));
  else return static_cast<T>(static_cast<part>(x + 0));
}

/// Small integers, with NaN in the padding where the type has it.
template <class T, class Storage>
std::vector<T> gemm_operand(const Storage& storage, index_t seed) {
  const auto values = random_data(seed).integers<T>(storage.size());
  std::vector<T> padded(values.size(),
                        narrowed<T>(widened(T{}) + (std::is_integral_v<T> ? 99.0 : std::nan(""))));
  for (index_t batch = 0; batch < storage.count; ++batch) {
    for (index_t r = 0; r < storage.rows; ++r) {
      for (index_t c = 0; c < storage.cols; ++c)
        padded[storage(r, c, batch)] = values[storage(r, c, batch)];
    }
  }
  return padded;
}

/// A seeded sample of the candidates, with at least one of each plan in each of its schedules.
inline gs::detail::candidate_list some_of_each(const gs::detail::candidate_list& all,
                                               const gemm_case& g) {
  random_data random(g.m + g.n + g.k);
  std::map<int, std::map<gs::detail::cost_row, gs::detail::candidate_list>> of_plan;
  for (const auto& candidate : all) of_plan[candidate.plan][candidate.row].push_back(candidate);
  gs::detail::candidate_list sample;
  for (auto& [plan, of_row] : of_plan) {
    const int each = gs::detail::ceil_div(g.configs, static_cast<int>(of_row.size()));
    for (auto& [row, left] : of_row) {
      for (int i = 0; i < each && !left.empty(); ++i) {
        const auto taken = left.begin() + random.between(0, static_cast<int>(left.size()) - 1);
        sample.push_back(*taken);
        left.erase(taken);
      }
    }
  }
  return sample;
}

/// Checks every element of `c`, and that its padding is untouched. `b` holds `U`. Returns the
/// kernels' names.
template <class T, class Out, class A, class B, class C, class Tile = gs::default_tile,
          class Precision = gs::precision::ieee_t, class U = T>
std::string check_gemm(const gemm_case& g, Precision precision = {}, const gs::exec& on = {}) {
  CAPTURE(A::by_rows, B::by_rows, C::by_rows, g.m, g.n, g.k, g.padding, g.offset, g.count, g.alpha,
          g.beta, g.unit);
  const A left{g.m, g.k, g.padding, g.count, g.unit};
  const B right{g.k, g.n, g.padding, g.count, g.unit};
  const C result{g.m, g.n, g.padding, g.count, g.unit};
  const auto a = gemm_operand<T>(left, 1);
  const auto b = gemm_operand<U>(right, 2);
  auto expected = random_data(3).integers<Out>(result.size());
  guarded_buffer on_a(a, g.offset);
  guarded_buffer on_b(b, g.offset);
  const auto before = expected;
  const gs::gemm_options<Precision> options{
      .alpha = g.alpha, .beta = g.beta, .precision = precision};

  using wide = decltype(widened(T{}));
  std::vector<wide> wide_b(at(g.k * g.n));
  for (index_t batch = 0; batch < g.count; ++batch) {
    for (index_t i = 0; i < g.k * g.n; ++i)
      wide_b[at(i)] = widened(b[right(i / g.n, i % g.n, batch)]);
    for (index_t r = 0; r < g.m; ++r) {
      std::vector<wide> sums(at(g.n));
      for (index_t k = 0; k < g.k; ++k) {
        const wide factor = widened(a[left(r, k, batch)]);
        const wide* row = wide_b.data() + k * g.n;
        for (wide& sum : sums) sum += factor * *row++;
      }
      for (index_t c = 0; c < g.n; ++c) {
        Out& out = expected[result(r, c, batch)];
        out = narrowed<Out>(1.0 * g.alpha * sums[at(c)] + 1.0 * g.beta * widened(out));
      }
    }
  }

  const auto check = [&](const std::string& kernel, const auto& run) {
    CAPTURE(kernel);
    guarded_buffer on_c(before, g.offset);
    run(result.batch(on_c));
    auto got = on_c.to_host();
    for (Out& x : got) x = narrowed<Out>(widened(x));
    CHECK_THAT(test::unprinted{got}, test::same_bits(expected));
  };
  const auto as = left.batch(on_a);
  const auto bs = right.batch(on_b);
  guarded_buffer like_c(before, g.offset);
  if (g.configs == 0) {
    std::string kernel = gs::gemm_kernel_name<Tile>(as, bs, result.batch(like_c), options);
    check(kernel, [&](auto cs) { gs::gemm<Tile>(as, bs, cs, options, on); });
    return kernel;
  }

  const auto dispatcher = [&](auto cs) {
    return gs::detail::dispatcher_for<Tile, Precision>(
        gs::detail::checked_problem("gemm", as, bs, cs, options, gs::detail::no_function{}), false);
  };
  std::string kernels;
  for (const auto& choice : some_of_each(dispatcher(result.batch(like_c)).candidates(), g)) {
    check(choice.config.name(), [&](auto cs) { dispatcher(cs).run(choice, on); });
    kernels += choice.config.name() + " ";
  }
  return kernels;
}

/// `check_gemm` in the mix of layouts that the low three bits of `mix` name.
template <class T, class Out, class Tile, class Precision, class... Layouts>
std::string check_gemm_in(int mix, const gemm_case& g, Precision precision) {
  if constexpr (sizeof...(Layouts) == 3) return check_gemm<T, Out, Layouts..., Tile>(g, precision);
  else if (mix % 2 == 0)
    return check_gemm_in<T, Out, Tile, Precision, Layouts..., by_rows>(mix / 2, g, precision);
  else return check_gemm_in<T, Out, Tile, Precision, Layouts..., by_cols>(mix / 2, g, precision);
}

/// The start of the name of the tensor-core kernel that this build has for this GPU.
inline std::string tensor_family() {
  const int major = gs::detail::device_attribute(cudaDevAttrComputeCapabilityMajor);
  return major < 8 ? "cuda_cores" : "mma_";  // also the end of "wgmma_"
}

/// Seeded shapes in every mix of layouts, through every kernel; every fifth is narrow and deep.
template <class T, class Out, class Precision = gs::precision::ieee_t>
void check_random_gemms(index_t seed, Precision precision = {}) {
  random_data random(seed);
  std::string kernels;
  for (int trial = 0; trial < (gs::emulated ? 8 : 80); ++trial) {
    const bool deep = trial % 5 == 0;
    gemm_case g = random_gemm(random, deep ? (gs::emulated ? 40 : 100) : gs::emulated ? 90 : 330);
    if (deep) g.k += random.between(50, gs::emulated ? 60 : 200) * 64 / index_t{sizeof(T)};
    kernels += check_gemm_in<T, Out, gs::default_tile>(trial, g, precision) + " ";
    g.configs = gs::emulated ? 1 : 3;
    kernels += check_gemm_in<T, Out, gs::default_tile>(trial, g, precision);
  }
  check_mentions(kernels, {tensor_family()});
  if (tensor_family() == "cuda_cores") return;
  check_mentions(kernels, {"_split"});
  if (sizeof(T) < 8) check_mentions(kernels, {"_repacked"});
}

}  // namespace test
