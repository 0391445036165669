// A deterministic decoupled look-back down the columns of a matrix.
//
// Tiles are numbered down each strip of columns, and form a Fenwick tree of radix 8. Each publishes
// one aggregate for each column: its own, or that of the largest group of 8, 64 or more tiles that
// ends with it. Its prefix is then the fold, in a fixed order, of one aggregate for each unit in
// the octal digits of its number. A tile reads that many for every column, which is why the radix
// is smaller than in look_back.cuh.
#pragma once

#include <gridstride/algorithm/detail/scan/look_back.cuh>

namespace gridstride::detail {

template <class Acc>
struct column_look_back {
  using aggregate = scan_aggregate<Acc>;
  static constexpr int level_bits = 3;
  static constexpr int radix = 1 << level_bits;
  static constexpr int levels = 5;
  static constexpr int max_tiles = 1 << levels * level_bits;

  /// Returns the fold of this thread's column over the tiles before. Every thread of the block
  /// calls it. Those of one column, which number `groups`, share out the levels. Group 0 passes the
  /// tile's own `total`, and publishes if `is_needed`. `folds` is shared memory, with `pitch`
  /// between the levels of a column.
  template <class Op>
  __device__ __forceinline__ aggregate operator()(const Acc& total, bool is_needed, int group,
                                                  int groups, aggregate* folds, int pitch,
                                                  Op& op) const {
    const auto fetch = [&](int first, int last) {
      GRIDSTRIDE_UNROLL_BY(1)
      for (int level = first + group; group < groups && level < last; level += groups)
        folds[level * pitch] = fold_level(level, op);
      if (first < last) __syncthreads();
    };
    const auto fold_onto = [&](aggregate later, int last) {
      GRIDSTRIDE_UNROLL_BY(1)
      for (int level = 0; group < groups && level < last; ++level)
        later = folds[level * pitch].then(later, op);
      return later;
    };

    // A tile publishes before it waits for any higher level, so no chain runs through all tiles.
    const int ended = (__ffs(~tile) - 1) / level_bits;
    const int used = (32 - __clz(tile) + level_bits - 1) / level_bits;
    fetch(0, ended);
    if (group == 0 && is_needed)
      statuses[tile * stride].write(fold_onto({total, aggregate::kind::open}, ended).value, epoch);
    fetch(ended, used);
    return fold_onto(aggregate::none(), used);
  }

  template <class Op>
  __device__ __forceinline__ aggregate fold_level(int level, Op& op) const {
    const int shift = level * level_bits;
    const int count = (tile >> shift) % radix;
    if (count == 0) return aggregate::none();
    const tile_status<Acc>* const first =
        statuses + ((((tile >> shift) - count + 1) << shift) - 1) * stride;

    slots<Acc, radix - 1> values;
    for (;; __nanosleep(scan_tuning<Acc>::poll_pause_ns)) {
      bool are_ready = true;
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < radix - 1; ++i) {
        if (i < count) are_ready &= first[(i << shift) * stride].poll(values[i], epoch);
      }
      if (are_ready) break;
    }
    Acc fold = values[0];
    GRIDSTRIDE_UNROLL
    for (int i = 1; i < radix - 1; ++i) {
      if (i < count) fold = combine(op, fold, values[i]);
    }
    return {fold, aggregate::kind::open};
  }

  tile_status<Acc>* statuses;  // of this thread's column
  int stride;                  // between those of successive tiles
  int tile;
  std::uint32_t epoch;
};

}  // namespace gridstride::detail
