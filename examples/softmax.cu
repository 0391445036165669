// Online softmax, with one block for each row. A single `block_reduce` finds both the maximum and
// the sum of the exponentials, so a row is read only twice.
#include <gridstride/gridstride.cuh>

#include <cfloat>
#include <cmath>
#include <cstdio>
#include <exception>
#include <random>
#include <vector>

namespace gs = gridstride;
using gs::index_t;

namespace {

constexpr int threads = 128;

/// The sum of `exp(x - peak)` over some values, of which `peak` is the largest.
struct exponentials {
  float peak;
  float sum;
};

struct merge {
  __device__ exponentials operator()(exponentials a, exponentials b) const {
    const float peak = fmaxf(a.peak, b.peak);
    return {peak, a.sum * expf(a.peak - peak) + b.sum * expf(b.peak - peak)};
  }
};

__global__ void softmax(gs::row_major_view<const float> in, gs::row_major_view<float> out) {
  for (const index_t row : gs::each_block(in.rows())) {
    exponentials mine{-FLT_MAX, 0};
    for (const index_t col : gs::block_stride(in.cols())) mine = merge{}(mine, {in(row, col), 1});
    const auto [peak, sum] = gs::block_reduce<threads>(mine, merge{});
    for (const index_t col : gs::block_stride(in.cols()))
      out(row, col) = expf(in(row, col) - peak) / sum;
  }
}

}  // namespace

int main() try {
  constexpr std::size_t rows = 50;
  constexpr std::size_t cols = 1001;
  std::mt19937 random(1);
  std::normal_distribution<float> normal(500, 3);  // exp(500) overflows float
  std::vector<float> logits(rows * cols);
  for (float& x : logits) x = normal(random);
  logits[7] = -INFINITY;  // masked out

  const gs::device_buffer in(logits);
  gs::device_buffer<float> out(rows * cols, gs::uninitialized);
  gs::launch(softmax, {.grid = rows, .block = threads}, gs::row_major(in, rows, cols),
             gs::row_major(out, rows, cols));
  const std::vector<float> got = out.to_host();

  std::size_t right = 0;
  for (std::size_t first = 0; first < got.size(); first += cols) {
    double sum = 0;
    for (std::size_t i = first; i < first + cols; ++i) sum += std::exp(double{logits[i]});
    for (std::size_t i = first; i < first + cols; ++i) {
      const double expected = std::exp(double{logits[i]}) / sum;
      if (std::fabs(got[i] - expected) <= 1e-5 * expected) ++right;
    }
  }
  std::printf("%zu of %zu elements match the host's\n", right, got.size());
  return right == got.size() ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "softmax: %s\n", failure.what());
  return 1;
}
