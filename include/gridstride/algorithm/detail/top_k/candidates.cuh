// The entries that may yet be among a block's best k, in shared memory and in no order.
#pragma once

#include <gridstride/algorithm/detail/top_k/radix.cuh>
#include <gridstride/device/detail/warp_totals.cuh>

#include <cstdint>

namespace gridstride::detail {

template <class T, class Op>
__device__ __forceinline__ T all_reduce_lanes(const T& v, Op op) {
  return warp_context(thread_x(), warp_size).all_reduce<warp_size>(v, op);
}

/// In every thread, the fold of a value from each of a power of two of whole warps, with an `op`
/// that ignores repeats. `block_reduce` would take many more registers, to allow for any block. A
/// barrier must come between two calls.
template <class T, class Op>
__device__ __forceinline__ T all_reduce_warps(const T& v, Op op) {
  const int warps = static_cast<int>(blockDim.x / warp_size);
  if (warps == 1) return v;
  T* const slots = warp_slots<T>();
  if (threadIdx.x % warp_size == 0) slots[threadIdx.x / warp_size] = v;
  __syncthreads();
  return all_reduce_lanes(slots[thread_x() & (warps - 1)], op);
}

template <class Entry>
__device__ __forceinline__ int bit_width(Entry x) {
  if constexpr (sizeof(Entry) > 8) {
    const auto high = static_cast<std::uint64_t>(x >> 64);
    return high != 0 ? 64 + bit_width(high) : bit_width(static_cast<std::uint64_t>(x));
  } else {
    return 64 - __clzll(static_cast<long long>(x));
  }
}

struct candidate_counts {
  alignas(16) int histogram[radix_bins];
  int requested;  // slots that warps have asked for
  int size;       // and those that they were given
};

/// Every thread of the block has its own copy of this.
template <class Entry>
class candidate_buffer {
 public:
  /// Empty, after the next barrier. `entries` must have room for one warp's offer past `limit`.
  __device__ __forceinline__ candidate_buffer(Entry* entries, candidate_counts& counts, int limit,
                                              Entry first_threshold)
      : threshold(first_threshold), entries_(entries), counts_(counts), limit_(limit) {
    clear();
  }

  /// Valid from a barrier until the next offer.
  [[nodiscard]] __device__ __forceinline__ int size() const { return counts_.size; }

  /// Appends each of a warp's `entry_at(i)` that reaches the threshold, for `i` below `items`. That
  /// is a multiple of `Step`, and the same in each lane. If the buffer is full, this appends none
  /// and returns false.
  template <int Items, int Step, class EntryAt>
  __device__ __forceinline__ bool offer(int items, EntryAt entry_at) {
    const warp_context warp(thread_x(), warp_size);
    unsigned passed = 0;
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < Items; ++i) {
      if (i % Step == 0 && i >= items) break;
      if (entry_at(i) >= threshold) passed |= 1U << i;
    }
    const int mine = __popc(passed);
    plus add;
    const int through = warp.scan(mine, warp_size, add);
    const int total = warp.broadcast(through, warp_size - 1);
    if (total == 0) return true;

    int first = 0;
    if (warp.lane == 0) {
      first = atomicAdd(&counts_.requested, total);
      if (first < limit_) atomicAdd(&counts_.size, total);
    }
    first = warp.broadcast(first, 0);
    if (first >= limit_) return false;

    // If every entry passes, a run for each lane would put all the lanes in one bank.
    const bool interleaves = total == items * warp_size;
    const int step = interleaves ? warp_size : 1;
    Entry* slot = entries_ + first + (interleaves ? warp.lane : through - mine);
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < Items; ++i) {
      if (i % Step == 0 && i >= items) break;
      const Entry entry = entry_at(i);
      if ((passed >> i & 1U) == 0) continue;
      *slot = entry;
      slot += step;
    }
    return true;
  }

  /// Raises the threshold so that at most `most` entries reach it, the best `k` among them, and
  /// drops the others. The block calls this after a barrier, and it ends with one.
  __device__ __forceinline__ void prune(int k, int most) {
    const int count = size();
    // The survivors are offered again, so they must be few enough that no offer is refused.
    threshold = greater(threshold, radix_select(count, k, lesser(most, limit_)));
    clear();

    // Survivors move only to slots that have been read.
    constexpr int items = 4;
    const int threads = static_cast<int>(blockDim.x);
    for (int first = 0; first < count; first += items * threads) {
      Entry read[items];
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < items; ++i) {
        const int at = first + i * threads + thread_x();
        read[i] = at < count ? entries_[at] : Entry{0};
      }
      __syncthreads();
      offer<items, items>(items, [&](int i) { return read[i]; });
    }
    __syncthreads();
  }

  /// No entry below this is among the best k. It is never zero.
  Entry threshold;

 private:
  struct interval {
    [[nodiscard]] __device__ __forceinline__ bool holds(Entry e) const {
      return low <= e && e <= high;
    }

    Entry low;
    Entry high;
  };

  struct hull {
    __device__ __forceinline__ interval operator()(const interval& a, const interval& b) const {
      return {lesser(a.low, b.low), greater(a.high, b.high)};
    }
  };

  __device__ __forceinline__ void clear() {
    if (thread_x() == 0) counts_.requested = counts_.size = 0;
  }

  template <class F>
  __device__ __forceinline__ void for_each_in(const interval& within, int count, F f) const {
    GRIDSTRIDE_UNROLL_BY(2)
    for (int i = thread_x(); i < count; i += static_cast<int>(blockDim.x)) {
      if (const Entry e = entries_[i]; within.holds(e)) f(e);
    }
  }

  /// A bound that `k` to `most` of the entries reach. Each pass spreads its bins between the least
  /// and the greatest entry that is still in doubt. It thus skips the bits that they share, and one
  /// or two passes are enough however many keys are equal.
  __device__ __forceinline__ Entry radix_select(int count, int k, int most) {
    interval doubt{0, ~Entry{0}};
    for (int above = 0;;) {
      for (int i = thread_x(); i < radix_bins; i += static_cast<int>(blockDim.x))
        counts_.histogram[i] = 0;
      interval seen{~Entry{0}, 0};
      for_each_in(doubt, count, [&](Entry e) { seen = hull{}(seen, {e, e}); });
      seen = all_reduce_warps(all_reduce_lanes(seen, hull{}), hull{});
      __syncthreads();

      const int shift = greater(bit_width(seen.high - seen.low) - radix_bits, 0);
      for_each_in(seen, count, [&](Entry e) {
        atomicAdd(&counts_.histogram[static_cast<int>((seen.high - e) >> shift)], 1);
      });
      __syncthreads();
      const radix_bin<int> bin = find_bin<arch::space::shared>(counts_.histogram, k - above);
      __syncthreads();

      doubt.high = seen.high - (Entry{static_cast<unsigned>(bin.digit)} << shift);
      doubt.low = doubt.high - lesser((Entry{1} << shift) - 1, doubt.high - seen.low);
      above += bin.before;
      if (above + bin.inside <= most) return doubt.low;
    }
  }

  Entry* entries_;
  candidate_counts& counts_;
  int limit_;
};

}  // namespace gridstride::detail
