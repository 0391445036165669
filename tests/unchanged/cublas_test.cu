#if __has_include(<cublas_v2.h>)

#include "managed.hpp"

#include <cublas_v2.h>

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

namespace {

using floats = std::vector<float>;
using doubles = std::vector<double>;
using test::managed;

constexpr cublasStatus_t ok = CUBLAS_STATUS_SUCCESS;
constexpr cublasStatus_t invalid = CUBLAS_STATUS_INVALID_VALUE;
constexpr cublasOperation_t plain = CUBLAS_OP_N;
constexpr cublasOperation_t transposed = CUBLAS_OP_T;

struct blas {
  blas() { REQUIRE(cublasCreate(&handle) == ok); }
  blas(const blas&) = delete;
  blas& operator=(const blas&) = delete;
  ~blas() { cublasDestroy(handle); }

  cublasHandle_t handle = nullptr;
  const float zero = 0;
  const float one = 1;
  const float two = 2;
};

template <class To, class From>
std::vector<To> convert(const std::vector<From>& values) {
  std::vector<To> converted;
  converted.reserve(values.size());
  for (const From& value : values) converted.push_back(static_cast<To>(static_cast<float>(value)));
  return converted;
}

}  // namespace

TEST_CASE_METHOD(blas, "GEMM follows its transposes and leading dimensions") {
  constexpr int m = 3;
  constexpr int n = 2;
  constexpr int k = 6;
  constexpr int ld = 7;
  floats a(ld * ld);
  floats b(ld * ld);
  for (size_t i = 0; i < a.size(); ++i) {
    a[i] = static_cast<float>(i % 5) - 2;
    b[i] = static_cast<float>(i % 11);
  }
  const managed<float> on_a(a);
  const managed<float> on_b(b);
  for (const cublasOperation_t op_a : {plain, transposed}) {
    for (const cublasOperation_t op_b : {plain, CUBLAS_OP_C}) {
      floats expected(ld * n, 5);
      const managed<float> c(expected);
      for (size_t j = 0; j < n; ++j) {
        for (size_t i = 0; i < m; ++i) {
          for (size_t p = 0; p < k; ++p) {
            expected[i + j * ld] += 2 * a[op_a == plain ? i + p * ld : p + i * ld] *
                                    b[op_b == plain ? p + j * ld : j + p * ld];
          }
        }
      }
      CHECK(cublasSgemm(handle, op_a, op_b, m, n, k, &two, on_a.data(), ld, on_b.data(), ld, &one,
                        c.data(), ld) == ok);
      CHECK(c.read() == expected);
    }
  }
}

TEST_CASE_METHOD(blas, "GEMM does not read an operand whose factor is zero") {
  const managed<float> a(floats{3});
  const managed<float> c(floats{NAN});
  CHECK(cublasSgemm(handle, plain, plain, 1, 1, 1, &one, a.data(), 1, a.data(), 1, &zero, c.data(),
                    1) == ok);
  CHECK(cublasSgemm(handle, plain, plain, 1, 1, 1, &zero, nullptr, 1, nullptr, 1, &two, c.data(),
                    1) == ok);
  CHECK(cublasSgemm(handle, plain, plain, 1, 1, 0, &one, nullptr, 1, nullptr, 1, &two, c.data(),
                    1) == ok);
  CHECK(c.read() == floats{36});
}

TEST_CASE_METHOD(blas, "GEMM takes halves, bfloat16 and bytes") {
  const floats values{1, 2, -3, 4};
  const floats squared{-5, 10, -15, 10};
  const managed<__half> halves(convert<__half>(values));
  const managed<__half> half_result(4);
  const std::vector<__half> factors = convert<__half>(floats{1, 0});
  CHECK(cublasHgemm(handle, plain, plain, 2, 2, 2, factors.data(), halves.data(), 2, halves.data(),
                    2, &factors[1], half_result.data(), 2) == ok);
  CHECK(convert<float>(half_result.read()) == squared);

  const auto square = [&](const void* a, cudaDataType in, void* c, cudaDataType out,
                          cublasComputeType_t compute, const void* alpha) {
    return cublasGemmEx(handle, plain, plain, 2, 2, 2, alpha, a, in, 2, a, in, 2, &zero, c, out, 2,
                        compute, CUBLAS_GEMM_DEFAULT);
  };
  const managed<__nv_bfloat16> brains(convert<__nv_bfloat16>(values));
  const managed<float> result(4);
  CHECK(square(brains.data(), CUDA_R_16BF, result.data(), CUDA_R_32F, CUBLAS_COMPUTE_32F, &one) ==
        ok);
  CHECK(result.read() == squared);

  const managed<std::int8_t> bytes(convert<std::int8_t>(values));
  const managed<int> integers(4);
  const int unit = 1;
  CHECK(square(bytes.data(), CUDA_R_8I, integers.data(), CUDA_R_32I, CUBLAS_COMPUTE_32I, &unit) ==
        ok);
  CHECK(convert<float>(integers.read()) == squared);
  CHECK(square(result.data(), CUDA_C_32F, result.data(), CUDA_C_32F, CUBLAS_COMPUTE_32F, &one) ==
        CUBLAS_STATUS_NOT_SUPPORTED);
}

TEST_CASE_METHOD(blas, "A batch is found by strides or by pointers") {
  const managed<float> a(floats{1, 2, 3, 4});
  const managed<float> b(floats{10, 1});
  const managed<float> c(2);
  CHECK(cublasSgemmStridedBatched(handle, plain, plain, 1, 1, 2, &one, a.data(), 1, 2, b.data(), 2,
                                  0, &zero, c.data(), 1, 1, 2) == ok);
  CHECK(c.read() == floats{12, 34});

  const managed<float*> pointers(
      std::vector{a.data() + 1, a.data(), b.data(), a.data(), c.data() + 1, c.data()});
  float** const of = pointers.data();
  CHECK(cublasSgemmBatched(handle, plain, plain, 1, 1, 2, &one, of, 1, of + 2, 2, &zero, of + 4, 1,
                           2) == ok);
  CHECK(c.read() == floats{5, 23});
}

