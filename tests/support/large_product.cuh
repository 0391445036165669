// A GEMM that is too large for a reference on the host.
#pragma once

#include "support/check.hpp"

#include <gridstride/algorithm/copy.cuh>
#include <gridstride/device/grid_stride.cuh>
#include <gridstride/linalg/gemm.cuh>

#include <cuda_fp16.h>

#include <cmath>
#include <cstdint>
#include <string>

namespace test {

struct small_integer {
  __device__ float operator()(index_t i) const {
    return static_cast<float>(
        static_cast<int>(static_cast<std::uint64_t>(i + seed) * 0x9e3779b97f4a7c15U *
                             static_cast<std::uint64_t>(i + 1) >>
                         40) %
            5 -
        2);
  }
  index_t seed;
};

template <class A, class B, class C>
__global__ void count_wrong(A a, B b, C c, unsigned* wrong) {
  for (const auto [batch, row, col] : gs::grid_stride(gs::extents{c.count(), c.rows(), c.cols()})) {
    float sum = 0;
    for (index_t k = 0; k < a.cols(); ++k)
      sum += __half2float(a[batch](row, k)) * __half2float(b[batch](k, col));
    if (__half2float(c[batch](row, col)) != __half2float(__float2half(sum))) atomicAdd(wrong, 1U);
  }
}

/// Packed operands of small integers, and a reference that is one thread for each element.
template <gs::layout B = gs::layout::row_major>
class large_product {
 public:
  large_product(index_t m, index_t n, index_t k, index_t count = 1)
      : left_(count * m * k),
        right_(count * k * n),
        out_(count * m * n),
        a_(gs::row_major(left_, m, k), count, m * k),
        b_({right_.data(), k, n, B == gs::layout::row_major ? n : k}, count, k * n),
        c_(gs::row_major(out_, m, n), count, m * n) {
    gs::copy(gs::computed<float>(left_.size(), small_integer{1}), left_);
    gs::copy(gs::computed<float>(right_.size(), small_integer{2}), right_);
    poison();
  }

  void run(const gs::exec& on = {}) const { gs::gemm(a_, b_, c_, on); }

  /// Returns the kernel's name, and poisons the output again.
  std::string check() {
    std::string kernel = gs::gemm_kernel_name(a_, b_, c_);
    CAPTURE(kernel, c_.rows(), c_.cols(), a_.cols(), c_.count());
    gs::device_buffer<unsigned> wrong(1);
    gs::launch(count_wrong<decltype(a_), decltype(b_), decltype(c_)>, {.grid = 4096, .block = 256},
               a_, b_, c_, wrong.data());
    CHECK(wrong.to_host()[0] == 0);
    poison();
    return kernel;
  }

  std::string run_and_check() {
    run();
    return check();
  }

 private:
  void poison() {
    gs::fill(out_, NAN);
    gs::check(cudaDeviceSynchronize());
  }

  gs::device_buffer<__half> left_;
  gs::device_buffer<__half> right_;
  gs::device_buffer<__half> out_;
  gs::batched_view<__half, gs::layout::row_major> a_;
  gs::batched_view<__half, B> b_;
  gs::batched_view<__half, gs::layout::row_major> c_;
};

}  // namespace test
