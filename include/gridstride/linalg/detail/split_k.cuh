// Sums over K that several threads share, or several blocks.
#pragma once

#include <gridstride/core/detail/arithmetic.hpp>
#include <gridstride/core/matrix.hpp>
#include <gridstride/device/shared_memory.cuh>
#include <gridstride/device/warp.cuh>
#include <gridstride/runtime/launch.cuh>

namespace gridstride::detail {

inline constexpr int shared_sum_threads = 256;

/// A thread's place in a block where `k_threads` share each sum. Neighbours follow the memory.
template <bool AlongK>
struct sharing_thread {
  __device__ explicit sharing_thread(int sharing)
      : k_threads(sharing),
        row_threads(shared_sum_threads / sharing),
        k(AlongK ? thread_x() & (k_threads - 1) : thread_x() / row_threads),
        row(AlongK ? thread_x() / k_threads : thread_x() & (row_threads - 1)) {}

  /// Adds up the sums of the threads that share them, into the first's. The whole block calls it.
  template <class Acc, int Count>
  __device__ __forceinline__ void gather(slots<Acc, Count>& sums) const {
    constexpr int threads = shared_sum_threads;
    const int nearest = AlongK ? 1 : row_threads;
    const int span = nearest * k_threads;
    for (int distance = nearest; distance < lesser(span, warp_size); distance *= 2) {
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < Count; ++i) sums[i] = add(sums[i], from_partner(sums[i], distance));
    }
    const int apart = greater(nearest, warp_size);
    if (span <= apart) return;

    Acc* const mine =
        static_cast<Acc*>(static_shared<bytes_of<Acc>(Count * threads), alignof(Acc)>()) +
        thread_x();
    __syncthreads();
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < Count; ++i) mine[i * threads] = sums[i];
    __syncthreads();
    GRIDSTRIDE_UNROLL_BY(1)
    for (int other = apart; k == 0 && other < span; other += apart) {
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < Count; ++i) sums[i] = add(sums[i], mine[i * threads + other]);
    }
  }

  int k_threads;
  int row_threads;
  int k;
  int row;
};

/// The least power of two that is at least `n`, up to `most`.
inline int threads_for(index_t n, int most) {
  int threads = 1;
  while (threads < n && threads < most) threads *= 2;
  return threads;
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

template <class Acc, class Finish>
__global__ void __launch_bounds__(shared_sum_threads)
    join_pieces_kernel(const row_major_view<Acc> pieces, const int k_threads, const Finish finish) {
  const sharing_thread<false> me(k_threads);
  const index_t i = index_t{blockIdx.x} * me.row_threads + me.row;
  slots<Acc> sum;
  sum[0] = convert<Acc>(0);
  begin_kernel();
  for (index_t piece = me.k; i < pieces.cols() && piece < pieces.rows(); piece += k_threads)
    sum[0] = add(sum[0], pieces(piece, i));
  me.gather(sum);
  if (me.k == 0 && i < pieces.cols()) finish(sum[0], i);
}

/// Calls `finish(sum, i)` with the sum of each column of `pieces`, added in a fixed order.
template <class Acc, class Finish>
void join_pieces(const char* call, row_major_view<Acc> pieces, const Finish& finish,
                 const exec& on) {
  constexpr int threads = shared_sum_threads;
  const int k_threads = threads_for(pieces.rows() / 4, threads / threads_for(pieces.cols(), 8));
  enqueue(call, join_pieces_kernel<Acc, Finish>, ceil_div(pieces.cols(), threads / k_threads),
          threads, 0, on, pieces, k_threads, finish);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
