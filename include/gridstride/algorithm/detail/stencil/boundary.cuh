// A stencil's boundary condition, in the one form that kernels take.
#pragma once

#include <gridstride/algorithm/neighbors.cuh>
#include <gridstride/core/number.hpp>

namespace gridstride::detail {

/// A rule or a constant, for elements of `T`.
template <class T>
struct any_boundary {
  any_boundary(boundary::rule given) : rule(given), is_constant(false), fill(zero_bytes<T>()) {}

  template <converts_to<T> V>
  any_boundary(const boundary::constant<V>& given)
      : rule(boundary::clamp), is_constant(true), fill(convert<T>(given.value)) {}

  [[nodiscard]] const char* name() const {
    constexpr const char* names[] = {"clamp", "wrap", "mirror", "skip"};
    return is_constant ? "constant" : names[static_cast<int>(rule)];
  }

  /// The index that stands for `i` along a dimension of `n`, or -1 for `fill`.
  [[nodiscard]] __host__ __device__ __forceinline__ index_t source(index_t i, index_t n) const {
    if (i >= 0 && i < n) return i;
    if (is_constant) return -1;
    if (n == 1 || rule == boundary::rule::clamp || rule == boundary::rule::skip)
      return i < 0 ? 0 : n - 1;
    GRIDSTRIDE_UNROLL_BY(1)
    while (i < 0 || i >= n) {
      if (rule == boundary::rule::wrap) i += i < 0 ? n : -n;
      else i = i < 0 ? -i : 2 * (n - 1) - i;
    }
    return i;
  }

  boundary::rule rule;
  bool is_constant;
  T fill;
};

}  // namespace gridstride::detail
