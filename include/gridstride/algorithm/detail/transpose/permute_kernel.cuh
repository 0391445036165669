// Copies between any two orders of up to eight axes. A thread loads vectors of the input's runs,
// and scatters their elements into shared memory in the output's order. It then stores aligned
// vectors of the output's runs.
//
// The kernel is persistent: places within a tile are slow to compute, so a block computes them
// once, keeps them in registers, and uses them for many tiles.
#pragma once

#include <gridstride/algorithm/detail/transpose/permute_plan.cuh>
#include <gridstride/device/detail/fragment.cuh>
#include <gridstride/device/rank.cuh>
#include <gridstride/device/shared_memory.cuh>
#include <gridstride/runtime/launch.cuh>

#include <cstddef>
#include <cstdint>

namespace gridstride::detail {

/// The tile in shared memory. A bank of padding follows every 128 bytes, since the lanes of a warp
/// are a vector or a multiple of it apart.
template <class T>
struct permute_tile {
  static constexpr int width = permute_tuning<T>::width;
  static constexpr int size = sizeof(T);
  static constexpr int padding = width > 1 ? greater(size, 4) : 0;

  /// The offset in bytes of a cell. The first vector of a run may start before cell 0.
  __host__ __device__ static constexpr int offset(int cell) {
    return padded((cell + width) * size);
  }
  __host__ __device__ static constexpr int padded(int bytes) {
    return bytes + (bytes >> 7) * padding;
  }

  /// Where a thread puts the elements that its vectors lack.
  __host__ __device__ static int spare_offset(const permute_plan<T>& plan, int thread) {
    return round_up(offset(plan.writes.runs * plan.pitch + 2 * width), size * width) +
           thread * padding;
  }

  template <class U = T>
  __device__ static U& at(int bytes) {
    return *reinterpret_cast<U*>(dynamic_shared<std::byte>() + bytes);
  }

  /// The vector that starts at `cell`.
  __device__ __forceinline__ static arch::word<widest_access> vector_at(int cell) {
    constexpr std::size_t unit = padding;
    const int first = (cell + width) * size;
    std::uint32_t words[5];
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < (size < 4 ? 5 : 4); i += padding / 4)
      arch::load<arch::space::shared, unit>(&words[i],
                                            &at<std::byte>(padded((first & ~3) + 4 * i)));
    if constexpr (size < 4) {
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < 4; ++i)
        words[i] = __funnelshift_r(words[i], words[i + 1], 8 * static_cast<unsigned>(first));
    }
    return {words[0], words[1], words[2], words[3]};
  }
};

/// One thread's part in reading every tile.
template <class T, class Offset>
class tile_reader {
  using tuning = permute_tuning<T>;
  using tile = permute_tile<T>;
  static constexpr int count = tuning::loads;
  static constexpr int width = tuning::width;
  static constexpr int items = count * width;

 public:
  __device__ __forceinline__ explicit tile_reader(const permute_plan<T>& plan) {
    const tile_walk& walk = plan.reads;
    int cells[static_cast<std::size_t>(count)];
    GRIDSTRIDE_UNROLL
    for (int v = 0; v < count; ++v) {
      const int slot = v * tuning::threads + thread_x();
      const int place = slot % walk.vectors * width;
      counts_[v] = slot / walk.vectors < walk.runs ? lesser(walk.run - place, width) : 0;
      cells[v] = slot / walk.vectors * walk.run + place;
    }
    GRIDSTRIDE_UNROLL_BY(1)
    for (int a = 0; a < walk.rank; ++a) {
      const tile_walk::axis& axis = walk.axes[a];
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < items; ++i) {
        const int coordinate = axis(cells[i / width] + i % width);
        if (i % width == 0) offsets_[i / width] += static_cast<Offset>(coordinate * axis.stride);
        places_[i / 2] += static_cast<unsigned>(coordinate * axis.shared_stride) << i % 2 * 16;
      }
    }
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < items; ++i) {
      const int bytes = i % width < counts_[i / width] ? tile::offset(place(i))
                                                       : tile::spare_offset(plan, thread_x());
      places_[i / 2] ^= static_cast<unsigned>(place(i) ^ bytes) << i % 2 * 16;
    }
  }

  /// `in` starts at the tile's corner.
  [[nodiscard]] __device__ __forceinline__ auto start_loading(span<const T> in,
                                                              bool is_wanted) const {
    gathered_slice<count, width> mine{};
    GRIDSTRIDE_UNROLL
    for (int v = 0; v < count; ++v) {
      mine.starts[v] = offsets_[v];
      mine.counts[v] = is_wanted ? counts_[v] : 0;
    }
    if constexpr (width > 1) return vector_loads<T, count, width>(in, mine);
    else return fragment<T, count, 1>(in, mine);
  }

  template <class Loads>
  __device__ __forceinline__ void finish_loading(Loads& loads) const {
    if constexpr (width > 1) {
      fragment<T, count, width, (sizeof(T) < 4)> loaded;
      loads.finish(loaded);
      scatter(loaded);
    } else {
      scatter(loads);
    }
  }

 private:
  template <class Fragment>
  __device__ __forceinline__ void scatter(const Fragment& loaded) const {
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < items; ++i) {
      if (width > 1 || counts_[i / width] > 0) tile::at(place(i)) = loaded[i];
    }
  }

  [[nodiscard]] __device__ __forceinline__ int place(int i) const {
    return static_cast<int>(places_[i / 2] >> i % 2 * 16 & 0xffffU);
  }

  Offset offsets_[static_cast<std::size_t>(count)]{};
  int counts_[static_cast<std::size_t>(count)];
  unsigned places_[static_cast<std::size_t>(ceil_div(items, 2))]{};  // two to a word
};

