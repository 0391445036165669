// matmul_ladder [SIDE]
//
// Multiplies two square matrices in ever faster ways, and checks and times each. The side is 2048;
// in the emulator it is 72, and nothing is timed. Define WITH_CUBLAS and link cuBLAS to add it.
#include "memory_limit.hpp"

#include <gridstride/gridstride.cuh>

#include <cuda_bf16.h>
#ifdef WITH_CUBLAS
#include <cublas_v2.h>
#endif

#include <charconv>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <functional>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace gs = gridstride;
using gs::index_t;

namespace {

using input = gs::row_major_view<const float>;
using output = gs::row_major_view<float>;

constexpr int tile_side = 32;

// The inputs are sixteenths in [-1, 1]. bf16 holds those, and up to this side float holds every
// partial sum, so each method must give exactly the same result.
constexpr int largest_side = 1 << 15;

std::vector<float> random_matrix(std::size_t n, std::mt19937& random) {
  std::vector<float> m(n * n);
  for (float& x : m) x = static_cast<float>(random() % 33) / 16 - 1;
  return m;
}

/// The loops are in i-k-j order, so that the innermost has unit stride.
std::vector<float> multiply_on_host(const std::vector<float>& a, const std::vector<float>& b,
                                    std::size_t n) {
  std::vector<float> c(n * n);
  for (std::size_t row = 0; row < n; ++row) {
    for (std::size_t k = 0; k < n; ++k) {
      for (std::size_t col = 0; col < n; ++col) c[row * n + col] += a[row * n + k] * b[k * n + col];
    }
  }
  return c;
}

/// One thread for each output element, with two global loads for each multiply-add.
__global__ void naive(input a, input b, output c) {
  for (const auto [row, col] : gs::grid_stride(gs::extents{c.rows(), c.cols()})) {
    float sum = 0;
    for (index_t k = 0; k < a.cols(); ++k) sum += a(row, k) * b(k, col);
    c(row, col) = sum;
  }
}

/// Shared-memory tiling: the block loads each element once, and reuses it `tile_side` times.
__global__ void tiled(input a, input b, output c) {
  constexpr int threads = tile_side * tile_side;
  __shared__ gs::shared_tile<float, tile_side, tile_side> left;
  __shared__ gs::shared_tile<float, tile_side, tile_side> right;
  const index_t row = index_t{blockIdx.y} * tile_side;
  const index_t col = index_t{blockIdx.x} * tile_side;

  float sum = 0;
  for (index_t first = 0; first < a.cols(); first += tile_side) {
    gs::load_tile<threads>(left, a, row, first, 0.0F);
    gs::load_tile<threads>(right, b, first, col, 0.0F);
    for (int k = 0; k < tile_side; ++k) sum += left(threadIdx.y, k) * right(k, threadIdx.x);
  }
  if (row + threadIdx.y < c.rows() && col + threadIdx.x < c.cols())
    c(row + threadIdx.y, col + threadIdx.x) = sum;
}

/// Checks and times each method of computing `c`, and prints a line for it.
class ladder {
 public:
  /// The first method is the CPU loop, which gives the reference result.
  ladder(const std::vector<float>& a, const std::vector<float>& b, int side)
      : side_(side), c_(a.size()) {
    std::printf("%-52s %10s %10s  %s\n", "", "ms", "TFLOPS", "result");
    const auto began = std::chrono::steady_clock::now();
    expected_ = multiply_on_host(a, b, static_cast<std::size_t>(side));
    const std::chrono::duration<double, std::milli> taken =
        std::chrono::steady_clock::now() - began;
    print("CPU loop", taken.count(), "reference");
  }

  [[nodiscard]] output c() { return gs::row_major(c_, side_, side_); }
  [[nodiscard]] bool all_right() const { return all_right_; }

  void climb(const std::string& name, const std::function<void()>& multiply) {
    gs::fill(c_, NAN);
    multiply();
    const bool right = c_.to_host() == expected_;
    all_right_ = all_right_ && right;
    print(name, gs::emulated ? 0 : milliseconds(multiply), right ? "right" : "WRONG");
  }

 private:
  static double milliseconds(const std::function<void()>& multiply) {
    constexpr int calls = 20;
    gs::event start;
    gs::event stop;
    multiply();
    start.record();
    for (int i = 0; i < calls; ++i) multiply();
    stop.record();
    return gs::elapsed_ms(start, stop) / calls;
  }

