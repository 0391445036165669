// nearest_neighbor [FEATURES.npy LABELS.npy]
//
// Gives every row the label of its nearest other row (Euclidean; ties go to the lowest index), and
// counts how often that is its own. The neighbours are exact for any finite data:
// nearest_search.cuh explains how. With no arguments it makes its own data and checks the count.
#include "memory_limit.hpp"
#include "nearest_search.cuh"
#include "npy.hpp"

#include <gridstride/gridstride.cuh>

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <random>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

namespace gs = gridstride;
using gs::index_t;

namespace {

/// Converts a feature to a type that holds it exactly. Double cannot hold every 64-bit integer, so
/// those stay integers; adding 2^63 to the signed ones changes no distance.
struct widen {
  __host__ __device__ std::uint64_t operator()(std::uint64_t value) const { return value; }
  __host__ __device__ std::uint64_t operator()(std::int64_t value) const {
    return static_cast<std::uint64_t>(value) + (std::uint64_t{1} << 63);
  }
  template <class T>
  __host__ __device__ double operator()(T value) const {
    return value;
  }
};

void require_finite(nearest::points<double> x) {
  const gs::indexed<int> first_bad =
      gs::argmax(gs::computed<int>(x.n * x.dims, [=] __device__(index_t i) {
        return !(fabs(x[i / x.dims][i % x.dims]) < INFINITY);
      }));
  if (first_bad.value != 0) {
    throw std::runtime_error("the features hold NaN or infinity in column " +
                             std::to_string(first_bad.index % x.dims) + " of row " +
                             std::to_string(first_bad.index / x.dims));
  }
}

template <class T>
nearest::result search(const std::vector<T>& features, index_t n, bool column_major) {
  if constexpr (std::is_arithmetic_v<T>) {
    using wide = std::invoke_result_t<widen, T>;
    const index_t dims = std::ssize(features) / n;
    const auto count = static_cast<double>(features.size());
    memory_limit::require(
        "a search of " + std::to_string(n) + "x" + std::to_string(dims) + " features",
        {count * sizeof(T), count * sizeof(wide) + nearest::workspace_bytes(n, dims)});

    gs::device_buffer<wide> values(features.size(), gs::uninitialized);
    gs::transform(gs::device_buffer(features), values, widen{});
    const nearest::points<wide> x{values.data(), n, dims, column_major};
    if constexpr (std::is_floating_point_v<T>) require_finite(x);
    return nearest::search(x);
  } else {
    throw std::runtime_error("the features are strings; they must be numbers");
  }
}

template <class Label>
index_t count_agreeing(const std::vector<Label>& labels, const std::vector<index_t>& neighbors) {
  index_t agreeing = 0;
  for (std::size_t i = 0; i < labels.size(); ++i)
    agreeing += labels[i] == labels[static_cast<std::size_t>(neighbors[i])] ? 1 : 0;
  return agreeing;
}

/// The first axis counts the rows. All the others are flattened, so a row may be an image.
void check_shapes(const npy::array& features, const npy::array& labels) {
  const auto require = [](bool holds, const std::string& cause) {
    if (!holds) throw std::runtime_error(cause);
  };
  require(!features.shape.empty() && features.shape[0] >= 2 &&
              std::ranges::count(features.shape, 0) == 0,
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

  cudaDeviceProp gpu{};
  gs::check(cudaGetDeviceProperties(&gpu, 0));
  std::printf("GPU: %s\n", gpu.name);

  const nearest::result found =
      std::visit([&](const auto& values) { return search(values, n, features.fortran_order); },
                 features.values);
  std::printf("GEMM kernel: %s\n", found.gemm_kernel.c_str());

  const std::vector<index_t> neighbors = found.neighbors.to_host();
  const index_t agreeing = std::visit(
      [&](const auto& values) { return count_agreeing(values, neighbors); }, labels.values);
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
