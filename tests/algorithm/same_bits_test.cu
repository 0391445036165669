// Sums and scans give the same bits on every run, every GPU and the emulator.
#include "support/data.hpp"

#include <gridstride/algorithm/reduce.cuh>
#include <gridstride/algorithm/reduce_rows.cuh>
#include <gridstride/algorithm/scan.cuh>
#include <gridstride/algorithm/scan_rows.cuh>

#include <cmath>
#include <limits>
#include <numeric>

namespace {

constexpr index_t rows = 30;
constexpr index_t cols = 10007;

template <class T>
struct results {
  results() {
    for (T& v : values) v /= 3;  // so that every bit is in use
    const gs::device_buffer in(values);
    gs::device_buffer<T> out(rows * cols);
    sum = gs::sum(in);
    squares = gs::dot(in, in);
    gs::inclusive_scan(in, out, gs::plus{});
    scan = out.to_host();
    gs::inclusive_scan_rows(gs::row_major(in, rows, cols), gs::row_major(out, rows, cols),
                            gs::plus{});
    row_scans = out.to_host();
    gs::reduce_rows(gs::row_major(in, rows, cols), out.span().subspan(0, rows), 0, gs::plus{});
    gs::reduce_cols(gs::col_major(in, cols, rows).block(0, 0, 100, rows),
                    out.span().subspan(rows, rows), 0, gs::plus{});
    gs::reduce_cols(gs::row_major(in, cols, rows), out.span().subspan(2 * rows, rows), 0,
                    gs::plus{});
    row_sums = gs::to_host(out.span().subspan(0, 3 * rows));
  }

  std::vector<T> values = test::random_data(1).reals<T>(rows * cols);
  T sum;
  T squares;
  std::vector<T> scan;
  std::vector<T> row_scans;
  std::vector<T> row_sums;
};

/// FNV-1a.
template <class T>
std::uint32_t hash_of(const std::vector<T>& values) {
  std::uint32_t hash = 2166136261U;
  const auto* const bytes = reinterpret_cast<const unsigned char*>(values.data());
  for (std::size_t i = 0; i < values.size() * sizeof(T); ++i) hash = (hash ^ bytes[i]) * 16777619U;
  return hash;
}

}  // namespace

// The constants change only when a default tile does.
TEST_CASE("Sums and scans have the same bits on every GPU and in the emulator") {
  const results<float> single;
  CHECK(single.sum == 0x1.0e0c32p+7F);
  CHECK(single.squares == 0x1.5caa66p+13F);
  CHECK(hash_of(single.scan) == 0xf6614ff6U);
  CHECK(hash_of(single.row_scans) == 0x14fae05dU);
  CHECK(hash_of(single.row_sums) == 0x431f5861U);

  const results<double> wide;
  CHECK(wide.sum == 0x1.0e0c35784bfffp+7);
  CHECK(wide.squares == 0x1.5caa640646adep+13);
  CHECK(hash_of(wide.scan) == 0x416f9606U);
  CHECK(hash_of(wide.row_scans) == 0x522fd848U);
  CHECK(hash_of(wide.row_sums) == 0x6399cbbcU);
}

TEMPLATE_TEST_CASE("Those sums and scans are close to ones in higher precision", "", float,
                   double) {
  const results<TestType> got;
  long double sum = 0;
  long double squares = 0;
  long double worst = 0;
  std::vector<long double> rows_exact(3 * rows);
  const auto note = [&](TestType value, long double exact) {
    worst = std::isnan(value) ? INFINITY : std::max(worst, std::abs(value - exact));
  };
  for (std::size_t i = 0; i < got.values.size(); ++i) {
    const long double x = got.values[i];
    squares += x * x;
    note(got.scan[i], sum += x);
    note(got.row_scans[i], rows_exact[i / cols] += x);
    if (i % cols < 100) rows_exact[rows + i / cols] += x;
    rows_exact[2 * rows + i % rows] += x;
  }
  note(got.sum, sum);
  for (std::size_t i = 0; i < rows_exact.size(); ++i) note(got.row_sums[i], rows_exact[i]);

  // The sums reach about 100.
  constexpr long double epsilon = std::numeric_limits<TestType>::epsilon();
  CHECK(worst < 2000 * epsilon);
  CHECK(std::abs(got.squares - squares) < 4 * epsilon * squares);
}

TEST_CASE("Sums and scans have the same bits on every run and at every alignment", "[many]") {
  constexpr index_t n = 250000;
  std::vector<double> values = test::random_data(2).reals<double>(n);
  for (double& v : values) v /= 3;  // so that every sum rounds, and shows the order of its terms
  test::guarded_buffer aligned(values);
  test::guarded_buffer shifted(values, 1);
  gs::device_buffer<double> out(n);
  const double sum = gs::sum(aligned.span());
  gs::inclusive_scan(aligned.span(), out, gs::plus{});
  const std::vector<double> scan = out.to_host();
  const double in_sequence = std::accumulate(values.begin(), values.end(), 0.0);
  CHECK(sum != in_sequence);
  CHECK(std::abs(sum - in_sequence) < 1e-9);
  CHECK(std::abs(scan.back() - in_sequence) < 1e-9);
  for (int run = 0; run < (gs::emulated ? 4 : 100); ++run) {
    const auto in = run % 2 == 0 ? aligned.span() : shifted.span();
    CHECK(gs::sum(in) == sum);
    gs::inclusive_scan(in, out, gs::plus{});
    CHECK_THAT(out, test::same_bits(scan));
  }
}
