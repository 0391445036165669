// The product of matrices that the ranks hold by rows.
#pragma once

#include <gridstride/interop/mpi/detail/ring_gemm.cuh>

#include <concepts>

namespace gridstride::mpi {
inline namespace GRIDSTRIDE_DETAIL_PER_TU {

/// `C = alpha * A B + beta * C`, where `a`, `b` and `c` are this rank's rows of each, in any
/// layouts. A and C are split alike, and B in any way. Scratch is two panels of B, a copy of `b`
/// unless its rows are packed, and accumulators for `c` if it is narrower than they are.
template <class A, class B, class C>
  requires detail::split_gemm_operands<A, B, C>
void gemm(const communicator& comm, const A& a, const B& b, const C& c,
          const gemm_options<>& chosen = {}, const exec& on = {}) {
  detail::gemm_across_ranks(comm, a, b, c, chosen, on);
}

// These mirror the overloads of `gridstride::gemm`, and for its reasons.

template <class A, class B, class C, std::convertible_to<exec> Exec>
  requires detail::split_gemm_operands<A, B, C>
void gemm(const communicator& comm, const A& a, const B& b, const C& c, const Exec& on) {
  detail::gemm_across_ranks(comm, a, b, c, gemm_options<>{}, on);
}

template <class A, class B, class C>
  requires detail::split_gemm_operands<A, B, C>
void gemm(const communicator& comm, const A& a, const B& b, const C& c,
          const gemm_options<precision::tf32_t>& chosen, const exec& on = {}) {
  detail::gemm_across_ranks(comm, a, b, c, chosen, on);
}

template <class A, class B, class C>
  requires detail::split_gemm_operands<A, B, C>
void gemm(const communicator& comm, const A& a, const B& b, const C& c,
          const gemm_options<precision::split_t>& chosen, const exec& on = {}) {
  detail::gemm_across_ranks(comm, a, b, c, chosen, on);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::mpi
