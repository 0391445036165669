// Scans the columns of a tile in shared memory.
#pragma once

#include <gridstride/algorithm/detail/scan/column_tile.cuh>
#include <gridstride/algorithm/detail/scan/look_back.cuh>

namespace gridstride::detail {

/// Turns each thread's `total` into the inclusive scan of the first `groups` of its column, and
/// returns where those of all the threads are. `buffers` holds two values for each thread.
template <int Threads, class Acc, class Op>
__device__ __forceinline__ const Acc* scan_groups(Acc total, int group, int groups, int cols,
                                                  bool is_active, Acc* buffers, Op& op) {
  Acc* now = buffers;
  GRIDSTRIDE_UNROLL_BY(1)
  for (int distance = 1;; distance *= 2) {
    if (is_active) now[thread_x()] = total;
    __syncthreads();
    if (distance >= groups) return now;
    if (is_active && group >= distance)
      total = combine(op, now[thread_x() - distance * cols], total);
    now = now == buffers ? buffers + Threads : buffers;
  }
}

/// Scans a tile that has been loaded. A thread takes a run of one column, and the runs that lie
/// side by side make a group. `prefix_of(group, total)` gives the fold of the rows above the tile,
/// where `total` is that of the thread's column within it. A thread with no column is in no group.
template <class Acc, class Tile, class Op, class PrefixOf>
__device__ __forceinline__ void scan_column_tile(const Tile& tile, Op& op, PrefixOf prefix_of) {
  using aggregate = scan_aggregate<Acc>;
  using cell = typename Tile::cell;
  const auto& tiling = tile.tiling;
  constexpr int items = Tile::tiling_type::items;
  __shared__ raw_storage<Acc, 2 * Tile::threads> group_totals;
  const int col = thread_x() % tiling.cols;
  const int group = col < tile.cols ? thread_x() / tiling.cols : tiling.groups;
  const int count = lesser(tile.rows - group * items, items);
  cell* const run = tile.cells + (count > 0 ? group * items * tiling.pitch() + col : 0);

  // Several loads go before the stores, which the compiler would not let them pass.
  const auto fold_run = [&]<bool Writes>(const aggregate& before) {
    constexpr int together = sizeof(cell) <= 4 ? 6 : 2;
    Acc total = before.then({convert<Acc>(*run), aggregate::kind::open}, op).value;
    if (Writes) *run = convert<cell>(total);
    cell* next = run + tiling.pitch();
    int left = count - 1;
    const auto fold = [&]<int Count>() {
      GRIDSTRIDE_UNROLL_BY(1)
      for (; left >= Count; left -= Count, next += Count * tiling.pitch()) {
        slots<cell, Count> values;
        GRIDSTRIDE_UNROLL
        for (int i = 0; i < Count; ++i) values[i] = next[i * tiling.pitch()];
        GRIDSTRIDE_UNROLL
        for (int i = 0; i < Count; ++i) {
          total = combine(op, total, convert<Acc>(values[i]));
          if (Writes) next[i * tiling.pitch()] = convert<cell>(total);
        }
      }
    };
    fold.template operator()<together>();
    fold.template operator()<1>();
    return total;
  };

  const int groups = (tile.rows + items - 1) / items;
  const Acc* const scanned = scan_groups<Tile::threads>(
      count > 0 ? fold_run.template operator()<false>(aggregate::none()) : zero_bytes<Acc>(), group,
      groups, tiling.cols.value(), count > 0, group_totals.data(), op);
  const auto total_of = [&](int first_groups) {
    return aggregate{scanned[(first_groups - 1) * tiling.cols.value() + col],
                     aggregate::kind::open};
  };
  const aggregate before =
      prefix_of(group, group < tiling.groups ? total_of(groups) : aggregate::none());
  if (count > 0)
    fold_run.template operator()<true>(group == 0 ? before : before.then(total_of(group), op));
  __syncthreads();
}

}  // namespace gridstride::detail
