#include "support/data.hpp"

#include <gridstride/algorithm/reduce_rows.cuh>

#include <cmath>

namespace {

using place = gs::indexed<float>;

template <class Storage>
void check_rows(Storage m) {
  CAPTURE(Storage::by_rows, m.rows, m.cols, m.padding);
  const auto values =
      test::random(m.cols).integers<float>(m.size(), static_cast<int>(m.cols / 4 + 1));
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

  test::guarded in(values);
  test::guarded out(test::random(1).patterns<place>(m.rows));
  gs::argmin_rows(m.matrix(in), out.span());
  CHECK(out.to_host() == least);
  gs::argmax_rows(m.matrix(in), out.span());
  CHECK(out.to_host() == most);
}

}  // namespace

TEST_CASE("Row extremes match a loop on the host at every width") {
  for (const index_t cols : {1, 8, 31, 32, 33, 256, 257, 1023, 1024, 5001}) {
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
