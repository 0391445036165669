#include "support/check.hpp"

#include <gridstride/core/batched.hpp>
#include <gridstride/core/matrix.hpp>
#include <gridstride/core/operators.hpp>
#include <gridstride/runtime/device_buffer.hpp>
#include <gridstride/runtime/pinned_buffer.hpp>

#include <array>
#include <climits>
#include <cmath>
#include <complex>
#include <numeric>
#include <span>

namespace {

template <class R>
concept makes_a_matrix = requires { gs::row_major(std::declval<R>(), 1, 1); };

static_assert(gs::device_range<gs::device_buffer<int>> &&
              gs::output_range<gs::device_buffer<int>&>);
static_assert(!gs::output_range<const gs::device_buffer<int>> &&
              !gs::output_range<gs::span<const int>>);
static_assert(!gs::device_range<std::vector<int>> && gs::host_range<std::vector<int>>);
static_assert(gs::device_range<gs::pinned_buffer<int>> && gs::host_range<gs::pinned_buffer<int>>);
static_assert(!gs::host_range<gs::device_buffer<int>> && !gs::host_range<gs::span<int>>);
static_assert(!std::is_constructible_v<std::span<int>, gs::span<int>&>);
static_assert(std::is_convertible_v<gs::span<int>, gs::span<const int>>);
static_assert(!std::is_convertible_v<gs::span<const int>, gs::span<int>>);
static_assert(std::is_convertible_v<gs::row_major_view<int>, gs::row_major_view<const int>>);
static_assert(makes_a_matrix<gs::device_buffer<int>&> && !makes_a_matrix<gs::device_buffer<int>>);
static_assert(!gs::element<std::string> && gs::element<std::complex<float>>);

static_assert(std::is_same_v<gs::accumulator_t<float, int>, float>);
static_assert(std::is_same_v<gs::accumulator_t<__half, int>, float>);
static_assert(std::is_same_v<gs::accumulator_t<float, int, double>, double>);
static_assert(std::is_same_v<gs::accumulator_t<std::complex<float>, double>, std::complex<double>>);
static_assert(std::is_same_v<gs::accumulator_t<int, gs::indexed<int>>, gs::indexed<int>>);
static_assert(std::is_same_v<gs::sum_t<std::uint8_t>, std::uint64_t> &&
              std::is_same_v<gs::sum_t<int>, std::int64_t>);

std::array<int, 24> counting() {
  std::array<int, 24> values{};
  std::iota(values.begin(), values.end(), 0);
  return values;
}

}  // namespace

TEST_CASE("One-dimensional views address the right elements") {
  auto values = counting();
  const gs::span all{values.data(), values.size()};
  CHECK(all.subspan(3U, std::size_t{4})[1] == 4);
  CHECK(all.subspan(20).size() == 4);
  CHECK(all.subspan(24, 0).empty());
  CHECK(gs::strided(values.data() + 1, 5, 4).subspan(2, 2)[1] == 13);
  CHECK(gs::strided(values.data() + 23, 24, -1)[3] == 20);
  CHECK(gs::range(values.data() + 2, values.data() + 7).size() == 5);
}

TEST_CASE("Matrix views address the right elements") {
  auto values = counting();
  const auto rows = gs::row_major(values.data(), 4, 5, 6);
  const auto cols = gs::col_major(values.data(), 4, 6);
  CHECK(rows(2, 3) == 15);
  CHECK(cols(2, 3) == 14);
  CHECK(rows.transposed()(3, 2) == 15);
  CHECK(rows.row(1)[4] == 10);
  CHECK(rows.col(1)[3] == 19);
  CHECK(cols.row(1)[4] == 17);
  CHECK(cols.block(1, 2, 3, 3)(1, 1) == 14);
  CHECK(rows.block(4, 5, 0, 0).empty());
  CHECK(gs::batched(gs::row_major(values.data(), 2, 3), 3, 8)[2](1, 1) == 20);
  CHECK(gs::row_major(gs::span{values.data(), 23}, 4, 5, 6).size() ==
        20);  // the last row is not padded
}

TEST_CASE("visit_matrix finds the layout from the strides") {
  auto values = counting();
  const auto corner = [&](index_t rows, index_t cols, index_t row_stride, index_t col_stride) {
    return gs::visit_matrix(values.data(), rows, cols, row_stride, col_stride,
                            [](auto m) { return m(m.rows() - 1, m.cols() - 1); });
  };
  CHECK(corner(3, 4, 6, 1) == 15);
  CHECK(corner(3, 4, 1, 5) == 17);
  CHECK(corner(1, 4, 0, 5) == 15);
  CHECK(corner(4, 1, 3, 99) == 9);
  CHECK_REFUSED(corner(3, 4, 8, 2), "visit_matrix", "3x4", "(8, 2)");
  CHECK_REFUSED(corner(3, 4, 0, 1), "visit_matrix");
}

