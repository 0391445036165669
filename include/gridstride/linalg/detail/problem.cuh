// A checked GEMM call, as every kernel sees it.
#pragma once

#include <gridstride/core/batched.hpp>
#include <gridstride/core/callable.hpp>
#include <gridstride/core/conjugated.hpp>
#include <gridstride/core/detail/arithmetic.hpp>
#include <gridstride/core/detail/overlap.hpp>
#include <gridstride/device/detail/algebra.cuh>
#include <gridstride/device/gemm_tiling.cuh>
#include <gridstride/linalg/gemm_options.hpp>

#include <concepts>
#include <type_traits>
#include <utility>

namespace gridstride::detail {

struct no_epilogue {};

/// Passes the batch only to an `f` that takes it.
template <class F, class Acc>
__device__ __forceinline__ Acc call_epilogue(const F& f, const Acc& v, index_t row, index_t col,
                                             [[maybe_unused]] index_t batch) {
  if constexpr (std::same_as<F, no_epilogue>) return v;
  else if constexpr (requires { f(v, row, col, batch); })
    return convert<Acc>(f(v, row, col, batch));
  else return convert<Acc>(call(f, v, row, col));
}

/// The operands and the output, as batches of one count.
template <class A, class B, class C>
struct gemm_matrices {
  using input = typename A::value_type;
  using output = typename C::value_type;
  static constexpr bool output_is_row_major = C::is_row_major;

  [[nodiscard]] __host__ __device__ index_t m() const { return c.rows(); }
  [[nodiscard]] __host__ __device__ index_t n() const { return c.cols(); }
  [[nodiscard]] __host__ __device__ index_t k() const { return a.cols(); }
  [[nodiscard]] __host__ __device__ index_t batches() const { return c.count(); }

  /// Every kernel asks first, for the sake of problems that an earlier kernel may make needless.
  __device__ static constexpr bool is_called_off() { return false; }

  A a;
  B b;
  C c;
};

/// `c = f(alpha * a b + beta * c)`.
template <class A, class B, class C, class F, class Algebra>
struct gemm_problem : gemm_matrices<A, B, C> {
  using accumulator = gemm_accumulator_t<typename C::value_type>;
  using cuda_core_tile = default_gemm_tile<accumulator>;
  static constexpr bool has_epilogue = !std::same_as<F, no_epilogue>;

  [[nodiscard]] __host__ __device__ bool reads_c() const { return !is_zero(beta); }

  /// The same call on copies of the operands in another form.
  template <class Left, class Right>
  [[nodiscard]] gemm_problem<Left, Right, C, F, Algebra> with_operands(const Left& left,
                                                                       const Right& right) const {
    return {{left, right, this->c}, alpha, beta, f};
  }

  /// Finishes and stores the sums that `sums.for_each(visit)` passes as `visit(sum, row, col)`. The
  /// passes are separate, so that no load has to wait behind a store that it might alias.
  template <class Sums>
  __device__ __forceinline__ void write(Sums& sums, index_t batch) const {
    const auto out = this->c[batch];
    if (reads_c()) {
      sums.for_each([&](accumulator& v, index_t row, index_t col) {
        v = call_epilogue(
            f, multiply_add(beta, convert<accumulator>(out(row, col)), multiply(alpha, v)), row,
            col, batch);
      });
    } else {
      sums.for_each([&](accumulator& v, index_t row, index_t col) {
        v = call_epilogue(f, multiply(alpha, v), row, col, batch);
      });
    }
    sums.for_each([&](const accumulator& v, index_t row, index_t col) {
      out(row, col) = convert<typename C::value_type>(v);
    });
  }

