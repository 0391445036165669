#include "support/data.hpp"

#include <gridstride/algorithm/copy.cuh>
#include <gridstride/algorithm/transform.cuh>

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstddef>

namespace {

constexpr index_t edge_sizes[] = {0, 1, 3, 255, 1023, 1024, 1025, 4096, 4099, 20001};

using three_bytes = test::record<char, 3>;
using forty_bytes = test::record<int, 10>;

/// An iterator in the manner of Thrust's: element `i` is `i * i`.
struct squares {
  using value_type = long;
  using reference = long;
  using difference_type = std::ptrdiff_t;

  __host__ __device__ long operator*() const { return at * at; }
  __host__ __device__ squares operator+(difference_type n) const { return {at + n}; }
  __host__ __device__ difference_type operator-(squares other) const { return at - other.at; }

  long at;
};

struct user_vector {
  gs::device_buffer<int> storage;
};

struct weigh {
  __host__ __device__ int operator()(int x, short y) const { return 10 * x + y; }
};

template <class A, class B, class C>
void check_matrices(A first, B second, C result) {
  CAPTURE(A::by_rows, B::by_rows, C::by_rows, result.rows, result.cols, result.padding);
  const auto x = test::random_data(1).integers<int>(first.size());
  const auto y = test::random_data(2).integers<short>(second.size());
  auto expected = test::random_data(3).integers<int>(result.size());
  test::guarded_buffer on_x(x);
  test::guarded_buffer on_y(y, 1);
  test::guarded_buffer out(expected);
  const auto check = [&](auto element) {
    for (index_t r = 0; r < result.rows; ++r) {
      for (index_t c = 0; c < result.cols; ++c) expected[result(r, c)] = element(r, c);
    }
    CHECK_THAT(out, test::same_bits(expected));
  };

  gs::transform(first.matrix(on_x), second.matrix(on_y), result.matrix(out), weigh{});
  check([&](index_t r, index_t c) { return 10 * x[first(r, c)] + y[second(r, c)]; });
  gs::copy(second.matrix(on_y), result.matrix(out));
  check([&](index_t r, index_t c) { return y[second(r, c)]; });
  gs::fill(result.matrix(out), 77);
  check([](index_t, index_t) { return 77; });
}

}  // namespace

template <>
struct gs::range_traits<user_vector> {
  static gs::span<int> view(user_vector& v) { return v.storage; }
  static gs::span<const int> view(const user_vector& v) { return v.storage; }
};

TEMPLATE_TEST_CASE("fill, copy and swap_ranges move every bit at any alignment", "", std::uint8_t,
                   __half2, test::affine, three_bytes, forty_bytes) {
  for (const index_t n : edge_sizes) {
    for (const index_t offset : {0, 1, 3}) {
      CAPTURE(n, offset);
      const auto a = test::random_data(n).patterns<TestType>(n);
      const auto b = test::random_data(n + 1).patterns<TestType>(n);
      test::guarded_buffer x(a, offset / 2);
      test::guarded_buffer y(b, offset);
      gs::swap_ranges(x.span(), y.span());
      CHECK_THAT(x, test::same_bits(b));
      CHECK_THAT(y, test::same_bits(a));
      gs::copy(x.span(), y.span());
      CHECK_THAT(y, test::same_bits(b));
      const TestType value = test::random_data(5).patterns<TestType>(1)[0];
      gs::fill(y.span(), value);
      CHECK_THAT(y, test::same_bits(std::vector(test::at(n), value)));
    }
  }
}

TEMPLATE_TEST_CASE("copy converts from bytes and to double", "", float, __half, __nv_bfloat16,
                   std::int64_t) {
  for (const index_t n : edge_sizes) {
    const auto bytes = test::random_data(n).patterns<std::uint8_t>(n);
    test::guarded_buffer in(bytes, n % 2);
    test::guarded_buffer middle(std::vector<TestType>(test::at(n)), n % 3);
    test::guarded_buffer out(std::vector<double>(test::at(n), -1));
    gs::copy(in.span(), middle.span());
    gs::copy(middle.span(), out.span());
    CAPTURE(n);
    CHECK_THAT(out, test::same_bits(std::vector<double>(bytes.begin(), bytes.end())));
  }
}

TEST_CASE("transform runs in place, on a stream, with any tile") {
  const gs::stream stream;
  for (const index_t n : edge_sizes) {
    auto expected = test::random_data(n).integers<int>(n, 1000);
    test::guarded_buffer x(expected, 1);
    const gs::device_buffer<short> y(n, 3);
    gs::transform(x.span(), x.span(), [] __device__(int v) { return v + 1; }, stream);
    gs::transform<gs::tile<96, 6>>(x.span(), y, x.span(), weigh{}, stream);
    for (int& v : expected) v = 10 * (v + 1) + 3;
    CAPTURE(n);
    CHECK_THAT(x, test::same_bits(expected));
  }
}

