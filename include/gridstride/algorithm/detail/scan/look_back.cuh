// A deterministic decoupled look-back: how each tile learns the fold of all the tiles before it.
//
// The usual look-back stops at the first inclusive prefix that it finds, so timing decides how
// floats are grouped. Here each tile publishes only its own aggregate. The last tile of every 32
// also publishes the aggregate of those 32, and the last of every 1024 does likewise. A tile's
// prefix is then the fold, in a fixed order, of at most 31 aggregates from each of the three
// levels. No tile waits for another's prefix, so there is no serial chain through the tiles.
#pragma once

#include <gridstride/algorithm/detail/scan/tuning.cuh>
#include <gridstride/arch/prefetch.cuh>
#include <gridstride/arch/relaxed.cuh>
#include <gridstride/device/shared_memory.cuh>
#include <gridstride/device/warp.cuh>

#include <cstdint>
#include <cstring>

namespace gridstride::detail {

/// A scan's scratch starts with its counters, a cache line apart from the statuses.
inline constexpr std::size_t scan_counter_bytes = 128;

/// The fold of consecutive elements, starting from the last head flag among them.
template <class Acc>
struct scan_aggregate {
  // A closed aggregate includes a head flag, so nothing before it counts.
  enum class kind { empty, open, closed };

  __device__ static scan_aggregate none() { return {zero_bytes<Acc>(), kind::empty}; }

  template <class Op>
  [[nodiscard]] __device__ __forceinline__ scan_aggregate then(const scan_aggregate& next,
                                                               Op& op) const {
    if (next.state == kind::empty) return *this;
    if (state == kind::empty || next.state == kind::closed) return next;
    return {combine(op, value, next.value), state};
  }

  Acc value;
  kind state;
};

/// An aggregate that one block publishes and others poll. It starts as zeros. Each 64-bit word
/// holds 32 bits of the value and its own flag, so neither side needs a fence. The flag is the
/// `epoch`, which is not 0, so that a status can be used again with no zeroing between.
template <class Acc>
class tile_status {
 public:
  __device__ __forceinline__ void write(const Acc& value, std::uint32_t epoch = 1) {
    std::uint32_t parts[count]{};
    memcpy(parts, static_cast<const void*>(&value), sizeof(Acc));
    GRIDSTRIDE_UNROLL
    for (std::size_t i = 0; i < count; ++i)
      arch::store_relaxed(words_ + i, std::uint64_t{epoch} << 32 | parts[i]);
  }

  __device__ __forceinline__ void clear() {
    GRIDSTRIDE_UNROLL
    for (std::size_t i = 0; i < count; ++i) arch::store_relaxed(words_ + i, 0);
  }

  /// Returns whether it has been published. If not, `value` is undefined.
  [[nodiscard]] __device__ __forceinline__ bool poll(Acc& value, std::uint32_t epoch = 1) const {
    std::uint32_t parts[count];
    bool is_ready = true;
    GRIDSTRIDE_UNROLL
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint64_t word = arch::load_relaxed(words_ + i);
      parts[i] = static_cast<std::uint32_t>(word);
      is_ready &= word >> 32 == epoch;
    }
    memcpy(static_cast<void*>(&value), parts, sizeof(Acc));
    return is_ready;
  }

  [[nodiscard]] __device__ __forceinline__ Acc await(std::uint32_t epoch = 1) const {
    slots<Acc> value;
    while (!poll(value[0], epoch)) __nanosleep(scan_tuning<Acc>::poll_pause_ns);
    return value[0];
  }

 private:
  static constexpr std::size_t count = ceil_div(sizeof(Acc), sizeof(std::uint32_t));

  std::uint64_t words_[count];
};

/// The tile statuses of one launch, level by level.
template <class Acc>
struct look_back_tree {
  using aggregate = scan_aggregate<Acc>;
  static constexpr int levels = 3;
  static constexpr int level_bits = 5;
  static constexpr int max_tiles = power_of_two_factor(
      1 << levels * level_bits,
      static_cast<int>(scan_tuning<Acc>::max_status_bytes / sizeof(tile_status<Acc>)));

  /// The index of the first status of `level`. `first_status(levels)` is the number of statuses.
  [[nodiscard]] __host__ __device__ int first_status(int level) const {
    return (level > 0 ? tiles : 0) + (level > 1 ? tiles >> level_bits : 0) +
           (level > 2 ? tiles >> 2 * level_bits : 0);
  }

  /// Whether `tile` is the last of a group, whose aggregate it must publish.
  __device__ static bool ends_group(int tile, int level = 1) {
    return (tile + 1) % (1 << level * level_bits) == 0;
  }

  __device__ __forceinline__ void publish(int tile, const aggregate& total, int level = 0) const {
    statuses[first_status(level) + (tile >> level * level_bits)].write(total.value);
  }

  /// Asks L2 for the statuses of `tile` and of its groups.
  __device__ __forceinline__ void prefetch(int tile) const {
    GRIDSTRIDE_UNROLL
    for (int level = 0; level < levels; ++level) {
      if (ends_group(tile, level))
        arch::prefetch_sector(statuses + first_status(level) + (tile >> level * level_bits));
    }
  }

  /// The fold of the tiles from `origin` up to `tile`. `total` is the tile's own, which it has
  /// published. Every thread of the block calls this.
  template <int Threads, class Op>
  __device__ __forceinline__ aggregate look_back(int tile, int origin, const aggregate& total,
                                                 Op& op) const {
    __shared__ raw_storage<aggregate, levels> storage;
    aggregate* const folds = storage.data();
    const warp_context warp(thread_x(), Threads);
    GRIDSTRIDE_UNROLL_BY(1)
    for (int level = warp.index; level < levels; level += Threads / warp_size) {
      const int last = tile >> level * level_bits;
      const int first = greater(last - last % warp_size, origin >> level * level_bits);
      const int count = last - first;
      Acc value = zero_bytes<Acc>();
      if (warp.lane < count) value = statuses[first_status(level) + first + warp.lane].await();
      __syncwarp();
      const aggregate fold{warp.reduce(value, count, op),
                           count > 0 ? aggregate::kind::open : aggregate::kind::empty};
      if (warp.lane != 0) continue;
      folds[level] = fold;
      if (level == 0 && ends_group(tile)) publish(tile, fold.then(total, op), 1);
    }
    __syncthreads();
    const aggregate near = folds[1].then(folds[0], op);
    if (thread_x() == 0 && ends_group(tile, 2)) publish(tile, near.then(total, op), 2);
    return folds[2].then(near, op);
  }

  tile_status<Acc>* statuses;
  int tiles;
};

}  // namespace gridstride::detail
