#include "support/data.hpp"
#include "support/resource.hpp"

#include <gridstride/algorithm/top_k.cuh>

#include <cuda_bf16.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace {

struct by_public_call {
  template <bool Largest, class... Args>
  static void run(const Args&... args) {
    if constexpr (Largest) gs::top_k_rows(args...);
    else gs::top_k_rows(args..., gs::smallest);
  }
};

/// The kernels for a k that overflows shared memory, at any size.
struct by_large_k {
  template <bool Largest, class M, class Values, class Indices>
  static void run(const M& m, const Values& values, const Indices& indices) {
    using namespace gs::detail;
    using T = typename M::value_type;
    run_large_top_k<key_order<T, Largest>>(
        "top_k_rows", as_read_only(m),
        top_k_output<T>{tensor_of(values), index_matrix(tensor_of(indices))}, {});
  }
};

/// The positions of the best `k`, by a sort on the host.
template <bool Largest, class T>
std::vector<int> best_positions(const std::vector<T>& row, index_t k) {
  std::vector<int> order(row.size());
  std::iota(order.begin(), order.end(), 0);
  std::partial_sort(order.begin(), order.begin() + k, order.end(), [&](int i, int j) {
    const auto a = gs::detail::convert<gs::detail::scalar_t<T>>(row[test::at(i)]);
    const auto b = gs::detail::convert<gs::detail::scalar_t<T>>(row[test::at(j)]);
    if (a == b || (a != a && b != b)) return i < j;
    return a != a || (Largest ? b < a : a < b);
  });
  order.resize(test::at(k));
  return order;
}

template <bool Largest = true, class Index = int, class By = by_public_call, class In, class T>
void check_top_k(const In& from, const std::vector<T>& data, index_t k) {
  CAPTURE(Largest, from.rows, from.cols, k);
  const test::by_rows to{from.rows, k, 1};
  const test::by_cols to_indices{from.rows, k, 2};
  std::vector<T> values(test::at(to.size()), data[0]);
  std::vector<Index> indices(test::at(to_indices.size()), 7);
  test::guarded_buffer in(data, from.cols % 3);
  test::guarded_buffer got_values(values);
  test::guarded_buffer got_indices(indices);
  By::template run<Largest>(from.matrix(in), to.matrix(got_values), to_indices.matrix(got_indices));

  for (index_t r = 0; r < from.rows; ++r) {
    std::vector<T> row;
    row.reserve(test::at(from.cols));
    for (index_t c = 0; c < from.cols; ++c) row.push_back(data[from(r, c)]);
    index_t slot = 0;
    for (const int c : best_positions<Largest>(row, k)) {
      values[to(r, slot)] = row[test::at(c)];
      indices[to_indices(r, slot++)] = static_cast<Index>(c);
    }
  }
  CHECK_THAT(got_values, test::same_bits(values));
  CHECK_THAT(got_indices, test::same_bits(indices));
}

constexpr int top_k_patterns = 6;

/// Random, ascending, descending, constant, few-valued, or full of special values.
std::vector<float> patterned(test::random_data& random, index_t n, int pattern) {
  using limits = std::numeric_limits<float>;
  const float special[] = {0.0F,
                           -0.0F,
                           -limits::infinity(),
                           limits::infinity(),
                           limits::denorm_min(),
                           -limits::denorm_min(),
                           std::nanf("5"),
                           -std::nanf("9")};
  std::vector<float> all = random.reals<float>(n);
  if (pattern == 1) std::sort(all.begin(), all.end());
  if (pattern == 2) std::sort(all.rbegin(), all.rend());
  for (float& x : all) {
    if (pattern == 3) x = -limits::infinity();
    if (pattern == 4) x = std::round(3 * x * x * x);
    if (pattern == 5) x = special[random.between(0, x < 0.9F ? 2 : 7)];
  }
  return all;
}

}  // namespace

TEST_CASE("Top-k is exact and sorted at the edges of its kernels") {
  test::random_data random(1);
  const int shapes[][3] = {{3, 1, 1},     {9, 31, 31},    {9, 8, 2},       {3, 32, 32},
                           {2, 128, 33},  {2, 129, 65},   {2, 513, 1},     {1, 700, 700},
                           {1, 3001, 16}, {1, 9000, 129}, {1, 20000, 1100}};
  for (const auto& [rows, cols, k] : shapes) {
    const test::by_rows from{rows, cols, rows - 1};
    for (int pattern = 0; pattern < top_k_patterns; ++pattern) {
      if (gs::emulated && k > 1000 && pattern % 4 != 1) continue;
      CAPTURE(pattern);
      const auto data = patterned(random, from.size(), pattern);
      if (pattern % 2 == 1) check_top_k<true>(from, data, k);
      if (pattern % 2 == 0 || (pattern == 5 && k < 1000)) check_top_k<false>(from, data, k);
    }
  }
}

TEST_CASE("Top-k is exact on random shapes", "[many]") {
  test::random_data random(2);
  for (int trial = 0; trial < (gs::emulated ? 12 : 240); ++trial) {
    const int cols = random.between(1, 2 << random.between(5, gs::emulated ? 12 : 18));
    const int k = random.between(1, std::min(cols, 1 << random.between(0, gs::emulated ? 9 : 16)));
    const int rows = random.between(1, 1 + (gs::emulated ? 8000 : 200000) / cols);
    const test::by_rows from{rows, cols, random.between(0, 3)};
    check_top_k(from, patterned(random, from.size(), trial % top_k_patterns), k);
  }
}