  void print(const std::string& name, double ms, const char* result) const {
    if (gs::emulated) std::printf("%-52s %10s %10s  %s\n", name.c_str(), "-", "-", result);
    else
      std::printf("%-52s %10.3f %10.3f  %s\n", name.c_str(), ms, 2e-9 * std::pow(side_, 3) / ms,
                  result);
  }

  int side_;
  gs::device_buffer<float> c_;
  std::vector<float> expected_;
  bool all_right_ = true;
};

#ifdef WITH_CUBLAS
void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw std::runtime_error(std::string("cuBLAS: ") + cublasGetStatusString(status));
}

/// cuBLAS is column-major, so it computes the transpose of c from those of b and a.
void climb_cublas(ladder& rungs, const char* name, const void* a, const void* b,
                  cudaDataType type) {
  cublasHandle_t handle = nullptr;
  check(cublasCreate(&handle));
  const std::shared_ptr<cublasContext> owner(handle, cublasDestroy);
  const auto n = static_cast<int>(rungs.c().rows());
  const float one = 1;
  const float zero = 0;
  rungs.climb(name, [&] {
    check(cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, b, type, n, a, type, n,
                       &zero, rungs.c().data(), CUDA_R_32F, n, CUBLAS_COMPUTE_32F,
                       CUBLAS_GEMM_DEFAULT));
  });
}
#endif

int side_from(const std::vector<std::string_view>& arguments) {
  if (arguments.empty()) return gs::emulated ? 72 : 2048;
  int side = 0;
  const char* const end = arguments[0].data() + arguments[0].size();
  if (arguments.size() > 1 || std::from_chars(arguments[0].data(), end, side).ptr != end ||
      side < 1 || side > largest_side) {
    throw std::runtime_error("the only argument is the side, from 1 to " +
                             std::to_string(largest_side));
  }
  return side;
}

}  // namespace

int main(int argc, char** argv) try {
  const int n = side_from({argv + 1, argv + argc});
  // The host holds a, b and two results. The device holds a, b and c, and a and b again in bf16.
  const double matrix_bytes = static_cast<double>(n) * n * sizeof(float);
  memory_limit::require("a side of " + std::to_string(n), {4 * matrix_bytes, 4 * matrix_bytes});
  std::mt19937 random(1);
  const auto host_a = random_matrix(static_cast<std::size_t>(n), random);
  const auto host_b = random_matrix(static_cast<std::size_t>(n), random);

  const gs::device_buffer floats_a(host_a);
  const gs::device_buffer floats_b(host_b);
  gs::device_buffer<__nv_bfloat16> bf16_a(host_a.size(), gs::uninitialized);
  gs::device_buffer<__nv_bfloat16> bf16_b(host_b.size(), gs::uninitialized);
  gs::copy(floats_a, bf16_a);
  gs::copy(floats_b, bf16_b);
  const input a = gs::row_major(floats_a, n, n);
  const input b = gs::row_major(floats_b, n, n);
  const auto a16 = gs::row_major(bf16_a, n, n);
  const auto b16 = gs::row_major(bf16_b, n, n);

  std::printf("%dx%dx%d%s\n", n, n, n, gs::emulated ? " in the emulator" : "");
  ladder rungs(host_a, host_b, n);
  const output c = rungs.c();
  const auto tiles = static_cast<unsigned>((n + tile_side - 1) / tile_side);
  rungs.climb("naive kernel",
              [&] { gs::launch(naive, gs::occupancy_config(naive, host_a.size()), a, b, c); });
  rungs.climb("tiled kernel", [&] {
    gs::launch(tiled, {.grid = dim3(tiles, tiles), .block = dim3(tile_side, tile_side)}, a, b, c);
  });
  rungs.climb("gs::gemm, float (" + gs::gemm_kernel_name(a, b, c) + ")",
              [&] { gs::gemm(a, b, c); });
  rungs.climb("gs::gemm, bf16 (" + gs::gemm_kernel_name(a16, b16, c) + ")",
              [&] { gs::gemm(a16, b16, c); });
#ifdef WITH_CUBLAS
  climb_cublas(rungs, "cuBLAS, float", a.data(), b.data(), CUDA_R_32F);
  climb_cublas(rungs, "cuBLAS, bf16", a16.data(), b16.data(), CUDA_R_16BF);
#endif
  return rungs.all_right() ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "matmul_ladder: %s\n", failure.what());
  return 1;
}
