// A matrix product on random data, as we and cuBLAS compute it.
#pragma once

#include "cublas.hpp"
#include "harness.cuh"
#include "subject.hpp"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda/std/complex>

#include <cmath>
#include <type_traits>

namespace bench {

using bf16 = __nv_bfloat16;

// clang-format off
template <class T> inline constexpr cudaDataType cuda_type = sizeof(T) == 1 ? CUDA_R_8I : CUDA_R_32I;
template <> inline constexpr cudaDataType cuda_type<bf16> = CUDA_R_16BF;
template <> inline constexpr cudaDataType cuda_type<__half> = CUDA_R_16F;
template <> inline constexpr cudaDataType cuda_type<float> = CUDA_R_32F;
template <> inline constexpr cudaDataType cuda_type<double> = CUDA_R_64F;
template <> inline constexpr cudaDataType cuda_type<cuda::std::complex<float>> = CUDA_C_32F;
template <> inline constexpr cudaDataType cuda_type<cuda::std::complex<double>> = CUDA_C_64F;
// clang-format on

template <class T>
inline constexpr cublasComputeType_t compute_type =
    std::is_integral_v<T>                  ? CUBLAS_COMPUTE_32I
    : sizeof(gs::detail::scalar_t<T>) == 8 ? CUBLAS_COMPUTE_64F
                                           : CUBLAS_COMPUTE_32F;

template <class T>
void expect_close(const T* got, const T* expected, gs::index_t n, double absolute,
                  double relative) {
  using wide = cuda::std::complex<double>;
  expect_each(
      n,
      [=] __device__(gs::index_t i) {
        const auto y = gs::detail::convert<wide>(expected[i]);
        return abs(gs::detail::convert<wide>(got[i]) - y) <= absolute + relative * abs(y);
      },
      "elements differ from the peer's");
}

/// The output is row-major.
template <class T, class Out = T, gs::layout A = gs::layout::row_major,
          gs::layout B = gs::layout::row_major>
class product {
 public:
  explicit product(shape s, cublasComputeType_t compute = compute_type<T>)
      : s_(s),
        compute_(compute),
        a_(operand(s.m, s.k, 1)),
        b_(operand(s.k, s.n, 2)),
        c_(gs::index_t{s.m} * s.n * s.count) {}

  [[nodiscard]] auto a() { return view<A>(a_.data(), s_.m, s_.k); }
  [[nodiscard]] auto b() { return view<B>(b_.data(), s_.k, s_.n); }
  [[nodiscard]] auto c() { return view<gs::layout::row_major>(c_.data(), s_.m, s_.n); }
  [[nodiscard]] shape sizes() const { return s_; }
  [[nodiscard]] const cublas& handle() const { return handle_; }

  /// cuBLAS is column-major, so it computes the transpose.
  void peer() {
    const gs::gemm_accumulator_t<T> one = 1;
    const gs::gemm_accumulator_t<T> zero = 0;
    const auto op = [](gs::layout layout) {
      return layout == gs::layout::row_major ? CUBLAS_OP_N : CUBLAS_OP_T;
    };
    const auto lda = static_cast<int>(a().first().ld());
    const auto ldb = static_cast<int>(b().first().ld());
    if (s_.count == 1) {
      check(cublasGemmEx(handle_, op(B), op(A), s_.n, s_.m, s_.k, &one, b_.data(), cuda_type<T>,
                         ldb, a_.data(), cuda_type<T>, lda, &zero, c_.data(), cuda_type<Out>, s_.n,
                         compute_, CUBLAS_GEMM_DEFAULT));
    } else {
      check(cublasGemmStridedBatchedEx(handle_, op(B), op(A), s_.n, s_.m, s_.k, &one, b_.data(),
                                       cuda_type<T>, ldb, b().stride(), a_.data(), cuda_type<T>,
                                       lda, a().stride(), &zero, c_.data(), cuda_type<Out>, s_.n,
                                       c().stride(), s_.count, compute_, CUBLAS_GEMM_DEFAULT));
    }
  }

  /// Checks that both write the same `c()`, within rounding, and then times them.
  timing measure(const std::function<void()>& ours, const std::function<void()>& theirs) {
    const auto result_of = [&](const std::function<void()>& call) {
      gs::check(cudaMemset(c_.data(), 0x7f, c_.size_bytes()));
      gs::check(cudaDeviceSynchronize());
      call();
      gs::check(cudaDeviceSynchronize());
      return c_.clone();
    };
    const auto got = result_of(ours);
    const auto expected = result_of(theirs);

    // A typical sum is sqrt(k) / 3. The peer may round partial sums to the output's type.
    const double relative = std::is_integral_v<T>                                ? 0
                            : compute_ == CUBLAS_COMPUTE_64F                     ? 0x1p-44
                            : std::is_same_v<Out, bf16>                          ? 0x1p-7
                            : sizeof(Out) == 2 || compute_ != CUBLAS_COMPUTE_32F ? 0x1p-9
                                                                                 : 0x1p-16;
    expect_close(got.data(), expected.data(), got.size(), relative * std::sqrt(s_.k), relative);
    return compare(ours, theirs, {.calls = calls_lasting(theirs, sample_us)});
  }

  timing measure(const std::function<void()>& ours) {
    return measure(ours, [this] { peer(); });
  }

 private:
  static constexpr double sample_us = 5000;

  [[nodiscard]] gs::device_buffer<T> operand(int rows, int cols, std::uint64_t seed) const {
    return random_reals<T>(gs::index_t{rows} * cols * s_.count, seed,
                           std::is_integral_v<T> ? 128 : 1);
  }

  template <gs::layout Layout, class U>
  [[nodiscard]] gs::batched_view<U, Layout> view(U* data, int rows, int cols) const {
    return {{data, rows, cols, Layout == gs::layout::row_major ? cols : rows},
            s_.count,
            gs::index_t{rows} * cols};
  }

  shape s_;
  cublasComputeType_t compute_;
  cublas handle_;
  gs::device_buffer<T> a_;
  gs::device_buffer<T> b_;
  gs::device_buffer<Out> c_;
};

/// The plain call, with its defaults.
template <class T, class Out = T, gs::layout A = gs::layout::row_major,
          gs::layout B = gs::layout::row_major>
timing multiply(shape s) {
  product<T, Out, A, B> p(s);
  timing result = p.measure([&] { gs::gemm(p.a(), p.b(), p.c()); });
  result.detail =
      gs::detail::message(s.m, "x", s.n, "x", s.k, " ", gs::gemm_kernel_name(p.a(), p.b(), p.c()));
  return result;
}

constexpr shape cube(int side) { return {side, side, side}; }

}  // namespace bench
