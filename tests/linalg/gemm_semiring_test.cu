#include "support/gemm.hpp"

#include <cuda_fp16.h>

#include <climits>
#include <limits>

namespace {

using test::by_cols;
using test::by_rows;

/// Compares with a loop over the host's own `add` and `multiply`. A fifth of the elements are
/// `zero`.
template <class A, class B, class C, class T, class Semiring, class Add, class Multiply>
void check_semiring(Semiring ring, T zero, Add add, Multiply multiply,
                    std::vector<T> (*values)(index_t, index_t)) {
  test::random_data random(1);
  for (int trial = 0; trial < (gs::emulated ? 4 : 20); ++trial) {
    test::gemm_case g = test::random_gemm(random, trial == 1 ? 300 : 70);
    g.k = trial == 0 ? 0 : g.k % 40;
    const bool accumulate = trial % 2 == 1;
    CAPTURE(g.m, g.n, g.k, g.count, accumulate);
    const A left{g.m, g.k, g.padding, g.count, g.unit};
    const B right{g.k, g.n, g.padding, g.count, g.unit};
    const C result{g.m, g.n, g.padding, g.count, g.unit};
    auto a = values(left.size(), 1);
    auto b = values(right.size(), 2);
    auto expected = values(result.size(), 3);
    for (std::size_t i = 0; i < a.size(); i += 5) a[i] = zero;
    for (std::size_t i = 0; i < b.size(); i += 5) b[i] = zero;
    test::guarded_buffer on_a(a, g.offset);
    test::guarded_buffer on_b(b, g.offset);
    test::guarded_buffer on_c(expected, g.offset);
    gs::gemm(left.batch(on_a), right.batch(on_b), result.batch(on_c), {.accumulate = accumulate},
             ring);

    for (index_t i = 0; i < g.count * g.m * g.n; ++i) {
      const index_t batch = i / g.n / g.m;
      const index_t row = i / g.n % g.m;
      T& out = expected[result(row, i % g.n, batch)];
      if (!accumulate) out = zero;
      for (index_t k = 0; k < g.k; ++k)
        out = add(out, multiply(a[left(row, k, batch)], b[right(k, i % g.n, batch)]));
    }
    CHECK_THAT(on_c, test::same_bits(expected));
  }
}

template <class T>
std::vector<T> numbers(index_t n, index_t seed) {
  return test::random_data(seed).integers<T>(n, 100);
}

template <class T>
std::vector<T> patterns(index_t n, index_t seed) {
  return test::random_data(seed).patterns<T>(n);
}

constexpr auto least = [](auto x, auto y) { return std::min(x, y); };
constexpr auto most = [](auto x, auto y) { return std::max(x, y); };

/// The exact sum, clamped; `zero` absorbs.
template <class T>
auto clamped_sum(T zero) {
  using limits = std::numeric_limits<T>;
  return [=](T x, T y) {
    return x == zero || y == zero ? zero
                                  : static_cast<T>(std::clamp<std::int64_t>(
                                        std::int64_t{x} + y, limits::min(), limits::max()));
  };
}

/// Neither operation is commutative, elements have no default constructor, and the object has
/// state.
struct last_composition {
  template <class T>
  [[nodiscard]] __host__ __device__ T zero() const {
    return {0, marker};
  }
  [[nodiscard]] __host__ __device__ test::affine add(test::affine f, test::affine g) const {
    return is_zero(g) ? f : g;
  }
  [[nodiscard]] __host__ __device__ test::affine multiply(test::affine f, test::affine g) const {
    return is_zero(f) || is_zero(g) ? zero<test::affine>() : test::then{}(f, g);
  }
  [[nodiscard]] __host__ __device__ bool is_zero(test::affine f) const {
    return f.scale == 0 && f.shift == marker;
  }

  std::uint32_t marker;
};

/// The largest element that a semiring may have.
struct four_lanes {
  std::int64_t lane[4];
  bool operator==(const four_lanes&) const = default;
};

struct min_plus_lanes {
  using element = four_lanes;

