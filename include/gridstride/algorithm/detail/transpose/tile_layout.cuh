// How a strided copy's tile lies in shared memory, and how threads move its elements there.
#pragma once

#include <gridstride/algorithm/detail/transpose/tile_box.cuh>
#include <gridstride/core/detail/overlap.hpp>
#include <gridstride/core/detail/small_divisor.hpp>
#include <gridstride/device/detail/staging.cuh>

#include <type_traits>
#include <utility>

namespace gridstride::detail {

/// Numbers some cells of a tile, and gives the offset of each in a layout in shared memory, and in
/// another.
template <class Offset>
struct cell_map {
  struct offsets {
    int shared;
    Offset other;
  };
  struct axis {
    small_divisor extent;
    offsets strides;
  };

  /// Axes are added fastest first.
  void add(int extent, int shared_stride, Offset other_stride) {
    if (extent > 1) axes[rank++] = {small_divisor(extent), {shared_stride, other_stride}};
    cells *= extent;
  }

  __host__ __device__ __forceinline__ offsets operator()(int cell) const {
    offsets at{};
    GRIDSTRIDE_UNROLL
    for (int a = 0; a < max_axes; ++a) {
      if (a == rank) break;
      const int coordinate = cell % axes[a].extent;
      at.shared += coordinate * axes[a].strides.shared;
      at.other += coordinate * axes[a].strides.other;
      cell = cell / axes[a].extent;
    }
    return at;
  }

  axis axes[max_axes]{};
  int rank = 0;
  int cells = 1;
};

/// A tile of one tensor in shared memory, in that tensor's order. It is congruent to global memory,
/// so its runs move in aligned vectors.
template <class T>
struct staged_tile {
  staged_tile() = default;

  /// `crossed` has a bit for each axis along which a warp steps. Those get strides that spread it
  /// over the banks, and with `skew`, the first that is free gets that many more vectors. If
  /// it `may_break`, that can be between runs that are adjacent in global memory.
  staged_tile(const tile_box& box, const memory_order& order, const T* data, unsigned crossed,
              int skew, bool may_break) {
    constexpr int size = sizeof(T);
    constexpr int period = widest_access / power_of_two_factor(sizeof(T), widest_access);
    index_t offsets = address_of(data);
    int span = 1;
    for (int i = 0; i < order.rank; ++i) {
      const int a = order.axes[i];
      const bool is_crossed = (crossed >> a & 1) != 0;
      const bool continues = runs.cells == 1 && order.strides[a] == run;
      const bool needs_padding = is_crossed && run * size % 32 == 0 && may_break;
      const bool joins = continues && !needs_padding;
      if (!joins) offsets |= order.strides[a] * size;
      else if (box.extents[a] < order.sizes[a])
        offsets |= run * (box.extents[a] | order.sizes[a]) * size;
      if (box.extents[a] == 1) continue;
      if (joins) {
        strides[a] = std::exchange(run, run * box.extents[a]);
      } else {
        strides[a] = staged_pitch<T>(span, order.strides[a]);
        if (is_crossed) strides[a] += std::exchange(skew, 0) * period;
        if (is_crossed && strides[a] * size % 32 == 0) strides[a] += period;
        runs.add(box.extents[a], strides[a], order.strides[a]);
      }
      span += (box.extents[a] - 1) * strides[a];
    }
    is_aligned = box.overlap == 0 && (offsets | run * size) % index_t{widest_access} == 0;
    vectors = small_divisor(is_aligned ? run / period * (period * size / int{widest_access})
                                       : staged_vectors<T>(run));
    bytes = static_cast<int>(round_up(bytes_of<T>(span), widest_access) + widest_access);
  }

  int strides[max_axes]{};
  cell_map<index_t> runs;
  int run = 1;
  small_divisor vectors;    // in a run
  bool is_aligned = false;  // whether every run of every tile is whole vectors
  int bytes = 0;
};

/// How threads move the elements of a tile into the output's order. Each starts at one of
/// `starts`, and marches along an axis that `parts` threads share.
template <class Offset>
struct tile_march {
  tile_march() = default;

