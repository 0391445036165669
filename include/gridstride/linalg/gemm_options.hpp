// The optional arguments of `gemm`.
#pragma once

#include <gridstride/core/callable.hpp>
#include <gridstride/linalg/scalar.hpp>

namespace gridstride {

/// How `float` operands may be multiplied. Each value has a type of its own, so that a call
/// compiles only the kernels that it may run.
namespace precision {

/// IEEE single precision throughout.
inline constexpr struct ieee_t {
} ieee;

}  // namespace precision

/// Written with designated initialisers: `{.alpha = 2, .beta = 1}`.
template <class Precision = precision::ieee_t>
struct gemm_options {
  detail::any_scalar alpha = 1;
  detail::any_scalar beta = 0;
  Precision precision{};  // stays the last field
};

/// Marks `f` as the last step of a `gemm`: `c = f(alpha*acc + beta*c, row, col[, batch])`.
template <device_callable F>
struct epilogue {
  explicit epilogue(F function) : f(function) {}
  F f;
};

}  // namespace gridstride
