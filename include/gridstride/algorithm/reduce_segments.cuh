// Reductions of segments of any lengths. Blocks take equal tiles of the elements and scan them, and
// a segment's result is the scan at its last element.
#pragma once

#include <gridstride/algorithm/detail/scan/kernel.cuh>
#include <gridstride/core/detail/overlap.hpp>
#include <gridstride/core/operators.hpp>
#include <gridstride/core/range.hpp>
#include <gridstride/device/grid_stride.cuh>

#include <concepts>
#include <cstdint>

namespace gridstride {
namespace detail {

template <class R>
concept offset_range = range_argument<R> && std::integral<range_value_t<R>>;

/// Only the device sees the offsets, so nothing here may leave its bounds if they are wrong.
template <class Acc, class In, class Offsets, class Out, class Op>
struct segment_reduction {
  using accumulator = Acc;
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
  /// `from` and `to` count from the tile's first element. Where most are empty it searches.
  template <class Tile, class Visit>
  __device__ __forceinline__ void for_each_segment(index_t first, int count, Visit visit) const {
    const index_t low = first_segments[first / Tile::size];
    const index_t high = lesser(first_segments[first / Tile::size + 1] + 1, out.size());
    const bool searches = high - low > 8 * Tile::size;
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
  __device__ __forceinline__ scan_place stage(const Tile& tile, index_t first, int count) const {
    __shared__ unsigned heads[static_cast<std::size_t>(Tile::threads)];
    const index_t segment = first_segments[first / Tile::size];
    const index_t begin = start(0);
    const index_t end = start(out.size());
    tile.load(in, first, count);
    const index_t origin = segment < out.size() ? lesser(start(segment), first) : first;

    // An element outside every segment stands alone, so that `op` never sees it.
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
  span<index_t> first_segments;  // for each tile and one more, the first that ends after its start
};

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Finds each tile's first segment, and gives empty segments their result.
template <class Job>
__global__ void prepare_segments_kernel(const Job job, const int tile_size) {
  begin_kernel();
  for (const index_t i : grid_stride(job.first_segments.size() + job.out.size())) {
    const index_t segment = i - job.first_segments.size();
    if (segment < 0) job.first_segments[i] = job.search(i * tile_size, 0, job.out.size());
    else if (job.start(segment) >= job.start(segment + 1)) job.write(segment, job.init);
  }
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace detail

inline namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Sets `out[s]` to the fold of `init` and the elements from `offsets[s]` up to `offsets[s + 1]`.
/// The offsets ascend and lie within `in`; if not, `out` is unspecified, and nothing else is
/// written. Throws `argument_error` unless there is one more of them than results, or if `out`
/// overlaps an input.
template <tile_shape Tile = default_tile, detail::range_argument In, detail::offset_range Offsets,
          detail::range_argument Out, element Init, device_callable Op>
void reduce_segments(In&& in, Offsets&& offsets, Out&& out, Init init, Op op, const exec& on = {}) {
  constexpr const char* call = "reduce_segments";
  using accumulator = accumulator_t<range_value_t<In>, Init, range_value_t<Out>>;
  using job_type =
      detail::segment_reduction<accumulator, view_t<In>, view_t<Offsets>, view_t<Out>, Op>;
  job_type job{view_of(in), view_of(offsets), view_of(out), op, detail::convert<accumulator>(init),
               {}};
  detail::require_writable<view_t<Out>>();
  detail::require(
      job.offsets.size() == job.out.size() + 1 || (job.offsets.empty() && job.out.empty()), call,
      "there are ", job.offsets.size(), " offsets for ", job.out.size(),
      " results; there must be one more");
  detail::require_distinct_elements(call, job.out);
  detail::require_disjoint(call, job.in, job.out);
  detail::require_disjoint(call, job.offsets, job.out);
  if (job.out.empty()) return;

  detail::require_scan_fits<Tile, job_type>(call);
  constexpr int threads = 256;
  constexpr int tile_size = detail::scan_tiling<Tile, accumulator>::size;
  const index_t marks = detail::ceil_div(job.size(), tile_size) + 1;
  const detail::allocation memory = detail::scratch(detail::bytes_of<index_t>(marks), on);
  job.first_segments = {static_cast<index_t*>(memory.data()), marks};
  detail::enqueue(call, detail::prepare_segments_kernel<job_type>,
                  detail::ceil_div(marks + job.out.size(), threads), threads, 0, on, job,
                  tile_size);
  detail::run_scan<Tile>(call, job, on);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride
