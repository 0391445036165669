#include "support/gemm.hpp"

#include <gridstride/linalg/grouped_gemm.cuh>
#include <gridstride/runtime/graph.hpp>

#include <cuda_bf16.h>
#include <cuda_fp8.h>

#include <algorithm>
#include <climits>

namespace {

struct add_group {
  __device__ float operator()(float sum, index_t /*row*/, index_t /*col*/, index_t group) const {
    return sum + static_cast<float>(group);
  }
};

/// `g.count` is not used. Returns the names of the kernels that were sampled.
template <class T, class Out, class B>
std::string check_groups(const test::gemm_case& g, const std::vector<int>& offsets) {
  CAPTURE(g.m, g.n, g.k, g.unit, offsets);
  const index_t groups = std::ssize(offsets) - 1;
  const test::by_rows left{g.m, g.k, g.padding, 1, g.unit};
  const B right{g.k, g.n, g.padding, groups, g.unit};
  const test::by_rows result{g.m, g.n, g.padding, 1, g.unit};
  const auto a = test::gemm_operand<T>(left, 1);
  const auto b = test::gemm_operand<T>(right, 2);
  const auto before = test::random_data(3).integers<Out>(result.size());
  auto expected = before;
  index_t row = std::clamp<index_t>(offsets[0], 0, g.m);
  for (index_t group = 0; group < groups; ++group) {
    for (; row < std::min<index_t>(offsets[test::at(group + 1)], g.m); ++row) {
      for (index_t c = 0; c < g.n; ++c) {
        double sum = 0;
        for (index_t k = 0; k < g.k; ++k)
          sum += test::widened(a[left(row, k)]) * test::widened(b[right(k, c, group)]);
        Out& out = expected[result(row, c)];
        out = test::narrowed<Out>(sum + g.beta * test::widened(out) + static_cast<double>(group));
      }
    }
  }

  test::guarded_buffer on_a(a, g.offset);
  test::guarded_buffer on_b(b, g.offset);
  test::guarded_buffer starts(offsets);
  test::guarded_buffer c(before);
  const gs::gemm_options<> options{.beta = g.beta};
  gs::grouped_gemm(left.matrix(on_a), right.batch(on_b), result.matrix(c), starts, options,
                   gs::epilogue(add_group{}));
  CHECK_THAT(c, test::same_bits(expected));
  if (g.configs == 0) return "";

  const auto dispatcher = gs::detail::grouped_dispatcher<gs::default_tile, gs::precision::ieee_t>(
      gs::detail::checked_grouped_problem(left.matrix(on_a), right.batch(on_b), result.matrix(c),
                                          starts.span(), options, add_group{}),
      false);
  std::string kernels;
  for (const auto& choice : test::some_of_each(dispatcher.candidates(), g)) {
    CAPTURE(choice.config.name());
    gs::copy_sync(before, c.span());
    dispatcher.run(choice, {});
    CHECK_THAT(c, test::same_bits(expected));
    kernels += choice.config.name() + " ";
  }
  return kernels;
}

/// A third of the groups are empty, and some rows at each end are in none.
template <class T, class Out, class B>
std::string check_random_groups(index_t seed) {
  test::random_data random(seed);
  std::string kernels;
  for (int trial = 0; trial < (gs::emulated ? 2 : 200); ++trial) {
    test::gemm_case g = test::random_gemm(random, gs::emulated ? 50 : 140);
    const int longest = trial % 10 == 0 ? (gs::emulated ? 150 : 600) : 40;
    std::vector<int> offsets{random.between(0, 3)};
    for (int groups = random.between(3, 6); groups > 0; --groups)
      offsets.push_back(offsets.back() + std::max(random.between(-longest / 2, longest), 0));
    g.m = offsets.back() + random.between(1, 3);
    g.configs = trial % 5 != 0 ? 0 : gs::emulated ? 1 : 3;
    kernels += check_groups<T, Out, B>(g, offsets);
  }
  return kernels;
}

}  // namespace

