// A checked product of a matrix and a vector, as its kernel sees it.
#pragma once

#include <gridstride/core/span.hpp>
#include <gridstride/linalg/detail/problem.cuh>

#include <type_traits>

namespace gridstride::detail {

/// Vectors that start `stride` elements apart, as a batch of matrices with one column.
template <class T>
struct vector_batch {
  using value_type = std::remove_const_t<T>;

  struct column {
    using value_type = std::remove_const_t<T>;
    __device__ T& operator()(index_t row, index_t /*col*/) const { return elements[row]; }
    strided_view<T> elements;
  };

  __device__ column operator[](index_t i) const {
    return {{first.data() + (first.empty() ? 0 : i * stride), first.size(), first.stride()}};
  }

  [[nodiscard]] __device__ index_t rows() const { return first.size(); }
  __device__ static constexpr index_t cols() { return 1; }

  strided_view<T> first;
  index_t stride = 0;
};

/// `epilogue(a x)` over batches of one count.
template <class A, class Algebra, class Epilogue>
struct gemv_problem {
  using input = typename A::value_type;
  using accumulator = typename Epilogue::accumulator;
  using algebra = Algebra;
  static constexpr bool k_major = A::is_row_major;

  A a;
  vector_batch<const input> x;
  Epilogue epilogue;
};

template <class T, layout L>
vector_batch<T> first_column(batched_view<T, L> m) {
  return {{m.first().data(), m.rows(), m.first().row_stride()}, m.stride()};
}

/// A GEMM whose output has one column.
template <gemm_problem Problem>
auto as_gemv(const Problem& p) {
  auto epilogue = p.epilogue.on(first_column(p.epilogue.c));
  return gemv_problem<decltype(p.a), decltype(p.algebra), decltype(epilogue)>{
      p.a, first_column(p.b), epilogue};
}

}  // namespace gridstride::detail
