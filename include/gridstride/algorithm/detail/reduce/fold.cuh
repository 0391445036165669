// How a thread, a warp and a block fold a contiguous chunk of their input.
#pragma once

#include <gridstride/device/block.cuh>
#include <gridstride/device/detail/fragment.cuh>

namespace gridstride::detail {

/// A running result that starts with no value, since an operator need have no identity.
template <class Reduction>
class running_total {
  using accumulator = typename Reduction::accumulator;

 public:
  /// `next` covers positions after all those added so far.
  __device__ __forceinline__ void add(Reduction& r, const accumulator& next) {
    value_ = started_ ? append(r, value_, next) : next;
    started_ = true;
  }

  /// All zero bytes if nothing was added. That may be shuffled, but must never reach the operator.
  [[nodiscard]] __device__ __forceinline__ const accumulator& value() const { return value_; }

  /// `r(a, b)`, or the cheaper `r.append` of a reduction that can use the order of its operands.
  __device__ __forceinline__ static accumulator append(Reduction& r, const accumulator& a,
                                                       const accumulator& b) {
    if constexpr (requires { r.append(a, b); }) return r.append(a, b);
    else return r(a, b);
  }

 private:
  accumulator value_ = zero_bytes<accumulator>();
  bool started_ = false;
};

/// The fold of `Size` of a thread's items, from `first` on.
template <int Size, class Reduction, int Count, int Width, class... Fragments>
__device__ __forceinline__ typename Reduction::accumulator fold_items(
    Reduction& r, thread_slice<Count, Width> mine, int first, const Fragments&... ins) {
  typename Reduction::accumulator total = r.lift(mine[first], ins[first]...);
  GRIDSTRIDE_UNROLL
  for (int i = first + 1; i < first + Size; ++i)
    total = running_total<Reduction>::append(r, total, r.lift(mine[i], ins[i]...));
  return total;
}

/// Loads a thread's slice and folds it.
template <class Reduction, int Count, int Width, class... Views>
__device__ __forceinline__ typename Reduction::accumulator fold_slice(
    Reduction& r, thread_slice<Count, Width> mine, const Views&... ins) {
  return fold_items<Count * Width>(r, mine, 0, fragment_of<Views, Count, Width>(ins, mine)...);
}

/// For a commutative reduction: `Threads` threads stride over the vectors of `[first, last)`, and
/// this returns the total of thread `rank`. Only the first `last - first` threads have a total.
template <int Threads, int Items, class Reduction, class... Views>
__device__ __forceinline__ typename Reduction::accumulator fold_interleaved(Reduction& r, int rank,
                                                                            index_t first,
                                                                            index_t last,
                                                                            const Views&... ins) {
  constexpr int width = vector_width<Items, typename Views::value_type...>;
  running_total<Reduction> total;
  GRIDSTRIDE_UNROLL_BY(1)
  for (; last - first >= Threads * Items; first += Threads * Items) {
    total.add(
        r, fold_slice(r, thread_slice<Items / width, width>{first + rank * width, Threads * width},
                      ins...));
  }
  GRIDSTRIDE_UNROLL_BY(4)
  for (index_t i = first + rank; i < last; i += Threads)
    total.add(r, fold_slice(r, thread_slice<1, 1>{i, 1}, ins...));
  return total.value();
}

/// For any reduction: returns, in lane 0, the fold of `[first, last)` in order. Adjacent lanes load
/// adjacent vectors so that the loads coalesce, and therefore the warp reduces after every vector.
template <int Items, class Reduction, class... Views>
__device__ __forceinline__ typename Reduction::accumulator fold_in_order(
    Reduction& r, const warp_context& warp, index_t first, index_t last, const Views&... ins) {
  using accumulator = typename Reduction::accumulator;
  constexpr int width = vector_width<Items, typename Views::value_type...>;
  running_total<Reduction> total;
  const auto add_lanes = [&](const accumulator& mine, int count) {
    const accumulator step = warp.reduce(mine, count, r);
    if (warp.lane == 0) total.add(r, step);
  };

  GRIDSTRIDE_UNROLL_BY(1)
  for (; last - first >= warp_size * Items; first += warp_size * Items) {
    const thread_slice<Items / width, width> mine{first + warp.lane * width, warp_size * width};
    const auto add_vectors = [&](const auto&... loaded) {
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < Items; i += width)
        add_lanes(fold_items<width>(r, mine, i, loaded...), warp_size);
    };
    add_vectors(fragment_of<Views, Items / width, width>(ins, mine)...);
  }
  if (first < last) {  // each lane takes a run of what is left
    running_total<Reduction> rest;
    const index_t from = first + warp.lane * Items;
    for (index_t i = from; i < lesser(from + Items, last); ++i)
      rest.add(r, fold_slice(r, thread_slice<1, 1>{i, 1}, ins...));
    add_lanes(rest.value(), static_cast<int>(ceil_div(last - first, Items)));
  }
  return total.value();
}

/// In thread 0, the block's fold of `[first, last)`, which is not empty. A barrier must come
/// between this and the next collective.
template <int Threads, int Items, class Reduction, class... Views>
__device__ __forceinline__ typename Reduction::accumulator reduce_chunk(Reduction& r, index_t first,
                                                                        index_t last,
                                                                        const Views&... ins) {
  const warp_context warp(thread_x(), Threads);
  if constexpr (Reduction::commutative) {
    const auto threads = static_cast<int>(lesser(last - first, Threads));
    const auto mine = fold_interleaved<Threads, Items>(r, thread_x(), first, last, ins...);
    const int lanes = lesser(threads - warp.index * warp_size, warp_size);
    return reduce_warps<Threads>(warp, warp.reduce(mine, lanes, r), ceil_div(threads, warp_size),
                                 r);
  } else {
    const index_t per_warp = ceil_div(last - first, Threads * Items) * warp_size * Items;
    const index_t from = first + warp.index * per_warp;
    const auto mine = fold_in_order<Items>(r, warp, from, lesser(from + per_warp, last), ins...);
    return reduce_warps<Threads>(warp, mine, static_cast<int>(ceil_div(last - first, per_warp)), r);
  }
}

}  // namespace gridstride::detail
