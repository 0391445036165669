// Inputs and outputs of different number types: signs, conversions, and the `_into` reductions.
#include "support/data.hpp"

#include <gridstride/algorithm/copy.cuh>
#include <gridstride/algorithm/reduce.cuh>
#include <gridstride/algorithm/reduce_rows.cuh>
#include <gridstride/algorithm/reduce_segments.cuh>
#include <gridstride/algorithm/scan.cuh>
#include <gridstride/algorithm/scan_rows.cuh>
#include <gridstride/algorithm/stencil.cuh>

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>

namespace {

template <class T>
gs::device_buffer<T> on_device(const std::vector<T>& values) {
  return gs::device_buffer<T>(values);
}

/// The `count` elements that `write(out)` leaves in a buffer of `Out`.
template <class Out, class Write>
std::vector<Out> written(index_t count, Write write) {
  gs::device_buffer<Out> out(count, 77);
  write(out);
  return out.to_host();
}

/// What `write(pointer)` leaves in one `Out`.
template <class Out, class Write>
Out result_into(Write write) {
  return written<Out>(1, [&](gs::device_buffer<Out>& out) { write(out.data()); })[0];
}

template <class Int, class Real>
void check_saturation() {
  using limits = std::numeric_limits<Int>;
  const Real past_highest = std::ldexp(Real{1}, limits::digits);
  const auto lowest = static_cast<Real>(limits::min());
  std::vector<Real> values{NAN,   -NAN, INFINITY, -INFINITY, 3e9F, -3e9F,
                           1e30F, 300,  2.75F,    -0.75F,    -1,   -2.75F};
  for (const Real edge : {past_highest, lowest}) {
    values.insert(values.end(), {edge, std::nextafter(edge, Real{INFINITY}),
                                 std::nextafter(edge, -Real{INFINITY})});
  }

  std::vector<Int> expected;
  for (const Real x : values) {
    const Real whole = std::isnan(x) ? 0 : std::max(std::trunc(x), lowest);
    expected.push_back(whole >= past_highest ? limits::max() : static_cast<Int>(whole));
  }
  CHECK(written<Int>(std::ssize(values), [&](auto& out) { gs::copy(on_device(values), out); }) ==
        expected);
}

struct center_value {
  __device__ float operator()(gs::neighbors<float, 1> at) const { return at(0); }
};

struct exclusive_or {
  __device__ std::int64_t operator()(std::int64_t a, std::int64_t b) const { return a ^ b; }
};

}  // namespace

TEMPLATE_TEST_CASE("A float saturates as an integer, and NaN gives 0", "", std::int8_t,
                   std::uint8_t, std::int16_t, std::uint16_t, int, unsigned, std::int64_t,
                   std::uint64_t) {
  check_saturation<TestType, float>();
  check_saturation<TestType, double>();
}

TEMPLATE_TEST_CASE("A 16-bit float saturates as an integer", "", __half, __nv_bfloat16) {
  gs::device_buffer<TestType> in(5);
  gs::copy(on_device<float>({NAN, INFINITY, -1, 300, 2.5F}), in);
  CHECK(written<std::uint8_t>(5, [&](auto& out) { gs::copy(in, out); }) ==
        std::vector<std::uint8_t>{0, 255, 0, 255, 2});
  CHECK(written<std::int64_t>(5, [&](auto& out) { gs::copy(in, out); }) ==
        std::vector<std::int64_t>{0, INT64_MAX, -1, 300, 2});
}

TEST_CASE("Every algorithm saturates a float result in an integer output") {
  const auto in = on_device<float>({300, -900});
  const auto column = gs::row_major(in, 2, 1);
  const auto check = [](auto write) {
    CHECK(written<std::int8_t>(2, write) == std::vector<std::int8_t>{127, -128});
  };
  check([&](auto& out) { gs::transform(in, in, out, gs::plus{}); });
  check([&](auto& out) { gs::copy(column, gs::col_major(out, 2, 1)); });
  check([&](auto& out) { gs::inclusive_scan(in, out, gs::plus{}); });
  check([&](auto& out) { gs::inclusive_scan_cols(column, gs::row_major(out, 2, 1), gs::plus{}); });
  check([&](auto& out) { gs::reduce_rows(column, out, 0, gs::plus{}); });
  check([&](auto& out) { gs::reduce_segments(in, on_device<int>({0, 1, 2}), out, 0, gs::plus{}); });
  check([&](auto& out) {
    gs::stencil<0>(in, out, gs::extents{2}, gs::boundary::clamp, center_value{});
  });
  check([&](auto& out) {
    gs::fill(out, 1e9);
    gs::sum_into(in, out.data() + 1);
  });
}

TEST_CASE("dot of mixed signs is signed") {
  const auto ones = on_device<unsigned>({1, 1});
  const auto x = on_device<int>({-9, 5});
  CHECK(static_cast<double>(gs::dot(x, ones)) == -4);
  CHECK(static_cast<double>(gs::dot(ones, x)) == -4);
  CHECK(static_cast<double>(gs::dot(x, on_device<std::uint64_t>({1, 1}))) == -4);
  CHECK(result_into<double>([&](auto* out) { gs::dot_into(x, ones, out); }) == -4);
}

