// How a thread, a warp and a block fold a contiguous chunk of their input.
#pragma once

#include <gridstride/algorithm/detail/reduce/packed.cuh>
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

/// A whole slice whose vectors may each straddle a gap, and so are located one by one.
template <int Count, int Width>
struct straddling_slice : thread_slice<Count, Width> {
  static constexpr bool is_whole = false;
};

template <class View, int Count, int Width>
__device__ __forceinline__ fragment_of<View, thread_slice<Count, Width>> load_whole(
    const View& in, const thread_slice<Count, Width>& mine) {
  if constexpr (has_runs<View> && !is_span<View>) return {in, straddling_slice<Count, Width>{mine}};
  else return {in, mine};
}

/// Whether `Reduction` folds whole words of these fragments, whose vectors have `Width` elements.
template <class Reduction, int Width, class... Fragments>
concept folds_packed =
    sizeof...(Fragments) == 1 && (Fragments::is_packed && ...) &&
    requires(Reduction r, packed_vector<typename Fragments::value_type, Width>... v) {
      r.lift_packed(0, v...);
    };

/// The fold of vector `v` of a slice, which is not empty.
template <class Reduction, class Slice, class... Fragments>
__device__ __forceinline__ typename Reduction::accumulator fold_vector(Reduction& r,
                                                                       const Slice& mine, int v,
                                                                       const Fragments&... ins) {
  constexpr int width = Slice::width;
  const index_t first = mine.start(v);
  if constexpr (folds_packed<Reduction, width, Fragments...>) {
    return r.lift_packed(first, packed_vector<typename Fragments::value_type, width>{
                                    ins.vector(v), mine.count(v)}...);
  } else {
    typename Reduction::accumulator total = r.lift(first, ins[v * width]...);
    GRIDSTRIDE_UNROLL
    for (int j = 1; j < width; ++j) {
      if (j < mine.count(v))
        total =
            running_total<Reduction>::append(r, total, r.lift(first + j, ins[v * width + j]...));
    }
    return total;
  }
}

/// The fold of all the items of a whole slice, one after another.
template <class Reduction, int Count, int Width, class... Fragments>
__device__ __forceinline__ typename Reduction::accumulator fold_items(
    Reduction& r, const thread_slice<Count, Width>& mine, const Fragments&... ins) {
  constexpr bool is_packed = folds_packed<Reduction, Width, Fragments...>;
  typename Reduction::accumulator total = fold_vector(r, mine, 0, ins...);
  GRIDSTRIDE_UNROLL
  for (int i = Width; i < Count * Width; i += is_packed ? Width : 1) {
    total = running_total<Reduction>::append(
        r, total,
        is_packed ? fold_vector(r, mine, i / Width, ins...)
                  : r.lift(mine.start(i / Width) + i % Width, ins[i]...));
  }
  return total;
}

/// Adds to `total` the elements `first`, `first + stride` and so on below `last`. They are fewer
/// than a tile, so the time is latency, and many loads go together.
template <int InFlight, class Reduction, class... Views>
__device__ __forceinline__ void add_remainder(Reduction& r, running_total<Reduction>& total,
                                              index_t first, int stride, index_t last,
                                              const Views&... ins) {
  using slice = ragged_slice<InFlight, 1>;
  GRIDSTRIDE_UNROLL_BY(1)
  for (; first < last; first += InFlight * stride) {
    const slice mine{first, stride, static_cast<int>(last - first)};
    const auto add_all = [&](const auto&... loaded) {
      GRIDSTRIDE_UNROLL
      for (int v = 0; v < InFlight; ++v) {
        if (mine.count(v) > 0) total.add(r, fold_vector(r, mine, v, loaded...));
      }
    };
    add_all(fragment_of<Views, slice>(ins, mine)...);
  }
}

/// For a commutative reduction: `Threads` threads stride over the vectors of `[first, last)`, and
/// this returns the total of thread `rank`. Only the first `last - first` threads have a total.
template <int Threads, int Items, class Reduction, class... Views>
__device__ __forceinline__ typename Reduction::accumulator fold_interleaved(Reduction& r, int rank,
                                                                            index_t first,
                                                                            index_t last,
                                                                            const Views&... ins) {
  constexpr int width = vector_width<Items, typename Views::value_type...>;
  using slice = thread_slice<Items / width, width>;
  running_total<Reduction> total;
  GRIDSTRIDE_UNROLL_BY(1)
  for (; last - first >= Threads * Items; first += Threads * Items) {
    const slice mine{first + rank * width, Threads * width};
    total.add(r, fold_items(r, mine, load_whole(ins, mine)...));
  }

  // Other views need several registers to locate each element.
  constexpr int in_flight = lesser(Items, (is_span<Views> && ...) ? 32 : 16);
  add_remainder<in_flight>(r, total, first + rank, Threads, last, ins...);
  return total.value();
}

/// For any reduction: returns, in lane 0, the fold of `[first, last)` in order. Adjacent lanes load
/// adjacent vectors so that the loads coalesce, and therefore the warp reduces after every vector.
template <int Items, class Reduction, class... Views>
__device__ __forceinline__ typename Reduction::accumulator fold_in_order(
    Reduction& r, const warp_context& warp, index_t first, index_t last, const Views&... ins) {
  using accumulator = typename Reduction::accumulator;
  constexpr int width = vector_width<Items, typename Views::value_type...>;
  using slice = thread_slice<Items / width, width>;
  running_total<Reduction> total;
  const auto add_lanes = [&](const accumulator& mine, int count) {
    const accumulator step = warp.reduce(mine, count, r);
    if (warp.lane == 0) total.add(r, step);
  };

  GRIDSTRIDE_UNROLL_BY(1)
  for (; last - first >= warp_size * Items; first += warp_size * Items) {
    const slice mine{first + warp.lane * width, warp_size * width};
    const auto add_vectors = [&](const auto&... loaded) {
      GRIDSTRIDE_UNROLL
      for (int v = 0; v < slice::vectors; ++v)
        add_lanes(fold_vector(r, mine, v, loaded...), warp_size);
    };
    add_vectors(load_whole(ins, mine)...);
  }
  if (first < last) {  // each lane takes a run of what is left
    running_total<Reduction> rest;
    const index_t from = first + warp.lane * Items;
    add_remainder<lesser(Items, 4)>(r, rest, from, 1, lesser(from + Items, last), ins...);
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
