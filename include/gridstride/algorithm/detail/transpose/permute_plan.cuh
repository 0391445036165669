// Cuts a strided copy into tiles. A tile spans enough of the input's fastest axes for reads to
// coalesce, and enough of the output's for writes to, however short each axis is.
#pragma once

#include <gridstride/algorithm/detail/transpose/strided_copy.cuh>
#include <gridstride/algorithm/detail/transpose/tuning.cuh>
#include <gridstride/core/detail/fast_divisor.hpp>
#include <gridstride/core/detail/overlap.hpp>
#include <gridstride/core/detail/small_divisor.hpp>

#include <utility>

namespace gridstride::detail {

/// The axes of one of the two tensors, fastest first.
struct memory_order {
  template <class T>
  memory_order(const strided_tensor<T, max_axes>& tensor, int used) : rank(used) {
    for (int a = 0; a < rank; ++a) {
      axes[a] = a;
      sizes[a] = tensor.sizes[a];
      strides[a] = tensor.strides[a];
      for (int b = a; b > 0 && key(axes[b]) < key(axes[b - 1]); --b)
        std::swap(axes[b], axes[b - 1]);
    }
  }

  /// An axis that repeats one matrix has a stride of 0, but is not contiguous.
  [[nodiscard]] index_t key(int a) const { return strides[a] == 0 ? max_index : strides[a]; }

  int rank;
  int axes[max_axes]{};
  index_t sizes[max_axes]{};  // these two are by the number of the axis
  index_t strides[max_axes]{};
};

/// The extent of a tile along each axis.
struct tile_box {
  /// The contiguous elements at the start of a tile, and the axis that cuts them short, or -1.
  struct run {
    int length = 1;
    int cut_axis = -1;
  };

  /// Grows along the axes of `order` to about `wanted` cells, and at most `most`.
  void grow(const memory_order& order, int wanted, int most) {
    for (int i = 0; i < order.rank && cells < wanted; ++i) {
      const index_t size = order.sizes[order.axes[i]];
      int& mine = extents[order.axes[i]];
      cells /= mine;
      mine = size <= most / cells ? static_cast<int>(size)
                                  : greater(mine, even_part(size, wanted / cells));
      cells *= mine;
      if (mine < size) return;
    }
  }

  /// An extent of at most `room` that cuts `size` about evenly, in whole vectors if it can.
  static int even_part(index_t size, int room) {
    const int unit = room < 32 ? 1 : room < 64 ? 4 : 16;
    const index_t parts = ceil_div(size, room - room % unit);
    return static_cast<int>(lesser(round_up(ceil_div(size, parts), unit), size));
  }

  [[nodiscard]] run run_in(const memory_order& order) const {
    run found;
    for (int i = 0; i < order.rank && found.cut_axis < 0; ++i) {
      const int a = order.axes[i];
      if (order.strides[a] != found.length) break;
      found.length *= extents[a];
      if (extents[a] < order.sizes[a]) found.cut_axis = a;
    }
    return found;
  }

  int extents[max_axes] = {1, 1, 1, 1, 1, 1, 1, 1};
  int cells = 1;
};

/// Numbers the cells of a tile in the memory order of the input, or of the output. They lie in
/// runs.
struct tile_walk {
  struct axis {
    /// The coordinate of `cell` along this axis.
    __device__ int operator()(int cell) const { return cell / below % extent; }

    small_divisor extent;
    small_divisor below;  // the cells of the faster axes
    int shared_stride;
    index_t stride;
  };

  /// `spare` is how many more elements a run's vectors may cover.
  tile_walk(const tile_box& box, const memory_order& order, int width, int spare)
      : run(box.run_in(order).length),
        runs(box.cells / run),
        vectors(ceil_div(run + spare, width)) {}

  void add(int extent, int shared_stride, index_t stride) {
    const int below = rank == 0 ? 1 : axes[rank - 1].below.value() * axes[rank - 1].extent.value();
    if (extent > 1)
      axes[rank++] = {small_divisor(extent), small_divisor(below), shared_stride, stride};
    reach += (extent - 1) * stride;
  }

  [[nodiscard]] int slots() const { return runs * vectors.value(); }

  int run;
  int runs;
  small_divisor vectors;  // in a run
  axis axes[max_axes]{};
  int rank = 0;
  index_t reach = 0;  // the largest offset
};

/// Every tile is whole: the last along an axis is moved back, and copies some elements again.
///
/// If two blocks each write part of a sector, L2 first reads it from memory. So where it costs
/// little, tiles `overlap` by a sector along the output's runs, and write only whole sectors.
template <class T>
struct permute_plan {
  using tuning = permute_tuning<T>;

  /// An axis along which there are several tiles.
  struct step {
    fast_divisor<int> tiles;
    bool overlaps;
    index_t advance;
    index_t last_start;
    index_t in_stride;
    index_t out_stride;
  };

  struct corner {
    index_t in = 0;
    index_t out = 0;
    bool trims_head = false;  // whether a neighbour writes a run's first sector, if that is partial
    bool trims_tail = false;
  };

  explicit permute_plan(const strided_copy<T>& copy)
      : permute_plan(copy, {copy.in, copy.rank}, {copy.out, copy.rank}) {}

