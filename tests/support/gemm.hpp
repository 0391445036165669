// A GEMM on small integers, where every type is exact, with its reference on the host.
#pragma once

#include "support/data.hpp"

#include <gridstride/linalg/gemm.cuh>

#include <complex>

namespace test {

struct gemm_case {
  index_t m;
  index_t n;
  index_t k;
  index_t padding = 0;  // after each line and each matrix
  index_t offset = 0;   // of the first elements from an aligned address
  index_t count = 1;
  int alpha = 1;
  int beta = 0;
};

inline gemm_case random_gemm(random& random, int most) {
  const bool aligned = random.between(0, 1) == 0;
  const int unit = aligned ? 16 : 1;
  const auto size = [&] { return index_t{random.between(1, most / unit)} * unit; };
  return {size(),
          size(),
          size(),
          index_t{random.between(0, 2)} * unit,
          aligned ? 0 : random.between(0, 3),
          random.between(1, 2),
          random.between(1, 2),
          random.between(-1, 1)};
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

/// Checks every element of `c`, and that its padding is untouched.
template <class T, class Out, class A, class B, class C, class Tile = gs::default_tile>
void check_gemm(const gemm_case& g) {
  CAPTURE(A::by_rows, B::by_rows, C::by_rows, g.m, g.n, g.k, g.padding, g.offset, g.count, g.alpha,
          g.beta);
  const A left{g.m, g.k, g.padding, g.count};
  const B right{g.k, g.n, g.padding, g.count};
  const C result{g.m, g.n, g.padding, g.count};
  const auto a = random(1).integers<T>(left.size());
  const auto b = random(2).integers<T>(right.size());
  auto expected = random(3).integers<Out>(result.size());
  guarded on_a(a, g.offset);
  guarded on_b(b, g.offset);
  guarded on_c(expected, g.offset);
  gs::gemm<Tile>(left.batch(on_a), right.batch(on_b), result.batch(on_c),
                 {.alpha = g.alpha, .beta = g.beta});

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

  auto got = on_c.to_host();
  for (Out& x : got) x = narrowed<Out>(widened(x));
  CHECK_SAME(got, expected);
}

}  // namespace test
