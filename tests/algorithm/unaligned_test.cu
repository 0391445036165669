// Narrow elements in rows that start anywhere, which every primitive moves in whole vectors.
#include "support/data.hpp"

#include <gridstride/algorithm/reduce.cuh>
#include <gridstride/algorithm/reduce_rows.cuh>
#include <gridstride/algorithm/scan_rows.cuh>
#include <gridstride/algorithm/stencil.cuh>
#include <gridstride/algorithm/transform.cuh>
#include <gridstride/algorithm/transpose.cuh>

#include <cuda_bf16.h>

#include <algorithm>
#include <cmath>

namespace {

using gs::detail::convert;

/// A matrix at a random address, in a buffer whose other elements must not change.
template <class T>
struct placed {
  placed(test::random_data& random, index_t height, index_t width)
      : shape{height, width, random.between(0, 1) * random.between(0, 20)},
        values(make_values(random, shape.size())),
        memory(values, random.between(0, 15)) {}

  static std::vector<T> make_values(test::random_data& random, index_t n) {
    if constexpr (std::integral<T> && sizeof(T) < 4) return random.patterns<T>(n);
    else return random.integers<T>(n, 3);
  }

  auto matrix() { return shape.matrix(memory); }
  T& operator()(index_t r, index_t c) { return values[shape(r, c)]; }
  [[nodiscard]] double number(index_t r, index_t c) const {
    return convert<double>(values[shape(r, c)]);
  }

  test::by_rows shape;
  std::vector<T> values;
  test::guarded_buffer<T> memory;
};

/// Calls `check(random, height, width)` for widths on both sides of each kernel's limits.
template <class Check>
void for_each_shape(int elements, Check check) {
  test::random_data random(static_cast<std::uint64_t>(elements));
  for (const int width : {1, 2, 7, 15, 16, 17, 33, 64, 67, 130, 515, 2100, 9001}) {
    for (int trial = 0; trial < (gs::emulated ? 1 : 8); ++trial) {
      const int height = random.between(elements / 2, elements) * (trial + 1) / width + 2;
      CAPTURE(height, width, trial);
      check(random, index_t{height}, index_t{width});
    }
  }
}

template <class T>
void check_reductions(test::random_data& random, index_t height, index_t width) {
  placed<T> in(random, height, width);
  std::vector<double> row_sums(test::at(height));
  std::vector<double> col_sums(test::at(width));
  std::vector<index_t> least(test::at(height));
  std::vector<index_t> most(test::at(height));
  std::vector<index_t> most_in_col(test::at(width));
  std::vector<double> greatest;
  for (index_t r = 0; r < height; ++r) {
    for (index_t c = 0; c < width; ++c) {
      row_sums[test::at(r)] += in.number(r, c);
      col_sums[test::at(c)] += in.number(r, c);
      if (in.number(r, c) < in.number(r, least[test::at(r)])) least[test::at(r)] = c;
      if (in.number(r, c) > in.number(r, most[test::at(r)])) most[test::at(r)] = c;
      if (in.number(r, c) > in.number(most_in_col[test::at(c)], c)) most_in_col[test::at(c)] = r;
    }
    greatest.push_back(in.number(r, most[test::at(r)]));
  }

  gs::device_buffer<double> per_row(height);
  gs::device_buffer<double> per_col(width);
  gs::reduce_rows(in.matrix(), per_row, 0, gs::plus{});
  CHECK(per_row.to_host() == row_sums);
  gs::reduce_rows(in.matrix(), per_row, -1e9, gs::maximum{});
  CHECK(per_row.to_host() == greatest);
  gs::reduce_cols(in.matrix(), per_col, 0, gs::plus{});
  CHECK(per_col.to_host() == col_sums);

  gs::device_buffer<gs::indexed<T>> found(std::max(height, width));
  const auto check_found = [&](const std::vector<index_t>& expected, auto element) {
    const auto got = found.to_host();
    index_t wrong = 0;
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const double value = element(static_cast<index_t>(i), expected[i]);
      wrong += got[i].index != expected[i] || convert<double>(got[i].value) != value ? 1 : 0;
    }
    CHECK(wrong == 0);
  };
  const auto in_row = [&](index_t r, index_t c) { return in.number(r, c); };
  gs::argmin_rows(in.matrix(), found.span().subspan(0, height));
  check_found(least, in_row);
  gs::argmax_rows(in.matrix(), found.span().subspan(0, height));
  check_found(most, in_row);
  gs::argmax_rows(in.matrix().transposed(), found.span().subspan(0, width));
  check_found(most_in_col, [&](index_t c, index_t r) { return in.number(r, c); });
}

