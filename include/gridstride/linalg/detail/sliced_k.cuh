// Sliced-K: several threads of a block each take a slice of one sum.
#pragma once

#include <gridstride/core/detail/arithmetic.hpp>
#include <gridstride/device/shared_memory.cuh>
#include <gridstride/device/warp.cuh>

namespace gridstride::detail {

inline constexpr int sliced_k_threads = 256;

/// A thread's place in a block where each output has `slices` threads, a power of two. Neighbouring
/// threads have neighbouring slices if `KMajor`, and otherwise neighbouring outputs.
template <bool KMajor>
struct sliced_k_thread {
  __device__ explicit sliced_k_thread(int count)
      : slices(count),
        outputs(sliced_k_threads / count),
        slice(KMajor ? thread_x() & (slices - 1) : thread_x() / outputs),
        output(KMajor ? thread_x() / slices : thread_x() & (outputs - 1)) {}

  /// Adds up the slices of each output, into its first thread's `acc`. The whole block calls it,
  /// with shared memory for all its `acc`.
  template <class Acc, int Count>
  __device__ __forceinline__ void reduce(slots<Acc, Count>& acc, Acc* shared) const {
    const int nearest = KMajor ? 1 : outputs;
    const int span = nearest * slices;
    for (int distance = nearest; distance < lesser(span, warp_size); distance *= 2) {
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < Count; ++i) acc[i] = add(acc[i], from_partner(acc[i], distance));
    }
    const int apart = greater(nearest, warp_size);
    if (span <= apart) return;

    Acc* const mine = shared + thread_x();
    __syncthreads();
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < Count; ++i) mine[i * sliced_k_threads] = acc[i];
    __syncthreads();
    GRIDSTRIDE_UNROLL_BY(1)
    for (int other = apart; slice == 0 && other < span; other += apart) {
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < Count; ++i) acc[i] = add(acc[i], mine[i * sliced_k_threads + other]);
    }
  }

  template <class Acc, int Count>
  __device__ __forceinline__ void reduce(slots<Acc, Count>& acc) const {
    reduce(acc, static_cast<Acc*>(
                    static_shared<bytes_of<Acc>(Count * sliced_k_threads), alignof(Acc)>()));
  }

  int slices;
  int outputs;
  int slice;
  int output;
};

/// The least power of two that is at least `n`, up to `most`.
inline int threads_for(index_t n, int most) {
  int threads = 1;
  while (threads < n && threads < most) threads *= 2;
  return threads;
}

}  // namespace gridstride::detail
