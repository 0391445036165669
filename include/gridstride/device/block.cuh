// Reductions and scans across a block of any size and shape. Every thread calls them. They act as
// barriers and may be called back to back. Operands keep the order of linear thread rank, and are
// never padding. Give `Threads` where the block's size is known: a block of another size then
// traps.
#pragma once

#include <gridstride/device/detail/warp_totals.cuh>
#include <gridstride/device/rank.cuh>
#include <gridstride/device/shared_memory.cuh>
#include <gridstride/device/warp.cuh>

namespace gridstride {

/// The fold of the block's values with the associative `op`, in every thread.
template <int Threads = detail::any_block_size, element T, device_callable Op>
__device__ T block_reduce(T v, Op op) {
  detail::require_block_size<Threads>("block_reduce");
  const detail::warp_context warp = detail::this_warp<Threads>();
  const int warps = detail::ceil_div(detail::block_size<Threads>(), warp_size);
  T* const results = detail::warp_slots<T>();

  v = detail::reduce_warps<Threads>(warp, warp.reduce(v, warp.size, op), warps, op);
  if (warp.index == 0) {
    v = warp.broadcast(v, 0);
    if (warp.lane < warps) results[warp.lane] = v;
  }
  __syncthreads();
  return results[warp.index];
}

/// The fold of the values from thread 0 to this one.
template <int Threads = detail::any_block_size, element T, device_callable Op>
__device__ T block_inclusive_scan(T v, Op op) {
  detail::require_block_size<Threads>("block_inclusive_scan");
  const detail::warp_context warp = detail::this_warp<Threads>();
  v = warp.scan(v, warp.size, op);
  const T* const before = detail::scan_warps<Threads>(warp, v, op);
  return warp.index == 0 ? v : detail::combine(op, *before, v);
}

/// The fold of `init` and the values of the threads before this one. All pass the same `init`.
template <int Threads = detail::any_block_size, element T, detail::converts_to<T> Init,
          device_callable Op>
__device__ T block_exclusive_scan(T v, const Init& init, Op op) {
  detail::require_block_size<Threads>("block_exclusive_scan");
  const detail::warp_context warp = detail::this_warp<Threads>();
  v = warp.scan(v, warp.size, op);
  const T* const before = detail::scan_warps<Threads>(warp, v, op);
  const T first = detail::convert<T>(init);
  return warp.exclusive(v, warp.index == 0 ? first : detail::combine(op, first, *before), op);
}

}  // namespace gridstride
