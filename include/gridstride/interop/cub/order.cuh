// The orders in which numbers are sorted by their digits.
#pragma once

#include <gridstride/arch/memory.cuh>
#include <gridstride/core/callable.hpp>
#include <gridstride/core/number.hpp>

#include <type_traits>

namespace gridstride {

/// Least first. -0 ties with 0, and a NaN lies beyond the infinity of its sign.
struct ascending {
  template <class T>
  __host__ __device__ bool operator()(const T& a, const T& b) const {
    if constexpr (detail::real_number<T> && !std::is_integral_v<T>)
      return detail::float_rank(a) < detail::float_rank(b);
    else return a < b;
  }
};

/// Greatest first.
struct descending {
  template <class T>
  __host__ __device__ bool operator()(const T& a, const T& b) const {
    return ascending{}(b, a);
  }
};

}  // namespace gridstride