  template <class T>
  [[nodiscard]] __host__ __device__ static T zero() {
    return {{99, 99, 99, 99}};
  }
  [[nodiscard]] __host__ __device__ static element add(element x, const element& y) {
    for (int i = 0; i < 4; ++i) x.lane[i] = gs::min_plus::add(x.lane[i], y.lane[i]);
    return x;
  }
  [[nodiscard]] __host__ __device__ static element multiply(element x, const element& y) {
    for (int i = 0; i < 4; ++i) x.lane[i] += y.lane[i];
    return x;
  }
};

}  // namespace

TEST_CASE("gemm takes the built-in semirings") {
  const auto sum = [](auto x, auto y) { return x + y; };
  check_semiring<by_rows, by_rows, by_rows>(gs::min_plus{}, INFINITY, least, sum, numbers<float>);
  check_semiring<by_cols, by_rows, by_cols>(gs::max_plus{}, -HUGE_VAL, most, sum, numbers<double>);
  check_semiring<by_rows, by_cols, by_rows>(gs::max_min{}, INT_MIN, most, least, patterns<int>);
  check_semiring<by_cols, by_cols, by_rows, std::uint8_t>(
      gs::or_and{}, 0, [](int x, int y) { return static_cast<std::uint8_t>(x != 0 || y != 0); },
      [](int x, int y) { return x != 0 && y != 0; },
      [](index_t n, index_t seed) {
        auto values = test::random_data(seed).integers<std::uint8_t>(n, 4);
        for (auto& v : values) v = v < 4 ? 0 : seed == 3 ? 1 : 16;
        return values;
      });
}

TEST_CASE("Integer paths saturate, and infinity absorbs negative lengths") {
  check_semiring<by_rows, by_rows, by_rows>(gs::min_plus{}, INT_MAX, least, clamped_sum(INT_MAX),
                                            patterns<int>);
  check_semiring<by_rows, by_rows, by_rows, std::int8_t>(
      gs::max_plus{}, -128, most, clamped_sum<std::int8_t>(-128), patterns<std::int8_t>);
  CHECK(gs::min_plus::multiply(UINT_MAX - 1, 5U) == UINT_MAX);
  CHECK(gs::min_plus::multiply(INT64_MAX - 1, INT64_MAX - 1) == INT64_MAX);
  CHECK(gs::min_plus::multiply(INT64_MAX, INT64_MIN) == INT64_MAX);
}

static_assert(gs::semiring<gs::min_plus, unsigned> && !gs::semiring<gs::max_plus, unsigned>);

TEST_CASE("gemm keeps the order of a user's semiring") {
  const last_composition ring{77};
  check_semiring<by_rows, by_cols, by_cols>(
      ring, ring.zero<test::affine>(), [&](auto f, auto g) { return ring.add(f, g); },
      [&](auto f, auto g) { return ring.multiply(f, g); }, patterns<test::affine>);
}

TEST_CASE("A semiring of 32-byte elements fits the smallest GPU") {
#ifdef GRIDSTRIDE_EMULATE
  const gs::emulator::use_devices turing({.shared_bytes = 65536});
#endif
  using element = min_plus_lanes::element;
  constexpr index_t n = 70;
  const gs::device_buffer<element> in(n * n, element{{1, 2, 3, 4}});
  gs::device_buffer<element> out(n * n);
  const auto a = gs::row_major(in, n, n);
  gs::gemm(a, a, gs::row_major(out, n, n), min_plus_lanes{});
  CHECK(out.to_host() == std::vector(n * n, element{{2, 4, 6, 8}}));
}

TEST_CASE("A semiring takes 16-bit floats and a tile, and NaN wins") {
  const gs::device_buffer in(std::vector<__half>{1.0F, 5.0F, NAN, 2.0F});
  gs::device_buffer<float> out(4);
  const auto a = gs::row_major(in, 2, 2);
  using tile = gs::tile<16, 16, 4>;
  gs::gemm<tile>(a, a, gs::row_major(out, 2, 2), gs::min_plus{}, gs::stream());
  const auto c = out.to_host();
  CHECK(c[1] == 6);
  CHECK((std::isnan(c[0]) && std::isnan(c[2]) && std::isnan(c[3])));
  CHECK_REFUSED(gs::gemm<tile>(a, a, gs::row_major(out, 1, 4), gs::min_plus{}), "gemm", "1x4");
}
