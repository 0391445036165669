// What the tests of the runtime's libraries share. It is ordinary CUDA.
#pragma once

#include <cuda_runtime.h>
#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

namespace test {

/// Managed memory that the host reads once the device is idle.
template <class T>
class managed {
 public:
  explicit managed(const std::vector<T>& values) : size_(values.size()) {
    REQUIRE(cudaMallocManaged(&data_, size_ * sizeof(T)) == cudaSuccess);
    std::copy(values.begin(), values.end(), data_);
  }
  explicit managed(std::size_t size) : managed(std::vector<T>(size)) {}
  managed(const managed&) = delete;
  managed& operator=(const managed&) = delete;
  ~managed() { cudaFree(data_); }

  T* data() const { return data_; }

  std::vector<T> read() const {
    REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
    return {data_, data_ + size_};
  }

 private:
  T* data_ = nullptr;
  std::size_t size_;
};

/// Checks a call's error code and the emulator's explanation, and clears the error.
inline void check_refused(cudaError_t status, cudaError_t expected, const std::string& words) {
  const std::string explanation = cudaGetErrorString(status);
  CAPTURE(explanation, words);
  CHECK(status == expected);
  CHECK(explanation.find(words) != std::string::npos);
  cudaGetLastError();
}

/// Likewise for a fault in the latest kernel. The emulator's reset clears it, and frees nothing.
inline void check_fault(cudaError_t expected, const std::string& words) {
  check_refused(cudaDeviceSynchronize(), expected, words);
  REQUIRE(cudaDeviceReset() == cudaSuccess);
}

}  // namespace test
