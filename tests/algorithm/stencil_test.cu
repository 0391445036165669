#include "support/data.hpp"

#include <gridstride/algorithm/stencil.cuh>

#include <array>
#include <optional>

namespace {

using rule = gs::boundary::rule;
using point = std::array<index_t, 3>;

/// With no rule, the edges are the constant 9.
constexpr std::optional<rule> all_edges[] = {rule::clamp, rule::wrap, rule::mirror, rule::skip, {}};

/// Depends on the point, and on the place and order of each of some far and near neighbours.
template <int Radius, class At>
__host__ __device__ std::uint32_t mix(At at, index_t z, index_t y, index_t x) {
  auto hash = static_cast<std::uint32_t>(z * 1000003 + y * 1009 + x);
  for (int i = 0; i < 27; ++i)
    hash = hash * 31 + at((i / 9 - 1) * Radius, (i / 3 % 3 - 1) * Radius, (i % 3 - 1) * Radius);
  return hash * 31 + at(0, 0, Radius / 2);
}

template <int Radius>
struct mixer {
  template <class T>
  __device__ std::uint32_t operator()(gs::neighbors<T, 1> at, index_t x) const {
    return mix<Radius>([&](int, int, int dx) { return at(dx); }, 0, 0, x);
  }
  template <class T>
  __device__ std::uint32_t operator()(gs::neighbors<T, 2> at, index_t y, index_t x) const {
    return mix<Radius>([&](int, int dy, int dx) { return at(dy, dx); }, 0, y, x);
  }
  template <class T>
  __device__ std::uint32_t operator()(gs::neighbors<T, 3> at, index_t z, index_t y,
                                      index_t x) const {
    return mix<Radius>(at, z, y, x);
  }
};

/// `element(z, y, x)` is the input. An output that is skipped is empty.
template <int Radius, class Element>
std::optional<std::uint32_t> expected_at(point p, point sizes, int rank, std::optional<rule> edges,
                                         Element element) {
  bool skipped = false;
  const auto at = [&](int dz, int dy, int dx) -> std::uint32_t {
    point q{p[0] + (rank > 2 ? dz : 0), p[1] + (rank > 1 ? dy : 0), p[2] + dx};
    for (std::size_t d = 0; d < 3; ++d) {
      const index_t n = sizes[d];
      if (q[d] >= 0 && q[d] < n) continue;
      if (!edges) return 9;
      skipped = skipped || edges == rule::skip;
      const index_t bounce = std::abs(q[d]) % std::max<index_t>(2 * n - 2, 1);
      q[d] = edges == rule::wrap     ? (q[d] % n + n) % n
             : edges == rule::mirror ? (bounce < n ? bounce : 2 * n - 2 - bounce)
                                     : std::clamp<index_t>(q[d], 0, n - 1);
    }
    return element(q[0], q[1], q[2]);
  };
  auto hash = static_cast<std::uint32_t>(p[0] * 1000003 + p[1] * 1009 + p[2]);
  for (int i = 0; i < 27; ++i)
    hash = hash * 31 + at((i / 9 - 1) * Radius, (i / 3 % 3 - 1) * Radius, (i % 3 - 1) * Radius);
  hash = hash * 31 + at(0, 0, Radius / 2);
  return skipped ? std::nullopt : std::optional(hash);
}

/// With a `tile`, that takes the place of the one that the library would choose.
template <int Radius, class T, class U = std::uint32_t, int Rank>
void check_ranges(gs::extents<Rank> shape, std::optional<gs::detail::tile_shape> tile = {}) {
  const point sizes{Rank > 2 ? shape[0] : 1, Rank > 1 ? shape[std::max(Rank - 2, 0)] : 1,
                    shape[Rank - 1]};
  const auto values = test::random_data(1).patterns<T>(shape.size());
  const auto element = [&](index_t z, index_t y, index_t x) {
    return values[test::at((z * sizes[1] + y) * sizes[2] + x)];
  };
  for (const auto edges : all_edges) {
    CAPTURE(Radius, sizes, edges ? static_cast<int>(*edges) : -1);
    auto expected = test::random_data(2).patterns<U>(shape.size());
    test::guarded_buffer in(values, 1);
    test::guarded_buffer out(expected, 3);
    using boundary = gs::detail::any_boundary<T>;
    using problem =
        gs::detail::stencil_problem<Radius, Rank, false, gs::span<T>, gs::span<U>, mixer<Radius>>;
    const boundary either = edges ? boundary(*edges) : boundary(gs::boundary::constant(9));
    const problem whole{in.span(), out.span(), {sizes[0], sizes[1], sizes[2]}, either, {}};
    if (!tile) gs::stencil<Radius>(in.span(), out.span(), shape, either, mixer<Radius>{});
    else if constexpr (Radius < 5) {
      gs::detail::tile_shape fitted = *tile;  // a flat tile is as wide as the outputs
      if (fitted.is_flat) fitted.cols = static_cast<int>(whole.outputs()[2]);
      if (whole.outputs().size() > 0) gs::detail::run_tiled_stencil(whole, fitted, {});
    }
    for (index_t i = 0; i < shape.size(); ++i) {
      const point p{i / sizes[2] / sizes[1], i / sizes[2] % sizes[1], i % sizes[2]};
      if (const auto hash = expected_at<Radius>(p, sizes, Rank, edges, element))
        expected[test::at(i)] = static_cast<U>(*hash);
    }
    CHECK_THAT(out, test::same_bits(expected));
  }
}

template <class In, class Out>
void check_matrices(In from, Out to) {
  const auto values = test::random_data(1).patterns<std::uint32_t>(from.size());
  auto expected = test::random_data(2).patterns<std::uint32_t>(to.size());
  test::guarded_buffer in(values);
  test::guarded_buffer out(expected);
  gs::stencil<2>(from.matrix(in), to.matrix(out), gs::boundary::mirror, mixer<2>{});
  for (index_t i = 0; i < from.rows * from.cols; ++i) {
    expected[to(i / to.cols, i % to.cols)] =
        expected_at<2>({0, i / to.cols, i % to.cols}, {1, to.rows, to.cols}, 2, rule::mirror,
                       [&](index_t, index_t y, index_t x) { return values[from(y, x)]; })
            .value_or(0);
  }
  CHECK_THAT(out, test::same_bits(expected));
}

template <int Radius>
void check_calls() {
  const gs::extents shape{9, 16, 19};
  const gs::device_buffer<std::uint8_t> in(shape.size());
  gs::device_buffer<std::uint8_t> out(shape.size());
  gs::device_buffer<int> calls(shape.size());
  gs::stencil<Radius>(in, out, shape, gs::boundary::skip,
                      [counts = calls.data()] __device__(gs::neighbors<std::uint8_t, 3> /*at*/,
                                                         index_t z, index_t y, index_t x) {
                        return atomicAdd(counts + (z * 16 + y) * 19 + x, 1);
                      });
  const auto is_inside = [](index_t i, index_t n) { return i >= Radius && i < n - Radius; };
  std::vector<int> expected(test::at(shape.size()));
  for (index_t i = 0; i < shape.size(); ++i)
    expected[test::at(i)] =
        is_inside(i / 19 / 16, 9) && is_inside(i / 19 % 16, 16) && is_inside(i % 19, 19) ? 1 : 0;
  CHECK(calls.to_host() == expected);
}

template <int Radius, class T, class U>
void check_fit(gs::extents<3> shape) {
  using problem =
      gs::detail::stencil_problem<Radius, 3, false, gs::span<T>, gs::span<U>, mixer<Radius>>;
  constexpr gs::detail::stencil_device turing{40, 64 << 10, 64 << 10};
  static_assert(gs::detail::fits_in_tiles<problem>);
  for (const auto edges : all_edges) {
    using boundary = gs::detail::any_boundary<T>;
    const problem p{
        {}, {}, shape, edges ? boundary(*edges) : boundary(gs::boundary::constant(9)), {}};
    const auto tile = gs::detail::choose_tile<gs::detail::deep_search<problem>>(p, turing);
    CHECK(gs::detail::deep_tiling<problem>(p, tile).bytes <= 64 << 10);
  }
}

}  // namespace

