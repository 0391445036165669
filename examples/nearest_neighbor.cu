// nearest_neighbor [FEATURES.npy LABELS.npy]
//
// Gives every row the label of its nearest other row (Euclidean; ties go to the lowest index), and
// counts how often that is its own. With no arguments it makes its own data and checks the count.
#include "npy.hpp"

#include <gridstride/gridstride.cuh>

#include <cmath>
#include <cstdio>
#include <random>
#include <stdexcept>
#include <string>

namespace gs = gridstride;
using gs::index_t;

namespace {

using neighbor = gs::indexed<float>;

/// The array's elements on the device, converted to `T` there.
template <class T>
gs::device_buffer<T> upload(const npy::array& array) {
  return std::visit(
      [](const auto& host) {
        gs::device_buffer<T> converted(host.size(), gs::uninitialized);
        gs::copy(gs::device_buffer(host), converted);
        return converted;
      },
      array.values);
}

/// The features as a row-major matrix of floats. Distances come from |x|^2 - 2 x.y + |y|^2, which
/// cancels far from the origin and may overflow. So the first row is moved to the origin, and all
/// are scaled by a power of two; neither changes who is nearest, and small integers stay exact.
gs::device_buffer<float> load_points(const npy::array& features, index_t n, index_t dims) {
  const gs::device_buffer<double> raw = upload<double>(features);
  const double* x = raw.data();
  const index_t row_step = features.fortran_order ? 1 : dims;
  const index_t col_step = features.fortran_order ? n : 1;
  const auto centered = gs::computed<double>(n * dims, [=] __device__(index_t i) {
    return x[i / dims * row_step + i % dims * col_step] - x[i % dims * col_step];
  });

  const auto [largest, at] = gs::argmax(
      gs::computed<double>(n * dims, [=] __device__(index_t i) { return fabs(centered[i]); }));
  if (!std::isfinite(largest))
    throw std::runtime_error("the features hold NaN or infinity in column " +
                             std::to_string(at % dims));
  int exponent = 0;
  std::frexp(largest, &exponent);

  gs::device_buffer<float> points(n * dims, gs::uninitialized);
  gs::transform(centered, points, [=] __device__(double v) { return ldexp(v, -exponent); });
  return points;
}

/// Each row's nearest other row. Only a block of rows of the distance matrix exists at a time.
gs::device_buffer<neighbor> nearest_neighbors(gs::row_major_view<const float> x) {
  const index_t n = x.rows();
  gs::device_buffer<float> columns(x.size(), gs::uninitialized);
  const auto xt = gs::row_major(columns, x.cols(), n);
  gs::transpose(x, xt);

  gs::device_buffer<float> squared_norms(n, gs::uninitialized);
  const gs::span<float> norms = squared_norms;
  gs::for_each_index(n, [=] __device__(index_t i) {
    float total = 0;
    for (index_t d = 0; d < xt.rows(); ++d) total = fmaf(xt(d, i), xt(d, i), total);
    norms[i] = total;
  });

  constexpr index_t block_rows = 1024;
  gs::device_buffer<float> distances(std::min(n, block_rows) * n, gs::uninitialized);
  gs::device_buffer<neighbor> nearest(n, gs::uninitialized);
  for (index_t first = 0; first < n; first += block_rows) {
    const index_t count = std::min(block_rows, n - first);
    const auto rows = x.block(first, 0, count, x.cols());
    const auto block = gs::row_major(distances, count, n);
    if (first == 0) std::printf("GEMM kernel: %s\n", gs::gemm_kernel_name(rows, xt, block).c_str());

    gs::gemm(rows, xt, block, {.alpha = -2},
             gs::epilogue([=] __device__(float v, index_t r, index_t c) {
               return first + r == c ? INFINITY : norms[first + r] + norms[c] + v;
             }));
    gs::argmin_rows(block, nearest.span().subspan(first, count));
  }
  return nearest;
}

template <class Label>
index_t count_agreeing(const npy::array& labels, gs::span<const neighbor> nearest) {
  const gs::device_buffer<Label> uploaded = upload<Label>(labels);
  const gs::span<const Label> label = uploaded;
  return gs::sum(gs::computed<int>(
      nearest.size(), [=] __device__(index_t i) { return label[i] == label[nearest[i].index]; }));
}

void check_shapes(const npy::array& features, const npy::array& labels) {
  const auto require = [](bool holds, const std::string& cause) {
    if (!holds) throw std::runtime_error(cause);
  };
  require(features.shape.size() == 2,
          "the features must have 2 dimensions, not " + std::to_string(features.shape.size()));
  require(features.shape[0] >= 2 && features.shape[1] >= 1,
          "the features need at least 2 rows and 1 column");
  require(labels.shape.size() == 1 || (labels.shape.size() == 2 && labels.shape[1] == 1),
          "the labels must be a vector or a single column");
  require(labels.shape[0] == features.shape[0], "there are " + std::to_string(features.shape[0]) +
                                                    " rows of features and " +
                                                    std::to_string(labels.shape[0]) + " labels");
}

index_t classify(const npy::array& features, const npy::array& labels) {
  check_shapes(features, labels);
  const index_t n = features.shape[0];
  const index_t dims = features.shape[1];

  cudaDeviceProp gpu{};
  gs::check(cudaGetDeviceProperties(&gpu, 0));
  std::printf("GPU: %s\n", gpu.name);

  const gs::device_buffer<float> points = load_points(features, n, dims);
  const gs::device_buffer<neighbor> nearest = nearest_neighbors(gs::row_major(points, n, dims));
  const bool real_labels = std::holds_alternative<std::vector<float>>(labels.values) ||
                           std::holds_alternative<std::vector<double>>(labels.values);
  const index_t agreeing = real_labels ? count_agreeing<double>(labels, nearest)
                                       : count_agreeing<std::int64_t>(labels, nearest);
  std::printf("%lld of %lld\n", static_cast<long long>(agreeing), static_cast<long long>(n));
  return agreeing;
}

/// Ten overlapping clusters of points with integer coordinates, so that the CPU must agree exactly.
void classify_generated() {
  constexpr std::size_t n = 1500;
  constexpr std::size_t dims = 20;
  std::mt19937 random(1);
  std::vector<int> x(n * dims);
  std::vector<int> labels(n);
  for (std::size_t i = 0; i < n; ++i) {
    labels[i] = static_cast<int>(random() % 10);
    for (std::size_t d = 0; d < dims; ++d)
      x[i * dims + d] =
          static_cast<int>(random() % 16) + (static_cast<int>(d % 10) == labels[i] ? 14 : 0);
  }

  index_t expected = 0;
  for (std::size_t i = 0; i < n; ++i) {
    std::pair<int, std::size_t> best{INT_MAX, 0};
    for (std::size_t j = 0; j < n; ++j) {
      int distance = 0;
      for (std::size_t d = 0; d < dims; ++d)
        distance += (x[i * dims + d] - x[j * dims + d]) * (x[i * dims + d] - x[j * dims + d]);
      if (j != i) best = std::min(best, {distance, j});
    }
    expected += labels[i] == labels[best.second] ? 1 : 0;
  }

  if (classify({{n, dims}, false, x}, {{n}, false, labels}) != expected) {
    throw std::runtime_error("the CPU counts " + std::to_string(expected));
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 1) {
    classify_generated();
  } else if (argc == 3) {
    const npy::array features = npy::read(argv[1]);
    classify(features, npy::read(argv[2]));
  } else {
    std::fprintf(stderr, "usage: nearest_neighbor [FEATURES.npy LABELS.npy]\n");
    return 2;
  }
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "nearest_neighbor: %s\n", failure.what());
  return 1;
}
