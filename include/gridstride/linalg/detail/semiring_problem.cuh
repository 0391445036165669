// A checked GEMM call over a semiring, as the CUDA-core kernel sees it.
#pragma once

#include <gridstride/device/detail/algebra.cuh>
#include <gridstride/linalg/detail/problem.cuh>
#include <gridstride/linalg/semiring.cuh>

#include <concepts>
#include <type_traits>

namespace gridstride::detail {

/// Integers are not widened: the largest value of the elements' own type stands for infinity.
template <class T>
using semiring_value_t = std::conditional_t<float16<T>, float, T>;

template <class A, class B, class C, class S>
concept semiring_operands =
    matrix_or_batch<A> && matrix_or_batch<B> && matrix_or_batch<C> &&
    std::same_as<typename A::value_type, typename B::value_type> &&
    (std::same_as<typename C::value_type, typename A::value_type> ||
     std::same_as<typename C::value_type, semiring_value_t<typename A::value_type>>) &&
    semiring<S, semiring_value_t<typename A::value_type>>;

/// `c = a b`, or `c = add(c, a b)`.
template <class Matrices, class Semiring>
struct semiring_problem : Matrices {
  using accumulator = semiring_value_t<typename Matrices::input>;

  // Two operations take more registers than one multiply-add, the more so for integers.
  using cuda_core_tile = std::conditional_t<
      std::same_as<accumulator, float>, tile<128, 128, 8>,
      std::conditional_t<sizeof(accumulator) <= 4, tile<64, 64, 16>, tile<64, 64, 8>>>;

  /// As `gemm_problem::write`.
  template <class Sums>
  __device__ __forceinline__ void write(Sums& sums, index_t batch) const {
    const auto out = this->c[batch];
    if (accumulate) {
      sums.for_each([&](accumulator& v, index_t row, index_t col) {
        v = algebra.add(convert<accumulator>(out(row, col)), v);
      });
    }
    sums.for_each([&](const accumulator& v, index_t row, index_t col) {
      out(row, col) = convert<typename Matrices::output>(v);
    });
  }

  semiring_algebra<Semiring> algebra;
  bool accumulate;
};

template <class A, class B, class C, class S>
auto checked_semiring_problem(const A& a, const B& b, const C& c, bool accumulate,
                              const S& semiring) {
  auto matrices = checked_matrices("gemm", a, b, c);
  return semiring_problem<decltype(matrices), S>{matrices, {semiring}, accumulate};
}

}  // namespace gridstride::detail