TEST_CASE("Stencils follow every boundary rule in one to three dimensions") {
  for (const index_t n : {0, 1, 2, 4097}) check_ranges<3, std::uint32_t>(gs::extents{n});
  for (const auto shape : std::vector<gs::extents<2>>{{1, 5}, {65, 2}, {64, 129}})
    check_ranges<2, std::uint8_t>(shape);
  for (const auto shape : std::vector<gs::extents<3>>{{1, 1, 1}, {2, 17, 3}, {18, 17, 66}})
    check_ranges<1, std::uint32_t>(shape);
  check_ranges<3, std::uint32_t>(gs::extents{2, 1, 3});
  check_ranges<0, std::uint8_t>(gs::extents{3, 3});
}

TEST_CASE("Stencils march through planes of narrow elements") {
  for (const auto shape : std::vector<gs::extents<3>>{{23, 3, 2}, {9, 12, 37}}) {
    check_ranges<1, std::uint8_t, std::uint8_t>(shape);
    check_ranges<2, std::uint8_t, std::uint8_t>(shape);
    check_ranges<3, std::uint16_t, std::uint16_t>(shape);
    check_ranges<4, std::uint8_t, std::uint8_t>(shape);
    check_ranges<2, std::uint8_t>(shape);
  }
}

TEST_CASE("Stencils apply each rule to rows shorter than a vector, in either ring") {
  for (const int cols : {1, 4, 7, 11}) {
    for (const bool is_flat : {false, true}) {
      const gs::detail::tile_shape tile{
          .rows = 8, .cols = cols, .spreads = true, .depth = 8, .is_flat = is_flat};
      check_ranges<4, std::uint8_t, std::uint8_t>(gs::extents{2, 5, cols}, tile);
      check_ranges<3, std::uint16_t, std::uint16_t>(gs::extents{2, 5, cols}, tile);
    }
  }
}