template <class T>
void check_scans(test::random_data& random, index_t height, index_t width) {
  using total = gs::accumulator_t<T>;
  placed<T> in(random, height, width);
  placed<T> out(random, height, width);
  for (index_t r = 0; r < height; ++r) {
    total sum{};
    for (index_t c = 0; c < width; ++c)
      out(r, c) = convert<T>(sum = gs::plus{}(sum, convert<total>(in(r, c))));
  }
  gs::inclusive_scan_rows(in.matrix(), out.matrix(), gs::plus{});
  CHECK_THAT(out.memory, test::same_bits(out.values));

  for (index_t c = 0; c < width; ++c) {
    total sum{};
    for (index_t r = 0; r < height; ++r)
      out(r, c) = in(r, c) = convert<T>(sum = gs::plus{}(sum, convert<total>(in(r, c))));
  }
  gs::inclusive_scan_cols(in.matrix(), out.matrix(), gs::plus{});
  CHECK_THAT(out.memory, test::same_bits(out.values));
  gs::inclusive_scan_cols(in.matrix(), in.matrix(), gs::plus{});
  CHECK_THAT(in.memory, test::same_bits(in.values));
}

template <class T>
struct position_code {
  __host__ __device__ T operator()(index_t r, index_t c) const { return static_cast<T>(3 * r + c); }
};

template <class T>
void check_moves(test::random_data& random, index_t height, index_t width) {
  placed<T> in(random, height, width);
  placed<T> sums(random, height, width);
  placed<T> turned(random, width, height);
  for (index_t r = 0; r < height; ++r) {
    for (index_t c = 0; c < width; ++c)
      turned(c, r) = sums(r, c) = gs::plus{}(in(r, c), position_code<T>{}(r, c));
  }
  gs::transform(in.matrix(), gs::computed<T>(height, width, position_code<T>{}), sums.matrix(),
                gs::plus{});
  CHECK_THAT(sums.memory, test::same_bits(sums.values));
  gs::transpose(sums.matrix(), turned.matrix());
  CHECK_THAT(turned.memory, test::same_bits(turned.values));

  for (index_t r = 0; r < height; ++r) {
    for (index_t c = 0; c < width; ++c) in(r, c) = turned(c, r);
  }
  gs::transpose(turned.matrix(), in.matrix());
  CHECK_THAT(in.memory, test::same_bits(in.values));
}

struct slope {
  template <class T>
  __device__ T operator()(gs::neighbors<T, 2> at) const {
    return static_cast<T>(at(-2, 2) - at(1, -2));
  }
};

template <class T>
void check_stencil(test::random_data& random, index_t height, index_t width) {
  placed<T> in(random, height, width);
  placed<T> out(random, height, width);
  const bool skips = random.between(0, 1) == 0;
  const index_t margin = skips ? 2 : 0;
  for (index_t r = margin; r < height - margin; ++r) {
    for (index_t c = margin; c < width - margin; ++c) {
      out(r, c) = static_cast<T>(in(std::max<index_t>(r - 2, 0), std::min(c + 2, width - 1)) -
                                 in(std::min(r + 1, height - 1), std::max<index_t>(c - 2, 0)));
    }
  }
  gs::stencil<2>(in.matrix(), out.matrix(), skips ? gs::boundary::skip : gs::boundary::clamp,
                 slope{});
  CHECK_THAT(out.memory, test::same_bits(out.values));
}

}  // namespace

TEMPLATE_TEST_CASE("Rows and columns of narrow elements reduce wherever they start", "[many]",
                   std::uint8_t, std::int8_t, std::int16_t, __nv_bfloat16) {
  for_each_shape(12000, check_reductions<TestType>);
}

TEMPLATE_TEST_CASE("Rows and columns of narrow elements scan wherever they start", "[many]",
                   std::uint8_t, __nv_bfloat16) {
  for_each_shape(50000, check_scans<TestType>);
}

TEMPLATE_TEST_CASE("Narrow elements are transformed and transposed wherever they start", "[many]",
                   std::uint8_t, std::uint16_t, std::uint32_t) {
  for_each_shape(90000, check_moves<TestType>);
}

TEMPLATE_TEST_CASE("Stencils take narrow elements wherever they start", "[many]", std::uint8_t,
                   std::uint16_t) {
  for_each_shape(20000, check_stencil<TestType>);
}

