// A deterministic decoupled look-back down the columns of a matrix.
//
// Tiles are numbered down each strip of columns, and form a Fenwick tree of radix 8. Each publishes
// one aggregate for each column: its own, or that of the largest group of 8 or 64 tiles that ends
// with it. Its prefix is then the fold, in a fixed order, of one aggregate for each unit in the
// octal digits of its number. A tile reads that many for every column, which is why the radix is
// smaller than in look_back.cuh.
//
// The statuses of a tall matrix would take too much scratch, so the tree starts again in each
// epoch, whose last tile publishes a carry: the fold of everything up to its end. Epochs take turns
// at two trees and three carries, once every tile of the epoch before last has finished with them.
#pragma once

#include <gridstride/algorithm/detail/scan/look_back.cuh>
#include <gridstride/arch/acquire.cuh>
#include <gridstride/core/detail/fast_divisor.hpp>

#include <cstddef>
#include <cstdint>

namespace gridstride::detail {

template <class Acc>
struct column_statuses {
  static constexpr int level_bits = 3;
  static constexpr int levels = 3;
  static constexpr int trees = 2;
  static constexpr int carries = 3;

  /// The most tiles down an epoch.
  static int longest_epoch(index_t cols, std::size_t bytes) {
    const auto rows = static_cast<index_t>(bytes / bytes_of<tile_status<Acc>>(cols));
    return static_cast<int>(lesser((rows - carries) / trees + 1, 1 << levels * level_bits));
  }

  /// The statuses that `tiles` down a column need.
  static index_t rows_for(index_t tiles, int epoch) {
    return tiles <= epoch ? tiles - 1 : trees * (epoch - 1) + carries;
  }

  [[nodiscard]] __device__ tile_status<Acc>* tree(int epoch) const {
    return first + epoch % trees * (epoch_tiles.value() - 1) * cols;
  }
  [[nodiscard]] __device__ tile_status<Acc>* carry(int epoch) const {
    return first + (trees * (epoch_tiles.value() - 1) + epoch % carries) * cols;
  }

  tile_status<Acc>* first;
  int cols;
  fast_divisor<int> epoch_tiles;  // down a strip
  int strips;
  int tiles_down;
  std::uint64_t* finished;  // for each tree, the tiles that have finished with it
};

/// One tile's part. Every thread of the block calls each function.
template <class Acc>
class column_look_back {
  using aggregate = scan_aggregate<Acc>;
  using statuses = column_statuses<Acc>;
  static constexpr int level_bits = statuses::level_bits;
  static constexpr int radix = 1 << level_bits;
  static constexpr int levels = statuses::levels;

 public:
  /// The values of shared memory that each column needs.
  static constexpr int folds_in_column = levels + 1;

  __device__ column_look_back(const statuses& all, int down)
      : all_(all),
        epoch_(all.epoch_tiles.divide(down).quotient),
        tile_(down - epoch_ * all.epoch_tiles.value()),
        is_needed_(down < all.tiles_down - 1) {}

  /// Waits until the tile may overwrite old statuses. A barrier must follow.
  __device__ __forceinline__ void acquire() const {
    if (thread_x() != 0 || epoch_ < statuses::trees) return;
    const int wanted = epoch_ / statuses::trees * all_.epoch_tiles.value() * all_.strips;
    while (!arch::acquire_if_reached(all_.finished + epoch_ % statuses::trees,
                                     static_cast<std::uint64_t>(wanted)))
      __nanosleep(scan_tuning<Acc>::poll_pause_ns);
  }

  /// A barrier must come between the look-back and this.
  __device__ __forceinline__ void release() const {
    if (thread_x() != 0 || (epoch_ + statuses::trees) * all_.epoch_tiles.value() >= all_.tiles_down)
      return;
    __threadfence();
    atomicAdd(reinterpret_cast<unsigned long long*>(all_.finished + epoch_ % statuses::trees), 1);
  }

