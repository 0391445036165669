// Copies between any two orders of up to eight axes. A tile takes as many of the input's fastest
// axes as make long reads, and as many of the output's as make long writes, however short each is.
#pragma once

#include <gridstride/core/detail/small_divisor.hpp>
#include <gridstride/core/element.hpp>
#include <gridstride/device/rank.cuh>
#include <gridstride/device/shared_memory.cuh>
#include <gridstride/runtime/launch.cuh>

#include <cstddef>
#include <cstdint>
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

  // The blocks that an SM's registers hold, beside their offsets.
  static constexpr int resident(std::size_t offset_bytes) { return offset_bytes == 4 ? 2 : 1; }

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
    index_t stride;
    small_divisor below{};  // the cells of the faster axes
  };

  /// Adds the offsets in memory of this thread's cells to `offsets`, and their places in shared
  /// memory, moved up by `shift` bits, to `places`.
  template <class Offset, std::size_t Items>
  __device__ __forceinline__ void locate(int threads, Offset (&offsets)[Items],
                                         unsigned (&places)[Items], int shift) const {
    GRIDSTRIDE_UNROLL_BY(1)
    for (int a = 0; a < rank; ++a) {
      GRIDSTRIDE_UNROLL
      for (std::size_t i = 0; i < Items; ++i) {
        const int digit =
            (static_cast<int>(i) * threads + thread_x()) / axes[a].below % axes[a].extent;
        offsets[i] += static_cast<Offset>(digit * axes[a].stride);
        places[i] += static_cast<unsigned>(digit * axes[a].shared_stride) << shift;
      }
    }
  }

  void add(axis next) {
    next.below = small_divisor(cells);
    if (next.extent.value() > 1) axes[rank++] = next;
    cells *= next.extent.value();
    reach += (next.extent.value() - 1) * next.stride;
  }

  axis axes[max_axes];
  int rank = 0;
  int cells = 1;
  index_t reach = 0;  // the largest offset
};

/// Every tile is whole: the last along an axis is moved back, and copies some elements again.
struct permute_plan {
  /// An axis along which there are several tiles.
  struct step {
    index_t tiles;
    index_t extent;
    index_t last_start;
    index_t in_stride;
    index_t out_stride;
  };

  struct corner {
    index_t in = 0;
    index_t out = 0;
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

    // Takes axes in `order`, whole up to `most_whole` cells, and then part of one up to `most`.
    int cells = 1;
    const auto grow = [&](const int(&order)[max_axes], int most, int most_whole) {
      for (int i = 0; i < axes.rank(); ++i) {
        const index_t size = axes[order[i]].size;
        int& mine = extent[order[i]];
        cells /= mine;
        mine = size <= most_whole / cells ? static_cast<int>(size)
                                          : greater(mine, even_part(size, most / cells));
        cells *= mine;
        if (mine < size) return;
      }
    };
    grow(by_input, least_run, lesser(2 * least_run, capacity));
    grow(by_output, capacity, capacity);
    grow(by_input, capacity, capacity);

    int shared_strides[max_axes];
    for (int a = 0; a < axes.rank(); ++a) {
      shared_strides[a] = shared_size;
      reads.add({small_divisor(extent[a]), shared_size, axes[a].in_stride});
      shared_size *= extent[a];
      if (shared_size >= 8) shared_size |= 1;  // against bank conflicts
    }
    for (int i = 0; i < axes.rank(); ++i) {
      const int a = by_output[i];
      const auto& [size, in_stride, out_stride] = axes[a];
      writes.add({small_divisor(extent[a]), shared_strides[a], out_stride});
      if (extent[a] == size) continue;
      steps[step_count] = {ceil_div(size, extent[a]), extent[a], size - extent[a], in_stride,
                           out_stride};
      tiles *= steps[step_count++].tiles;
    }
  }

  /// An extent of at most `room` that cuts `size` about evenly, in whole sectors if it can.
  static int even_part(index_t size, int room) {
    const int unit = room < 16 ? 1 : 8;
    const index_t parts = ceil_div(size, greater(room - room % unit, 1));
    return static_cast<int>(round_up(ceil_div(size, parts), unit));
  }

  [[nodiscard]] __device__ __forceinline__ corner corner_of(index_t tile) const {
    corner at;
    GRIDSTRIDE_UNROLL_BY(1)
    for (int a = 0; a < step_count; ++a) {
      const index_t rest = a + 1 < step_count ? tile / steps[a].tiles : 0;
      const index_t start =
          lesser((tile - rest * steps[a].tiles) * steps[a].extent, steps[a].last_start);
      at = {at.in + start * steps[a].in_stride, at.out + start * steps[a].out_stride};
      tile = rest;
    }
    return at;
  }

  tile_walk reads{};
  tile_walk writes{};
  step steps[max_axes]{};  // in the output's order, so that consecutive blocks write together
  int step_count = 0;
  int shared_size = 1;
  index_t tiles = 1;
};

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Offsets within a tile are slow to work out, so a block keeps them for many tiles. It loads the
/// next tile while it stores this one.
template <class T, class Offset>
__global__ void __launch_bounds__(permute_tuning<T>::threads,
                                  permute_tuning<T>::resident(sizeof(Offset)))
    permuting_kernel(const T* const in, T* const out, const __grid_constant__ permute_plan plan) {
  using tuning = permute_tuning<T>;
  constexpr auto items = static_cast<std::size_t>(tuning::items);
  T* const shared = dynamic_shared<T>();
  Offset from[items]{};
  Offset to[items]{};
  unsigned places[items]{};  // for the read in the low half, and for the write in the high
  plan.reads.locate(tuning::threads, from, places, 0);
  plan.writes.locate(tuning::threads, to, places, 16);
  const int mine = ceil_div(greater(plan.reads.cells - thread_x(), 0), tuning::threads);
  const auto for_each_item = [&](auto visit) {
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < tuning::items; ++i) {
      if (i < mine) visit(i);
    }
  };

  slots<T, tuning::items> values;
  const auto load = [&](index_t tile) {
    const permute_plan::corner corner = plan.corner_of(tile);
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < tuning::items; ++i) values[i] = (in + corner.in)[from[i]];
    return out + corner.out;
  };
  begin_kernel();
  T* next = load(blockIdx.x);
  GRIDSTRIDE_UNROLL_BY(1)
  for (index_t tile = blockIdx.x; tile < plan.tiles; tile += gridDim.x) {
    T* const corner = next;
    for_each_item([&](int i) { shared[places[i] & 0xffffU] = values[i]; });
    __syncthreads();
    if (tile + gridDim.x < plan.tiles) next = load(tile + gridDim.x);
    for_each_item([&](int i) { arch::store_agreed(corner[to[i]], shared[places[i] >> 16]); });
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
  const bool is_near = greater(plan.reads.reach, plan.writes.reach) <= UINT32_MAX;
  const index_t blocks =
      lesser(plan.tiles, tuning::resident(4) * device_attribute(cudaDevAttrMultiProcessorCount));
  enqueue_evenly(call, is_near ? permuting_kernel<T, std::uint32_t> : permuting_kernel<T, index_t>,
                 blocks, tuning::threads, bytes_of<T>(plan.shared_size), on, in, out, plan);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