TEST_CASE("Top-k keeps every survivor of its last pruning") {
  // One warp meets a burst that overfills the buffer. Its best are so close that the search for a
  // threshold need not part them, and more of them survive than the buffer otherwise holds.
  test::random_data random(7);
  const test::by_rows from{1, 2048};
  for (int trial = 0; trial < 24; ++trial) {
    const int k = random.between(1, 3);
    const int close = random.between(3 * k + 12, 32);
    std::vector<float> data(test::at(from.size()), -1);
    const int first = 128 * random.between(0, 15) + random.between(0, 40);
    for (int i = 0; i < 20 + close; ++i)
      data[test::at(first + i)] = static_cast<float>(i < 10 || i >= 10 + close ? 0 : 1000000 + i);
    check_top_k(from, data, k);
  }
}

TEST_CASE("Top-k gives a block many rows, or many tiles of one", "[many]") {
  test::random_data random(3);
  const int warps = gs::detail::device_attribute(cudaDevAttrMultiProcessorCount) * 32;
  for (const test::by_rows from : {test::by_rows{8 * warps + 3, 33}, test::by_rows{warps, 2600}})
    check_top_k(from, patterned(random, from.size(), 0), from.cols / 60 + 1);
}

TEST_CASE("Top-k takes any number type, index type and layout") {
  test::random_data random(4);
  const test::by_rows wide{2, 1500, 1};
  check_top_k<false, std::uint8_t>(test::by_cols{3, 256}, random.patterns<std::int8_t>(768), 40);
  check_top_k<true, short>(wide, random.patterns<__nv_bfloat16>(wide.size()), 70);
  check_top_k<true, std::int64_t>(wide, random.patterns<std::uint64_t>(wide.size()), 9);
  check_top_k<false, unsigned>(wide, random.integers<double>(wide.size()), 300);
  check_top_k<false, unsigned>(wide, random.patterns<double>(wide.size()), 40);
}

TEST_CASE("Top-k sorts a very large k in its outputs") {
  test::random_data random(5);
  const test::by_rows from{2, 8300, 1};
  check_top_k<true, int, by_large_k>(from, patterned(random, from.size(), 0), 2100);
  check_top_k<false, short, by_large_k>(test::by_rows{1, 4500}, patterned(random, 4500, 5), 4200);
  check_top_k<false, int, by_large_k>(test::by_rows{3, 300}, random.integers<double>(900), 300);
  if (!gs::emulated)
    check_top_k<true, int, by_large_k>(test::by_rows{500, 40}, patterned(random, 20000, 4), 9);
}

TEST_CASE("Top-k of a long range merges its chunks, in little scratch") {
  test::random_data random(6);
  const index_t n = gs::emulated ? 100001 : 9000001;
  for (const int pattern : {0, 1, 4}) {
    const auto data = patterned(random, n, pattern);
    const gs::device_buffer in(data);
    gs::device_buffer<float> values(150);
    gs::device_buffer<int> indices(150);
    test::counting_resource scratch;
    gs::top_k(in, values, indices, gs::exec(nullptr, scratch));
    CHECK_THAT(indices, test::same_bits(best_positions<true>(data, 150)));
    CHECK(values.to_host()[149] == data[test::at(indices.to_host()[149])]);
    CHECK((scratch.peak > 0 && scratch.peak < in.size_bytes() / 4));
  }
}

TEST_CASE("Top-k reads and writes strided ranges") {
  gs::device_buffer<int> in(std::vector{5, 0, 3, 0, 9, 0, 3, 0});
  gs::device_buffer<int> out(6);
  gs::top_k(gs::strided(in.data(), 4, 2), gs::strided(out.data(), 3, 2),
            gs::strided(out.data() + 5, 3, -2), gs::smallest);
  CHECK(out.to_host() == std::vector{3, 0, 3, 3, 5, 1});
}

TEST_CASE("Top-k refuses what it cannot do, before it writes") {
  gs::device_buffer<float> in(600, 1);
  gs::device_buffer<float> values(8);
  gs::device_buffer<std::int8_t> indices(8);
  const auto v = gs::row_major(values, 2, 4);
  const auto i = gs::row_major(indices, 2, 4);
  CHECK_REFUSED(gs::top_k_rows(gs::row_major(in, 2, 3), v, i), "top_k_rows", "k is 4", "only 3");
  CHECK_REFUSED(gs::top_k_rows(gs::row_major(in, 3, 9), v, i), "3x9", "2x4");
  CHECK_REFUSED(gs::top_k_rows(gs::row_major(in, 2, 9), v, i.transposed()), "2x4", "4x2");
  CHECK_REFUSED(gs::top_k_rows(gs::row_major(in, 2, 129), v, i), "cannot hold 128");
  CHECK_REFUSED(gs::top_k_rows(v, v, i), "overlaps");
  CHECK_REFUSED(gs::top_k(in.span().subspan(0, 99), values,
                          gs::span(reinterpret_cast<std::int8_t*>(values.data()), 8)),
                "top_k", "overlap the indices");
  gs::top_k(gs::span<float>(), gs::span<float>(), gs::span<int>());
  gs::top_k_rows(gs::row_major(in, 2, 128), v.block(0, 0, 2, 0), i.block(0, 0, 2, 0));
  CHECK(values.to_host() == std::vector<float>(8));
  CHECK(indices.to_host() == std::vector<std::int8_t>(8));
}
