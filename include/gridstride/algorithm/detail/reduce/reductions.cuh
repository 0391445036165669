// What each reduction computes, apart from how a kernel schedules it. A reduction has:
//
//   accumulator           the type of a partial result
//   commutative           whether operands may be reordered
//   lift(i, elements...)  the partial result of position i alone
//   lift_packed(i, v)     optionally, that of a `packed_vector` which starts at position i
//   operator()(a, b)      the partial result of a followed by b
//   in_tile, widen(a, i)  optionally, a cheaper reduction of a tile, and its result from position i
//   finish(total)         the result
//   finish()              the result of no elements
#pragma once

#include <gridstride/algorithm/detail/reduce/packed.cuh>
#include <gridstride/core/detail/arithmetic.hpp>
#include <gridstride/core/element.hpp>
#include <gridstride/core/number.hpp>
#include <gridstride/core/operators.hpp>
#include <gridstride/device/warp.cuh>

#include <concepts>
#include <type_traits>

namespace gridstride::detail {

/// A fold with `op`. `init` is its first operand if `Seeded`, and in any case its result when
/// empty.
template <class Acc, class Op, bool Seeded>
struct fold_reduction {
  using accumulator = Acc;
  static constexpr bool commutative = is_commutative<Op, Acc>;

  template <class T>
  __device__ Acc lift(index_t /*i*/, const T& x) const {
    return convert<Acc>(x);
  }

  template <narrow_integer T, int Width>
    requires(std::same_as<Op, plus> && sizeof(T) == 1 && real_number<Acc>)
  __device__ Acc lift_packed(index_t /*i*/, const packed_vector<T, Width>& v) const {
    return convert<Acc>(v.sum());
  }

  template <narrow_integer T, int Width>
    requires((std::same_as<Op, minimum> || std::same_as<Op, maximum>) && real_number<Acc> &&
             (std::is_unsigned_v<T> || !std::is_unsigned_v<Acc>))
  __device__ Acc lift_packed(index_t /*i*/, const packed_vector<T, Width>& v) const {
    return convert<Acc>(v.template extreme<std::same_as<Op, maximum>>().value);
  }

  __device__ Acc operator()(const Acc& a, const Acc& b) { return combine(op, a, b); }
  __device__ Acc finish(const Acc& total) {
    if constexpr (Seeded) return combine(op, init, total);
    else return total;
  }
  [[nodiscard]] __device__ Acc finish() const { return init; }

  Acc init;
  Op op;
};

/// The second pass of `Reduction`, whose elements are the partial results of the first.
template <class Reduction>
struct partials_reduction : Reduction {
  using accumulator = typename Reduction::accumulator;
  using in_tile = void;
  __device__ accumulator lift(index_t /*i*/, const accumulator& partial) const { return partial; }
};

/// The sum of `conj(x[i]) * y[i]`.
template <class Acc>
struct dot_reduction : fold_reduction<Acc, plus, false> {
  template <class X, class Y>
  __device__ Acc lift(index_t /*i*/, const X& x, const Y& y) const {
    return multiply(conjugate(convert<Acc>(x)), convert<Acc>(y));
  }
};

/// `init` plus the sum of integers, or of their products, rounded once to `Real`. It adds in 128
/// bits, because a floating result can hold totals that would overflow 64.
template <std::floating_point Real, bool Signed>
struct wide_sum_reduction {
  __extension__ using accumulator = unsigned __int128;  // which wraps, as two's complement does
  __extension__ using total_type = std::conditional_t<Signed, __int128, accumulator>;
  static constexpr bool commutative = true;

  template <class... Ints>
  __device__ accumulator lift(index_t /*i*/, const Ints&... factors) const {
    return (static_cast<accumulator>(factors) * ...);
  }
  __device__ accumulator operator()(accumulator a, accumulator b) const { return a + b; }
  [[nodiscard]] __device__ Real finish(accumulator total = 0) const {
    return static_cast<Real>(static_cast<total_type>(init + total));
  }

  accumulator init = 0;
};

/// `arg_extreme_reduction` of a tile, whose operands come in order and whose positions are few.
template <class T, bool Largest>
struct tile_extreme_reduction {
  struct accumulator {
    T value;
    int index;
  };
  static constexpr bool commutative = false;

