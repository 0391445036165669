#include "support/data.hpp"

#include <gridstride/algorithm/reduce_rows.cuh>

#include <cassert>
#include <cmath>

namespace {

using place = gs::indexed<float>;

template <class Storage>
void check_rows(Storage m) {
  CAPTURE(Storage::by_rows, m.rows, m.cols, m.padding);
  const auto values =
      test::random_data(m.cols).integers<float>(m.size(), static_cast<int>(m.cols / 4 + 1));
  std::vector<place> least;
  std::vector<place> most;
  for (index_t r = 0; r < m.rows; ++r) {
    least.push_back({values[m(r, 0)], 0});
    most.push_back(least.back());
    for (index_t c = 1; c < m.cols; ++c) {
      if (values[m(r, c)] < least.back().value) least.back() = {values[m(r, c)], c};
      if (values[m(r, c)] > most.back().value) most.back() = {values[m(r, c)], c};
    }
  }

  test::guarded_buffer in(values);
  test::guarded_buffer out(test::random_data(1).patterns<place>(m.rows));
  gs::argmin_rows(m.matrix(in), out.span());
  CHECK(out.to_host() == least);
  gs::argmax_rows(m.matrix(in), out.span());
  CHECK(out.to_host() == most);
}

/// Sums, which may be reordered, and compositions, which may not.
template <class Storage>
void check_folds(Storage m) {
  CAPTURE(Storage::by_rows, m.rows, m.cols, m.padding);
  const auto numbers = test::random_data(1).integers<std::int16_t>(m.size(), 30000);
  const auto maps = test::affine_maps(m.size());
  const test::affine init(3, 5);
  std::vector<std::int64_t> sums(test::at(m.rows), 7);
  std::vector<test::affine> composed(test::at(m.rows), init);
  for (index_t r = 0; r < m.rows; ++r) {
    for (index_t c = 0; c < m.cols; ++c) {
      sums[test::at(r)] += numbers[m(r, c)];
      composed[test::at(r)] = test::then{}(composed[test::at(r)], maps[m(r, c)]);
    }
  }

  test::guarded_buffer on_numbers(numbers, m.padding);
  test::guarded_buffer on_maps(maps, m.padding);
  test::guarded_buffer got_sums(test::random_data(2).patterns<std::int64_t>(m.rows));
  test::guarded_buffer got_composed(test::affine_maps(m.rows));
  gs::reduce_rows(m.matrix(on_numbers), got_sums.span(), 7, gs::plus{});
  gs::reduce_cols(m.matrix(on_maps).transposed(), got_composed.span(), init, test::then{});
  CHECK_THAT(got_sums, test::same_bits(sums));
  CHECK_THAT(got_composed, test::same_bits(composed));
}

}  // namespace

TEST_CASE("Rows and columns fold in order at every width", "[many]") {
  for (const index_t cols :
       {0, 1, 3, 16, 17, 33, 64, 65, 127, 128, 255, 256, 1023, 1024, 2049, 20001}) {
    for (const index_t rows :
         {index_t{1}, index_t{5},
          (gs::emulated ? 5000 : 3000000) / (cols + 1) + 66 * (cols < 2000 ? 1 : 0)}) {
      check_folds(test::by_rows{rows, cols, cols % 3});
      check_folds(test::by_cols{rows, cols, rows % 2});
    }
  }
}

TEST_CASE("Rows of a computed matrix fold in order, and read only their own elements", "[many]") {
  for (const index_t cols : {1, 3, 4, 5, 7, 8, 10, 11, 31, 33, 130, 1025, 8193, 33001}) {
    const index_t rows = 3000 / cols + 2;
    CAPTURE(cols);
    const auto maps = test::affine_maps(rows * cols);
    std::vector<test::affine> composed(test::at(rows), maps[0]);
    std::vector<std::uint32_t> sums(test::at(rows));
    for (index_t i = 0; i < rows * cols; ++i) {
      composed[test::at(i / cols)] = test::then{}(composed[test::at(i / cols)], maps[test::at(i)]);
      sums[test::at(i / cols)] += static_cast<std::uint32_t>(i * i);
    }

    test::guarded_buffer in(maps);
    const auto stored = gs::row_major(in.span(), rows, cols);
    gs::device_buffer<test::affine> got_composed(rows);
    gs::device_buffer<std::uint32_t> got_sums(rows);
    gs::reduce_rows(gs::computed<test::affine>(rows, cols,
                                               [=] __device__(index_t r, index_t c) {
                                                 assert(r >= 0 && r < rows && c >= 0 && c < cols);
                                                 return stored(r, c);
                                               }),
                    got_composed, maps[0], test::then{});
    gs::reduce_rows(gs::computed<std::uint32_t>(rows, cols,
                                                [=] __device__(index_t r, index_t c) {
                                                  return (r * cols + c) * (r * cols + c);
                                                }),
                    got_sums, 0U, gs::plus{});
    CHECK_THAT(got_composed, test::same_bits(composed));
    CHECK(got_sums.to_host() == sums);
  }
}

