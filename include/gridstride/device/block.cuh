// Reductions and scans across a block of any size and shape. Every thread calls them. They act as
// barriers and may be called back to back. Operands keep the order of linear thread rank, and are
// never padding. Give `Threads` where the block's size is known: it must then be exact.
#pragma once

#include <gridstride/device/rank.cuh>
#include <gridstride/device/shared_memory.cuh>
#include <gridstride/device/warp.cuh>

#include <cstddef>

namespace gridstride {
namespace detail {

inline constexpr std::size_t max_collective_bytes = 1024;

/// One `T` of shared memory for each warp. Between a collective's two barriers warp 0 has them all;
/// at any other time a warp touches only its own, so the next collective needs no third barrier.
template <class T>
__device__ T* warp_slots() {
  static_assert(sizeof(T) <= max_collective_bytes,
                "gridstride: reductions and scans take elements of at most 1024 bytes");
  constexpr std::size_t slot_bytes = lesser(sizeof(T), max_collective_bytes);
  return static_cast<T*>(static_shared<max_block_threads / warp_size * slot_bytes, alignof(T)>());
}

/// Posts `total`, which lane `owner` of each of the first `warps` warps holds. Then, in warp 0,
/// returns warp i's in lane i; all other threads get their own `total` back.
template <class T>
__device__ __forceinline__ T gather_totals(const warp_context& warp, const T& total, int owner,
                                           int warps) {
  T* const totals = warp_slots<T>();
  __syncwarp(warp.mask());  // the other lanes may still be reading the last collective's result
  if (warp.lane == owner && warp.index < warps) totals[warp.index] = total;
  __syncthreads();
  return warp.index == 0 && warp.lane < warps ? totals[warp.lane] : total;
}

/// In thread 0, the fold of the `total` in lane 0 of each of the first `warps` warps. A barrier
/// must come between this and the next collective.
template <int Threads, class T, class Op>
__device__ __forceinline__ T reduce_warps(const warp_context& warp, const T& total, int warps,
                                          Op& op) {
  constexpr int most_warps = Threads == any_block_size ? warp_size : ceil_div(Threads, warp_size);
  const T gathered = gather_totals(warp, total, 0, warps);
  return warp.index == 0 ? warp.reduce<most_warps>(gathered, warps, op) : gathered;
}

/// Given each warp's `inclusive` scan, points to the fold of the warps before this one; null in
/// warp 0.
template <int Threads, class T, class Op>
__device__ __forceinline__ const T* scan_warps(const warp_context& warp, const T& inclusive,
                                               Op& op) {
  const int warps = ceil_div(block_size<Threads>(), warp_size);
  const T gathered = gather_totals(warp, inclusive, warp.size - 1, warps);
  if (warp.index == 0) {
    const T running = warp.scan(gathered, warps - 1, op);
    __syncwarp(warp.mask());
    if (warp.lane + 1 < warps) warp_slots<T>()[warp.lane + 1] = running;
  }
  __syncthreads();
  return warp.index == 0 ? nullptr : warp_slots<T>() + warp.index;
}

}  // namespace detail

/// The fold of the block's values with the associative `op`, in every thread.
template <int Threads = detail::any_block_size, element T, device_callable Op>
__device__ T block_reduce(T v, Op op) {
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
  const detail::warp_context warp = detail::this_warp<Threads>();
  v = warp.scan(v, warp.size, op);
  const T* const before = detail::scan_warps<Threads>(warp, v, op);
  return warp.index == 0 ? v : detail::combine(op, *before, v);
}

/// The fold of `init` and the values of the threads before this one. All pass the same `init`.
template <int Threads = detail::any_block_size, element T, detail::converts_to<T> Init,
          device_callable Op>
__device__ T block_exclusive_scan(T v, const Init& init, Op op) {
  const detail::warp_context warp = detail::this_warp<Threads>();
  v = warp.scan(v, warp.size, op);
  const T* const before = detail::scan_warps<Threads>(warp, v, op);
  const T first = detail::convert<T>(init);
  return warp.exclusive(v, warp.index == 0 ? first : detail::combine(op, first, *before), op);
}

}  // namespace gridstride
