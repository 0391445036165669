// `reduce_segments` as a segmented scan. Blocks take equal tiles of the elements, which balances
// the load whatever the segments' lengths, and a segment's result is the scan at its last element.
#pragma once

#include <gridstride/algorithm/detail/scan/kernel.cuh>
#include <gridstride/device/grid_stride.cuh>

#include <cstddef>
#include <cstdint>

namespace gridstride::detail {

/// The host cannot check the offsets, so every access here must stay in bounds even if they are
/// wrong.
template <class Acc, class In, class Offsets, class Out, class Op>
struct segment_reduction {
  using accumulator = Acc;
  using cell = Acc;
  static constexpr int most_items = 32;
  static constexpr bool has_few_heads = false;
  static constexpr bool exclusive = false;
  static constexpr bool seeded = false;

  [[nodiscard]] __host__ __device__ index_t size() const { return in.size(); }
  [[nodiscard]] __device__ index_t start(index_t segment) const {
    return lesser(greater(static_cast<index_t>(offsets[segment]), 0), size());
  }

  /// The first segment from `low` that ends after element `i`, or else `high`.
  [[nodiscard]] __device__ index_t search(index_t i, index_t low, index_t high) const {
    while (low < high) {
      const index_t middle = low + (high - low) / 2;
      if (start(middle + 1) > i) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  /// The block calls `visit(segment, from, to)` for each segment that has elements in the tile;
  /// `from` and `to` count from the tile's first element. Where most segments are empty, it
  /// searches for each element's segment instead of visiting them all.
  template <class Tile, class Visit>
  __device__ __forceinline__ void for_each_segment(index_t first, int count, Visit visit) const {
    const index_t low = first_segments[first / Tile::size];
    const index_t high = lesser(first_segments[first / Tile::size + 1] + 1, out.size());
    const bool searches = high - low > scan_tuning<Acc>::segments::search_ratio * Tile::size;
    GRIDSTRIDE_UNROLL_BY(1)
    for (int i = thread_x(); i < (searches ? count : high - low); i += Tile::threads) {
      const index_t segment = searches ? search(first + i, low, high - 1) : low + i;
      const index_t from = start(segment) - first;
      const index_t to = start(segment + 1) - first;
      if (greater(from, 0) < lesser(to, count) && (!searches || greater(from, 0) == i))
        visit(segment, from, to);
    }
  }

  template <class Tile>
  __device__ __forceinline__ tile_segments stage(const Tile& tile, index_t first, int count) const {
    static_assert(Tile::items <= most_items,
                  "gridstride: a scan's tile has at most 32 items per thread");
    __shared__ unsigned heads[static_cast<std::size_t>(Tile::threads)];
    const index_t segment = first_segments[first / Tile::size];
    const index_t begin = start(0);
    const index_t end = start(out.size());
    tile.load(in, first, count);
    const index_t origin = segment < out.size() ? lesser(start(segment), first) : first;

    // Each element outside every segment gets a head flag, so that `op` never sees it.
    const auto mine_before = [&](index_t i) {
      const index_t mine = lesser(greater(i - first - thread_x() * Tile::items, 0), Tile::items);
      return static_cast<unsigned>((std::uint64_t{1} << mine) - 1);
    };
    heads[thread_x()] = mine_before(begin) | (mine_before(size()) & ~mine_before(end));
    __syncthreads();

    bool ends = false;
    for_each_segment<Tile>(first, count, [&](index_t /*segment*/, index_t from, index_t to) {
      if (from >= 0) atomicOr(heads + from / Tile::items, 1U << from % Tile::items);
      ends = ends || to <= count;
    });
    const bool has_results = __syncthreads_or(ends ? 1 : 0) != 0;
    return {origin, heads[thread_x()], has_results};
  }

  template <class Tile>
  __device__ __forceinline__ void finish(const Tile& tile, index_t first, int count) {
    for_each_segment<Tile>(first, count, [&](index_t segment, index_t /*from*/, index_t to) {
      if (to <= count) write(segment, combine(op, init, tile[static_cast<int>(to) - 1]));
    });
  }

  __device__ void write(index_t segment, const Acc& value) const {
    out[segment] = convert<typename Out::value_type>(value);
  }

  In in;
  Offsets offsets;
  Out out;
  Op op;
  Acc init;
  // For each tile boundary, the first segment that ends after it.
  span<index_t> first_segments;
};

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Finds each tile's first segment, and gives empty segments their result.
template <class Problem>
__global__ void prepare_segments_kernel(const Problem problem, const int tile_size) {
  begin_kernel();
  for (const index_t i : grid_stride(problem.first_segments.size() + problem.out.size())) {
    const index_t segment = i - problem.first_segments.size();
    if (segment < 0)
      problem.first_segments[i] = problem.search(i * tile_size, 0, problem.out.size());
    else if (problem.start(segment) >= problem.start(segment + 1))
      problem.write(segment, problem.init);
  }
}

/// For views that have been checked.
template <class Tile, class In, class Offsets, class Out, class Acc, class Op>
void run_segment_reduction(const char* call, const In& in, const Offsets& offsets, const Out& out,
                           const Acc& init, const Op& op, const exec& on) {
  using problem_type = segment_reduction<Acc, In, Offsets, Out, Op>;
  constexpr int threads = scan_tuning<Acc>::segments::setup_threads;
  constexpr int tile_size = scan_tiling<Tile, problem_type>::size;
  if (out.empty()) return;
  require_scan_fits<Tile, problem_type>(call);

  const index_t boundaries = ceil_div(in.size(), tile_size) + 1;
  const allocation memory = scratch(bytes_of<index_t>(boundaries), on);
  const problem_type problem{in, offsets, out,
                             op, init,    {static_cast<index_t*>(memory.data()), boundaries}};
  enqueue(call, prepare_segments_kernel<stub::arg<problem_type>>,
          ceil_div(boundaries + out.size(), threads), threads, 0, on, problem, tile_size);
  run_scan<Tile>(call, problem, on);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU

}  // namespace gridstride::detail
