// The optional arguments of `gemm`.
#pragma once

#include <gridstride/core/callable.hpp>
#include <gridstride/linalg/detail/factor.hpp>

namespace gridstride {

/// How `float` operands may be multiplied. Each value has a type of its own, so that a call
/// compiles only the kernels that it may run.
namespace precision {

/// IEEE single precision throughout.
inline constexpr struct ieee_t {
} ieee;

/// Operands may be rounded to 11 significant bits, and multiplied on the tensor cores.
inline constexpr struct tf32_t {
  // With no default constructor, options that name no precision match one overload only.
  explicit constexpr tf32_t(int /*unused*/) {}
} tf32{0};

/// Operands may be split into high and low parts for the tensor cores, wherever that is as
/// accurate.
inline constexpr struct split_t {
  explicit constexpr split_t(int /*unused*/) {}
} split{0};

}  // namespace precision

/// Written with designated initialisers: `{.alpha = 2, .beta = 1}`. Either may instead point to a
/// `gemm_accumulator_t` on the device, which is read when the kernel runs.
template <class Precision = precision::ieee_t>
struct gemm_options {
  detail::any_factor alpha = 1;
  detail::any_factor beta = 0;
  bool batch_invariant = false;  // whether a row's bits must not depend on the other rows
  Precision precision;           // stays the last field
};

// Only the default precision may be left out.
template <>
struct gemm_options<precision::ieee_t> {
  detail::any_factor alpha = 1;
  detail::any_factor beta = 0;
  bool batch_invariant = false;
  precision::ieee_t precision{};
};

/// The options of a `gemm` over a semiring: `{.accumulate = true}`.
struct semiring_options {
  bool accumulate = false;  // whether `c = add(c, a b)`
};

/// Marks `f` as the last step of a `gemm`: `c = f(alpha*acc + beta*c, row, col[, batch])`.
template <device_callable F>
struct epilogue {
  explicit epilogue(F function) : f(function) {}
  F f;
};

}  // namespace gridstride
