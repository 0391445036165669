// Copies between any two orders of up to eight axes. A tile takes as many of the input's fastest
// axes as make long reads, and as many of the output's as make long writes, however short each is.
#pragma once

#include <gridstride/core/element.hpp>
#include <gridstride/core/small_divisor.hpp>
#include <gridstride/device/fragment.cuh>
#include <gridstride/device/grid_stride.cuh>
#include <gridstride/device/shared_memory.cuh>
#include <gridstride/runtime/launch.cuh>

#include <utility>

namespace gridstride::detail {

inline constexpr int max_axes = 8;

/// The axes of a copy, the input's fastest first.
class axis_list {
 public:
  struct axis {
    index_t size;
    index_t in_stride;
    index_t out_stride;
  };

  /// Adds the next slower axis. It merges with the last if they are adjacent on both sides.
  void add(axis next) {
    if (next.size == 1) return;
    axis& last = axes_[greater(rank_ - 1, 0)];
    if (rank_ > 0 && next.in_stride == last.size * last.in_stride &&
        next.out_stride == last.size * last.out_stride)
      last.size *= next.size;
    else axes_[rank_++] = next;
  }

  [[nodiscard]] __host__ __device__ int rank() const { return rank_; }
  __host__ __device__ const axis& operator[](int i) const { return axes_[i]; }

 private:
  axis axes_[max_axes]{};
  int rank_ = 0;
};

template <class T>
struct permute_tuning {
  static constexpr int threads = 256;
  static constexpr int capacity =
      greater(lesser(static_cast<int>((16 << 10) / sizeof(T)), 4096), 1);
  static constexpr int items = ceil_div(capacity, threads);

  // What a tile first takes of the input's order, which leaves about as much for the output's.
  static constexpr int least_run = capacity >= 4096   ? 64
                                   : capacity >= 1024 ? 32
                                   : capacity >= 64   ? 8
                                                      : 1;
};

/// The cells of a tile in one side's order.
struct tile_walk {
  struct axis {
    small_divisor extent;
    int shared_stride;
    int cut;  // which of the two axes that tiles do not span this is, or -1
    index_t stride;
  };

  /// Calls `visit(i, inside, offset, place)` for this thread's cells: whether each is inside the
  /// array, its offset in memory, and its place in shared memory. `left` is what remains of each
  /// cut axis.
  template <class Tuning, class Visit>
  __device__ __forceinline__ void for_each(int cells, const int (&left)[2], Visit visit) const {
    constexpr int together = lesser(Tuning::items, 8);
    GRIDSTRIDE_UNROLL
    for (int first = 0; first < Tuning::items; first += together) {
      struct {
        int rest;
        int place;
        index_t offset;
        bool inside;
      } mine[static_cast<std::size_t>(together)];
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < together; ++i) {
        const int cell = (first + i) * Tuning::threads + thread_x();
        mine[i] = {cell, 0, 0, cell < cells};
      }
      GRIDSTRIDE_UNROLL_BY(1)
      for (int a = 0; a < rank; ++a) {
        const axis next = axes[a];
        const int limit = next.cut < 0 ? cells : next.cut == 0 ? left[0] : left[1];
        GRIDSTRIDE_UNROLL
        for (int i = 0; i < together; ++i) {
          const int digit = mine[i].rest % next.extent;
          mine[i] = {mine[i].rest / next.extent, mine[i].place + digit * next.shared_stride,
                     mine[i].offset + digit * next.stride, mine[i].inside && digit < limit};
        }
      }
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < together; ++i) {
        if (first + i < Tuning::items)
          visit(first + i, mine[i].inside, mine[i].offset, mine[i].place);
      }
    }
  }

  axis axes[max_axes];
  int rank = 0;
};

struct permute_plan {
  /// An axis along which there are several tiles.
  struct step {
    index_t tiles;
    index_t size;
    int extent;
    int cut;
    index_t in_stride;  // from tile to tile
    index_t out_stride;
  };