/// One thread's part in writing every tile. Where tiles overlap, they store the same values.
template <class T, class Offset>
class tile_writer {
  using tuning = permute_tuning<T>;
  using tile = permute_tile<T>;
  static constexpr int count = tuning::stores;
  static constexpr int width = tuning::width;

 public:
  __device__ __forceinline__ explicit tile_writer(const permute_plan<T>& plan)
      : run_(plan.writes.run) {
    const tile_walk& walk = plan.writes;
    GRIDSTRIDE_UNROLL
    for (int v = 0; v < count; ++v) {
      const int slot = v * tuning::threads + thread_x();
      const int run = lesser(slot / walk.vectors, walk.runs - 1);
      const int place =
          slot / walk.vectors < walk.runs ? slot % walk.vectors * width : run_ + width;
      places_[v] = place << 16 | run * plan.pitch;
      GRIDSTRIDE_UNROLL_BY(1)
      for (int a = 0; a < walk.rank; ++a)
        offsets_[v] += static_cast<Offset>(walk.axes[a](run * run_) * walk.axes[a].stride);
    }
  }

  __device__ __forceinline__ void store(T* corner, bool trims_head, bool trims_tail) const {
    GRIDSTRIDE_UNROLL
    for (int v = 0; v < count; ++v) {
      T* const run = corner + offsets_[v];
      const int cell = places_[v] & 0xffff;
      int place = places_[v] >> 16;
      if constexpr (width == 1) {
        if (place < run_) arch::store_agreed(run[place], tile::at(tile::offset(cell + place)));
      } else {
        constexpr int per_sector = transpose_tuning<T>::sector_bytes / sizeof(T);
        const int shift = misalignment(run, transpose_tuning<T>::sector_bytes) / tile::size;
        place -= shift % width;
        const int first = (trims_head ? -shift & (per_sector - 1) : 0) - place;
        const int last = run_ - (trims_tail ? (shift + run_) % per_sector : 0) - place;
        if (first < width && last > 0) store_part(run + place, cell + place, first, last);
      }
    }
  }

 private:
  /// Stores the elements from `first` up to `last` of an aligned vector.
  __device__ __forceinline__ static void store_part(T* to, int cell, int first, int last) {
    using word = arch::word<widest_access>;
    const word vector = tile::vector_at(cell);
    if (first <= 0 && last >= width)
      return arch::store_agreed(*reinterpret_cast<word*>(to), vector);
    const unsigned wanted = ~0U << greater(first, 0) & ~(~0U << lesser(last, width));
    const auto* const words = reinterpret_cast<const std::uint32_t*>(&vector);
    GRIDSTRIDE_UNROLL
    for (int j = 0; j < width; ++j) {
      if ((wanted >> j & 1) != 0) arch::store_agreed(to[j], unpack<T>(words, j));
    }
  }

  int run_;
  Offset offsets_[static_cast<std::size_t>(count)]{};  // of the run
  int places_[static_cast<std::size_t>(count)];        // in the run, above the run's first cell
};

namespace GRIDSTRIDE_DETAIL_PER_TU {

template <class T, class Offset>
__global__ void __launch_bounds__(permute_tuning<T>::threads,
                                  permute_tuning<T>::resident(sizeof(Offset)))
    permuting_kernel(const span<const T> in, T* const out,
                     const __grid_constant__ permute_plan<T> plan) {
  const tile_reader<T, Offset> reader(plan);
  const tile_writer<T, Offset> writer(plan);
  arch::allow_unwritten_shared();  // a run's first and last vectors reach past it
  begin_kernel();

  // A step loads one tile while it stores the one before.
  typename permute_plan<T>::corner stored;
  GRIDSTRIDE_UNROLL_BY(1)
  for (index_t tile = blockIdx.x; tile < plan.tiles + gridDim.x; tile += gridDim.x) {
    const bool loads_tile = tile < plan.tiles;
    const auto corner = plan.corner_of(static_cast<int>(loads_tile ? tile : 0));
    auto loads = reader.start_loading({in.data() + corner.in, in.size() - corner.in}, loads_tile);
    if (tile != blockIdx.x) writer.store(out + stored.out, stored.trims_head, stored.trims_tail);
    if (!loads_tile) return;
    __syncthreads();
    reader.finish_loading(loads);
    __syncthreads();
    stored = corner;
  }
}

/// Whether a `T` can pass through that kernel's shared memory and registers.
template <class T>
concept permutable = sizeof(T) <= 256 && alignof(T) <= arch::dynamic_shared_alignment;

/// For tensors that have been checked, and are not empty.
template <permutable T>
void run_permuting(const char* call, const strided_copy<T>& copy, const exec& on) {
  using tuning = permute_tuning<T>;
  const permute_plan<T> plan(copy);
  require(plan.tiles <= INT32_MAX, call, "the tensor is too large for one launch");
  const bool is_near = greater(plan.reads.reach, plan.writes.reach) <= UINT32_MAX;
  const index_t blocks = lesser(plan.tiles, tuning::waves * tuning::resident(is_near ? 4 : 8) *
                                                device_attribute(cudaDevAttrMultiProcessorCount));
  enqueue(call,
          is_near ? permuting_kernel<stub::arg<T>, std::uint32_t>
                  : permuting_kernel<stub::arg<T>, index_t>,
          blocks, tuning::threads,
          bytes_of<std::byte>(permute_tile<T>::spare_offset(plan, tuning::threads)), on,
          span(copy.in.data, copy.in.reach()), copy.out.data, plan);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
