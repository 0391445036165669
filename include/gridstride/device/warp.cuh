// Reductions and scans across a warp. Every thread of the warp calls them; the last warp of a block
// may be partial. Operands keep the order of the lanes, and are never padding.
#pragma once

#include <gridstride/core/callable.hpp>
#include <gridstride/core/element.hpp>
#include <gridstride/core/number.hpp>
#include <gridstride/device/detail/warp_context.cuh>
#include <gridstride/device/rank.cuh>

namespace gridstride {

/// The fold of the warp's values with the associative `op`, in every lane.
template <element T, device_callable Op>
__device__ T warp_reduce(T v, Op op) {
  const detail::warp_context warp = detail::this_warp();
  return warp.broadcast(warp.reduce(v, warp.size, op), 0);
}

/// The fold of the values from lane 0 to this one.
template <element T, device_callable Op>
__device__ T warp_inclusive_scan(T v, Op op) {
  const detail::warp_context warp = detail::this_warp();
  return warp.scan(v, warp.size, op);
}

/// The fold of `init` and the values of the lanes before this one.
template <element T, detail::converts_to<T> Init, device_callable Op>
__device__ T warp_exclusive_scan(T v, const Init& init, Op op) {
  const detail::warp_context warp = detail::this_warp();
  return warp.exclusive(warp.scan(v, warp.size, op), detail::convert<T>(init), op);
}

}  // namespace gridstride