  accumulator alpha;
  accumulator beta;
  F f;
  Algebra algebra{};
};

/// `Problem` on the `view`s that two classes make of A and of the transpose of B.
template <class Problem, class Left, class Right>
using repacked_problem = decltype(std::declval<Problem>().with_operands(
    std::declval<typename Left::view>(), std::declval<typename Right::view>().transposed()));

template <class A, class B, class C>
concept product_types = number<A> && std::same_as<A, B> &&
                        (std::same_as<C, A> || std::same_as<C, gemm_accumulator_t<A>>);

template <class M>
concept gemm_input = matrix_or_batch<M> || is_conjugated<M>;

template <class A, class B, class C>
concept gemm_operands =
    gemm_input<A> && gemm_input<B> && matrix_or_batch<C> &&
    product_types<typename A::value_type, typename B::value_type, typename C::value_type>;

/// The first `cols` columns of each matrix.
template <class Batch>
Batch first_cols(const Batch& m, index_t cols) {
  return {m.first().block(0, 0, m.rows(), cols), m.count(), m.stride()};
}

/// Throws `argument_error` unless the shapes fit and the output is apart from the operands.
template <class A, class B, class C>
auto checked_matrices(const char* call, const A& a, const B& b, const C& c) {
  require_writable<C>();
  auto cs = as_batch(c);
  auto as = as_input(as_batch(a, cs.count()));
  auto bs = as_input(as_batch(b, cs.count()));
  require(a.cols() == b.rows() && a.rows() == c.rows() && b.cols() == c.cols(), call, "a is ",
          a.shape(), ", b is ", b.shape(), " and c is ", c.shape(),
          "; they must be MxK, KxN and MxN");
  require(as.count() == cs.count() && bs.count() == cs.count(), call,
          "the batches of a, b and c have ", as.count(), ", ", bs.count(), " and ", cs.count(),
          " matrices");
  require_distinct_elements(call, cs);
  require_disjoint(call, as, cs);
  require_disjoint(call, bs, cs);
  return gemm_matrices<decltype(as), decltype(bs), decltype(cs)>{as, bs, cs};
}

/// Throws `argument_error` unless the call can work.
template <class A, class B, class C, class Precision, class F>
auto checked_problem(const char* call, const A& a, const B& b, const C& c,
                     const gemm_options<Precision>& options, const F& f) {
  using accumulator = gemm_accumulator_t<typename A::value_type>;
  using algebra = ordinary_algebra<is_conjugated<A>, is_conjugated<B>>;
  auto m = checked_matrices(call, unconjugated(a), unconjugated(b), c);
  auto alpha = options.alpha.template as<accumulator>(call, "alpha");
  const auto beta = options.beta.template as<accumulator>(call, "beta");
  if (is_zero(alpha) || m.k() == 0) {  // the product drops out, even if it holds NaN
    alpha = convert<accumulator>(0);
    m.a = first_cols(m.a, 0);
    m.b = first_cols(m.b.transposed(), 0).transposed();
  }
  return gemm_problem<decltype(m.a), decltype(m.b), decltype(m.c), F, algebra>{m, alpha, beta, f};
}

/// The epilogue `F` of a product, for the transpose of that product.
template <class F>
struct transposed_epilogue {
  template <class Acc>
  __device__ __forceinline__ auto operator()(const Acc& v, index_t row, index_t col,
                                             index_t batch) const {
    return call_epilogue(f, v, col, row, batch);
  }

  F f;
};

/// The same call, as the transpose of `c` from those of `b` and `a`.
template <class A, class B, class C, class F, class Algebra>
auto transposed_problem(const gemm_problem<A, B, C, F, Algebra>& p) {
  const auto f = [&] {
    if constexpr (std::same_as<F, no_epilogue>) return p.f;
    else return transposed_epilogue<F>{p.f};
  }();
  return gemm_problem<decltype(p.b.transposed()), decltype(p.a.transposed()),
                      decltype(p.c.transposed()), std::remove_const_t<decltype(f)>,
                      typename Algebra::transposed>{
      {p.b.transposed(), p.a.transposed(), p.c.transposed()}, p.alpha, p.beta, f};
}

}  // namespace gridstride::detail
