// A linear layer with its bias, GELU and residual in one call: y = gelu(x w' + bias) + skip.
// The epilogue works on the FP32 accumulators, so the result is rounded to bf16 only once.
#include <gridstride/gridstride.cuh>

#include <cuda_bf16.h>

#include <cmath>
#include <cstdio>
#include <exception>
#include <random>
#include <vector>

namespace gs = gridstride;
using gs::index_t;

namespace {

using bf16 = __nv_bfloat16;
using input = gs::row_major_view<const bf16>;

__host__ __device__ float gelu(float v) { return 0.5F * v * (1 + erff(0.70710678F * v)); }

/// `weights` has a row for each output feature, as neural network libraries store it.
void fused_linear(input x, input weights, gs::span<const bf16> bias, input skip,
                  gs::row_major_view<bf16> y) {
  gs::gemm(x, weights.transposed(), y,
           gs::epilogue([=] __device__(float sum, index_t token, index_t feature) {
             return gelu(sum + __bfloat162float(bias[feature])) +
                    __bfloat162float(skip(token, feature));
           }));
}

std::vector<bf16> normal_values(std::size_t n, float deviation, std::mt19937& random) {
  std::normal_distribution<float> normal(0, deviation);
  std::vector<bf16> values(n);
  for (bf16& value : values) value = normal(random);
  return values;
}

}  // namespace

int main() try {
  constexpr std::size_t tokens = 100;
  constexpr std::size_t inputs = 136;
  constexpr std::size_t outputs = 200;
  std::mt19937 random(1);
  const auto x = normal_values(tokens * inputs, 1, random);
  const auto weights = normal_values(outputs * inputs, 0.1F, random);
  const auto bias = normal_values(outputs, 1, random);
  const auto skip = normal_values(tokens * outputs, 1, random);

  const gs::device_buffer device_x(x);
  const gs::device_buffer device_weights(weights);
  const gs::device_buffer device_bias(bias);
  const gs::device_buffer device_skip(skip);
  gs::device_buffer<bf16> device_y(tokens * outputs, gs::uninitialized);
  fused_linear(gs::row_major(device_x, tokens, inputs),
               gs::row_major(device_weights, outputs, inputs), device_bias,
               gs::row_major(device_skip, tokens, outputs),
               gs::row_major(device_y, tokens, outputs));
  const std::vector<bf16> y = device_y.to_host();

  std::size_t right = 0;
  for (std::size_t i = 0; i < y.size(); ++i) {
    float sum = __bfloat162float(bias[i % outputs]);
    for (std::size_t k = 0; k < inputs; ++k) {
      sum += __bfloat162float(x[i / outputs * inputs + k]) *
             __bfloat162float(weights[i % outputs * inputs + k]);
    }
    const float expected = gelu(sum) + __bfloat162float(skip[i]);
    // The tolerance allows for one rounding to bf16, and for a different order of summation.
    if (std::fabs(__bfloat162float(y[i]) - expected) <= 0x1p-8F * std::fabs(expected) + 1e-4F)
      ++right;
  }
  std::printf("%zu of %zu elements match the host's\n", right, y.size());
  return right == y.size() ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "fused_linear: %s\n", failure.what());
  return 1;
}
