// The single pass behind scans of ranges and of rows, and behind reductions of segments. Its `Job`
// says what to scan, as one sequence in segments, and what to do with the result:
//
//   accumulator, op
//   exclusive, seeded            whether a result leaves out its element, and starts from `init`
//   size()                       of the sequence
//   stage(tile, first, count)    loads elements into a `scan_tile`, and returns its `scan_place`
//   finish(tile, first, count)   takes the results from it
#pragma once

#include <gridstride/algorithm/detail/elementwise.cuh>
#include <gridstride/algorithm/detail/scan/look_back.cuh>
#include <gridstride/algorithm/detail/scan/tile.cuh>
#include <gridstride/arch/target.cuh>
#include <gridstride/device/block.cuh>
#include <gridstride/runtime/detail/workspace.hpp>
#include <gridstride/runtime/launch.cuh>

#include <cstddef>
#include <cstdint>

namespace gridstride::detail {

template <class Acc>
struct scan_tuning {
  static_assert(sizeof(Acc) <= max_collective_bytes,
                "gridstride: reductions and scans take elements of at most 1024 bytes");

  // A tile spends much of its life waiting, so SMs must be nearly full of them to keep memory busy.
  using type = tile<sizeof(Acc) <= 128 ? 256 : 32,
                    power_of_two_factor(32, static_cast<int>(128 / sizeof(Acc)))>;
  static constexpr int resident_threads = sizeof(Acc) == 4 ? 1280 : 512;

