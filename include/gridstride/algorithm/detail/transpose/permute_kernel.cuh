// Copies between any two orders of up to eight axes. A tile spans enough of the input's fastest
// axes for reads to coalesce, and enough of the output's for writes to, however short each axis is.
#pragma once

#include <gridstride/algorithm/detail/transpose/strided_copy.cuh>
#include <gridstride/core/detail/small_divisor.hpp>
#include <gridstride/core/element.hpp>
#include <gridstride/device/rank.cuh>
#include <gridstride/device/shared_memory.cuh>
#include <gridstride/runtime/launch.cuh>

#include <cstddef>
#include <cstdint>
#include <utility>

namespace gridstride::detail {

template <class T>
struct permute_tuning {
  // The cells of a tile: up to 16 KiB, as for a transpose, and 16 for a thread, each of which holds
  // registers for its offsets.
  static constexpr int threads = 256;
  static constexpr int capacity =
      greater(lesser(static_cast<int>((16 << 10) / sizeof(T)), 4096), 1);
  static constexpr int items = ceil_div(capacity, threads);

  // Blocks for each SM. 64-bit offsets take so many registers that only one fits.
  static constexpr int resident(std::size_t offset_bytes) { return offset_bytes == 4 ? 2 : 1; }

  // A tile first takes this many contiguous input elements: about the square root of its capacity,
  // which leaves room for output runs of the same length.
  static constexpr int least_run = capacity >= 4096   ? 64
                                   : capacity >= 1024 ? 32
                                   : capacity >= 64   ? 8
                                                      : 1;
};

/// Enumerates the cells of a tile in the memory order of the input, or of the output.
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

  template <class T>
  permute_plan(const strided_copy<T>& copy, int capacity, int least_run) {
    int by_input[max_axes];
    int by_output[max_axes];
    int extent[max_axes];
    for (int a = 0; a < copy.rank; ++a) {
      by_input[a] = by_output[a] = a;
      extent[a] = 1;
      for (int b = a; b > 0 && copy.out.strides[by_output[b]] < copy.out.strides[by_output[b - 1]];
           --b)
        std::swap(by_output[b], by_output[b - 1]);
    }

    // Grows the tile along the axes in `order`. It takes whole axes while the tile stays within
    // `most_whole` cells, and then as much of the next as stays within `most`.
    int cells = 1;
    const auto grow = [&](const int(&order)[max_axes], int most, int most_whole) {
      for (int i = 0; i < copy.rank; ++i) {
        const index_t size = copy.in.sizes[order[i]];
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
    for (int a = 0; a < copy.rank; ++a) {
      shared_strides[a] = shared_size;
      reads.add({small_divisor(extent[a]), shared_size, copy.in.strides[a]});
      shared_size *= extent[a];
      if (shared_size >= 8) shared_size |= 1;  // avoids bank conflicts
    }
    for (int i = 0; i < copy.rank; ++i) {
      const int a = by_output[i];
      const index_t size = copy.in.sizes[a];
      writes.add({small_divisor(extent[a]), shared_strides[a], copy.out.strides[a]});
      if (extent[a] == size) continue;
      steps[step_count] = {ceil_div(size, extent[a]), extent[a], size - extent[a],
                           copy.in.strides[a], copy.out.strides[a]};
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

/// A persistent kernel: offsets within a tile are slow to compute, so a block computes them once
/// and uses them for many tiles. It loads the next tile while it stores this one.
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

/// For tensors that have been checked, and are not empty.
template <permutable T>
void run_permuting(const char* call, const strided_copy<T>& copy, const exec& on) {
  using tuning = permute_tuning<T>;
  const permute_plan plan(copy, tuning::capacity, tuning::least_run);
  const bool is_near = greater(plan.reads.reach, plan.writes.reach) <= UINT32_MAX;
  const index_t blocks =
      lesser(plan.tiles, tuning::resident(4) * device_attribute(cudaDevAttrMultiProcessorCount));
  enqueue_evenly(call,
                 is_near ? permuting_kernel<stub::arg<T>, std::uint32_t>
                         : permuting_kernel<stub::arg<T>, index_t>,
                 blocks, tuning::threads, bytes_of<T>(plan.shared_size), on, copy.in.data,
                 copy.out.data, plan);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