TEST_CASE("Columns of a computed matrix fold, and so do large elements") {
  gs::device_buffer<int> out(3);
  gs::reduce_cols(gs::computed<int>(1000, 3, [] __device__(index_t r, index_t c) { return r * c; }),
                  out, 0, gs::plus{});
  CHECK(out.to_host() == std::vector{0, 499500, 999000});
  CHECK_REFUSED(gs::reduce_cols(gs::row_major(out, 1, 3), out, 0, gs::plus{}), "reduce_cols",
                "overlaps");

  using large = test::record<std::uint32_t, 40>;
  const auto records = test::random_data(1).patterns<large>(2 * 70);
  std::vector<large> expected(2, records[9]);
  for (std::size_t i = 0; i < records.size(); ++i)
    expected[i % 2] = test::join_records{}(expected[i % 2], records[i]);
  const gs::device_buffer in(records);
  gs::device_buffer<large> joined(2);
  gs::reduce_cols(gs::row_major(in, 70, 2), joined, records[9], test::join_records{});
  CHECK_THAT(joined, test::same_bits(expected));

  const auto long_row = test::random_data(2).patterns<large>(700);
  expected = {records[9]};
  for (const large& next : long_row) expected[0] = test::join_records{}(expected[0], next);
  const gs::device_buffer in_chunks(long_row);
  gs::reduce_rows(gs::row_major(in_chunks, 1, 700), joined.span().subspan(0, 1), records[9],
                  test::join_records{});
  CHECK_THAT(gs::to_host(joined.span().subspan(0, 1)), test::same_bits(expected));
}

TEST_CASE("Row extremes match a loop on the host at every width") {
  for (const index_t cols : {1, 8, 31, 32, 33, 256, 257, 1023, 1024, 9001}) {
    for (const index_t rows : {index_t{0}, index_t{1}, 9000 / cols + 2}) {
      check_rows(test::by_rows{rows, cols, cols % 3});
      check_rows(test::by_cols{rows, cols, 1});
    }
  }
}

TEST_CASE("Row extremes find the first NaN of a computed matrix") {
  const auto m = gs::computed<float>(2, 100, [] __device__(index_t r, index_t c) {
    return r == 1 && c >= 70 ? NAN : static_cast<float>(-c);
  });
  gs::device_buffer<place> out(2);
  gs::argmin_rows(m, out);
  CHECK(out.to_host()[0] == place{-99, 99});
  CHECK(out.to_host()[1].index == 70);
}

TEST_CASE("Row extremes refuse empty rows and an output of the wrong size") {
  const gs::device_buffer<float> in(6);
  gs::device_buffer<place> out(2);
  CHECK_REFUSED(gs::argmin_rows(gs::row_major(in, 3, 2), out), "argmin_rows", "3x2", "2 elements");
  CHECK_REFUSED(gs::argmax_rows(gs::row_major(in, 2, 0), out), "argmax_rows", "2x0");
}

namespace {

/// Comparing anything but an element, which has a `mark` of 7, fails the kernel.
struct marked {
  __host__ __device__ bool operator<(marked other) const {
    assert(mark == 7 && other.mark == 7);
    return value < other.value;
  }

  std::int16_t value;
  std::int16_t mark;
};

}  // namespace

TEST_CASE("Row extremes never compare what lies beside a vector's elements") {
  std::vector<marked> values(69 * 500, {1, 7});
  values[69 * 321 + 68].value = 0;
  const gs::device_buffer in(values);
  gs::device_buffer<gs::indexed<marked>> found(500);
  gs::argmin_rows(gs::row_major(in, 500, 69), found);
  CHECK(found.to_host()[321].index == 68);
  gs::argmin_rows(gs::col_major(in, 69, 500), found.span().subspan(0, 69));
  CHECK(found.to_host()[68].index == 321);
}