TEST_CASE("A view that cannot exist is refused, with its sizes") {
  auto values = counting();
  int* const p = values.data();
  const gs::span all{p, 24};
  constexpr index_t huge = index_t{1} << 40;
  CHECK_REFUSED(gs::span(p, -1), "span", "-1");
  CHECK_REFUSED(gs::span(p, SIZE_MAX), "span");
  CHECK_REFUSED(gs::span(p, INT64_MAX / 2), "overflow");
  CHECK_REFUSED(gs::span<int>(nullptr, 3), "null", "3");
  CHECK_REFUSED(all.subspan(20, 5), "subspan", "20", "5", "24");
  CHECK_REFUSED(all.subspan(INT64_MAX, 2), "subspan");
  CHECK_REFUSED(all.subspan(INT64_MIN), "subspan");
  CHECK_REFUSED(gs::strided(p, huge, huge), "strided", "overflow");
  CHECK_REFUSED(gs::strided(p, 2, INT64_MIN), "strided");
  CHECK_REFUSED(gs::range(p + 1, p), "-1");
  CHECK_REFUSED(gs::row_major(all, 5, 5), "row_major", "5x5", "24");
  CHECK_REFUSED(gs::col_major(all, 4, 5, 6), "col_major", "4x5", "24");
  CHECK_REFUSED(gs::row_major(p, 2, 5, 4), "leading dimension 4");
  CHECK_REFUSED(gs::row_major(p, -2, 5), "-2x5");
  CHECK_REFUSED(gs::row_major(p, huge, huge), "overflow");
  CHECK_REFUSED(gs::row_major(p, 4, 6).block(2, 2, 3, 1), "block", "3x1", "4x6");
  CHECK_REFUSED(gs::row_major(p, 4, 6).row(4), "row 4");
  CHECK_REFUSED(gs::row_major(p, 4, 6).col(-1), "column -1");
  CHECK_REFUSED(gs::batched(gs::row_major(p, 2, 2), -1, 4), "batched", "-1");
  CHECK_REFUSED(gs::batched(gs::row_major(p, 2, 2), huge, huge), "overflow");
  CHECK_REFUSED(gs::extents(3, -4), "3x-4");
  CHECK_REFUSED(gs::extents(huge, huge, 2), "overflow");
}

TEST_CASE("A batch must fit in the span or buffer that its first matrix was made from") {
  auto values = counting();
  const gs::span sixteen{values.data(), 16};
  const auto m = gs::row_major(sixteen, 4, 4);
  CHECK_REFUSED(gs::batched(m, 3, 16), "batched", "3 matrices of 4x4", "stride 16", "16 elements");
  CHECK_REFUSED(gs::batched(m, 2, 1), "do not fit");
  CHECK_REFUSED(gs::batched(gs::col_major(sixteen, 2, 4), 2, 9), "do not fit");
  CHECK_REFUSED(gs::batched(m.transposed(), 2, 1), "do not fit");
  CHECK_REFUSED(gs::batched(gs::row_major_view<const int>(m), 2, 1), "do not fit");
  CHECK_REFUSED(gs::batched(m.block(1, 1, 2, 2), 2, 6), "do not fit in 11 elements");
  gs::device_buffer<int> buffer(16);
  CHECK_REFUSED(gs::batched(gs::row_major(buffer, 2, 4), 3, 8), "do not fit");

  CHECK(gs::batched(m.block(1, 1, 2, 2), 2, 5)[1](1, 1) == 15);  // the last row is not padded
  CHECK(gs::batched(gs::row_major(sixteen, 2, 2), 4, 4).transposed()[3](0, 1) == 14);
  CHECK(gs::batched(m, 1000, 0).count() == 1000);
  CHECK(gs::batched(m, 1, 1000).count() == 1);
  CHECK(gs::batched(m, 0, 1000).empty());
  CHECK(gs::batched(m.block(0, 0, 0, 4), 9, 1000).empty());
}

TEST_CASE("The operators wrap integers and let NaN win") {
  CHECK(gs::plus{}(INT_MAX, 1) == INT_MIN);
  CHECK(gs::multiplies{}(std::uint16_t{65535}, std::uint16_t{65535}) == 1);
  CHECK(gs::plus{}(1, 0.5) == 1.5);
  CHECK(gs::minimum{}(2, -3) == -3);
  CHECK(gs::maximum{}(2.0F, 3) == 3.0F);
  CHECK(std::isnan(gs::minimum{}(NAN, 1.0F)));
  CHECK(std::isnan(gs::minimum{}(1.0F, NAN)));
  CHECK(std::isnan(gs::maximum{}(NAN, 1.0F)));
  CHECK(std::isnan(gs::maximum{}(1.0F, NAN)));
}

TEST_CASE("check throws the exception that fits the code") {
  CHECK_NOTHROW(gs::check(cudaSuccess));
  CHECK_THROWS_AS(gs::check(cudaErrorMemoryAllocation), gs::out_of_memory);
  const auto message = [](cudaError_t code) {
    return test::message_of<gs::cuda_error>([&] { gs::check(code); });
  };
  test::check_mentions(message(cudaErrorInvalidValue), {"cudaErrorInvalidValue"});
  test::check_mentions(message(cudaErrorInsufficientDriver), {"emulator", "GRIDSTRIDE_EMULATE"});
  CHECK(gs::out_of_memory("").code() == cudaErrorMemoryAllocation);
}