TEST_CASE("Stencils are right in a flat ring whose tiles cut the planes, in any block") {
  for (const int warps : {2, 3}) {
    const gs::detail::tile_shape tile{
        .rows = 28, .cols = 13, .spreads = true, .depth = 16, .warps = warps, .is_flat = true};
    check_ranges<1, std::uint8_t, std::uint8_t>(gs::extents{19, 59, 13}, tile);
  }
  const gs::detail::tile_shape tile{
      .rows = 8, .cols = 11, .spreads = true, .depth = 8, .is_flat = true};
  check_ranges<4, std::uint8_t, std::uint8_t>(gs::extents{10, 18, 11}, tile);
  check_ranges<3, std::uint16_t, std::uint16_t>(gs::extents{10, 18, 11}, tile);
  check_ranges<2, std::uint8_t>(gs::extents{10, 18, 11}, tile);
}

TEST_CASE("Stencils are right in long marches that short ones follow, and in very tall tiles") {
  check_ranges<2, std::uint8_t, std::uint8_t>(gs::extents{35, 11, 21}, {{4, 18, false, 16, 8, 1}});
  check_ranges<2, std::uint8_t, std::uint8_t>(gs::extents{14, 130, 17}, {{132, 17, false, 16}});
}

TEST_CASE("Stencils are right in tiles that cut every dimension, with or without padding") {
  check_ranges<1, std::uint8_t, std::uint8_t>(gs::extents{13, 13, 75}, {{12, 51, true, 8}});
  check_ranges<2, std::uint8_t, std::uint8_t>(gs::extents{9, 13, 141}, {{8, 70, true, 8}});
  check_ranges<3, std::uint16_t, std::uint16_t>(gs::extents{9, 12, 37}, {{4, 18, true, 8}});
  check_ranges<4, std::uint8_t, std::uint8_t>(gs::extents{19, 21, 37}, {{8, 18, true, 8}});
  for (const bool spreads : {false, true}) {
    check_ranges<1, std::uint32_t>(gs::extents{13, 13, 37}, {{10, 18, spreads, 8}});
    check_ranges<3, std::uint32_t>(gs::extents{9, 12, 37}, {{5, 18, spreads, 6}});
    check_ranges<2, std::uint8_t>(gs::extents{25, 41}, {{11, 20, spreads, 1}});
  }
}

