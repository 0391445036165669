// The functors that CUB is handed.
#pragma once

#include <gridstride/arch/memory.cuh>
#include <gridstride/core/callable.hpp>
#include <gridstride/core/number.hpp>
#include <gridstride/interop/cub/order.cuh>

#include <type_traits>

namespace gridstride::detail {

template <class Key, class Order>
concept radix_sortable =
    real_number<Key> && (std::is_same_v<Order, ascending> || std::is_same_v<Order, descending>);

/// Stands for the values of a sort that has only keys.
struct no_values {};

// A kernel of CUB's that takes one of these functors belongs to this translation unit, as ours do.
// engine.cuh also uses the inner namespace to change how those kernels are launched.
namespace GRIDSTRIDE_DETAIL_PER_TU {
namespace for_cub {

/// States the types of `f`, which CUB asks for on the host and a `__device__` lambda cannot tell.
template <class Result, class Argument, class F>
struct typed_function {
  __device__ Result operator()(const Argument& a) const { return convert<Result>(call(f, a)); }
  __device__ Result operator()(const Argument& a, const Argument& b) const {
    return convert<Result>(call(f, a, b));
  }

  F f;
};

}  // namespace for_cub
}  // namespace GRIDSTRIDE_DETAIL_PER_TU

}  // namespace gridstride::detail
