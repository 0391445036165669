#include "support/data.hpp"
#include "support/gpu.hpp"

#include <gridstride/algorithm/permute.cuh>
#include <gridstride/algorithm/transpose_in_place.cuh>

#include <array>
#include <numeric>

namespace {

using axes = std::array<int, 8>;

template <class T>
void check_permute(const axes& sizes, const axes& order) {
  CAPTURE(sizes, order);
  const gs::extents shape{sizes[0], sizes[1], sizes[2], sizes[3],
                          sizes[4], sizes[5], sizes[6], sizes[7]};
  const auto values = test::random_data(1).patterns<T>(shape.size());
  auto expected = values;
  for (index_t i = 0; i < shape.size(); ++i) {
    std::array<index_t, 8> point{};
    index_t rest = i;
    for (std::size_t a = 8; a-- > 0; rest /= sizes[a]) point[a] = rest % sizes[a];
    index_t place = 0;
    for (const int a : order) place = place * shape[a] + point[test::at(a)];
    expected[test::at(place)] = values[test::at(i)];
  }
  test::guarded_buffer in(values, sizes[7] % 3);
  test::guarded_buffer out(test::random_data(2).patterns<T>(shape.size()));
  gs::permute(in.span(), out.span(), shape, order);
  CHECK_THAT(out, test::same_bits(expected));
}

template <class T, class Tile = gs::default_tile, class Storage>
void check_in_place(Storage m) {
  CAPTURE(m.rows, m.padding, m.count);
  const auto values = test::random_data(1).patterns<T>(m.size());
  auto expected = values;
  for (index_t batch = 0; batch < m.count; ++batch) {
    for (index_t i = 0; i < m.rows * m.rows; ++i)
      expected[m(i / m.rows, i % m.rows, batch)] = values[m(i % m.rows, i / m.rows, batch)];
  }
  test::guarded_buffer memory(values);
  gs::transpose_in_place<Tile>(m.batch(memory));
  CHECK_THAT(memory, test::same_bits(expected));
}

using odd_element = test::record<std::uint8_t, 12>;
using large_element = test::record<std::uint32_t, 80>;

}  // namespace

TEMPLATE_TEST_CASE("permute takes random shapes and orders up to rank 8", "[many]", std::uint8_t,
                   float, odd_element, large_element) {
  test::random_data random(sizeof(TestType));
  for (int trial = 0; trial < (gs::emulated ? 24 : 200); ++trial) {
    axes sizes{1, 1, 1, 1, 1, 1, 1, 1};
    axes order{0, 1, 2, 3, 4, 5, 6, 7};
    int room = (gs::emulated ? 100000 : 2000000) / static_cast<int>(sizeof(TestType) + 3);
    for (int i = 0; i <= trial % 8; ++i)
      room /= sizes[test::at(i)] = random.between(1, std::min(room, 3 + 400 / (1 << trial % 8)));
    for (int i = 7; i > 0; --i)
      std::swap(sizes[test::at(i)], sizes[test::at(random.between(0, i))]);
    for (int i = 7; i > 0; --i)
      std::swap(order[test::at(i)], order[test::at(random.between(0, i))]);
    check_permute<TestType>(sizes, order);
  }
}

TEST_CASE(
    "Every layout of a tile of narrow elements that is tried against bank conflicts is right") {
  const gs::extents shape{3, 257, 144};
  const auto values = test::random_data(1).patterns<std::uint8_t>(shape.size());
  auto expected = values;
  for (index_t i = 0; i < shape.size(); ++i)
    expected[test::at((i % 144 * 3 + i / 144 / 257) * 257 + i / 144 % 257)] = values[test::at(i)];
  test::guarded_buffer in(values, 5);
  for (int way = 0; way < 4; ++way) {
    CAPTURE(way);
    namespace detail = gs::detail;
    test::guarded_buffer out(values, 3);
    const auto copy =
        detail::permutation_of("permute", in.span().data(), out.span().data(), shape, {2, 0, 1});
    detail::launch_permuting("permute", copy, detail::permute_plan<std::uint8_t>::of(copy, way),
                             {});
    CHECK_THAT(out, test::same_bits(expected));
  }
}

