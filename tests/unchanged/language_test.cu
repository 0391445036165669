// Shared memory, device variables, and code that differs between nvcc's two passes.
#include "managed.hpp"

#include <cstdint>
#include <vector>

#ifndef __CUDACC__
#error "programs ask this before they use CUDA's language"
#endif

using test::managed;
using ints = std::vector<int>;

namespace language {

extern __shared__ int at_namespace_scope[];

__device__ int mirror_image() { return at_namespace_scope[blockDim.x - 1 - threadIdx.x]; }

template <class T>
__global__ void mirror(int* out) {
  extern __shared__ __align__(16) unsigned char bytes[];
  __shared__ alignas(16) int base;
  if (threadIdx.x == 0) base = 10 * static_cast<int>(blockIdx.x);
  __syncthreads();
  reinterpret_cast<T*>(bytes)[threadIdx.x] = static_cast<T>(threadIdx.x);
  atomicAdd(&base, 0);  // lets the other block start
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = base + mirror_image();
}

__global__ void last_byte(int* out, int bytes) {
  extern __shared__ char memory[];
  if (threadIdx.x >= bytes) return;  // the host compiler's -Wsign-compare must not apply
  memory[bytes - 1] = 5;
  *out = memory[bytes - 1];
}

__host__ __device__ int architecture() {
#ifdef __CUDA_ARCH__
  return __CUDA_ARCH__;
#else
  return 0;
#endif
}

struct counter {
  __host__ __device__ int add(int n) const {
#if __CUDA_ARCH__ >= 700
    return atomicAdd(total, n);
#else
    return *total += 2 * n;
#endif
  }
  int* total;
};

#ifdef __CUDA_ARCH__
__device__ int only_in_device_pass() { return 1; }
#endif

__global__ void passes(int* out) {
  out[0] = architecture();
  counter{out + 1}.add(1);
#ifdef __CUDA_ARCH__
  out[2] = only_in_device_pass();
#endif
}

__constant__ int weights[2];
__device__ int total = 5;
__managed__ int doubled;

__global__ void weigh() { doubled = 2 * (total += weights[0] * weights[1]); }

}  // namespace language

TEST_CASE("All extern shared arrays name the dynamic shared memory of their own block") {
  const managed<int> out(6);
  language::mirror<int><<<2, 3, 3 * sizeof(int)>>>(out.data());
  CHECK(out.read() == ints{2, 1, 0, 12, 11, 10});
}

TEST_CASE("A kernel must opt in to more than 48 KiB of shared memory") {
  const managed<int> out(1);
  constexpr int bytes = 64 << 10;
  language::last_byte<<<1, 1, bytes>>>(out.data(), bytes);
  test::check_refused(cudaGetLastError(), cudaErrorInvalidValue, "opted in");
  REQUIRE(cudaFuncSetAttribute(language::last_byte, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               bytes) == cudaSuccess);
  language::last_byte<<<1, 1, bytes>>>(out.data(), bytes);
  CHECK(out.read() == ints{5});
}

TEST_CASE("A function takes its __CUDA_ARCH__ branch only when a GPU thread calls it") {
  const managed<int> out(3);
  language::passes<<<1, 1>>>(out.data());
  CHECK(out.read() == ints{800, 1, 1});
  CHECK(language::architecture() == 0);
  CHECK(language::counter{out.data() + 1}.add(1) == 3);
}

TEST_CASE("The host reaches device variables by name, within their size") {
  const int given[] = {3, 4, 0};
  REQUIRE(cudaMemcpyToSymbol(language::weights, given, 2 * sizeof(int)) == cudaSuccess);
  language::weigh<<<1, 1>>>();
  int total = 0;
  REQUIRE(cudaMemcpyFromSymbol(&total, language::total, sizeof total) == cudaSuccess);
  CHECK(total == 17);
  CHECK(language::doubled == 34);
  test::check_refused(cudaMemcpyToSymbol(language::weights, given, sizeof given),
                      cudaErrorInvalidValue, "12 bytes");
}