TEST_CASE("grouped_gemm multiplies ragged groups, in every kernel", "[many]") {
  test::check_mentions(check_random_groups<__nv_bfloat16, __nv_bfloat16, test::by_cols>(1),
                       {test::tensor_family()});
  check_random_groups<float, float, test::by_rows>(2);
  check_random_groups<__nv_fp8_e4m3, float, test::by_cols>(3);
}

TEST_CASE("grouped_gemm takes a long group, no groups and an empty K") {
  const auto check = check_groups<__nv_bfloat16, __nv_bfloat16, test::by_cols>;
  check({.m = gs::emulated ? 1200 : 9000,
         .n = 72,
         .k = 8,
         .unit = 8,
         .configs = gs::emulated ? 0 : 3},
        {0, 1, 9000});
  check({.m = 5, .n = 3, .k = 4}, {2});
  check({.m = 5, .n = 3, .k = 0, .beta = 1}, {0, 2, 5});
}

TEST_CASE("grouped_gemm shares a group's rows among the blocks of a cluster", "[many]") {
  const std::string kernels = check_groups<__nv_bfloat16, __nv_bfloat16, test::by_cols>(
      {.m = 150, .n = 296, .k = 72, .unit = 8, .configs = gs::emulated ? 3 : 1000},
      {1, 8, 8, 145, 149});
  if (kernels.find("wgmma") != std::string::npos) test::check_mentions(kernels, {"_multicast1x"});
}

TEST_CASE("grouped_gemm shares a group's rows evenly among swapped tiles", "[many]") {
  const std::string kernels = check_groups<__nv_bfloat16, __nv_bfloat16, test::by_cols>(
      {.m = 510, .n = 136, .k = 8, .unit = 8, .configs = gs::emulated ? 4 : 1000},
      {0, 161, 162, 510});
  if (kernels.find("wgmma") != std::string::npos) test::check_mentions(kernels, {"_swapped"});
}

TEST_CASE("grouped_gemm loads short groups where all the rows make exactly one tile") {
  check_groups<__nv_bfloat16, __nv_bfloat16, test::by_cols>(
      {.m = 64, .n = 24, .k = 8, .unit = 8, .configs = 1}, {0, 9, 64});
}

TEST_CASE("grouped_gemm clamps wrong offsets, and writes nothing outside c") {
  check_groups<__nv_bfloat16, __nv_bfloat16, test::by_cols>(
      {.m = 40, .n = 24, .k = 16, .beta = 1, .unit = 8, .configs = 1},
      {-7, 9, 3, INT_MIN, 20, INT_MAX, 30, 41});
}

TEST_CASE("A captured grouped_gemm reads its offsets when it is replayed") {
  const gs::device_buffer<float> a(3, 1);
  const gs::device_buffer<float> b(std::vector{10.0F, 20.0F});
  gs::device_buffer<float> c(3);
  gs::device_buffer<std::uint64_t> offsets(3);
  const auto multiply = [&](gs::span<const std::uint64_t> starts, const gs::exec& on) {
    gs::grouped_gemm<gs::tile<8, 8, 2>>(gs::row_major(a, 3, 1),
                                        gs::batched(gs::row_major(b, 1, 1), 2, 1),
                                        gs::row_major(c, 3, 1), starts, on);
  };
  const gs::stream stream;
  const gs::graph graph = gs::graph::capture(stream, [&] { multiply(offsets, stream); });
  for (const std::uint64_t middle : {1U, 2U}) {
    gs::copy_sync(std::vector<std::uint64_t>{0, middle, ~std::uint64_t{0}}, offsets.span());
    graph.launch();
    CHECK(c.to_host() == std::vector{10.0F, middle == 1 ? 20.0F : 10.0F, 20.0F});
  }
  CHECK_REFUSED(multiply(offsets.span().subspan(0, 2), {}), "2 offsets for 2 matrices");
}