TEMPLATE_TEST_CASE("The operators keep the values of mixed signs", "", unsigned, std::uint64_t) {
  const auto x = on_device<int>({-9, 5});
  const auto y = on_device<TestType>({1, 1});
  const auto check = [&](auto op, const std::vector<double>& expected) {
    CHECK(written<double>(2, [&](auto& out) { gs::transform(x, y, out, op); }) == expected);
    CHECK(written<double>(2, [&](auto& out) { gs::transform(y, x, out, op); }) == expected);
  };
  check(gs::plus{}, {-8, 6});
  check(gs::multiplies{}, {-9, 5});
  check(gs::minimum{}, {-9, 1});
  check(gs::maximum{}, {1, 5});

  constexpr TestType most = std::numeric_limits<TestType>::max();
  CHECK(std::cmp_equal(gs::maximum{}(-2, most), most));
  CHECK(std::cmp_equal(gs::minimum{}(most, -2), -2));
  CHECK(std::cmp_equal(gs::minimum{}(most, 7), 7));
}

TEMPLATE_TEST_CASE("An unsigned output does not change the order of signed elements", "", unsigned,
                   std::uint64_t) {
  const auto in = on_device<int>({5, -9});
  const auto row = gs::row_major(in, 1, 2);
  const auto check = [](index_t count, auto write) {
    CHECK(written<TestType>(count, write) == std::vector<TestType>(test::at(count), 5));
  };
  check(2, [&](auto& out) { gs::inclusive_scan(in, out, gs::maximum{}); });
  check(2,
        [&](auto& out) { gs::inclusive_scan_rows(row, gs::row_major(out, 1, 2), gs::maximum{}); });
  check(1, [&](auto& out) { gs::reduce_rows(row, out, 0, gs::maximum{}); });
  check(1,
        [&](auto& out) { gs::reduce_segments(in, on_device<int>({0, 2}), out, 0, gs::maximum{}); });
  check(1, [&](auto& out) { gs::reduce_into(in, out.data(), 0, gs::maximum{}); });
}

TEST_CASE("An init of another sign sets the common type") {
  CHECK(gs::reduce(on_device<unsigned>({3, 4}), -1, gs::maximum{}) == 4294967295U);
}

TEMPLATE_TEST_CASE("Integers reduced into a float give what the plain form returns", "", int,
                   std::int64_t) {
  // The odd one is the first integer that the float of the same size cannot hold.
  using real = std::conditional_t<sizeof(TestType) == 4, float, double>;
  constexpr TestType even = TestType{1} << std::numeric_limits<real>::digits;
  for (const index_t n : {2, 40001}) {
    std::vector<TestType> values(test::at(n));
    values.front() = even + 1;
    values.back() = -even;
    const auto in = on_device(values);
    const gs::device_buffer<TestType> ones(n, 1);
    CAPTURE(n);
    CHECK(gs::sum(in) == 1);
    CHECK(result_into<real>([&](auto* out) { gs::sum_into(in, out); }) == 1);
    CHECK(result_into<real>([&](auto* out) { gs::dot_into(in, ones, out); }) == 1);
    CHECK(result_into<real>([&](auto* out) { gs::reduce_into(in, out, -3, gs::plus{}); }) == -2);
  }
}

TEST_CASE("Narrow products and a user's operator lose nothing to a float result") {
  const auto x = on_device<short>({4097, -4096});
  const auto y = on_device<short>({4097, 4098});
  CHECK(result_into<float>([&](auto* out) { gs::dot_into(x, y, out); }) == 1);

  const auto bits = on_device<std::int64_t>({(std::int64_t{1} << 60) + 1, std::int64_t{1} << 60});
  CHECK(result_into<double>([&](auto* out) { gs::reduce_into(bits, out, 0, exclusive_or{}); }) ==
        1);
}

TEST_CASE("A float result holds an integer total that would overflow the plain form") {
  const gs::device_buffer<std::int64_t> large(8, -(std::int64_t{1} << 62));
  const gs::device_buffer<int> least(8, INT32_MIN);
  const gs::device_buffer<std::uint64_t> top_bit(3, std::uint64_t{1} << 63);
  CHECK(result_into<double>([&](auto* out) { gs::sum_into(large, out); }) == -0x1p65);
  CHECK(result_into<double>([&](auto* out) { gs::reduce_into(large, out, 0, gs::plus{}); }) ==
        -0x1p65);
  CHECK(result_into<double>([&](auto* out) { gs::reduce_into(large, out, 1, gs::multiplies{}); }) ==
        0x1p496);
  CHECK(result_into<float>([&](auto* out) { gs::reduce_into(least, out, 0, gs::plus{}); }) ==
        -0x1p34F);
  CHECK(result_into<float>([&](auto* out) { gs::dot_into(least, least, out); }) == 0x1p65F);
  CHECK(result_into<double>([&](auto* out) { gs::dot_into(top_bit, top_bit, out); }) == 0x3p126);
}
