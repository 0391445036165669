// Matrix multiplication.
#pragma once

#include <gridstride/linalg/detail/dispatch.cuh>
#include <gridstride/linalg/detail/problem.cuh>
#include <gridstride/linalg/detail/semiring_problem.cuh>
#include <gridstride/linalg/gemm_options.hpp>
#include <gridstride/runtime/detail/allocation.hpp>

#include <concepts>
#include <string>

namespace gridstride {
namespace detail {
namespace GRIDSTRIDE_DETAIL_PER_TU {

template <class Tile, class A, class B, class C, class Precision, class F>
void run_gemm(const A& a, const B& b, const C& c, const gemm_options<Precision>& options,
              const F& f, const exec& on) {
  const auto problem = checked_problem("gemm", a, b, c, options, f);
  if (problem.c.empty()) return;
  select_gemm<Tile, Precision>(problem, options.batch_invariant, run_if_scratch{on});
}

template <class Tile, class A, class B, class C, class Precision>
std::string name_gemm(const A& a, const B& b, const C& c, const gemm_options<Precision>& options) {
  const auto problem = checked_problem("gemm_kernel_name", a, b, c, options, no_epilogue{});
  std::string name;
  select_gemm<Tile, Precision>(problem, options.batch_invariant, [&](const auto& gemm) {
    name = gemm.name();
    return true;
  });
  return name;
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace detail

inline namespace GRIDSTRIDE_DETAIL_PER_TU {

/// `c = alpha * a b + beta * c`, for matrices or batches in any mix of layouts; a single `a` or `b`
/// serves a whole batch. `a` and `b` hold one type, and `c` that or its `gemm_accumulator_t`. As in
/// BLAS, a `beta` of 0 never reads `c`, and an `alpha` of 0 never reads `a` or `b`. Either operand
/// may be `conjugated`.
///
/// Throws `argument_error` if shapes or counts do not match, `c` overlaps `a`, `b` or itself, or
/// `alpha` or `beta` does not fit the accumulator's type.
template <tile_shape Tile = default_tile, class A, class B, class C>
  requires detail::gemm_operands<A, B, C>
void gemm(const A& a, const B& b, const C& c, const gemm_options<>& options = {},
          const exec& on = {}) {
  detail::run_gemm<Tile>(a, b, c, options, detail::no_epilogue{}, on);
}

// A template, so that `{}` in this place means the options.
template <tile_shape Tile = default_tile, class A, class B, class C, std::convertible_to<exec> Exec>
  requires detail::gemm_operands<A, B, C>
void gemm(const A& a, const B& b, const C& c, const Exec& on) {
  detail::run_gemm<Tile>(a, b, c, gemm_options<>{}, detail::no_epilogue{}, on);
}

/// `c = f(alpha * a b + beta * c, row, col[, batch])`. `f` runs exactly once for each element,
/// after its whole sum.
template <tile_shape Tile = default_tile, class A, class B, class C, class F>
  requires detail::gemm_operands<A, B, C>
void gemm(const A& a, const B& b, const C& c, const gemm_options<>& options,
          const epilogue<F>& last, const exec& on = {}) {
  detail::run_gemm<Tile>(a, b, c, options, last.f, on);
}

template <tile_shape Tile = default_tile, class A, class B, class C, class F>
  requires detail::gemm_operands<A, B, C>
void gemm(const A& a, const B& b, const C& c, const epilogue<F>& last, const exec& on = {}) {
  detail::run_gemm<Tile>(a, b, c, gemm_options<>{}, last.f, on);
}

/// `c = a b` with the sum and product of `ring`, or `c = ring.add(c, a b)` with `accumulate`. The
/// elements may be of any type that it takes; 16-bit floats reach it as `float`.
template <tile_shape Tile = default_tile, class A, class B, class C, class S>
  requires detail::semiring_operands<A, B, C, S>
void gemm(const A& a, const B& b, const C& c, const semiring_options& options, const S& ring,
          const exec& on = {}) {
  const auto problem = detail::checked_semiring_problem(a, b, c, options.accumulate, ring);
  if (!problem.c.empty()) detail::offer_cuda_cores<Tile>(problem, detail::run_if_scratch{on});
}

template <tile_shape Tile = default_tile, class A, class B, class C, class S>
  requires detail::semiring_operands<A, B, C, S>
void gemm(const A& a, const B& b, const C& c, const S& ring, const exec& on = {}) {
  gemm<Tile>(a, b, c, semiring_options{}, ring, on);
}

/// The kernel that `gemm` would run on the current device, for people to read. Names may change
/// between releases.
template <tile_shape Tile = default_tile, class A, class B, class C>
  requires detail::gemm_operands<A, B, C>
std::string gemm_kernel_name(const A& a, const B& b, const C& c,
                             const gemm_options<>& options = {}) {
  return detail::name_gemm<Tile>(a, b, c, options);
}

// The same with `{.precision = precision::tf32}` or `split`. Braces deduce nothing, so each
// precision has overloads of its own.

template <tile_shape Tile = default_tile, class A, class B, class C>
  requires detail::gemm_operands<A, B, C>
void gemm(const A& a, const B& b, const C& c, const gemm_options<precision::tf32_t>& options,
          const exec& on = {}) {
  detail::run_gemm<Tile>(a, b, c, options, detail::no_epilogue{}, on);
}

template <tile_shape Tile = default_tile, class A, class B, class C, class F>
  requires detail::gemm_operands<A, B, C>
void gemm(const A& a, const B& b, const C& c, const gemm_options<precision::tf32_t>& options,
          const epilogue<F>& last, const exec& on = {}) {
  detail::run_gemm<Tile>(a, b, c, options, last.f, on);
}

template <tile_shape Tile = default_tile, class A, class B, class C>
  requires detail::gemm_operands<A, B, C>
std::string gemm_kernel_name(const A& a, const B& b, const C& c,
                             const gemm_options<precision::tf32_t>& options) {
  return detail::name_gemm<Tile>(a, b, c, options);
}

template <tile_shape Tile = default_tile, class A, class B, class C>
  requires detail::gemm_operands<A, B, C>
void gemm(const A& a, const B& b, const C& c, const gemm_options<precision::split_t>& options,
          const exec& on = {}) {
  detail::run_gemm<Tile>(a, b, c, options, detail::no_epilogue{}, on);
}

template <tile_shape Tile = default_tile, class A, class B, class C, class F>
  requires detail::gemm_operands<A, B, C>
void gemm(const A& a, const B& b, const C& c, const gemm_options<precision::split_t>& options,
          const epilogue<F>& last, const exec& on = {}) {
  detail::run_gemm<Tile>(a, b, c, options, last.f, on);
}

template <tile_shape Tile = default_tile, class A, class B, class C>
  requires detail::gemm_operands<A, B, C>
std::string gemm_kernel_name(const A& a, const B& b, const C& c,
                             const gemm_options<precision::split_t>& options) {
  return detail::name_gemm<Tile>(a, b, c, options);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride
