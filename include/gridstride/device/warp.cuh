// Reductions and scans across a warp. Every thread of the warp calls them; the last warp of a block
// may be partial. Operands keep the order of the lanes, and are never padding.
#pragma once

#include <gridstride/core/callable.hpp>
#include <gridstride/core/element.hpp>
#include <gridstride/core/number.hpp>
#include <gridstride/device/rank.cuh>

#include <cstring>

namespace gridstride {
namespace detail {

/// `op(a, b)`, in the type of its operands.
template <class T, class Op>
__device__ __forceinline__ T combine(Op& op, const T& a, const T& b) {
  return convert<T>(call(op, a, b));
}

/// A `T` as the words that shuffles move. Read `value()` only if it came from a lane that had one.
template <class T>
struct shuffled {
  template <class Shuffle>
  __device__ __forceinline__ shuffled(const T& mine, Shuffle shuffle) {
    memcpy(words, static_cast<const void*>(&mine), sizeof(T));
    GRIDSTRIDE_UNROLL
    for (unsigned& word : words) word = shuffle(word);
  }

  [[nodiscard]] __device__ __forceinline__ T value() const { return from_bytes<T>(words); }

  unsigned words[ceil_div(sizeof(T), sizeof(unsigned))] = {};
};

/// The `v` of the lane whose number differs in the bit `distance`, in a whole warp.
template <class T>
__device__ __forceinline__ T from_partner(const T& v, int distance) {
  return shuffled<T>(v, [&](unsigned word) { return __shfl_xor_sync(~0U, word, distance); })
      .value();
}

/// The calling thread's warp.
struct warp_context {
  /// The warp of thread `rank` in a block of `threads`.
  __device__ __forceinline__ warp_context(int rank, int threads)
      : index(rank / warp_size),
        lane(rank % warp_size),
        size(threads % warp_size == 0 ? warp_size
                                      : lesser(threads - index * warp_size, warp_size)) {}

  [[nodiscard]] __device__ __forceinline__ unsigned mask() const {
    return ~0U >> (warp_size - size);
  }

  template <class T>
  [[nodiscard]] __device__ __forceinline__ T broadcast(const T& v, int source) const {
    return shuffled<T>(v, [&](unsigned word) { return __shfl_sync(mask(), word, source); }).value();
  }

  template <class T>
  [[nodiscard]] __device__ __forceinline__ shuffled<T> from_below(const T& v, int distance) const {
    return {v, [&](unsigned word) {
              return __shfl_up_sync(mask(), word, static_cast<unsigned>(distance));
            }};
  }

  template <class T>
  [[nodiscard]] __device__ __forceinline__ shuffled<T> from_above(const T& v, int distance) const {
    return {v, [&](unsigned word) {
              return __shfl_down_sync(mask(), word, static_cast<unsigned>(distance));
            }};
  }

  /// In lane 0, the fold of the first `count` lanes, where `count <= Most`. Runs double in length,
  /// so the operands are always neighbours.
  template <int Most = warp_size, class T, class Op>
  [[nodiscard]] __device__ __forceinline__ T reduce(T v, int count, Op& op) const {
    GRIDSTRIDE_UNROLL
    for (int distance = 1; distance < Most; distance *= 2) {
      const shuffled<T> next = from_above(v, distance);
      if (lane + distance < count) v = combine(op, v, next.value());
    }
    return v;
  }

  /// The inclusive scan of the first `count` lanes.
  template <class T, class Op>
  [[nodiscard]] __device__ __forceinline__ T scan(T v, int count, Op& op) const {
    GRIDSTRIDE_UNROLL
    for (int distance = 1; distance < warp_size; distance *= 2) {
      const shuffled<T> before = from_below(v, distance);
      if (lane >= distance && lane < count) v = combine(op, before.value(), v);
    }
    return v;
  }

  /// Turns this lane's `inclusive` scan into the exclusive one that starts from `first`.
  template <class T, class Op>
  [[nodiscard]] __device__ __forceinline__ T exclusive(const T& inclusive, const T& first,
                                                       Op& op) const {
    const shuffled<T> before = from_below(inclusive, 1);
    return lane == 0 ? first : combine(op, first, before.value());
  }

  int index;
  int lane;
  int size;
};

template <int Threads = any_block_size>
__device__ __forceinline__ warp_context this_warp() {
  return {thread_rank(), block_size<Threads>()};
}

}  // namespace detail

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
