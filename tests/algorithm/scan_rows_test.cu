#include "support/data.hpp"
#include "support/resource.hpp"

#include <gridstride/algorithm/scan_rows.cuh>

namespace {

using test::by_cols;
using test::by_rows;

template <class In, class Out>
void check_rows(In from, Out to) {
  CAPTURE(In::by_rows, Out::by_rows, from.rows, from.cols, from.padding, to.padding);
  const auto maps = test::affine_maps(from.size());
  auto expected = test::affine_maps(to.size());
  test::guarded_buffer in(maps, from.padding);
  test::guarded_buffer out(expected);
  for (index_t r = 0; r < from.rows; ++r) {
    for (index_t c = 0; c < from.cols; ++c) {
      expected[to(r, c)] =
          c == 0 ? maps[from(r, c)] : test::then{}(expected[to(r, c - 1)], maps[from(r, c)]);
    }
  }
  gs::inclusive_scan_rows(from.matrix(in), to.matrix(out), test::then{});
  CHECK_THAT(out, test::same_bits(expected));

  if constexpr (std::is_same_v<In, Out>) {
    auto in_place = maps;
    for (index_t i = 0; i < from.rows * from.cols; ++i)
      in_place[from(i / from.cols, i % from.cols)] = expected[to(i / from.cols, i % from.cols)];
    gs::inclusive_scan_cols(from.matrix(in).transposed(), from.matrix(in).transposed(),
                            test::then{});
    CHECK_THAT(in, test::same_bits(in_place));
  }
}

}  // namespace

TEST_CASE("Rows and columns scan in order at every width", "[many]") {
  for (const index_t cols : {0, 1, 3, 16, 33, 1000, 4096, 4097, 32767, 32768, 140001}) {
    const index_t rows = (gs::emulated ? 9000 : 2000000) / (cols + 1) + 2;
    check_rows(by_rows{rows, cols}, by_rows{rows, cols, cols % 2});
    check_rows(by_rows{rows, cols, 1}, by_rows{rows, cols});
    if (gs::emulated && cols > 5000) continue;
    check_rows(by_cols{rows, cols, 2}, by_cols{rows, cols});
    check_rows(by_cols{rows, cols}, by_rows{rows, cols});
  }
}

TEST_CASE("Column scans carry through epochs and panels, in strips that overlap", "[many]") {
  const by_rows shape{gs::emulated ? 1300 : 130000, 75, 2};
  const auto maps = test::affine_maps(shape.size());
  auto expected = maps;
  for (index_t i = shape.cols; i < shape.rows * shape.cols; ++i) {
    const auto [r, c] = std::pair(i / shape.cols, i % shape.cols);
    expected[shape(r, c)] = test::then{}(expected[shape(r - 1, c)], maps[shape(r, c)]);
  }
  test::guarded_buffer in(maps);
  for (const int turn : {1, 2, 9}) {  // the tiles in an epoch, or the strips in a panel
    CAPTURE(turn);
    test::guarded_buffer out(maps);
    test::guarded_buffer chained(maps);
    const auto from = shape.matrix(in);
    const auto to = shape.matrix(out);
    const gs::detail::column_tiling<test::affine, decltype(shape.matrix(in)),
                                    decltype(shape.matrix(out))>
        tiling(from, to);
    REQUIRE(tiling.overlap > 0);
    gs::detail::scan_column_tiles<test::affine>("scan", from, to, test::then{}, tiling, turn, {});
    CHECK_THAT(out, test::same_bits(expected));
    REQUIRE(tiling.strips(shape.cols) == 3);
    gs::detail::chain_column_tiles<test::affine>("scan", from, shape.matrix(chained), test::then{},
                                                 tiling, turn, {});
    CHECK_THAT(chained, test::same_bits(expected));
  }
}

TEST_CASE("Wide matrices scan down their columns by a chain", "[many]") {
  check_rows(by_cols{3075, 200, 1}, by_cols{3075, 200});
  if constexpr (!gs::emulated) check_rows(by_cols{70001, 150}, by_cols{70001, 150, 1});
}

TEST_CASE("Columns of a computed matrix scan into a wider type") {
  gs::device_buffer<int> out(600);
  const auto m =
      gs::computed<std::uint8_t>(300, 2, [] __device__(index_t /*r*/, index_t c) { return c + 1; });
  gs::inclusive_scan_cols(m, gs::row_major(out, 300, 2), gs::plus{});
  CHECK(gs::to_host(out.span().subspan(596)) == std::vector{299, 598, 300, 600});
  CHECK_REFUSED(gs::inclusive_scan_cols(m, gs::row_major(out, 2, 300), gs::plus{}),
                "inclusive_scan_cols", "300x2", "2x300");
}

TEST_CASE("A wide column scan has the same bits if it gets no scratch", "[many]") {
  const by_rows shape{200, 3075};
  const gs::device_buffer in(test::random_data(1).reals<double>(shape.size()));
  gs::device_buffer<double> chained(in.size());
  gs::device_buffer<double> marched(in.size());
  test::counting_resource memory;
  const auto scan_into = [&](gs::device_buffer<double>& out) {
    gs::inclusive_scan_cols(gs::row_major(in, shape.rows, shape.cols),
                            gs::row_major(out, shape.rows, shape.cols), gs::plus{},
                            gs::exec(nullptr, memory));
  };
  scan_into(chained);
  CHECK(memory.peak > 0);
  memory.limit = 0;
  scan_into(marched);
  CHECK_THAT(marched, test::same_bits(chained.to_host()));
}