  /// Returns the fold of `column` over the tiles before. Its threads, which number `groups`, share
  /// out the levels, and group 0 passes the tile's own `total`. `folds` is shared memory, with
  /// `pitch` between the levels of a column.
  template <class Op>
  __device__ __forceinline__ aggregate operator()(int column, const Acc& total, int group,
                                                  int groups, Acc* folds, int pitch, Op& op) const {
    const auto fetch = [&](int first, int last) {
      GRIDSTRIDE_UNROLL_BY(1)
      for (int level = first + group; group < groups && level < last; level += groups) {
        if (count(level) > 0) folds[level * pitch] = fold_level(column, level, op);
      }
      if (first < last) __syncthreads();
    };
    const auto fold_onto = [&](aggregate later, int last) {
      GRIDSTRIDE_UNROLL_BY(1)
      for (int level = 0; group < groups && level < last; ++level) {
        if (count(level) > 0)
          later = aggregate{folds[level * pitch], aggregate::kind::open}.then(later, op);
      }
      return later;
    };

    // A tile publishes before it waits for any higher level, so no chain runs through an epoch.
    const bool ends_epoch = tile_ == all_.epoch_tiles.value() - 1;
    const int ended = ends_epoch ? folds_in_column : (__ffs(~tile_) - 1) / level_bits;
    fetch(0, ended);
    if (group == 0 && is_needed_) {
      tile_status<Acc>* const row =
          ends_epoch ? all_.carry(epoch_) : all_.tree(epoch_) + tile_ * all_.cols;
      row[column].write(fold_onto({total, aggregate::kind::open}, ended).value, flag(epoch_));
    }
    fetch(ended, folds_in_column);
    return fold_onto(aggregate::none(), folds_in_column);
  }

 private:
  __device__ static std::uint32_t flag(int epoch) { return static_cast<std::uint32_t>(epoch + 1); }

  /// The aggregates that the tile reads on a level. The last level is the carry.
  [[nodiscard]] __device__ int count(int level) const {
    return level == levels ? lesser(epoch_, 1) : tile_ >> level * level_bits & (radix - 1);
  }

  template <class Op>
  __device__ __forceinline__ Acc fold_level(int column, int level, Op& op) const {
    const int shift = level * level_bits;
    const int wanted = count(level);
    const bool is_carry = level == levels;
    const int epoch = is_carry ? epoch_ - 1 : epoch_;
    const int stride = is_carry ? 0 : all_.cols << shift;
    const tile_status<Acc>* const next =
        column + (is_carry ? all_.carry(epoch)
                           : all_.tree(epoch_) +
                                 ((((tile_ >> shift) - wanted + 1) << shift) - 1) * all_.cols);

    // Small values are polled all at once, and others as far as the registers allow. Those that
    // are ready are not polled again, since many tiles want the same lines of L2.
    constexpr int together = sizeof(Acc) <= 4 ? radix - 1 : sizeof(Acc) <= 8 ? 4 : 1;
    Acc fold = zero_bytes<Acc>();
    GRIDSTRIDE_UNROLL_BY(1)
    for (int first = 0; first < wanted; first += together) {
      slots<Acc, together> values;
      unsigned awaited = (1U << lesser(wanted - first, together)) - 1;
      for (;; __nanosleep(scan_tuning<Acc>::poll_pause_ns)) {
        bool is_ready[std::size_t{radix}] = {};
        const tile_status<Acc>* status = arch::computed_once(next + first * stride);
        GRIDSTRIDE_UNROLL
        for (int i = 0; i < together; ++i, status += stride) {
          if ((awaited >> i & 1) != 0) is_ready[i] = status->poll(values[i], flag(epoch));
        }
        GRIDSTRIDE_UNROLL
        for (int i = 0; i < together; ++i) awaited &= ~(unsigned{is_ready[i]} << i);
        if (awaited == 0) break;
      }
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < together; ++i) {
        if (first + i < wanted) fold = first + i == 0 ? values[i] : combine(op, fold, values[i]);
      }
    }
    return fold;
  }

  const statuses& all_;
  int epoch_;
  int tile_;  // within the epoch
  bool is_needed_;
};

}  // namespace gridstride::detail