TEST_CASE("A stencil's tile fits in shared memory, whatever rule the call before had") {
  check_fit<2, std::uint8_t, std::uint8_t>({128, 128, 128});
  check_fit<8, std::uint16_t, float>({64, 64, 89});
  check_fit<12, std::uint8_t, test::record<std::uint32_t, 4>>({64, 64, 128});
}

TEST_CASE("A stencil calls its function once for each output, and for no other point") {
  check_calls<1>();
  check_calls<2>();
}

TEST_CASE("Stencils take elements that make no vector") {
  using triple = test::record<std::uint32_t, 3>;
  const auto values = test::random_data(1).patterns<triple>(index_t{11} * 45);
  test::guarded_buffer in(values);
  test::guarded_buffer out(values);
  gs::stencil<1>(in.span(), out.span(), gs::extents{11, 1, 45}, gs::boundary::wrap,
                 [] __device__(gs::neighbors<triple, 3> at) { return at(1, -1, -1); });
  auto expected = values;
  for (std::size_t i = 0; i < values.size(); ++i)
    expected[i] = values[(i / 45 + 1) % 11 * 45 + (i + 44) % 45];
  CHECK_THAT(out, test::same_bits(expected));
}

TEST_CASE("Stencils march through a computed input") {
  const gs::extents shape{5, 6, 7};
  const auto value = [] __host__ __device__(index_t i) { return static_cast<int>(i * i % 101); };
  gs::device_buffer<int> out(shape.size());
  gs::stencil<1>(gs::computed<int>(shape.size(), value), out, shape, gs::boundary::constant(-1),
                 [] __device__(gs::neighbors<int, 3> at) { return at(1, -1, 1); });
  std::vector<int> expected(test::at(shape.size()), -1);
  for (index_t i = 0; i < shape.size(); ++i) {
    if (i / 42 < 4 && i / 7 % 6 > 0 && i % 7 < 6) expected[test::at(i)] = value(i + 42 - 7 + 1);
  }
  CHECK(out.to_host() == expected);
}

TEST_CASE("Stencils take a radius that shrinks the tile, or that no tile can hold") {
  check_ranges<5, std::uint32_t>(gs::extents{12, 13, 35});
  check_ranges<5, std::uint8_t, std::uint8_t>(gs::extents{12, 13, 35});
  check_ranges<20, std::uint32_t>(gs::extents{3, 42, 5});
  check_ranges<70, std::uint32_t>(gs::extents{142, 143});
}

TEST_CASE("Stencils take matrices of any layouts, and a function of the neighbours alone") {
  check_matrices(test::by_rows{70, 33, 1}, test::by_rows{70, 33, 2});
  check_matrices(test::by_rows{33, 70}, test::by_cols{33, 70, 1});

  gs::device_buffer<int> out(6);
  const auto ramp =
      gs::computed<int>(2, 3, [] __device__(index_t r, index_t c) { return 10 * r + c * c; });
  const auto slope = [] __device__(gs::neighbors<int, 2> at) { return at(0, 1) - at(0, 0); };
  gs::stencil<1>(ramp, gs::col_major(out, 2, 3), gs::boundary::clamp, slope, gs::stream());
  CHECK(out.to_host() == std::vector{1, 1, 3, 3, 0, 0});
  CHECK_REFUSED(gs::stencil<1>(ramp, gs::col_major(out, 3, 2), gs::boundary::clamp, slope),
                "stencil", "2x3", "3x2");
  CHECK_REFUSED(gs::stencil<1>(out, out, gs::extents{2, 3}, gs::boundary::wrap, slope), "stencil",
                "overlaps");
  CHECK_REFUSED(gs::stencil<1>(out, out, gs::extents{2, 2}, gs::boundary::wrap, slope), "stencil",
                "2x2");
}