  __device__ accumulator lift(index_t i, const T& x) const { return {x, static_cast<int>(i)}; }

  template <int Width>
    requires(narrow_integer<T> || float16<T>)
  __device__ accumulator lift_packed(index_t i, const packed_vector<T, Width>& v) const {
    const indexed<T> best = v.template extreme<Largest>();
    return lift(i + best.index, best.value);
  }

  __device__ accumulator operator()(const accumulator& a, const accumulator& b) const {
    return beats<Largest>(b.value, a.value) ? b : a;
  }
};

/// The first least element, or the first greatest if `Largest`.
template <class T, bool Largest>
struct arg_extreme_reduction {
  using accumulator = indexed<T>;
  static constexpr bool commutative = true;

  __device__ accumulator lift(index_t i, const T& x) const { return {x, i}; }

  template <int Width>
    requires(narrow_integer<T> || float16<T>)
  __device__ accumulator lift_packed(index_t i, const packed_vector<T, Width>& v) const {
    const accumulator best = v.template extreme<Largest>();
    return {best.value, i + best.index};
  }

  __device__ accumulator operator()(const accumulator& a, const accumulator& b) const {
    return b.index < a.index ? append(b, a) : append(a, b);
  }

  /// The same, where `b` is known to come later; a thread's own elements are in order.
  __device__ accumulator append(const accumulator& a, const accumulator& b) const {
    return beats<Largest>(b.value, a.value) ? b : a;
  }

  using in_tile = tile_extreme_reduction<T, Largest>;
  __device__ static accumulator widen(const typename in_tile::accumulator& best, index_t origin) {
    return {best.value, origin + best.index};
  }

  __device__ accumulator finish(const accumulator& best) const { return best; }
  /// Never used: the host refuses an empty input.
  [[nodiscard]] __device__ accumulator finish() const { return zero_bytes<accumulator>(); }
};

/// The Euclidean norm by Blue's method: squares are summed in three ranges, the outer two scaled by
/// powers of two, so that none overflows or underflows.
template <std::floating_point Real>
struct norm_reduction {
  struct accumulator {
    Real small;
    Real medium;  // takes NaN too
    Real large;
  };
  static constexpr bool commutative = true;

  // Squares of values between the bounds are normal numbers, with room for a sum of 2^40 of them.
  static constexpr bool single = std::same_as<Real, float>;
  static constexpr auto upper = static_cast<Real>(single ? 0x1p40 : 0x1p480);
  static constexpr auto lower = static_cast<Real>(single ? 0x1p-60 : 0x1p-500);
  static constexpr auto shrink = static_cast<Real>(single ? 0x1p-88 : 0x1p-544);
  static constexpr auto grow = static_cast<Real>(single ? 0x1p90 : 0x1p570);

  template <class T>
  __device__ accumulator lift(index_t i, const T& x) const {
    if constexpr (complex_number<T>) {
      return (*this)(lift(i, x.real()), lift(i, x.imag()));
    } else {
      const Real size = fabs(convert<Real>(x));
      const bool is_large = size > upper;
      const bool is_small = size < lower;
      const Real scaled = multiply(size, is_large ? shrink : is_small ? grow : Real{1});
      const Real square = multiply(scaled, scaled);
      return {is_small ? square : 0, is_small || is_large ? 0 : square, is_large ? square : 0};
    }
  }

  __device__ accumulator operator()(const accumulator& a, const accumulator& b) const {
    return {add(a.small, b.small), add(a.medium, b.medium), add(a.large, b.large)};
  }

  __device__ Real finish(const accumulator& sums) const {
    if (sums.large > 0)
      return sqrt(multiply_add(sums.medium * shrink, Real{shrink}, sums.large)) / shrink;
    const Real small = sqrt(sums.small) / grow;
    const Real medium = sqrt(sums.medium);
    if (small == 0 || medium == 0) return add(small, medium);
    const Real most = small > medium ? small : medium;
    const Real ratio = (small > medium ? medium : small) / most;
    return multiply(most, sqrt(multiply_add(ratio, ratio, Real{1})));
  }
  [[nodiscard]] __device__ Real finish() const { return 0; }
};

}  // namespace gridstride::detail