  [[nodiscard]] __device__ __forceinline__ corner corner_of(int tile) const {
    corner at;
    GRIDSTRIDE_UNROLL_BY(1)
    for (int a = 0; a < step_count; ++a) {
      const step& along = steps[a];
      const auto [rest, place] = along.tiles.divide(tile);
      const index_t start = lesser(place * along.advance, along.last_start);
      at.in += start * along.in_stride;
      at.out += start * along.out_stride;
      if (along.overlaps) {
        at.trims_head = start > 0;
        at.trims_tail = start < along.last_start;
      }
      tile = rest;
    }
    return at;
  }

  tile_box box;
  tile_walk reads;
  tile_walk writes;
  int pitch = writes.run | 1;  // between the output's runs in shared memory; odd, against conflicts
  step steps[max_axes]{};
  int step_count = 0;
  index_t tiles = 1;

 private:
  permute_plan(const strided_copy<T>& copy, const memory_order& in, const memory_order& out)
      : box(best_box(in, out)), reads(read_walk(box, in)), writes(write_walk(box, out)) {
    int shared_strides[max_axes]{};
    for (int i = 0, below = 1; i < out.rank; below *= box.extents[out.axes[i++]]) {
      const int a = out.axes[i];
      shared_strides[a] = below < writes.run ? below : below / writes.run * pitch;
      writes.add(box.extents[a], shared_strides[a], out.strides[a]);
    }
    for (int i = 0; i < in.rank; ++i) {
      const int a = in.axes[i];
      reads.add(box.extents[a], shared_strides[a], in.strides[a]);
    }

    // Tiles that share sectors should run together, so the axes that cut the runs go first: the
    // shorter, and then the longer.
    const int in_cut = box.run_in(in).cut_axis;
    const int out_cut = box.run_in(out).cut_axis;
    const auto count = [&](int a) { return a < 0 ? 0 : ceil_div(in.sizes[a], box.extents[a]); };
    const bool in_first = count(in_cut) < count(out_cut);
    const int overlap = out_cut < 0 ? 0 : overlap_along(out_cut, copy);
    unsigned added = 0;
    const auto add_step = [&](int a) {
      if (a < 0 || (added >> a & 1) != 0 || box.extents[a] == in.sizes[a]) return;
      added |= 1U << a;
      const index_t advance = box.extents[a] - (a == out_cut ? overlap : 0);
      const index_t last_start = in.sizes[a] - box.extents[a];
      const index_t along = ceil_div(last_start, advance) + 1;
      steps[step_count++] = {static_cast<int>(lesser(along, INT32_MAX)),
                             advance < box.extents[a],
                             advance,
                             last_start,
                             in.strides[a],
                             out.strides[a]};
      tiles *= along;
    };
    add_step(in_first ? in_cut : out_cut);
    add_step(in_first ? out_cut : in_cut);
    for (int i = 0; i < out.rank; ++i) add_step(out.axes[i]);
  }

  /// Loads are shifted into place, but stores are aligned, so a run of the output may need one
  /// more.
  static tile_walk read_walk(const tile_box& b, const memory_order& in) {
    return {b, in, tuning::width, 0};
  }
  static tile_walk write_walk(const tile_box& b, const memory_order& out) {
    return {b, out, tuning::width, tuning::width - 1};
  }

  /// The largest tile whose vectors a block can hold, if it first takes `in_run` of the input.
  static tile_box box_for(const memory_order& in, const memory_order& out, int in_run) {
    for (int most = tuning::capacity;; most -= ceil_div(most, 8)) {
      tile_box b;
      b.grow(in, lesser(in_run, most), lesser(in_run + in_run / 2, most));
      b.grow(out, most, most);
      b.grow(in, most, most);
      if (read_walk(b, in).slots() <= tuning::threads * tuning::loads &&
          write_walk(b, out).slots() <= tuning::threads * tuning::stores)
        return b;
    }
  }

  static tile_box best_box(const memory_order& in, const memory_order& out) {
    tile_box best;
    double least = 0;
    for (int bytes = tuning::shortest_read; bytes <= tuning::longest_read; bytes += bytes / 2) {
      const tile_box next = box_for(in, out, greater(bytes / int{sizeof(T)}, 1));
      double cost = sizeof(T) + 1.0 * tuning::tile_cost / next.cells +
                    1.0 * tuning::read_cost / next.run_in(in).length +
                    1.0 * tuning::write_cost / next.run_in(out).length;
      for (int a = 0; a < in.rank; ++a)
        cost *= static_cast<double>(round_up(in.sizes[a], next.extents[a]));
      if (least != 0 && cost >= least) continue;
      least = cost;
      best = next;
    }
    return best;
  }

  /// The coordinates of `axis` that hold a sector, or 0 if overlap is needless or too costly.
  [[nodiscard]] int overlap_along(int axis, const strided_copy<T>& copy) const {
    constexpr int per_sector = transpose_tuning<T>::sector_bytes / sizeof(T);
    if (tuning::width == 1) return 0;
    index_t offsets = writes.run | address_of(copy.out.data) / size_of<T>;
    for (int a = 0; a < copy.rank; ++a)
      offsets |= copy.out.strides[a] > copy.out.strides[axis] ? copy.out.strides[a] : 0;
    const auto overlap = static_cast<int>(ceil_div(index_t{per_sector}, copy.out.strides[axis]));
    const bool pays = overlap * tuning::overlap_ratio <= box.extents[axis];
    return (offsets & (per_sector - 1)) != 0 && pays ? overlap : 0;
  }
};

}  // namespace gridstride::detail
