// The forms that a kernel and its launch can take.
#include "managed.hpp"

#include <type_traits>
#include <vector>

using test::managed;
using ints = std::vector<int>;

namespace launches {

__global__ void store(int* out, int value = 7) { out[threadIdx.x] = value; }
__global__ void overloaded(int* out, int) { *out = 1; }
__global__ void overloaded(int* out, float) { *out = 2; }
__global__ void shadowed(int* __restrict__ const shadowed) { *shadowed = 3; }
__global__ void from_array(int out[2], int2 pair, const int* absent) {
  out[0] = pair.x + pair.y;
  out[1] = absent == nullptr;
}

template <int N, class T, class = void>
__global__ void __launch_bounds__(N > 1 ? 128 : 64, 2) scaled(int* out, T value) {
  *out = N * static_cast<int>(value);
}
template <>
__global__ void scaled<0, int>(int* out, int) {
  *out = -1;
}

template <class F, class... Values>
__global__ void apply(int* out, F f, Values... values) {
  *out = f(values...);
}

__global__ void coordinates(int* out) {
  const unsigned block = blockIdx.x + gridDim.x * blockIdx.y;
  out[block * blockDim.z + threadIdx.z] = static_cast<int>(10 * block + threadIdx.z);
}

__global__ void append(int* out, int digit) { *out = *out * 10 + digit; }
__global__ void parent(int* out) {
  *out = 1;
  append<<<1, 1, 0, cudaStreamTailLaunch>>>(out, 4);
  append<<<1, 1>>>(out, 2);
  append<<<1, 1>>>(out, 3);
}
__global__ void count_down(int* out, int depth) {
  atomicAdd(out, 1);
  if (depth > 0) count_down<<<1, 2>>>(out, depth - 1);
}

__global__ void traps() {
  if (threadIdx.x == 3) __trap();
}

}  // namespace launches

TEST_CASE("A launch leaves overloads, deduction and default arguments to the compiler") {
  using namespace launches;
  const managed<int> out(9);
  int* const p = out.data();
  store<<<1, 1>>>(p);
  overloaded<<<1, 1>>>(p + 1, 0);
  overloaded<<<1, 1>>>(p + 2, 0.f);
  ::launches::shadowed<<<1, 1>>>(p + 3);
  from_array<<<1, 1>>>(p + 4, {2, 3}, NULL);
  scaled<(8 >> 1)><<<1, 1>>>(p + 6, 2.5);
  scaled<0><<<1, 1>>>(p + 7, 1);
  const int bias = 100;
  launches::apply<<<1, 1>>>(p + 8, [=] __device__(int a, char b) { return bias + a + b; }, 1, '\2');
  CHECK(out.read() == ints{7, 1, 2, 3, 5, 1, 8, -1, 103});
}

TEST_CASE("Any expression may name the kernel, and give its configuration") {
  using launches::store;
  const managed<int> out(6);
  int* const p = out.data();
  void (*const table[])(int*, int) = {store};
  const struct {
    void (*kernel)(int*, int);
  } holder{store};
  table[0]<<<1, 1>>>(p, 1);
  if (p != nullptr)
    (*holder.kernel) < < < std::integral_constant<int, 1>::value, 2 >> 1 >>> (p + 1, 2);
#define LAUNCH(kernel, ...) kernel<<<1, 1>>>(__VA_ARGS__)
  LAUNCH(store, p + 2, 3);
  // clang-format off
  store << <1, 1>> >(p + 3, 4);
  // clang-format on
  const auto launching_argument = [&] { return store<<<1, 1>>>(p + 5, 6), 5; };
  store<<<1, 2>>>(p + 4, launching_argument());
  CHECK(out.read() == ints{1, 2, 3, 4, 5, 5});

  launches::coordinates<<<dim3(1, 3), dim3(1, 1, 2)>>>(p);
  CHECK(out.read() == ints{0, 1, 10, 11, 20, 21});
}

TEST_CASE("The runtime launches a kernel from an array of arguments, and a graph keeps them") {
  const managed<int> out(1);
  int* p = out.data();
  int digit = 4;
  void* arguments[] = {&p, &digit};
  REQUIRE(cudaLaunchKernel(launches::append, 1, 1, arguments) == cudaSuccess);

  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t instance = nullptr;
  REQUIRE(cudaStreamCreate(&stream) == cudaSuccess);
  REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == cudaSuccess);
  launches::append<<<1, 1, 0, stream>>>(p, ++digit);
  REQUIRE(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
  REQUIRE(cudaGraphInstantiateWithFlags(&instance, graph, 0) == cudaSuccess);
  digit = 9;
  for (int i = 0; i < 2; ++i) REQUIRE(cudaGraphLaunch(instance, stream) == cudaSuccess);
  CHECK(out.read() == ints{455});
  CHECK(cudaGraphExecDestroy(instance) == cudaSuccess);
  CHECK(cudaGraphDestroy(graph) == cudaSuccess);
  CHECK(cudaStreamDestroy(stream) == cudaSuccess);
}

TEST_CASE("A kernel may launch kernels, and its tail launch runs after the others") {
  const managed<int> out(2);
  launches::parent<<<1, 1>>>(out.data());
  launches::count_down<<<1, 1>>>(out.data() + 1, 3);
  CHECK(out.read() == ints{1234, 1 + 2 + 4 + 8});
}

TEST_CASE("A kernel's launch bounds limit its blocks") {
  const managed<int> out(1);
  cudaFuncAttributes attributes{};
  REQUIRE(cudaFuncGetAttributes(&attributes, launches::scaled<1, int>) == cudaSuccess);
  CHECK(attributes.maxThreadsPerBlock == 64);
  launches::scaled<2><<<1, 128>>>(out.data(), 3);
  CHECK(cudaGetLastError() == cudaSuccess);
  launches::scaled<2><<<1, 129>>>(out.data(), 4);
  test::check_refused(cudaGetLastError(), cudaErrorInvalidValue, "__launch_bounds__ of 128");
  CHECK(out.read() == ints{6});
}

TEST_CASE("An impossible launch is the last error, and a fault lasts until a reset") {
  launches::traps<<<1, 2048>>>();
  test::check_refused(cudaGetLastError(), cudaErrorInvalidConfiguration, "2048");
  CHECK(cudaDeviceSynchronize() == cudaSuccess);

  launches::traps<<<1, 8>>>();
  void* memory = nullptr;
  CHECK(cudaMalloc(&memory, 1) == cudaErrorLaunchFailure);
  test::check_fault(cudaErrorLaunchFailure, "thread (3, 0, 0)");
  CHECK(cudaDeviceSynchronize() == cudaSuccess);
}
