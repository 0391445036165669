#include "support/data.hpp"

#include <gridstride/algorithm/reduce_segments.cuh>

#include <numeric>

namespace {

using small_tile = gs::tile<32, 2>;

/// `skipped` elements on each side belong to no segment.
template <class Tile>
void check_lengths(const std::vector<int>& lengths, int skipped) {
  std::vector<int> offsets{skipped};
  for (const int length : lengths) offsets.push_back(offsets.back() + length);
  CAPTURE(lengths.size(), offsets.back(), skipped);
  const auto maps = test::affine_maps(offsets.back() + skipped);
  const test::affine init(3, 5);
  std::vector<test::affine> expected;
  expected.reserve(lengths.size());
  for (std::size_t s = 0; s < lengths.size(); ++s)
    expected.push_back(std::accumulate(maps.begin() + offsets[s], maps.begin() + offsets[s + 1],
                                       init, test::then{}));

  test::guarded_buffer in(maps, skipped % 2);
  test::guarded_buffer out(test::affine_maps(std::ssize(lengths)));
  gs::reduce_segments<Tile>(in.span(), gs::device_buffer(offsets), out.span(), init, test::then{});
  CHECK_THAT(out, test::same_bits(expected));
}

void check_lengths(const std::vector<int>& lengths, int skipped = 0) {
  check_lengths<gs::default_tile>(lengths, skipped);
  check_lengths<small_tile>(lengths, skipped);
}

}  // namespace

TEST_CASE("Segments fold in order at the edges of tiles") {
  check_lengths({});
  check_lengths({0, 0});
  check_lengths({0}, 5);
  check_lengths({1});
  check_lengths({64, 0, 64, 63, 1, 0, 128, 65, 0}, 64);
  check_lengths({4096, 4095, 2, 8191, 0, 4097}, 3);
  check_lengths(std::vector(5000, 1), 200);
}

TEST_CASE("Segments fold in order however uneven they are", "[many]") {
  test::random_data random(1);
  for (int trial = 0; trial < (gs::emulated ? 3 : 30); ++trial) {
    std::vector<int> lengths(test::at(random.between(1, 400)));
    for (int& length : lengths) length = random.between(0, 1 << random.between(0, 8));
    lengths[lengths.size() / 3] = random.between(60000, 140000);
    lengths.insert(lengths.begin() + std::ssize(lengths) / 2, trial % 2 == 0 ? 40000 : 600, 0);
    check_lengths(lengths, random.between(0, 100));
  }
}

TEST_CASE("The operator never sees an element outside the segments") {
  std::vector<int> values(6000, -1);
  std::fill(values.begin() + 2500, values.begin() + 3100, 1);
  gs::device_buffer<int> out(3);
  int* const strays = out.data() + 2;
  gs::reduce_segments<small_tile>(gs::device_buffer(values),
                                  gs::device_buffer(std::vector{2500, 2501, 3100}),
                                  out.span().subspan(0, 2), 0, [=] __device__(int a, int b) {
                                    if (a < 0 || b < 0) *strays = 1;
                                    return a + b;
                                  });
  CHECK(out.to_host() == std::vector{1, 599, 0});
}

TEST_CASE("Wrong offsets make a segment reduction write nothing but its output") {
  const gs::device_buffer<std::uint8_t> ones(1000, 1);
  test::guarded_buffer out(std::vector<int>(6));
  gs::reduce_segments<small_tile>(
      ones, gs::device_buffer(std::vector<index_t>{0, 300, 1000, -5, INT64_MAX, 7, 500}),
      out.span(), 0, gs::plus{});
  for (const int sum : out.to_host()) CHECK((sum >= 0 && sum <= 1000));
  CHECK_REFUSED(gs::reduce_segments<small_tile>(ones, gs::device_buffer<index_t>(6), out.span(), 0,
                                                gs::plus{}),
                "reduce_segments", "6 offsets", "6 results");
}