TEST_CASE("Every kind of range is accepted") {
  user_vector user{gs::device_buffer<int>(6)};
  gs::copy(gs::range(squares{1}, squares{7}), user);
  CHECK(gs::to_host(user) == std::vector{1, 4, 9, 16, 25, 36});

  int* const p = user.storage.data();
  CHECK(gs::to_host(gs::strided(p + 5, 3, -2)) == std::vector{36, 16, 4});
  gs::copy(gs::strided(p, 3, 2), gs::strided(p + 1, 3, 2));
  CHECK(gs::to_host(user) == std::vector{1, 1, 9, 9, 25, 25});

  const auto tens = gs::computed<int>(9, [] __device__(index_t i) { return 10 * i; });
  gs::transform(tens.subspan(2, 6), gs::range(p, p + 6),
                [] __host__ __device__(int v) { return v + 1; });
  CHECK(gs::to_host(user) == std::vector{21, 31, 41, 51, 61, 71});

  gs::copy(gs::computed<int>(2, 3, [] __device__(index_t r, index_t c) { return 10 * r + c; }),
           gs::col_major(p, 2, 3));
  CHECK(gs::to_host(user) == std::vector{0, 10, 1, 11, 2, 12});
}

TEST_CASE("A computed operand is read once for each element") {
  gs::device_buffer<int> calls(50);
  gs::device_buffer<float> out(80);
  int* const counts = calls.data();
  const auto counted = gs::computed<float>(
      10, 5, [=] __device__(index_t r, index_t c) { return atomicAdd(counts + 5 * r + c, 1); });
  gs::copy(counted, gs::row_major(out, 10, 5, 8));
  gs::copy(counted, gs::row_major(out, 10, 5));
  CHECK(calls.to_host() == std::vector(50, 2));
}

TEST_CASE("Elementwise algorithms take matrices in any mix of layouts") {
  test::random_data random(1);
  for (int trial = 0; trial < 12; ++trial) {
    const index_t r = trial == 0 ? 0 : random.between(1, 90);
    const index_t c = trial == 1 ? 0 : random.between(1, 90);
    const index_t padding = trial % 3 * index_t{2};
    check_matrices(test::by_rows{r, c, padding}, test::by_rows{r, c, padding / 2},
                   test::by_rows{r, c, padding});
    check_matrices(test::by_cols{r, c}, test::by_rows{r, c, padding}, test::by_cols{r, c, padding});
  }
}

TEST_CASE("Short rows may lie further apart than 32 bits reach across a block") {
  const index_t ld = 3 << 20;
  gs::device_buffer<std::uint8_t> wide(ld + 3);
  const gs::device_buffer<std::uint8_t> in(std::vector<std::uint8_t>{1, 2, 3, 4, 5, 6});
  gs::device_buffer<std::uint8_t> out(6);
  gs::copy(gs::row_major(in, 2, 3), gs::row_major(wide, 2, 3, ld));
  gs::copy(gs::row_major(wide, 2, 3, ld), gs::row_major(out, 2, 3));
  CHECK(out.to_host() == in.to_host());
  CHECK(gs::detail::has_near_rows(gs::row_major(wide, 2, 3, 1 << 20), 8192));
  CHECK_FALSE(gs::detail::has_near_rows(gs::row_major(wide, 2, 3, ld), 8192));
}

TEST_CASE("Disjoint parts of one matrix are legal, and overlapping ones are not") {
  gs::device_buffer<int> buffer(std::vector{1, 2, 3, 4, 5, 6, 7, 8, 9});
  const auto m = gs::row_major(buffer, 3, 3);
  gs::swap_ranges(m.col(0), m.col(2));
  gs::copy(m.block(0, 0, 2, 1), m.block(1, 1, 2, 1));
  const std::vector expected{3, 2, 1, 6, 3, 4, 9, 6, 7};
  CHECK(buffer.to_host() == expected);

  CHECK_REFUSED(gs::copy(m.row(0), m.col(2)), "copy", "overlaps");
  CHECK_REFUSED(gs::copy(m, m.transposed()), "copy", "overlaps", "3x3");
  CHECK_REFUSED(gs::copy(m.block(0, 0, 2, 2), m.block(1, 1, 2, 2)), "overlaps");
  CHECK_REFUSED(gs::swap_ranges(buffer.span().subspan(0, 5), buffer.span().subspan(4, 5)),
                "swap_ranges", "overlaps");
  CHECK_REFUSED(gs::copy(gs::span(reinterpret_cast<short*>(buffer.data()), 9), buffer), "overlaps");
  CHECK_REFUSED(gs::fill(gs::strided(buffer.data(), 4, 0), 1), "fill", "stride 0");
  CHECK_REFUSED(gs::copy(m.row(0), buffer.span().subspan(3, 6)), "copy", "3", "6");
  CHECK_REFUSED(gs::copy(m.block(0, 0, 1, 2), m.block(1, 0, 2, 1)), "1x2", "2x1");
  CHECK(buffer.to_host() == expected);
}