TEST_CASE("permute moves channels last and back, and takes empty arrays") {
  check_permute<float>({1, 1, 1, 1, 2, 64, 8, 16}, {0, 1, 2, 3, 4, 6, 7, 5});
  check_permute<float>({1, 1, 1, 1, 2, 50, 60, 3}, {0, 1, 2, 3, 4, 7, 5, 6});
  check_permute<std::uint16_t>({1, 1, 1, 1, 1, 1, 67, 6288}, {0, 1, 2, 3, 4, 5, 7, 6});
  check_permute<float>({3, 3, 3, 3, 3, 3, 3, 3}, {7, 6, 5, 4, 3, 2, 1, 0});
  check_permute<float>({1, 1, 1, 1, 1, 2, 3, 5000}, {0, 1, 2, 3, 4, 6, 5, 7});
  check_permute<float>({1, 1, 1, 1, 1, 2, 0, 5}, {0, 1, 2, 3, 4, 7, 6, 5});
}

TEST_CASE("permute takes NumPy's axes, and refuses others") {
  const gs::device_buffer in(std::vector<float>{0, 1, 2, 3, 4, 5});
  gs::device_buffer<float> out(6);
  gs::permute(in, out, gs::extents{2, 1, 3}, {-1, 0, 1}, gs::stream());
  CHECK(out.to_host() == std::vector<float>{0, 3, 1, 4, 2, 5});
  CHECK_REFUSED(gs::permute(in, out, gs::extents{2, 3}, {0, 0}), "permute", "{0, 0}", "2x3");
  CHECK_REFUSED(gs::permute(in, out, gs::extents{2, 3}, {1, 2}), "permute", "{1, 2}");
  CHECK_REFUSED(gs::permute(in, out, gs::extents{2, 3}, std::vector(9, 0)), "permute", "...");
  CHECK_REFUSED(gs::permute(in, out, gs::extents{2, 4}, {1, 0}), "permute", "8 elements");
  CHECK_REFUSED(gs::permute(out, out, gs::extents{2, 3}, {1, 0}), "permute", "overlaps");
}

TEST_CASE("A skinny transpose reaches across 2^32 elements", "[large]") {
  test::skip_unless_free(12.5);
  constexpr index_t n = (index_t{1} << 31) + 5;
  gs::device_buffer<std::uint8_t> tall(3 * n, gs::uninitialized);
  gs::device_buffer<std::uint8_t> wide(3 * n);
  gs::copy(gs::computed<std::uint8_t>(3 * n, [] __device__(index_t i) { return i % 251; }), tall);
  gs::permute(tall, wide, gs::extents{n, 3}, {1, 0});
  CHECK(gs::to_host(gs::strided(wide.data() + n - 1, 3, n)) ==
        gs::to_host(tall.span().subspan(3 * n - 3)));
}

TEST_CASE("transpose_in_place takes every size, and batches") {
  for (const index_t n : {0, 1, 2, 32, 33, 64, 65, 128, 191, 256, 300})
    check_in_place<float>(test::by_rows{n, n, n % 3, n % 2 + 1});
  check_in_place<std::uint8_t, gs::tile<16, 16>>(test::by_cols{77, 77, 1, 2});
  check_in_place<large_element>(test::by_rows{9, 9});
  gs::device_buffer<float> buffer(6);
  CHECK_REFUSED(gs::transpose_in_place(gs::row_major(buffer, 2, 3)), "transpose_in_place", "2x3");
}

TEMPLATE_TEST_CASE("transpose takes skinny matrices, small batches and whole words", "",
                   std::uint8_t, std::uint16_t, double) {
  for (const test::by_rows from : std::vector<test::by_rows>{{5000, 3},
                                                             {3, 5000, 1},
                                                             {700, 16},
                                                             {5, 7, 1, 300},
                                                             {508, 188, 0, 2},
                                                             {128, 256, 1, 1, 4}}) {
    CAPTURE(from.rows, from.cols);
    const test::by_rows to{from.cols, from.rows, from.padding, from.count, from.unit};
    const auto values = test::random_data(1).patterns<TestType>(from.size());
    auto expected = test::random_data(2).patterns<TestType>(to.size());
    test::guarded_buffer in(values);
    test::guarded_buffer out(expected);
    gs::transpose(from.batch(in), to.batch(out));
    for (index_t batch = 0; batch < from.count; ++batch) {
      for (index_t i = 0; i < from.rows * from.cols; ++i)
        expected[to(i % from.cols, i / from.cols, batch)] =
            values[from(i / from.cols, i % from.cols, batch)];
    }
    CHECK_THAT(out, test::same_bits(expected));
  }
}
