// The kernel behind every reduction of a range. Each block reduces a chunk, and the last one to
// finish reduces their results in order. Chunks depend on the size, the types and the tile alone,
// so the result has the same bits on every GPU, whatever the timing or the alignment.
#pragma once

#include <gridstride/algorithm/detail/elementwise.cuh>
#include <gridstride/core/detail/overlap.hpp>
#include <gridstride/device/block.cuh>
#include <gridstride/device/detail/fragment.cuh>
#include <gridstride/runtime/detail/workspace.hpp>
#include <gridstride/runtime/launch.cuh>

#include <cstddef>

namespace gridstride::detail {

template <class... Views>
struct reduce_tuning {
  // 128 bytes of loads in flight for each thread keep memory busy.
  static constexpr std::size_t item_bytes = (sizeof(typename Views::value_type) + ...);
  using type = tile<256, power_of_two_factor(32, static_cast<int>(128 / item_bytes))>;

  // Several waves on any GPU, which evens out its SMs, yet few enough for one block to finish
  // quickly.
  static constexpr index_t max_blocks = 4096;

  // One block reads this many tiles sooner than several could, and then meet.
  static constexpr index_t lone_tiles = 2;
};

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

  /// Zero bytes if nothing was added: good for a shuffle, but never an operand.
  [[nodiscard]] __device__ __forceinline__ const accumulator& value() const { return value_; }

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
__device__ __forceinline__ typename Reduction::accumulator fold_items(Reduction& r,
                                                                      share<Count, Width> mine,
                                                                      int first,
                                                                      const Fragments&... ins) {
  typename Reduction::accumulator total = r.lift(mine[first], ins[first]...);
  GRIDSTRIDE_UNROLL
  for (int i = first + 1; i < first + Size; ++i)
    total = running_total<Reduction>::append(r, total, r.lift(mine[i], ins[i]...));
  return total;
}

/// The fold of the elements of one thread's share.
template <class Reduction, int Count, int Width, class... Views>
__device__ __forceinline__ typename Reduction::accumulator fold_share(Reduction& r,
                                                                      share<Count, Width> mine,
                                                                      const Views&... ins) {
  return fold_items<Count * Width>(r, mine, 0, fragment_of<Views, Count, Width>(ins, mine)...);
}

/// For a commutative reduction: `Team` threads take vectors of `[first, last)` in turn, and this is
/// the total of thread `rank`. The first `min(Team, last - first)` threads have one.
template <int Team, int Items, class Reduction, class... Views>
__device__ __forceinline__ typename Reduction::accumulator fold_interleaved(Reduction& r, int rank,
                                                                            index_t first,
                                                                            index_t last,
                                                                            const Views&... ins) {
  constexpr int width = vector_width<Items, typename Views::value_type...>;
  running_total<Reduction> total;
  GRIDSTRIDE_UNROLL_BY(1)
  for (; last - first >= Team * Items; first += Team * Items) {
    total.add(
        r, fold_share(r, share<Items / width, width>{first + rank * width, Team * width}, ins...));
  }
  GRIDSTRIDE_UNROLL_BY(4)
  for (index_t i = first + rank; i < last; i += Team)
    total.add(r, fold_share(r, share<1, 1>{i, 1}, ins...));
  return total.value();
}

/// For any reduction: in lane 0, the fold of `[first, last)` in order. The lanes take vectors in
/// turn, so that the loads coalesce, and so must combine after each.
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
    const share<Items / width, width> mine{first + warp.lane * width, warp_size * width};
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
      rest.add(r, fold_share(r, share<1, 1>{i, 1}, ins...));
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

/// `Reduction`, over elements that are already its partial results.
template <class Reduction>
struct of_partials {
  using accumulator = typename Reduction::accumulator;
  static constexpr bool commutative = Reduction::commutative;

  __device__ accumulator lift(index_t /*i*/, const accumulator& partial) const { return partial; }
  __device__ accumulator operator()(const accumulator& a, const accumulator& b) {
    return inner(a, b);
  }

  Reduction& inner;
};

/// Whether this block is the last of the grid to get here, and so can see what thread 0 of every
/// other wrote before. It leaves `*arrivals` zero again.
__device__ __forceinline__ bool is_last_block(unsigned* arrivals) {
  bool last = false;
  if (thread_x() == 0) {
    __threadfence();
    last = atomicInc(arrivals, gridDim.x - 1) == gridDim.x - 1;
    if (last) __threadfence();
  }
  return __syncthreads_or(last ? 1 : 0) != 0;
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

template <class Tiling, class Reduction, class Out, class... Views>
__global__ void __launch_bounds__(Tiling::threads)
    reduce_kernel(index_t n, index_t chunk, Reduction r, Out* result,
                  typename Reduction::accumulator* partials, unsigned* arrivals, Views... ins) {
  using accumulator = typename Reduction::accumulator;
  begin_kernel();
  if (n == 0) {
    if (thread_x() == 0) *result = convert<Out>(r.finish());
    return;
  }

  const index_t first = blockIdx.x * chunk;
  accumulator total = reduce_chunk<Tiling::threads, Tiling::items>(
      r, first, first + lesser(chunk, n - first), ins...);
  if (gridDim.x > 1) {
    if (thread_x() == 0) partials[blockIdx.x] = total;
    if (!is_last_block(arrivals)) return;
    of_partials<Reduction> outer{r};
    constexpr int items = power_of_two_factor(8, static_cast<int>(64 / sizeof(accumulator)));
    total = reduce_chunk<Tiling::threads, items>(outer, 0, gridDim.x,
                                                 span<const accumulator>(partials, gridDim.x));
  }
  if (thread_x() == 0) *result = convert<Out>(r.finish(total));
}

/// Enqueues `*result = r(in, more...)`, over views of one size.
template <class Tile, class Reduction, class Out, class View, class... More>
void run_reduction(const char* call, const exec& on, const Reduction& r, Out* result,
                   const View& in, const More&... more) {
  using accumulator = typename Reduction::accumulator;
  using tuning = reduce_tuning<View, More...>;
  using tiling = linear_tiling<tile_or_t<Tile, typename tuning::type>>;
  require(result != nullptr, call, "the result pointer is null");
  require_disjoint(call, in, span(result, 1));
  (require_disjoint(call, more, span(result, 1)), ...);

  const auto launch = [&](index_t blocks, index_t chunk, accumulator* partials,
                          unsigned* arrivals) {
    enqueue(call, reduce_kernel<tiling, Reduction, Out, View, More...>, blocks, tiling::threads, 0,
            on, in.size(), chunk, r, result, partials, arrivals, in, more...);
  };
  const index_t tiles = ceil_div(in.size(), tiling::size);
  if (tiles <= tuning::lone_tiles) return launch(1, in.size(), nullptr, nullptr);

  constexpr auto room = static_cast<index_t>(stream_workspace::data_bytes / sizeof(accumulator));
  const index_t chunk = ceil_div(tiles, lesser(tuning::max_blocks, room)) * tiling::size;
  const index_t blocks = ceil_div(in.size(), chunk);
  const workspace scratch(bytes_of<accumulator>(blocks), on);
  launch(blocks, chunk, scratch.data<accumulator>(), scratch.counters());
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
