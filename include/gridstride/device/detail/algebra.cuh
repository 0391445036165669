// What a matrix product means by an empty sum, and by adding a product to a sum.
#pragma once

#include <gridstride/core/detail/arithmetic.hpp>

namespace gridstride::detail {

template <bool ConjugateA = false, bool ConjugateB = false>
struct ordinary_algebra {
  using transposed = ordinary_algebra<ConjugateB, ConjugateA>;

  template <class Acc>
  __device__ __forceinline__ static Acc zero() {
    return convert<Acc>(0);
  }

  template <class Acc>
  __device__ __forceinline__ static Acc left(const Acc& a) {
    return ConjugateA ? conjugate(a) : a;
  }

  template <class Acc>
  __device__ __forceinline__ static Acc right(const Acc& b) {
    return ConjugateB ? conjugate(b) : b;
  }

  template <class Acc>
  __device__ __forceinline__ static Acc add_product(const Acc& sum, const Acc& a, const Acc& b) {
    return multiply_add(left(a), right(b), sum);
  }
};

template <class Semiring>
struct semiring_algebra {
  template <class Acc>
  [[nodiscard]] __device__ __forceinline__ Acc zero() const {
    return convert<Acc>(semiring.template zero<Acc>());
  }

  template <class Acc>
  [[nodiscard]] __device__ __forceinline__ Acc add(const Acc& x, const Acc& y) const {
    return convert<Acc>(semiring.add(x, y));
  }

  template <class Acc>
  [[nodiscard]] __device__ __forceinline__ Acc add_product(const Acc& sum, const Acc& a,
                                                           const Acc& b) const {
    return add(sum, convert<Acc>(semiring.multiply(a, b)));
  }

  Semiring semiring;
};

}  // namespace gridstride::detail
