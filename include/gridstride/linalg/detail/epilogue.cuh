// What happens to finished accumulators. Every GEMM kernel, GEMV and the split-K reducer end with
// `epilogue(fragment, batch)`, where a fragment is one thread's accumulators and has:
//
//   values[i], size    the accumulators, of which some may lie outside the matrix
//   for_each(visit)    calls `visit(value, row, col)` for those that lie inside
//   store<Held>(out)   stores those, in the way that suits the kernel. Each starts with the bytes
//                      of a `Held`, which it converts
#pragma once

#include <gridstride/core/callable.hpp>
#include <gridstride/core/detail/arithmetic.hpp>
#include <gridstride/device/detail/fragment.cuh>
#include <gridstride/device/gemm_tiling.cuh>
#include <gridstride/linalg/detail/factor.hpp>

#include <concepts>
#include <cstring>
#include <type_traits>

namespace gridstride::detail {

struct no_function {
  template <class Acc>
  __device__ __forceinline__ Acc operator()(const Acc& v, index_t /*row*/, index_t /*col*/) const {
    return v;
  }
};

/// Passes the batch only to an `f` that takes it.
template <class F, class Acc>
__device__ __forceinline__ auto call_epilogue(const F& f, const Acc& v, index_t row, index_t col,
                                              [[maybe_unused]] index_t batch) {
  if constexpr (requires { f(v, row, col, batch); }) return f(v, row, col, batch);
  else return call(f, v, row, col);
}

/// The function `F` of a product, for the transpose of that product.
template <class F>
struct transposed_function {
  template <class Acc>
  __device__ __forceinline__ auto operator()(const Acc& v, index_t row, index_t col,
                                             index_t batch) const {
    return call_epilogue(f, v, col, row, batch);
  }

  F f;
};

/// The function `F` of a call, for a slice that has every `step`-th of its matrices from `first`
/// on.
template <class F>
struct sliced_function {
  template <class Acc>
  __device__ __forceinline__ auto operator()(const Acc& v, index_t row, index_t col,
                                             index_t batch) const {
    return call_epilogue(f, v, row, col, first + batch * step);
  }

  F f;
  index_t first;
  index_t step;
};

template <class F>
auto function_for_slice(const F& f, [[maybe_unused]] index_t first, [[maybe_unused]] index_t step) {
  if constexpr (std::same_as<F, no_function>) return f;
  else return sliced_function<F>{f, first, step};
}

/// `c = f(alpha * accumulator + beta * c)`.
template <class Acc, class C, class F>
struct linear_epilogue {
  using output = typename C::value_type;
  using accumulator = Acc;

  /// Whether `beta * c` can join the sum with no loss of a fraction.
  static constexpr bool can_add_c = (number<output> || float8<output>) &&
                                    converts_to<output, Acc> &&
                                    (std::integral<output> || !std::integral<Acc>);

  /// A result waits for its store in the place of its accumulator, as a `held`. Floats narrow late,
  /// since the store converts two in one instruction. Any other result is stored at once.
  using held =
      std::conditional_t<(float16<output> || float8<output>) && sizeof(Acc) == 4, float, output>;
  static constexpr bool is_staged =
      std::same_as<held, Acc> || (sizeof(held) <= sizeof(Acc) && sizeof(held) == alignof(held));
  using staged_output = std::conditional_t<is_staged, output, Acc>;

  /// Only a `float` may narrow late, since anything else would be rounded twice.
  template <class T>
  __device__ __forceinline__ static held hold(const T& result) {
    if constexpr (std::same_as<T, held> || std::same_as<output, held>) return convert<held>(result);
    else return convert<held>(convert<output>(result));
  }

  /// Whether this may only scale the sums by a number from the host, and whether it does.
  static constexpr bool may_be_plain = std::same_as<F, no_function> && std::same_as<held, Acc>;
  [[nodiscard]] bool is_plain() const { return beta.is_known_zero() && alpha.on_device == nullptr; }

