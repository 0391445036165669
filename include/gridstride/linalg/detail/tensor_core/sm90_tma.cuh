// How the wgmma kernel loads its operands and stores its output by TMA.
#pragma once

#include <gridstride/arch/cluster.cuh>
#include <gridstride/arch/tma.cuh>
#include <gridstride/device/detail/tensor_core/tma_map.cuh>
#include <gridstride/linalg/detail/tensor_core/store.cuh>

#include <cstddef>

namespace gridstride::detail {

/// The swizzle rows of a K tile of `extent` rows of A or columns of B, in each strip.
template <class Layout>
__host__ __device__ constexpr int strip_rows(int extent) {
  return Layout::k_major ? extent : Layout::tile_k;
}

/// The rows of one block's box, if `sharers` blocks each load a part of `rows` for all. A part may
/// start on any row, since the swizzle follows the address in shared memory.
__host__ __device__ constexpr int box_rows(int rows, int sharers) {
  return sharers == 1   ? rows
         : sharers == 2 ? (rows + 1) / 2
         : sharers == 3 ? (rows + 2) / 3
                        : (rows + 3) / 4;
}

/// The most blocks that share a tile of one operand.
inline constexpr int max_sharers = 4;

/// TMA is several times slower over rows that it must fill with zeros than over rows that it loads.
/// So the last tile of a K-major operand has a map of its own, whose box stops at the edge; the
/// rows that it leaves stale reach no output that is stored.
struct operand_maps {
  __device__ __forceinline__ void prefetch() const {
    arch::prefetch(whole);
    arch::prefetch(edge);
  }

  arch::tensor_map whole;
  arch::tensor_map edge;
};

/// `edge` is the rows of the second box, or 0 if every tile is whole.
template <class Layout, class T>
operand_maps make_operand_maps(row_major_batch<const T> stored, int tile, index_t edge,
                               int sharers) {
  const auto map_for = [&](index_t extent) {
    return make_tensor_map("gemm", stored,
                           box_rows(strip_rows<Layout>(static_cast<int>(extent)), sharers));
  };
  const arch::tensor_map first = map_for(lesser(stored.rows(), tile));
  const bool has_two = Layout::k_major && stored.rows() > tile && edge != 0;
  return {first, has_two ? map_for(edge) : first};
}

/// The blocks of a cluster that need the same tile of an operand.
struct multicast_group {
  int size;
  int rank;  // of this block among them
  int mask;  // their ranks in the cluster
};

/// One block's part in loading the K tiles of a job's `extent` rows of A or columns of B.
template <class Layout>
class tma_loader {
 public:
  __device__ __forceinline__ tma_loader(const operand_maps& maps, int tile, int first, int extent,
                                        int batch, multicast_group group)
      : map_(extent < tile ? maps.edge : maps.whole),
        rows_(box_rows(strip_rows<Layout>(extent), group.size)),
        row_(lesser(group.rank * rows_, strip_rows<Layout>(extent) - rows_)),
        boxes_(extent <= 0       ? 0
               : Layout::k_major ? 1
                                 : (extent + Layout::tile_k - 1) / Layout::tile_k),
        first_(first),
        batch_(batch),
        group_(group) {}

  /// What the whole group brings into each of its blocks, for a K tile.
  [[nodiscard]] __device__ int bytes() const {
    return boxes_ * rows_ * group_.size * swizzle_row_bytes;
  }

  template <bool Multicast>
  __device__ __forceinline__ void load(std::byte* stage, int k_tile, arch::mbarrier& full) const {
    const int row = Multicast ? row_ : 0;
    for_each_box(row, k_tile, [&](int box, arch::box_origin from) {
      std::byte* const to = stage + row * swizzle_row_bytes + box * Layout::strip_bytes;
      if constexpr (Multicast) arch::tma_load_multicast(to, map_, from, full, group_.mask);
      else arch::tma_load(to, map_, from, full);
    });
  }

  __device__ __forceinline__ void prefetch(int k_tile) const {
    for_each_box(row_, k_tile,
                 [&](int /*box*/, arch::box_origin from) { arch::tma_prefetch(map_, from); });
  }

 private:
  template <class Visit>
  __device__ __forceinline__ void for_each_box(int row, int k_tile, Visit visit) const {
    const int k = k_tile * Layout::tile_k;
    if constexpr (Layout::k_major) {
      if (boxes_ > 0) visit(0, {k, first_ + row, batch_});
    } else {
      GRIDSTRIDE_UNROLL_BY(1)
      for (int box = 0; box < boxes_; ++box)
        visit(box, {first_ + box * Layout::tile_k, k + row, batch_});
    }
  }

  const arch::tensor_map& map_;
  int rows_;
  int row_;  // where the parts do not come out even, the last ones overlap
  int boxes_;
  int first_;
  int batch_;
  multicast_group group_;
};

/// Whether TMA can store epilogue tiles of `c`. A tile of 1-byte outputs is narrower than a
/// box, and TMA clips a row only to whole vectors, which would overwrite what follows a ragged one.
template <class T>
bool is_tma_storable(row_major_batch<T> c) {
  return sizeof(T) > 1 && c.cols() % per_vector<T> == 0 && row_alignment(c) >= swizzle_vector_bytes;
}

inline constexpr int most_epilogue_buffers = 4;

/// A warp has one, two or four buffers, and fills one while TMA stores the others. With no `map`,
/// or where a box would reach into the next block's tile, it uses ordinary stores. If `Grouped`,
/// there is one C, and a box must not reach into the next group either.
template <bool Grouped>
class tma_sink {
 public:
  __device__ tma_sink(std::byte* memory, int buffers, const arch::tensor_map* map)
      : memory_(memory), buffers_(buffers), map_(map) {}

  [[nodiscard]] __device__ __forceinline__ std::byte* acquire() {
    turn_ = (turn_ + 1) & (buffers_ - 1);
    if (buffers_ == 1) arch::tma_store_wait<0>();
    if (buffers_ == 2) arch::tma_store_wait<1>();
    arch::tma_store_wait<most_epilogue_buffers - 1>();
    return current().acquire();
  }

  template <class Tile, bool InVectors, class T>
  __device__ __forceinline__ void flush(row_major_view<T> out, const output_window<int>& at,
                                        int lane) const {
    const bool by_tma = map_ != nullptr &&
                        (at.cols >= Tile::cols || at.col + at.cols == out.cols()) &&
                        (!Grouped || at.rows >= Tile::rows);
    if (by_tma) {
      arch::fence_proxy_async();
      __syncwarp();
    } else {
      current().template flush<Tile, InVectors>(out, at, lane);
    }
    if (arch::elect_one()) {
      if (by_tma)
        arch::tma_store(*map_, {at.col, at.row, Grouped ? 0 : at.batch}, current().buffer);
      arch::tma_store_commit();  // even if empty, since `acquire` counts groups
    }
  }

 private:
  [[nodiscard]] __device__ direct_sink current() const {
    return {memory_ + turn_ * epilogue_tile_bytes};
  }

  std::byte* memory_;
  int buffers_;
  const arch::tensor_map* map_;
  int turn_ = 0;
};

}  // namespace gridstride::detail