  /// The lanes of a warp follow `order`.
  template <class Stride>
  tile_march(const tile_box& box, const memory_order& order, const int* to, const Stride* from,
             int threads) {
    int marched = order.axes[0];
    int sharers = 0;
    for (int i = 0, faster = 1; i < order.rank; faster *= box.extents[order.axes[i++]]) {
      const int along = box.extents[order.axes[i]];
      const int least = lesser(ceil_div(2 * warp_size, faster), along);
      if (sharers != 0 && along * sharers < extent * least) continue;
      marched = order.axes[i];
      extent = along;
      sharers = least;
      below = small_divisor(faster);
    }
    parts = small_divisor(lesser(greater(sharers, threads / (box.cells / extent)), extent));
    step = {parts.value() * to[marched], parts.value() * from[marched]};
    for (int i = 0; i < order.rank; ++i) {
      const int a = order.axes[i];
      starts.add(a == marched ? parts.value() : box.extents[a], to[a], from[a]);
    }
  }

  cell_map<Offset> starts;
  typename cell_map<Offset>::offsets step{};
  int extent = 1;
  small_divisor parts;
  small_divisor below;  // the cells of the faster axes
};

/// The axes along which the lanes of a warp differ, if they follow `order`.
inline unsigned crossed_axes(const tile_box& box, const memory_order& order) {
  unsigned axes = 0;
  for (int i = 0, faster = 1; i < order.rank && faster < warp_size / 2;
       faster *= box.extents[order.axes[i++]])
    axes |= 1U << order.axes[i];
  return axes;
}

/// The ways of conflict, if each lane of a warp accesses byte `offset(lane)` of shared memory.
template <class ByteOffset>
int bank_conflicts(ByteOffset offset) {
  int last_word[warp_size];
  int ways[warp_size] = {};
  int most = 0;
  for (int lane = 0; lane < warp_size; ++lane) {
    const int word = offset(lane) / 4;
    const int bank = word % warp_size;
    if (ways[bank] == 0 || last_word[bank] != word) most = greater(most, ++ways[bank]);
    last_word[bank] = word;
  }
  return most;
}

/// What a block does with its tile.
template <class T>
struct tile_layout {
  using tuning = permute_tuning<T>;
  using offset = std::conditional_t<tuning::stages_input, int, index_t>;

  /// If the input is staged, the lanes may follow the output instead, and either may be skewed.
  static constexpr int ways = tuning::stages_input ? 4 : 1;

  tile_layout(const tile_box& box, const strided_copy<T>& copy, const memory_order& in,
              const memory_order& out, int way) {
    const bool follows_output = way % 2 == 1;
    const int skew = way / 2;
    const memory_order& lanes = follows_output ? out : in;
    const unsigned crossed = crossed_axes(box, lanes);
    writes = staged_tile<T>(box, out, copy.out.data, follows_output ? 0 : crossed, skew,
                            box.overlap == 0);
    if constexpr (tuning::stages_input) {
      reads = staged_tile<T>(box, in, copy.in.data, follows_output ? crossed : 0, skew, true);
      march = {box, lanes, writes.strides, reads.strides, tuning::threads};
    } else {
      march = {box, lanes, writes.strides, in.strides, tuning::threads};
    }
  }

  [[nodiscard]] int bytes() const { return reads.bytes + writes.bytes; }

  /// The wavefronts of one step of the first two warps.
  [[nodiscard]] int wavefronts() const {
    int total = 0;
    for (const int first : {0, warp_size}) {
      typename cell_map<offset>::offsets at[warp_size];
      for (int lane = 0; lane < warp_size; ++lane) at[lane] = march.starts(first + lane);
      total += bank_conflicts([&](int lane) { return at[lane].shared * int{sizeof(T)}; }) +
               bank_conflicts([&](int lane) { return at[lane].other * int{sizeof(T)}; });
    }
    return total;
  }

  staged_tile<T> reads;
  staged_tile<T> writes;
  tile_march<offset> march;
};

}  // namespace gridstride::detail