  // What three levels of posts can serve, within 768 KiB. Longer inputs take several launches.
  static constexpr int most_tiles =
      power_of_two_factor(1 << 15, static_cast<int>((768 << 10) / sizeof(scan_post<Acc>)));
};

/// Where a tile stands among the segments.
struct scan_place {
  index_t origin;       // of the segment that holds its first element
  std::uint32_t heads;  // a bit for each of this thread's elements that starts a segment
  bool has_results = true;
};

/// One launch's part of a scan.
template <class Acc>
struct scan_pass {
  index_t first;
  scan_tree<Acc> tree;
  unsigned* counters;  // of tiles that have started, and of those that have finished
  bool cleans;         // whether the counters and posts must be left at zero
  const Acc* carry;    // the total before `first`, or null
  Acc* next_carry;     // or null
};

/// The fold of the runs of the threads before this one. `total` becomes that of them all.
template <int Threads, class Acc, class Op>
__device__ __forceinline__ scan_run<Acc> scan_threads(scan_run<Acc>& total, Op& op) {
  using run = scan_run<Acc>;
  constexpr int warps = Threads / warp_size;
  __shared__ raw_storage<run, warps> storage;
  run* const totals = storage.data();
  const auto join = [&](const run& a, const run& b) { return a.then(b, op); };
  const warp_context warp(thread_x(), Threads);
  const run inclusive = warp.scan(total, warp_size, join);
  if (warp.lane == warp_size - 1) totals[warp.index] = inclusive;
  __syncthreads();

  const run of_warps = warp.scan(warp.lane < warps ? totals[warp.lane] : run::none(), warps, join);
  total = warp.broadcast(of_warps, warps - 1);
  const run before = warp.broadcast(of_warps, greater(warp.index - 1, 0));
  return warp.exclusive(inclusive, warp.index == 0 ? run::none() : before, join);
}

/// Tiles go to blocks in the order in which those start, so a block waits only for running ones.
__device__ __forceinline__ int take_tile(unsigned* started) {
  __shared__ unsigned tile;
  if (gridDim.x == 1) return 0;
  if (thread_x() == 0) tile = atomicInc(started, gridDim.x - 1);
  __syncthreads();
  return static_cast<int>(tile);
}

/// The last block to get here zeroes the posts. A barrier has followed this block's last look.
template <class Acc>
__device__ __forceinline__ void clean_up(const scan_pass<Acc>& pass) {
  if (!pass.cleans || thread_x() >= warp_size) return;
  unsigned finished = 0;
  if (thread_x() == 0) {
    __threadfence();
    finished = atomicInc(pass.counters + 1, gridDim.x - 1);
    __threadfence();
  }
  __syncwarp();
  if (__shfl_sync(~0U, finished, 0) != gridDim.x - 1) return;
  for (int i = thread_x(); i < pass.tree.first_post(pass.tree.levels); i += warp_size)
    pass.tree.posts[i] = {};
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

template <class Tiling, class Job, class Acc>
__global__ void __launch_bounds__(Tiling::threads,
                                  greater(lesser(scan_tuning<Acc>::resident_threads,
                                                 arch::max_resident_threads) /
                                              greater(Tiling::threads, 128),
                                          1)) scan_kernel(Job job, const scan_pass<Acc> pass) {
  using run = scan_run<Acc>;
  const scan_tile<Acc, Tiling> elements;
  begin_kernel();
  const int tile = take_tile(pass.counters);
  const index_t first = pass.first + index_t{tile} * Tiling::size;
  const auto count = static_cast<int>(lesser(job.size() - first, Tiling::size));
  const scan_place place = job.stage(elements, first, count);
  __syncthreads();

  run total = elements.template sweep<false, false>(run::none(), place.heads, count, job.op);
  const run in_tile = scan_threads<Tiling::threads>(total, job.op);
  if (thread_x() == 0 && gridDim.x > 1) pass.tree.post(tile, total);

  if (place.has_results || pass.tree.ends_group(tile)) {
    const auto origin = static_cast<int>(greater(place.origin - pass.first, 0) / Tiling::size);
    run before = pass.tree.template look_back<Tiling::threads>(tile, origin, total, job.op);
    if (pass.carry != nullptr && place.origin < pass.first)
      before = run{*pass.carry, run::kind::open}.then(before, job.op);
    if (pass.next_carry != nullptr && thread_x() == 0 && tile == pass.tree.tiles - 1)
      *pass.next_carry = before.then(total, job.op).value;
    if constexpr (Job::seeded) before = run{job.init, run::kind::open}.then(before, job.op);

    elements.template sweep<true, Job::exclusive>(before.then(in_tile, job.op), place.heads, count,
                                                  job.op);
    __syncthreads();
    job.finish(elements, first, count);
  }
  clean_up(pass);
}

template <class Tile, class Acc>
using scan_tiling = linear_tiling<tile_or_t<Tile, typename scan_tuning<Acc>::type>>;

/// For a caller that writes something before it calls `run_scan`.
template <class Tile, class Job>
void require_scan_fits(const char* call) {
  using Acc = typename Job::accumulator;
  using tiling = scan_tiling<Tile, Acc>;
  permit_shared_memory(call, limits_of(call, scan_kernel<tiling, Job, Acc>),
                       scan_tile<Acc, tiling>::bytes);
}

template <class Tile, class Job>
void run_scan(const char* call, const Job& job, const exec& on) {
  using Acc = typename Job::accumulator;
  using tiling = scan_tiling<Tile, Acc>;
  constexpr index_t most = index_t{scan_tuning<Acc>::most_tiles} * tiling::size;
  constexpr std::size_t counter_bytes = 128;  // a cache line apart from the posts
  const auto tree_at = [&](unsigned* counters, index_t first) {
    return scan_tree<Acc>{
        counters == nullptr
            ? nullptr
            : reinterpret_cast<scan_post<Acc>*>(counters + counter_bytes / sizeof(unsigned)),
        static_cast<int>(ceil_div(lesser(job.size() - first, most), tiling::size))};
  };
  const auto launch = [&](const scan_pass<Acc>& pass) {
    enqueue(call, scan_kernel<tiling, Job, Acc>, pass.tree.tiles, tiling::threads,
            scan_tile<Acc, tiling>::bytes, on, job, pass);
  };
  if (job.size() == 0) return;
  if (job.size() <= tiling::size)
    return launch({0, tree_at(nullptr, 0), nullptr, false, nullptr, nullptr});

  const std::size_t zeroed =
      counter_bytes +
      bytes_of<scan_post<Acc>>(tree_at(nullptr, 0).first_post(scan_tree<Acc>::levels));
  if (zeroed <= stream_workspace::counter_bytes) {
    const workspace kept(0, on);
    return launch({0, tree_at(kept.counters(), 0), kept.counters(), true, nullptr, nullptr});
  }

  const std::size_t carries_at = round_up(zeroed, allocation_alignment);
  const allocation memory = scratch(carries_at + bytes_of<Acc>(2), on);
  auto* const counters = static_cast<unsigned*>(memory.data());
  auto* const carries = reinterpret_cast<Acc*>(static_cast<std::byte*>(memory.data()) + carries_at);
  for (index_t first = 0; first < job.size(); first += most) {
    const index_t turn = first / most % 2;
    check_in(cudaMemsetAsync(counters, 0, zeroed, on.stream()), call);
    launch({first, tree_at(counters, first), counters, false, first == 0 ? nullptr : carries + turn,
            carries + (1 - turn)});
  }
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
