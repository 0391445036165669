#include "support/data.hpp"

#include <gridstride/linalg/axpy.cuh>

#include <climits>
#include <cmath>

TEMPLATE_TEST_CASE("axpy is one fused multiply-add for each element", "", float, double) {
  const auto alpha = static_cast<TestType>(0.3);
  const gs::device_buffer<TestType> on_device(1, alpha);
  for (const index_t n : {0, 1, 1023, 1024, 5001}) {
    const auto x = test::random_data(n).reals<TestType>(n);
    auto expected = test::random_data(n + 1).reals<TestType>(n);
    test::guarded_buffer y(expected, n % 2);
    gs::axpy(0.3, gs::device_buffer(x), y.span());
    gs::axpy(on_device.data(), gs::device_buffer(x), y.span());
    for (std::size_t i = 0; i < x.size(); ++i)
      expected[i] = std::fma(alpha, x[i], std::fma(alpha, x[i], expected[i]));
    CAPTURE(n);
    CHECK_THAT(y, test::same_bits(expected));
  }
}

TEST_CASE("axpy by zero leaves y as it is") {
  const gs::device_buffer<float> x(3, NAN);
  gs::device_buffer<float> y(3, 2);
  const gs::device_buffer<float> zero(1);
  gs::axpy(0, x, y);
  gs::axpy(zero.data(), x, y);
  CHECK(y.to_host() == std::vector(3, 2.0F));
}

TEST_CASE("axpy keeps integers exact, and refuses what cannot work") {
  constexpr std::int64_t large = (std::int64_t{1} << 60) + 1;
  gs::device_buffer<std::int64_t> y(4, 1);
  gs::axpy(large, y, y);
  CHECK_REFUSED(gs::axpy(0.5, y, y), "axpy", "alpha = 0.5");
  CHECK_REFUSED(gs::axpy(UINT64_MAX, y, y), "axpy", "alpha");
  CHECK_REFUSED(gs::axpy(0, y.span().subspan(1), y), "axpy", "3", "4");
  CHECK_REFUSED(gs::axpy(y.data(), y, y), "axpy", "overlaps");
  CHECK(y.to_host() == std::vector(4, large + 1));
}

TEST_CASE("axpy on integers is right for any alpha on the device") {
  const auto scaled = [](float alpha) {
    const gs::device_buffer<float> on_device(1, alpha);
    const gs::device_buffer x(std::vector{10, -4, 3, 0});
    gs::device_buffer<int> y(4, 1);
    gs::axpy(on_device.data(), x, y);
    return y.to_host();
  };
  CHECK(scaled(0.5F) == std::vector{6, -1, 2, 1});
  CHECK(scaled(-2.5F) == std::vector{-24, 11, -6, 1});
  CHECK(scaled(3e9F) == std::vector{INT_MAX, INT_MIN, INT_MAX, 1});

  constexpr std::int64_t large = (std::int64_t{1} << 60) + 1;  // which a double would round
  const gs::device_buffer<float> two(1, 2);
  gs::device_buffer<std::int64_t> y(3, large);
  gs::axpy(two.data(), y, y);
  CHECK(y.to_host() == std::vector(3, 3 * large));
}

TEST_CASE("axpy takes a negative alpha for integers of mixed signs") {
  const gs::device_buffer<unsigned> x(2, 5);
  gs::device_buffer<int> y(2, 1);
  gs::axpy(-2, x, y);
  CHECK(y.to_host() == std::vector(2, -9));
}
