// The second level of a block collective: warp 0 reduces or scans the totals of all the warps.
#pragma once

#include <gridstride/device/detail/warp_context.cuh>
#include <gridstride/device/rank.cuh>
#include <gridstride/device/shared_memory.cuh>

#include <cstddef>

namespace gridstride::detail {

inline constexpr std::size_t max_collective_bytes = 1024;

/// One slot of shared memory for each warp. Between a collective's two barriers only warp 0 uses
/// the slots. At any other time a warp touches only its own, so collectives can follow each other
/// with no third barrier.
template <class T>
__device__ T* warp_slots() {
  static_assert(sizeof(T) <= max_collective_bytes,
                "gridstride: reductions and scans take elements of at most 1024 bytes");
  constexpr std::size_t slot_bytes = lesser(sizeof(T), max_collective_bytes);
  return static_cast<T*>(static_shared<max_block_threads / warp_size * slot_bytes, alignof(T)>());
}

/// Lane `owner` of each of the first `warps` warps stores its `total`. After a barrier, lane i of
/// warp 0 returns the total of warp i. Every other thread gets its own `total` back.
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

/// Takes each warp's `inclusive` scan, and returns a pointer to the fold of all earlier warps. It
/// is null in warp 0.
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

}  // namespace gridstride::detail
