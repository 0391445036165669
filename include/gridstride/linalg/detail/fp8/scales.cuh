// Chooses how a call's products are summed, and checks its block scales.
#pragma once

#include <gridstride/core/conjugated.hpp>
#include <gridstride/core/detail/overlap.hpp>
#include <gridstride/linalg/block_scaled.hpp>
#include <gridstride/linalg/detail/fp8/accumulation.cuh>

#include <utility>

namespace gridstride::detail {

/// The stored matrices of an operand, without what marks it as conjugated or scaled.
template <class M>
auto stored_operand(const M& m) {
  if constexpr (is_block_scaled<M>) return m.values();
  else return unconjugated(m);
}

template <class M>
using stored_operand_t = decltype(stored_operand(std::declval<M>()));

/// The scales of `m`, which is A or the transpose of B. Throws `argument_error` unless they can
/// work.
template <class M, class Out>
operand_scales checked_scales([[maybe_unused]] const char* call, [[maybe_unused]] const M& m,
                              [[maybe_unused]] const Out& out) {
  if constexpr (is_block_scaled<M>) {
    constexpr index_t most = 1 << 30;
    const auto scales = as_batch(m.scales());
    require(m.block()[1] % operand_scales::k_tile == 0 || m.block()[1] >= m.cols(), call,
            "a scale's block has ", m.block()[1], " elements along K; that must be a multiple of ",
            operand_scales::k_tile, ", or all of K");
    const strided_tensor<const float, 3> all = tensor_of(as_input(scales));
    require(greater(m.rows(), m.cols()) <= most && (all.empty() || all.reach() <= most), call,
            "neither a side of a block-scaled operand nor its scales may span over 2^30 elements");
    require(scales.stride() == 0 || scales.count() <= 1 || as_batch(m.values()).stride() != 0, call,
            "one matrix of values is repeated with different scales");
    require_disjoint(call, scales, out);
    return {all.data,
            static_cast<int>(all.stride_or(0, 0)),
            static_cast<int>(all.stride_or(1, 0)),
            static_cast<int>(all.stride_or(2, 0)),
            static_cast<int>(m.block()[0] >= m.rows() ? most : m.block()[0]),
            static_cast<int>(ceil_div(lesser(m.block()[1], most), operand_scales::k_tile)),
            static_cast<int>(m.rows() - 1)};
  } else {
    return {};
  }
}

template <class A, class B, class Out>
auto checked_accumulation([[maybe_unused]] const char* call, [[maybe_unused]] const A& a,
                          [[maybe_unused]] const B& b, [[maybe_unused]] const Out& out) {
  if constexpr (is_block_scaled<A> || is_block_scaled<B>) {
    return block_scaled_accumulation{
        {}, checked_scales(call, a, out), checked_scales(call, b.transposed(), out)};
  } else if constexpr (float8<typename A::value_type>) {
    return promoted_accumulation{};
  } else {
    return direct_accumulation{};
  }
}

}  // namespace gridstride::detail