  /// The passes are separate, so that no load has to wait behind a store that it might alias.
  template <class Fragment>
  __device__ __forceinline__ void operator()(Fragment& fragment, index_t batch) const {
    const auto out = c[batch];
    alpha.apply_value(fragment.values);
    if (!beta.is_known_zero() || alpha.on_device != nullptr) {
      alpha.apply_device_part(fragment.values);
      if constexpr (can_add_c) {
        if (const Acc factor = beta.get(); !is_zero(factor)) {
          fragment.for_each([&](Acc& v, index_t row, index_t col) {
            v = multiply_add(factor, convert<Acc>(out(row, col)), v);
          });
        }
      }
    }
    if constexpr (!std::same_as<F, no_function> || !std::same_as<held, Acc>) {
      fragment.for_each([&](Acc& v, index_t row, index_t col) {
        const held result = hold(call_epilogue(f, v, row, col, batch));
        if constexpr (std::same_as<held, Acc>) v = result;
        else if constexpr (is_staged)
          memcpy(static_cast<void*>(&v), static_cast<const void*>(&result), sizeof result);
        else out(row, col) = result;
      });
    }
    if constexpr (is_staged) fragment.template store<held>(out);
  }

  /// The same on another view of the output.
  template <class View>
  [[nodiscard]] linear_epilogue<Acc, View, F> on(const View& view) const {
    return {view, alpha, beta, f};
  }

  [[nodiscard]] auto transposed() const {
    if constexpr (std::same_as<F, no_function>) return on(c.transposed());
    else
      return linear_epilogue<Acc, decltype(c.transposed()), transposed_function<F>>{
          c.transposed(), alpha, beta, {f}};
  }

  C c;
  gemm_factor<Acc> alpha;
  gemm_factor<Acc> beta;
  F f;
};

/// Throws `argument_error` if `alpha` or `beta` does not fit.
template <class Acc, class C, class Options, class F>
linear_epilogue<Acc, C, F> checked_epilogue(const char* call, const C& c, const Options& options,
                                            const F& f) {
  require(linear_epilogue<Acc, C, F>::can_add_c || options.beta.is_known_zero(), call,
          "beta must be 0, since the type of the sum cannot hold an element of c");
  return {c, options.alpha.template as<Acc>(call, "alpha", c),
          options.beta.template as<Acc>(call, "beta", c), f};
}

/// `c = accumulator`, or `c = add(c, accumulator)`.
template <class C, class Acc, class Algebra>
struct semiring_epilogue {
  using output = typename C::value_type;
  using accumulator = Acc;

  template <class Fragment>
  __device__ __forceinline__ void operator()(Fragment& fragment, index_t batch) const {
    const auto out = c[batch];
    if (accumulate) {
      fragment.for_each([&](Acc& v, index_t row, index_t col) {
        v = algebra.add(convert<Acc>(out(row, col)), v);
      });
    }
    fragment.template store<Acc>(out);
  }

  C c;
  Algebra algebra;
  bool accumulate;
};

/// A fragment of `Width` neighbours in a row, of which the first `count` lie inside the matrix.
/// Unless `Width` is 1, that is row-major.
template <class Acc, int Width>
struct row_fragment {
  static constexpr int size = Width;

  __device__ row_fragment(index_t r, index_t c, index_t inside)
      : row(r), col(c), count(static_cast<int>(lesser(inside, Width))) {}

  template <class Visit>
  __device__ __forceinline__ void for_each(Visit visit) {
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < Width; ++i) {
      if (i < count) visit(values[i], row, col + i);
    }
  }

  template <class Held, class Matrix>
  __device__ __forceinline__ void store(const Matrix& out) {
    using T = typename Matrix::value_type;
    slots<T, Width> converted;
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < Width; ++i) converted[i] = convert<T>(held_in<Held>(values[i]));
    T* const first = &out(row, col);
    if (Width > 1 && count == Width && arch::is_aligned(first, access_bytes<T, Width>))
      return store_vector<Width>(first, converted.items);
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < Width; ++i) {
      if (i < count) first[i] = converted[i];
    }
  }

  slots<Acc, Width> values;
  index_t row;
  index_t col;
  int count;
};

}  // namespace gridstride::detail
