// The shape of a strided copy's tile. It spans enough of the input's fastest axes for reads to
// coalesce, and enough of the output's for writes to, however short each axis is.
#pragma once

#include <gridstride/algorithm/detail/transpose/strided_copy.cuh>
#include <gridstride/algorithm/detail/transpose/tuning.cuh>
#include <gridstride/core/detail/overlap.hpp>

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
    const int unit = room < 32 ? 1 : room < 64 ? 8 : room < 128 ? 16 : 32;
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
  int overlap = 0;  // of neighbouring tiles, along the axis that cuts the output's runs
};

/// Searches for the box that copies fastest, among those of at most `cells`.
template <class T>
class box_search {
  using tuning = permute_tuning<T>;

 public:
  box_search(const memory_order& in, const memory_order& out, const T* out_data, int cells)
      : in_(in), out_(out), out_address_(address_of(out_data)) {
    for (int bytes = tuning::shortest_read; bytes <= tuning::longest_read; bytes += bytes / 2) {
      const int in_run = greater(bytes / int{sizeof(T)}, 1);
      tile_box box;
      box.grow(in, lesser(in_run, cells), lesser(in_run + in_run / 2, cells));
      box.grow(out, cells, cells);
      box.grow(in, cells, cells);
      const bool is_ragged = writes_parts_of_sectors(box);
      consider(box, is_ragged ? tuning::ragged_write_cost : 0);
      if (is_ragged) consider_overlap(box);
    }
  }

  [[nodiscard]] const tile_box& best() const { return best_; }

 private:
  [[nodiscard]] bool writes_parts_of_sectors(const tile_box& box) const {
    const auto [length, cut] = box.run_in(out_);
    index_t offsets = length | (cut < 0 ? 0 : out_.sizes[cut] * out_.strides[cut]);
    for (int a = 0; a < out_.rank; ++a) offsets |= out_.strides[a] > length ? out_.strides[a] : 0;
    return (offsets * size_of<T> | out_address_) % sector_bytes != 0;
  }

  void consider_overlap(tile_box box) {
    const int cut = box.run_in(out_).cut_axis;
    if (cut < 0 || out_.strides[cut] * size_of<T> % sector_bytes == 0) return;
    int& extent = box.extents[cut];
    box.overlap = static_cast<int>(ceil_div(index_t{sector_bytes}, out_.strides[cut] * size_of<T>));
    if (extent <= 2 * box.overlap) return;
    const index_t advanced = out_.sizes[cut] - box.overlap;
    const index_t tiles = ceil_div(advanced, extent - box.overlap);
    box.cells /= extent;
    extent = static_cast<int>(ceil_div(advanced, tiles)) + box.overlap;
    box.cells *= extent;
    consider(box, 1.0 * tuning::ragged_write_cost / static_cast<double>(tiles));
  }

  void consider(const tile_box& box, double ends_cost) {
    const auto [written, cut] = box.run_in(out_);
    double cost = sizeof(T) + 1.0 * tuning::tile_cost / box.cells +
                  1.0 * tuning::read_cost / box.run_in(in_).length +
                  (tuning::write_cost + ends_cost) / written;
    for (int a = 0; a < in_.rank; ++a) {
      const int shared = a == cut ? box.overlap : 0;
      const int advance = box.extents[a] - shared;
      cost *= static_cast<double>(ceil_div(in_.sizes[a] - shared, advance)) *
              (advance + tuning::overlap_cost * shared);
    }
    if (cost_ != 0 && cost >= cost_) return;
    cost_ = cost;
    best_ = box;
  }

  const memory_order& in_;
  const memory_order& out_;
  index_t out_address_;
  tile_box best_;
  double cost_ = 0;
};

}  // namespace gridstride::detail
