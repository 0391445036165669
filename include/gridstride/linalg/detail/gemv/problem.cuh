// A checked product of a matrix and a vector, as its kernels see it.
#pragma once

#include <gridstride/core/span.hpp>
#include <gridstride/linalg/detail/problem.cuh>

namespace gridstride::detail {

/// Vectors that start `stride` elements apart.
template <class T>
struct vector_batch {
  __device__ strided_view<T> operator[](index_t i) const {
    return {first.data() + (first.empty() ? 0 : i * stride), first.size(), first.stride()};
  }

  strided_view<T> first;
  index_t stride = 0;
};

/// `y = f(alpha * a x + beta * y)` over batches of one count.
template <class A, class Output, class F, class Algebra>
struct gemv_problem {
  using input = typename A::value_type;
  using accumulator = gemm_accumulator_t<input>;
  using algebra = Algebra;
  static constexpr bool along_k = A::is_row_major;

  __device__ __forceinline__ void write(const accumulator& sum, index_t batch, index_t row) const {
    Output& out = y[batch][row];
    accumulator v = multiply(alpha, sum);
    if (!is_zero(beta)) v = multiply_add(beta, convert<accumulator>(out), v);
    out = convert<Output>(call_epilogue(f, v, row, 0, batch));
  }

  A a;
  vector_batch<const input> x;
  vector_batch<Output> y;
  accumulator alpha;
  accumulator beta;
  F f;
};

template <class T, layout L>
vector_batch<T> first_column(batched_view<T, L> m) {
  return {{m.first().data(), m.rows(), m.first().row_stride()}, m.stride()};
}

/// A GEMM whose output has one column.
template <class A, class B, class C, class F, class Algebra>
gemv_problem<A, typename C::value_type, F, Algebra> as_gemv(
    const gemm_problem<A, B, C, F, Algebra>& p) {
  return {p.a, first_column(p.b), first_column(p.c), p.alpha, p.beta, p.f};
}

}  // namespace gridstride::detail
