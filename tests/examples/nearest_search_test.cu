#include "nearest_search.cuh"

#include "support/check.hpp"

#include <catch2/generators/catch_generators.hpp>

#include <random>

namespace {

using indices = std::vector<index_t>;

template <class T>
indices searched(const std::vector<T>& coordinates, index_t dims) {
  const gs::device_buffer<T> x(coordinates);
  return nearest::search<T>({x.data(), x.size() / dims, dims, false}).neighbors.to_host();
}

/// Exact, as long as the squared distances fit in 63 bits.
indices brute_force(const std::vector<std::int64_t>& x, index_t dims) {
  const index_t n = std::ssize(x) / dims;
  indices neighbors;
  for (index_t i = 0; i < n; ++i) {
    std::pair<std::int64_t, index_t> best{INT64_MAX, 0};
    for (index_t j = 0; j < n; ++j) {
      std::int64_t distance = 0;
      for (index_t d = 0; d < dims; ++d) {
        const std::int64_t step = x[test::at(i * dims + d)] - x[test::at(j * dims + d)];
        distance += step * step;
      }
      if (j != i) best = std::min(best, {distance, j});
    }
    neighbors.push_back(best.second);
  }
  return neighbors;
}

/// Three tight clusters, full of ties, whose centres are `spacing` apart. The first row is alone.
std::vector<std::int64_t> clusters(index_t n, index_t dims, std::int64_t spacing) {
  std::mt19937 random(1);
  std::vector<std::int64_t> x;
  for (index_t i = 0; i < n * dims; ++i) {
    const index_t cluster = i < dims ? 5 : i / dims % 3;
    x.push_back(cluster * spacing + static_cast<std::int64_t>(random() % 8));
  }
  return x;
}

}  // namespace

TEST_CASE("The nearest-neighbour search is exact at any scale and offset") {
  const index_t dims = GENERATE(1, 5, 33);
  const std::int64_t spacing = GENERATE(0, 3001, 100'000'007);
  CAPTURE(dims, spacing);
  const std::vector<std::int64_t> x = clusters(61, dims, spacing);
  const indices expected = brute_force(x, dims);

  for (const int exponent : {-1074, 0, 100, 970}) {
    CAPTURE(exponent);
    const std::int64_t offset = exponent == 100 ? std::int64_t{1} << 52 : -spacing - 3;
    std::vector<double> reals;
    reals.reserve(x.size());
    for (const std::int64_t v : x)
      reals.push_back(std::ldexp(static_cast<double>(v + offset), exponent));
    CHECK(searched(reals, dims) == expected);
  }

  std::vector<std::uint64_t> integers(x.begin(), x.end());
  for (std::uint64_t& v : integers) v = UINT64_MAX - v;
  CHECK(searched(integers, dims) == expected);
}

TEST_CASE("The nearest-neighbour search covers more rows than a panel") {
  const std::vector<std::int64_t> x = clusters(nearest::panel_rows + 7, 4, 20);
  CHECK(searched(std::vector<double>(x.begin(), x.end()), 4) == brute_force(x, 4));
}

TEST_CASE("The nearest-neighbour search sees differences that double loses") {
  // The least double decides between two distances whose squares overflow.
  CHECK(searched<double>({0, 0, DBL_MAX, DBL_TRUE_MIN, -DBL_MAX, 0}, 2) == indices{2, 0, 0});
  CHECK(searched<double>({-DBL_MAX, DBL_MAX, DBL_MAX / 2}, 1) == indices{2, 2, 1});
  CHECK(searched<double>({1e300, 0, 1e-300, 3e-300}, 1) == indices{3, 2, 1, 2});
  CHECK(searched<std::uint64_t>({0, 0, UINT64_MAX, 1, 0, UINT64_MAX}, 2) == indices{2, 0, 0});
}