TEST_CASE_METHOD(blas, "The vector calls follow their increments") {
  const managed<double> x(doubles{3, 9, 4});
  const managed<double> y(doubles{10, 20});
  const double twice = 2;
  double answer = 0;
  CHECK(cublasDdot(handle, 2, x.data(), 2, y.data(), -1, &answer) == ok);
  CHECK(answer == 100);
  CHECK(cublasDotEx(handle, 2, x.data(), CUDA_R_64F, 2, y.data(), CUDA_R_64F, 1, &answer,
                    CUDA_R_64F, CUDA_R_64F) == ok);
  CHECK(answer == 110);
  CHECK(cublasDnrm2(handle, 2, x.data(), 2, &answer) == ok);
  CHECK(answer == 5);
  CHECK(cublasDaxpy(handle, 2, &twice, x.data(), -2, y.data(), 1) == ok);
  CHECK(y.read() == doubles{18, 26});
  CHECK(cublasDscal(handle, 2, &twice, x.data(), 2) == ok);
  CHECK(cublasDcopy(handle, 2, x.data(), 2, y.data(), 1) == ok);
  CHECK(y.read() == doubles{6, 8});

  const managed<float> a(floats{1, 2, 3, 4, 5, 6});
  const managed<float> wide(floats{1, 10, 100});
  const managed<float> tall(floats{1, 1});
  CHECK(cublasSgemv(handle, plain, 2, 3, &one, a.data(), 2, wide.data(), 1, &two, tall.data(), 1) ==
        ok);
  CHECK(tall.read() == floats{533, 644});
  CHECK(cublasSgemv(handle, transposed, 2, 3, &one, a.data(), 2, a.data(), 1, &zero, wide.data(),
                    -1) == ok);
  CHECK(wide.read() == floats{17, 11, 5});
}

TEST_CASE("cuBLAS copies strided vectors and matrices") {
  const floats host{1, 2, 3, 4, 5, 6};
  const managed<float> device(4);
  CHECK(cublasSetMatrix(2, 2, sizeof(float), host.data(), 3, device.data(), 2) == ok);
  CHECK(device.read() == floats{1, 2, 4, 5});
  floats back(4);
  CHECK(cublasGetVector(2, sizeof(float), device.data(), 2, back.data(), 3) == ok);
  CHECK(back == floats{1, 0, 0, 4});
  CHECK(cublasSetVector(5, sizeof(float), host.data(), 1, device.data(), 1) == invalid);
  CHECK(cublasGetMatrix(2, 2, sizeof(float), device.data(), 1, back.data(), 2) == invalid);
}

TEST_CASE_METHOD(blas,
                 "Captured cuBLAS work reads a host scalar at once, and a device scalar late") {
  cudaStream_t stream = nullptr;
  REQUIRE(cudaStreamCreate(&stream) == cudaSuccess);
  CHECK(cublasSetStream(handle, stream) == ok);
  const managed<float> x(floats{1});
  const managed<float> on_device(floats{7});
  float on_host = 2;
  REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == cudaSuccess);
  CHECK(cublasSscal(handle, 1, &on_host, x.data(), 1) == ok);
  CHECK(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE) == ok);
  CHECK(cublasSscal(handle, 1, on_device.data(), x.data(), 1) == ok);
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t ready = nullptr;
  REQUIRE(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
  REQUIRE(cudaGraphInstantiate(&ready, graph, 0) == cudaSuccess);
  CHECK(x.read() == floats{1});

  on_host = 5;
  *on_device.data() = 3;
  CHECK(cudaGraphLaunch(ready, stream) == cudaSuccess);
  CHECK(x.read() == floats{6});
  CHECK(cudaGraphExecDestroy(ready) == cudaSuccess);
  CHECK(cudaGraphDestroy(graph) == cudaSuccess);
  CHECK(cudaStreamDestroy(stream) == cudaSuccess);
}

TEST_CASE_METHOD(blas, "cuBLAS refuses bad arguments, and leaves CUDA's last error alone") {
  const managed<float> a(4);
  const auto gemm = [&](cublasHandle_t with, int m, int lda, const float* alpha) {
    return cublasSgemm(with, plain, plain, m, 2, 2, alpha, a.data(), lda, a.data(), 2, &zero,
                       a.data(), 2);
  };
  CHECK(gemm(handle, 2, 2, &one) == ok);
  CHECK(gemm(handle, -1, 2, &one) == invalid);
  CHECK(gemm(handle, 2, 1, &one) == invalid);
  CHECK(gemm(handle, 2, 3, &one) == invalid);  // A would end outside its allocation
  CHECK(gemm(handle, 2, 2, nullptr) == invalid);
  CHECK(gemm(nullptr, 2, 2, &one) == CUBLAS_STATUS_NOT_INITIALIZED);
  CHECK(cublasSgemv(handle, plain, 1, 1, &one, a.data(), 1, a.data(), 0, &one, a.data(), 1) ==
        invalid);
  CHECK(cublasSaxpy(handle, 3, &one, a.data(), -2, a.data(), 1) == invalid);
  CHECK(cudaGetLastError() == cudaSuccess);
  CHECK(std::string(cublasGetStatusName(invalid)) == "CUBLAS_STATUS_INVALID_VALUE");
}

#endif
