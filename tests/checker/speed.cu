// Gives the CPU time of some kernels, to compare the checker with ThreadSanitizer and with a plain
// build. It also prints the peak of resident memory, beside the device memory that it has used.
#include "launch.cuh"

#include <sys/resource.h>

#include <ctime>

namespace {

using namespace planted;

constexpr unsigned count = 1 << 22;
constexpr unsigned side = 256;

__global__ void reverse_tiles(const int* in, int* out) {
  __shared__ int tile[256];
  tile[threadIdx.x] = in[global_index()];
  __syncthreads();
  out[global_index()] = tile[255 - threadIdx.x];
}

__global__ void tree_sum(const int* in, int* out) {
  __shared__ int sums[256];
  sums[threadIdx.x] = in[global_index()];
  for (unsigned half = 128; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0) atomicAdd(out, sums[0]);
}

__global__ void tiled_product(const int* in, int* out) {
  __shared__ int a[16][16];
  __shared__ int b[16][16];
  const unsigned x = threadIdx.x;
  const unsigned y = threadIdx.y;
  const unsigned row = blockIdx.y * 16 + y;
  const unsigned col = blockIdx.x * 16 + x;
  int sum = 0;
  for (unsigned first = 0; first < side; first += 16) {
    a[y][x] = in[row * side + first + x];
    b[y][x] = in[(first + y) * side + col];
    __syncthreads();
    for (unsigned k = 0; k < 16; ++k) sum += a[y][k] * b[k][x];
    __syncthreads();
  }
  out[row * side + col] = sum;
}

__global__ void strided_copy(const int* in, int* out) {
  for (unsigned i = global_index(); i < count; i += gridDim.x * blockDim.x) out[i] = in[i];
}

}  // namespace

int main() {
  const ints in(count);
  const ints out(count);
  const auto time = [&](const char* name, void (*kernel)(const int*, int*), shape on) {
    launch(kernel, {.grid = 4, .block = on.block}, in.data(), out.data());  // makes the threads
    const std::clock_t start = std::clock();
    launch(kernel, on, in.data(), out.data());
    std::printf("%-14s %7.3f s\n", name,
                static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  };
  time("copy", copy, {.grid = count / 4 / 256, .block = 256});
  time("reverse_tiles", reverse_tiles, {.grid = count / 4 / 256, .block = 256});
  time("tree_sum", tree_sum, {.grid = count / 16 / 256, .block = 256});
  time("tiled_product", tiled_product, {.grid = {side / 16, side / 16}, .block = {16, 16}});
  time("strided_copy", strided_copy, {.grid = 16, .block = 256});

  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("peak of %ld MiB, for %zu MiB of device memory\n", usage.ru_maxrss >> 10,
              2 * sizeof(int) * count >> 20);
}
