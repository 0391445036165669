// How the tiles of a scan learn what came before them, in an order that timing cannot change.
//
// Each tile posts its own total. The last of every 32 posts the total of those, and likewise of
// every 1024. What precedes a tile is then at most 31 posts of each of the three sizes, which it
// folds in a fixed tree. No tile waits for a result, so there is no chain from tile to tile.
#pragma once

#include <gridstride/arch/relaxed.cuh>
#include <gridstride/device/shared_memory.cuh>
#include <gridstride/device/warp.cuh>

#include <cstdint>
#include <cstring>

namespace gridstride::detail {

/// The fold of some neighbouring elements, from the start of the last segment among them.
template <class Acc>
struct scan_run {
  enum class kind { empty, open, closed };  // closed: a segment starts in it

  __device__ static scan_run none() { return {zero_bytes<Acc>(), kind::empty}; }

  template <class Op>
  [[nodiscard]] __device__ __forceinline__ scan_run then(const scan_run& next, Op& op) const {
    if (next.state == kind::empty) return *this;
    if (state == kind::empty || next.state == kind::closed) return next;
    return {combine(op, value, next.value), state};
  }

  Acc value;
  kind state;
};

/// A value that one block writes and others wait for. It starts as zeros. Each word says for itself
/// that it has arrived, so neither side needs a fence.
template <class Acc>
class scan_post {
 public:
  __device__ __forceinline__ void write(const Acc& value) {
    std::uint32_t parts[count]{};
    memcpy(parts, static_cast<const void*>(&value), sizeof(Acc));
    GRIDSTRIDE_UNROLL
    for (std::size_t i = 0; i < count; ++i) arch::store_relaxed(words_ + i, arrived | parts[i]);
  }

  [[nodiscard]] __device__ __forceinline__ Acc await() const {
    constexpr unsigned pause_ns = 200;
    std::uint32_t parts[count];
    for (;; __nanosleep(pause_ns)) {
      std::uint64_t all = arrived;
      GRIDSTRIDE_UNROLL
      for (std::size_t i = 0; i < count; ++i) {
        const std::uint64_t word = arch::load_relaxed(words_ + i);
        parts[i] = static_cast<std::uint32_t>(word);
        all &= word;
      }
      if (all != 0) return from_bytes<Acc>(parts);
    }
  }

 private:
  static constexpr std::size_t count = ceil_div(sizeof(Acc), sizeof(std::uint32_t));
  static constexpr std::uint64_t arrived = std::uint64_t{1} << 32;

  std::uint64_t words_[count];
};

/// The posts of one launch.
template <class Acc>
struct scan_tree {
  using run = scan_run<Acc>;
  static constexpr int levels = 3;
  static constexpr int level_bits = 5;

  /// Where the posts of `level` start. Those of `levels` would follow the last.
  [[nodiscard]] __host__ __device__ int first_post(int level) const {
    return (level > 0 ? tiles : 0) + (level > 1 ? tiles >> level_bits : 0) +
           (level > 2 ? tiles >> 2 * level_bits : 0);
  }

  /// Whether `tile` is the last of a group, for which it must post.
  __device__ static bool ends_group(int tile, int level = 1) {
    return (tile + 1) % (1 << level * level_bits) == 0;
  }

  __device__ __forceinline__ void post(int tile, const run& total, int level = 0) const {
    posts[first_post(level) + (tile >> level * level_bits)].write(total.value);
  }

  /// The fold of the tiles from `origin` up to `tile`. `total` is the tile's own, which it has
  /// posted. Every thread of the block calls this.
  template <int Threads, class Op>
  __device__ __forceinline__ run look_back(int tile, int origin, const run& total, Op& op) const {
    __shared__ raw_storage<run, levels> storage;
    run* const folds = storage.data();
    const warp_context warp(thread_x(), Threads);
    GRIDSTRIDE_UNROLL_BY(1)
    for (int level = warp.index; level < levels; level += Threads / warp_size) {
      const int last = tile >> level * level_bits;
      const int first = greater(last - last % warp_size, origin >> level * level_bits);
      const int count = last - first;
      Acc value = zero_bytes<Acc>();
      if (warp.lane < count) value = posts[first_post(level) + first + warp.lane].await();
      __syncwarp();
      const run fold{warp.reduce(value, count, op), count > 0 ? run::kind::open : run::kind::empty};
      if (warp.lane != 0) continue;
      folds[level] = fold;
      if (level == 0 && ends_group(tile)) post(tile, fold.then(total, op), 1);
    }
    __syncthreads();
    const run near = folds[1].then(folds[0], op);
    if (thread_x() == 0 && ends_group(tile, 2)) post(tile, near.then(total, op), 2);
    return folds[2].then(near, op);
  }

  scan_post<Acc>* posts;
  int tiles;
};

}  // namespace gridstride::detail
