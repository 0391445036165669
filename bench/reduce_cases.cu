// Reductions. CUB's scratch is sized and allocated outside the timed calls; ours is inside them.
#include "harness.cuh"

#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <cub/device/device_reduce.cuh>

#include <cmath>
#include <cstddef>
#include <numeric>

namespace bench {
namespace {

constexpr int large = 1 << 28;
constexpr int small = 1 << 16;

/// Makes a CUB call, `call(scratch, bytes)`, into one that needs no more set-up.
template <class Call>
class cub_call {
 public:
  explicit cub_call(Call call) : call_(call) {
    std::size_t bytes = 0;
    gs::check(call_(nullptr, bytes));
    scratch_.resize(bytes);
  }

  void operator()() {
    std::size_t bytes = scratch_.size_bytes();
    gs::check(call_(scratch_.data(), bytes));
  }

 private:
  Call call_;
  gs::device_buffer<std::byte> scratch_;
};

template <class T>
auto cub_sum(const T* in, T* out, int n) {
  return cub_call([=](void* scratch, std::size_t& bytes) {
    return cub::DeviceReduce::Sum(scratch, bytes, in, out, n);
  });
}

void expect_sum(float got, const gs::device_buffer<float>& in) {
  const auto values = in.to_host();
  const double exact = std::accumulate(values.begin(), values.end(), 0.0);
  expect(std::abs(got - exact) < 1e-5 * std::sqrt(static_cast<double>(in.size())), "the sum");
}

timing sum_on_device(int n, int calls) {
  const auto in = random_reals(n, 1);
  gs::device_buffer<float> out(1);
  const auto ours = [&] { gs::sum_into(in, out.data()); };
  auto peer = cub_sum(in.data(), out.data(), n);

  ours();
  expect_sum(out.to_host()[0], in);
  return compare(ours, std::ref(peer), {.calls = calls});
}

timing sum_to_host() {
  const auto in = random_reals(small, 1);
  float total = gs::sum(in);
  expect_sum(total, in);
  return compare([&] { total = gs::sum(in); },
                 [&] { total = thrust::reduce(thrust::device, in.data(), in.data() + small); },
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
  auto peer = cub_sum(&in.data()->scale, &out.data()->scale, large);

  ours();
  const auto maps = in.to_host();
  expect(out.to_host()[0] == std::accumulate(maps.begin(), maps.end(), identity, then{}),
         "the left fold");
  return compare(ours, std::ref(peer), {.calls = 5});
}

timing argmax() {
  const auto in = random_reals(large, 1);
  gs::device_buffer<gs::indexed<float>> out(1);
  const auto ours = [&] { gs::argmax_into(in, out.data()); };
  cub_call peer([&](void* scratch, std::size_t& bytes) {
    return cub::DeviceReduce::ArgMax(scratch, bytes, in.data(), &out.data()->value,
                                     &out.data()->index, large);
  });

  ours();
  const auto values = in.to_host();
  const auto best = std::max_element(values.begin(), values.end());
  expect(out.to_host()[0] == gs::indexed<float>{*best, best - values.begin()}, "the first maximum");
  return compare(ours, std::ref(peer), {.calls = 5});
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
