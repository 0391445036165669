// Transposes, permutations and a stencil, each against a copy of as many bytes.
#include "harness.cuh"

#include <array>
#include <cmath>

namespace bench {
namespace {

using gs::index_t;
using gs::detail::message;

/// Element `i` of an input, so that a check needs no copy of it.
template <class T>
struct pattern {
  __device__ T operator()(index_t i) const { return static_cast<T>(random_bits(1, i)); }
};

template <class T>
gs::device_buffer<T> patterned(index_t n) {
  gs::device_buffer<T> buffer(n, gs::uninitialized);
  gs::copy(gs::computed<T>(n, pattern<T>{}), buffer);
  return buffer;
}

/// `out` must hold the transposes of patterned matrices of `rows` by `cols`.
template <class T>
void expect_transposed(const gs::device_buffer<T>& out, index_t rows, index_t cols) {
  const T* const got = out.data();
  expect_each(
      out.size(),
      [=] __device__(index_t i) {
        const index_t at = i % (rows * cols);
        return got[i] == pattern<T>{}(i - at + at % rows * cols + at / rows);
      },
      "elements are misplaced");
}

template <class T>
timing transpose(index_t rows, index_t cols) {
  const auto in = patterned<T>(rows * cols);
  gs::device_buffer<T> out(in.size());
  const auto ours = [&] {
    gs::transpose(gs::row_major(in, rows, cols), gs::row_major(out, cols, rows));
  };
  ours();
  expect_transposed(out, rows, cols);
  return against_copy(ours, 2 * in.size() * index_t{sizeof(T)},
                      message(rows, "x", cols, " of ", sizeof(T), " bytes"));
}

timing transpose_skinny() {
  return worst(
      {transpose<float>(1 << 24, 3), transpose<float>(3, 1 << 24), transpose<float>(1 << 22, 16)});
}

timing transpose_types() {
  constexpr index_t side = 16384;
  return worst({transpose<std::uint8_t>(side, side), transpose<std::uint16_t>(side, side),
                transpose<double>(side, side)});
}

timing transpose_in_place() {
  constexpr index_t side = 16384;
  auto m = patterned<float>(side * side);
  const auto ours = [&] { gs::transpose_in_place(gs::row_major(m, side, side)); };
  ours();
  expect_transposed(m, side, side);
  return against_copy(ours, 8 * m.size());
}

timing permute(gs::extents<4> shape, const std::array<int, 4>& order) {
  const auto in = patterned<float>(shape.size());
  gs::device_buffer<float> out(in.size());
  const auto ours = [&] { gs::permute(in, out, shape, order); };
  ours();

  const auto stride = [&](int axis) {
    index_t product = 1;
    for (int a = axis + 1; a < 4; ++a) product *= shape[a];
    return product;
  };
  const gs::extents sizes{shape[order[0]], shape[order[1]], shape[order[2]], shape[order[3]]};
  const index_t strides[] = {stride(order[0]), stride(order[1]), stride(order[2]),
                             stride(order[3])};
  const float* const got = out.data();
  expect_each(
      out.size(),
      [=] __device__(index_t i) {
        index_t from = 0;
        index_t rest = i;
        for (int a = 3; a >= 0; rest /= sizes[a--]) from += rest % sizes[a] * strides[a];
        return got[i] == pattern<float>{}(from);
      },
      "elements are misplaced");
  return against_copy(ours, 8 * in.size(), message(shape, " to ", sizes));
}

timing channels() {
  return worst(
      {permute({64, 64, 128, 128}, {0, 2, 3, 1}), permute({64, 128, 128, 64}, {0, 3, 1, 2})});
}

timing other_orders() {
  return worst({permute({90, 91, 92, 93}, {3, 2, 1, 0}), permute({64, 1024, 16, 64}, {0, 2, 1, 3}),
                permute({20, 1000, 1000, 3}, {0, 2, 1, 3}),
                permute({500000, 5, 4, 6}, {0, 3, 2, 1})});
}

struct seven_points {
  template <class At>
  __device__ float operator()(At at) const {
    return at(-1, 0, 0) + at(1, 0, 0) + at(0, -1, 0) + at(0, 1, 0) + at(0, 0, -1) + at(0, 0, 1) -
           6 * at(0, 0, 0);
  }
};

timing stencil() {
  constexpr index_t side = 512;
  const auto in = random_reals(side * side * side, 1);
  gs::device_buffer<float> out(in.size(), NAN);
  const auto ours = [&] {
    gs::stencil<1>(in, out, gs::extents{side, side, side}, gs::boundary::clamp, seven_points{});
  };
  ours();
  const float* const u = in.data();
  const float* const got = out.data();
  expect_each(
      out.size(),
      [=] __device__(index_t i) {
        const auto near = [](index_t at) { return at < 0 ? 0 : at < side ? at : side - 1; };
        const auto at = [&](int dz, int dy, int dx) {
          return u[(near(i / side / side + dz) * side + near(i / side % side + dy)) * side +
                   near(i % side + dx)];
        };
        return fabsf(got[i] - seven_points{}(at)) <= 1e-5F;
      },
      "points are wrong");
  return against_copy(ours, 8 * in.size());
}

}  // namespace

std::vector<test_case> layout_cases() {
  return {{"transpose_skinny", transpose_skinny},     {"transpose_types", transpose_types},
          {"transpose_in_place", transpose_in_place}, {"permute", channels},
          {"permute_others", other_orders},           {"stencil", stencil}};
}

}  // namespace bench
