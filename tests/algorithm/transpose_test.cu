#include "support/data.hpp"

#include <gridstride/algorithm/transpose.cuh>

namespace {

template <class T, class Tile = gs::default_tile, class In, class Out>
void check_transpose(In from, Out to, index_t offset = 0) {
  CAPTURE(In::by_rows, Out::by_rows, from.rows, from.cols, from.padding, to.padding, from.count,
          offset);
  const auto values = test::random_data(1).patterns<T>(from.size());
  auto expected = test::random_data(2).patterns<T>(to.size());
  test::guarded_buffer in(values, offset / 2);
  test::guarded_buffer out(expected, offset);
  for (index_t b = 0; b < from.count; ++b) {
    for (index_t r = 0; r < from.rows; ++r) {
      for (index_t c = 0; c < from.cols; ++c) expected[to(c, r, b)] = values[from(r, c, b)];
    }
  }
  if (from.count == 1) gs::transpose<Tile>(from.matrix(in), to.matrix(out));
  else gs::transpose<Tile>(from.batch(in), to.batch(out));
  CHECK_THAT(out, test::same_bits(expected));
}

using twelve_bytes = test::record<int, 3>;
using hundred_bytes = test::record<char, 100>;
using kilobyte = test::record<int, 256>;

}  // namespace

TEST_CASE("transpose is right on both sides of a tile's edge") {
  for (const index_t rows : {0, 1, 63, 64, 65, 121, 128, 200}) {
    for (const index_t cols : {0, 1, 64, 129}) {
      check_transpose<float>(test::by_rows{rows, cols}, test::by_rows{cols, rows});
      check_transpose<float, gs::tile<64, 64>>(test::by_rows{rows, cols},
                                               test::by_rows{cols, rows});
    }
  }
}

TEMPLATE_TEST_CASE("transpose takes any type, padding and alignment", "", std::uint8_t, short,
                   float, test::affine, twelve_bytes, hundred_bytes, kilobyte) {
  test::random_data random(sizeof(TestType));
  for (int trial = 0; trial < 8; ++trial) {
    const int most = sizeof(TestType) > 16 ? 30 : 280;
    const index_t rows = random.between(1, most);
    const index_t cols = random.between(1, most / 2);
    check_transpose<TestType>(test::by_rows{rows, cols, random.between(0, 3)},
                              test::by_rows{cols, rows, random.between(0, 3)}, trial);
  }
}

TEST_CASE("Narrow elements are transposed in words if the output's rows start on sectors") {
  check_transpose<std::uint8_t>(test::by_rows{444, 120, 4}, test::by_rows{120, 444, 4});
  check_transpose<short>(test::by_rows{250, 122, 2}, test::by_rows{122, 250, 6});
}

TEST_CASE("transpose takes any layouts, batches and tiles") {
  for (const index_t count : {0, 1, 3}) {
    check_transpose<float>(test::by_rows{150, 70, 1, count}, test::by_rows{70, 150, 1, count});
    check_transpose<float>(test::by_cols{70, 150, 0, count}, test::by_cols{150, 70, 2, count});
    check_transpose<float>(test::by_rows{33, 70, 1, count}, test::by_cols{70, 33, 0, count});
    check_transpose<float>(test::by_cols{33, 70, 0, count}, test::by_rows{70, 33, 0, count});
  }
  check_transpose<float, gs::tile<32, 32>>(test::by_rows{101, 70}, test::by_rows{70, 101});
  check_transpose<float, gs::tile<5, 24>>(test::by_rows{101, 70}, test::by_rows{70, 101});
}

TEST_CASE("transpose refuses shapes that differ and views that overlap") {
  gs::device_buffer<int> a(24, 1);
  gs::device_buffer<int> b(24, 2);
  CHECK_REFUSED(gs::transpose(gs::row_major(a, 4, 6), gs::row_major(b, 4, 6)), "transpose", "4x6",
                "6x4");
  CHECK_REFUSED(gs::transpose(gs::row_major(b, 4, 4), gs::row_major(b, 4, 4)), "transpose",
                "overlaps");
  const auto pairs = [](gs::device_buffer<int>& memory, int count, int stride) {
    return gs::batched(gs::row_major(memory, 2, 2), count, stride);
  };
  CHECK_REFUSED(gs::transpose(pairs(a, 3, 4), pairs(b, 2, 4)), "3 input", "2 outputs");
  CHECK_REFUSED(gs::transpose(pairs(a, 3, 4), pairs(b, 3, 3)), "overlap at stride 3");
  CHECK_REFUSED(gs::transpose(pairs(a, 3, 4), pairs(b, 3, 0)), "overlap at stride 0");
  CHECK(b.to_host() == std::vector(24, 2));
}