  permute_plan(const axis_list& axes, int capacity, int least_run) {
    int by_input[max_axes];
    int by_output[max_axes];
    int extent[max_axes];
    for (int a = 0; a < axes.rank(); ++a) {
      by_input[a] = by_output[a] = a;
      extent[a] = 1;
      for (int b = a; b > 0 && axes[by_output[b]].out_stride < axes[by_output[b - 1]].out_stride;
           --b)
        std::swap(by_output[b], by_output[b - 1]);
    }

    // Takes whole axes in `order`, and then whole sectors of one more.
    const auto grow = [&](const int(&order)[max_axes], int most) {
      for (int i = 0; i < axes.rank(); ++i) {
        int& mine = extent[order[i]];
        const int room = most / (cells / mine);
        const int wanted = axes[order[i]].size <= room ? static_cast<int>(axes[order[i]].size)
                           : room < 16                 ? room
                                                       : room - room % 8;
        cells = cells / mine * greater(mine, wanted);
        mine = greater(mine, wanted);
        if (mine < axes[order[i]].size) return;
      }
    };
    grow(by_input, least_run);
    grow(by_output, capacity);
    grow(by_input, capacity);

    tile_walk::axis in_tile[max_axes];
    for (int a = 0, cuts = 0; a < axes.rank(); ++a) {
      const bool is_cut = extent[a] > 1 && extent[a] < axes[a].size;
      in_tile[a] = {small_divisor(extent[a]), shared_size, is_cut ? cuts++ : -1, axes[a].in_stride};
      if (extent[a] > 1) reads.axes[reads.rank++] = in_tile[a];
      shared_size = shared_size * extent[a] |
                    (shared_size * extent[a] >= 8 ? 1 : 0);  // odd, against bank conflicts
    }
    for (int i = 0; i < axes.rank(); ++i) {
      const int a = by_output[i];
      in_tile[a].stride = axes[a].out_stride;
      if (extent[a] > 1) writes.axes[writes.rank++] = in_tile[a];
      if (extent[a] == axes[a].size) continue;
      steps[step_count] = {ceil_div(axes[a].size, extent[a]),
                           axes[a].size,
                           extent[a],
                           in_tile[a].cut,
                           extent[a] * axes[a].in_stride,
                           extent[a] * axes[a].out_stride};
      tiles *= steps[step_count++].tiles;
    }
  }

  tile_walk reads{};
  tile_walk writes{};
  step steps[max_axes]{};  // in the output's order, so that consecutive blocks write together
  int step_count = 0;
  int cells = 1;
  int shared_size = 1;
  index_t tiles = 1;
};

inline namespace GRIDSTRIDE_TARGET {

template <class T>
__global__ void __launch_bounds__(permute_tuning<T>::threads, sizeof(T) <= 16 ? 3 : 1)
    permuting_kernel(const T* const in, T* const out, const __grid_constant__ permute_plan plan) {
  using tuning = permute_tuning<T>;
  T* const shared = dynamic_shared<T>();
  begin_kernel();
  for (index_t tile : each_block(plan.tiles)) {
    const T* from = in;
    T* to = out;
    int left[2]{};
    GRIDSTRIDE_UNROLL_BY(1)
    for (int a = 0; a < plan.step_count; ++a) {
      const permute_plan::step& step = plan.steps[a];
      const index_t digit = a + 1 == plan.step_count ? tile : tile % step.tiles;
      if (a + 1 < plan.step_count) tile /= step.tiles;
      from += digit * step.in_stride;
      to += digit * step.out_stride;
      const auto remaining = static_cast<int>(lesser(step.size - digit * step.extent, step.extent));
      left[0] = step.cut == 0 ? remaining : left[0];
      left[1] = step.cut == 1 ? remaining : left[1];
    }

    slots<T, tuning::items> values;
    int places[static_cast<std::size_t>(tuning::items)];
    plan.reads.for_each<tuning>(plan.cells, left,
                                [&](int i, bool inside, index_t offset, int place) {
                                  places[i] = inside ? place : -1;
                                  if (inside) values[i] = from[offset];
                                });
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < tuning::items; ++i) {
      if (places[i] >= 0) shared[places[i]] = values[i];
    }
    __syncthreads();
    plan.writes.for_each<tuning>(plan.cells, left,
                                 [&](int /*i*/, bool inside, index_t offset, int place) {
                                   if (inside) to[offset] = shared[place];
                                 });
    __syncthreads();
  }
}

/// Whether a `T` can pass through that kernel's shared memory and registers.
template <class T>
concept permutable = sizeof(T) <= 256 && alignof(T) <= arch::dynamic_shared_alignment;

/// For axes that are not empty, and arrays that have been checked.
template <permutable T>
void run_permuting(const char* call, const T* in, T* out, const axis_list& axes, const exec& on) {
  using tuning = permute_tuning<T>;
  const permute_plan plan(axes, tuning::capacity, tuning::least_run);
  enqueue(call, permuting_kernel<T>, plan.tiles, tuning::threads, bytes_of<T>(plan.shared_size), on,
          in, out, plan);
}

}  // namespace GRIDSTRIDE_TARGET
}  // namespace gridstride::detail