TEST_CASE("The extreme of a row of 16-bit floats is its first NaN, or its first zero") {
  std::vector values(80, convert<__nv_bfloat16>(-1));
  values[11] = convert<__nv_bfloat16>(-0.0F);
  values[12] = convert<__nv_bfloat16>(0);
  values[43] = convert<__nv_bfloat16>(INFINITY);
  values[45] = values[46] = values[70] = convert<__nv_bfloat16>(NAN);
  const gs::device_buffer in(values);
  gs::device_buffer<gs::indexed<__nv_bfloat16>> found(2);
  gs::argmax_rows(gs::row_major(in, 2, 40), found);
  CHECK(found.to_host()[0].index == 11);
  CHECK(std::signbit(convert<float>(found.to_host()[0].value)));
  CHECK(found.to_host()[1].index == 5);
}

TEST_CASE("Row and column results have the same bits at every alignment and padding", "[many]") {
  for_each_shape(20000, [](test::random_data& random, index_t height, index_t width) {
    const std::vector<float> reals = random.reals<float>(height * width);
    const auto results = [&](const test::by_rows& shape, index_t offset) {
      std::vector<float> values(test::at(shape.size()));
      for (index_t i = 0; i < height * width; ++i)
        values[shape(i / width, i % width)] = reals[test::at(i)] / 3;
      test::guarded_buffer in(values, offset);
      gs::device_buffer<float> all(2 * height * width + height + width);
      const auto part = [&](index_t first, index_t n) { return all.span().subspan(first, n); };
      gs::reduce_rows(shape.matrix(in), part(0, height), 0, gs::plus{});
      gs::reduce_cols(shape.matrix(in), part(height, width), 0, gs::plus{});
      const auto scans = gs::row_major(all.data() + height + width, 2 * height, width);
      gs::inclusive_scan_rows(shape.matrix(in), scans.block(0, 0, height, width), gs::plus{});
      gs::inclusive_scan_cols(shape.matrix(in), scans.block(height, 0, height, width), gs::plus{});
      return all.to_host();
    };
    CHECK_THAT(results({height, width, 3}, 1), test::same_bits(results({height, width}, 0)));
  });
}

TEST_CASE("A column scan looks back over many tiles, or chains those of many strips", "[many]") {
  // With 16-byte elements, tiles are short and strips are narrow.
  using element = test::record<std::uint32_t, 4>;
  for (const gs::extents shape :
       {gs::extents{8000, 16}, gs::extents{gs::emulated ? 230 : 2000, 11000}}) {
    CAPTURE(shape[0], shape[1]);
    std::vector<element> values = test::random_data(1).patterns<element>(shape.size());
    gs::device_buffer memory(values);
    for (index_t i = shape[1]; i < shape.size(); ++i)
      values[test::at(i)] =
          test::join_records{}(values[test::at(i - shape[1])], values[test::at(i)]);
    const auto m = gs::row_major(memory, shape[0], shape[1]);
    gs::inclusive_scan_cols(m, m, test::join_records{});
    CHECK_THAT(memory, test::same_bits(values));
  }
}

namespace {

struct odd_bytes {
  std::uint8_t bytes[15];
};

struct add_bytes {
  __host__ __device__ odd_bytes operator()(odd_bytes a, const odd_bytes& b) const {
    for (int i = 0; i < 15; ++i) a.bytes[i] = static_cast<std::uint8_t>(a.bytes[i] + b.bytes[i]);
    return a;
  }
};

}  // namespace

TEST_CASE("Padded rows of elements of an odd size fit the smallest GPU's shared memory") {
#ifdef GRIDSTRIDE_EMULATE
  const gs::emulator::use_devices small_gpu({.shared_bytes = 65536});
#endif
  using element = odd_bytes;
  const test::by_rows shape{400, 7, 16};
  std::vector<element> values = test::random_data(1).patterns<element>(shape.size());
  std::vector<element> joined(test::at(shape.rows), values[0]);
  for (index_t r = 0; r < shape.rows; ++r) {
    for (index_t c = 0; c < shape.cols; ++c)
      joined[test::at(r)] = add_bytes{}(joined[test::at(r)], values[shape(r, c)]);
  }
  test::guarded_buffer memory(values);
  gs::device_buffer<element> got(shape.rows);
  gs::reduce_rows(shape.matrix(memory), got, values[0], add_bytes{});
  CHECK_THAT(got, test::same_bits(joined));

  for (index_t r = 1; r < shape.rows; ++r) {
    for (index_t c = 0; c < shape.cols; ++c)
      values[shape(r, c)] = add_bytes{}(values[shape(r - 1, c)], values[shape(r, c)]);
  }
  gs::inclusive_scan_cols(shape.matrix(memory), shape.matrix(memory), add_bytes{});
  CHECK_THAT(memory, test::same_bits(values));
}
