// Reductions. CUB's scratch is sized and allocated outside the timed calls; ours is inside them.
#include "harness.cuh"
#include "peers.hpp"

#include <cmath>
#include <numeric>

namespace bench {
namespace {

constexpr int large = 1 << 28;
constexpr int small = 1 << 16;

void expect_sum(float got, const gs::device_buffer<float>& in) {
  const auto values = in.to_host();
  const double exact = std::accumulate(values.begin(), values.end(), 0.0);
  expect(std::abs(got - exact) < 1e-5 * std::sqrt(static_cast<double>(in.size())), "the sum");
}

timing sum_on_device(int n, int calls) {
  const auto in = random_reals(n, 1);
  gs::device_buffer<float> out(1);
  const auto ours = [&] { gs::sum_into(in, out.data()); };
  const auto peer = cub_sum(in.data(), out.data(), n);

  ours();
  expect_sum(out.to_host()[0], in);
  return compare(ours, peer, {.calls = calls});
}

timing sum_to_host() {
  const auto in = random_reals(small, 1);
  float total = gs::sum(in);
  expect_sum(total, in);
  return compare([&] { total = gs::sum(in); }, thrust_sum(in.data(), &total, small),
                 {.calls = 200, .by = clock::wall});
}

/// `x -> scale * x + shift`.
struct affine {
  std::uint32_t scale;
  std::uint32_t shift;

  bool operator==(const affine&) const = default;
};

struct then {
  __host__ __device__ affine operator()(affine f, affine g) const {
    return {g.scale * f.scale, g.scale * f.shift + g.shift};
  }
};

struct random_affine {
  // An odd scale, or the product would soon be zero and forget its early operands.
  __device__ affine operator()(gs::index_t i) const {
    return {random_bits(1, i) | 1U, random_bits(2, i)};
  }
};

timing reduce_ordered() {
  constexpr affine identity{1, 0};
  gs::device_buffer<affine> in(large / 2, gs::uninitialized);
  gs::copy(gs::computed<affine>(in.size(), random_affine{}), in);
  gs::device_buffer<affine> out(1);
  const auto ours = [&] { gs::reduce_into(in, out.data(), identity, then{}); };
  const auto peer = cub_sum(&in.data()->scale, &out.data()->scale, large);

  ours();
  const auto maps = in.to_host();
  expect(out.to_host()[0] == std::accumulate(maps.begin(), maps.end(), identity, then{}),
         "the left fold");
  return compare(ours, peer, {.calls = 5});
}

timing argmax() {
  const auto in = random_reals(large, 1);
  gs::device_buffer<gs::indexed<float>> out(1);
  const auto ours = [&] { gs::argmax_into(in, out.data()); };
  const auto peer = cub_argmax(in.data(), out.data(), large);

  ours();
  const auto values = in.to_host();
  const auto best = std::max_element(values.begin(), values.end());
  expect(out.to_host()[0] == gs::indexed<float>{*best, best - values.begin()}, "the first maximum");
  return compare(ours, peer, {.calls = 5});
}

}  // namespace

std::vector<test_case> reduce_cases() {
  return {{"sum_large", [] { return sum_on_device(large, 5); }},
          {"sum_small", [] { return sum_on_device(small, 1000); }},
          {"sum_to_host", sum_to_host},
          {"reduce_ordered", reduce_ordered},
          {"argmax", argmax}};
}

}  // namespace bench
