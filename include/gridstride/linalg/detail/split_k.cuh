// Split-K: several blocks each sum a part of K for one tile, and their partial sums are then added
// in a fixed order.
//
// If those blocks form a cluster, they deal the tile's rows among themselves, and each writes its
// partial sums straight into the owner's shared memory. That needs no scratch and no second launch.
// Otherwise the partial sums go to scratch, and a reducer kernel follows.
#pragma once

#include <gridstride/arch/cluster.cuh>
#include <gridstride/core/detail/fast_divisor.hpp>
#include <gridstride/linalg/detail/epilogue.cuh>
#include <gridstride/linalg/detail/problem.cuh>
#include <gridstride/linalg/detail/scheduler.cuh>
#include <gridstride/linalg/detail/sliced_k.cuh>
#include <gridstride/runtime/detail/enqueue.cuh>

#include <cstddef>

namespace gridstride::detail {

/// Where partial sums lie: a row-major matrix for each split. In scratch, it has the rows of every
/// matrix of the batch. In a cluster, it has the rows of the tile that the block owns.
struct partials_layout {
  /// A cluster deals out rows in bands of this many, which is how an `mma` spreads them over lanes.
  static constexpr int band_rows = 8;

  /// Rows of `cols` sums, padded to whole vectors of `width`.
  static partials_layout in_scratch(index_t rows, index_t cols, int width) {
    return {rows, round_up(cols, width)};
  }

  /// The padding spreads a band's rows over the banks.
  static partials_layout in_cluster(const gemm_config& config) {
    return {ceil_div(config.tile_m, band_rows * config.splits) * band_rows, config.tile_n + 8};
  }

  [[nodiscard]] __host__ __device__ index_t split_stride() const { return rows * ld; }
  [[nodiscard]] std::size_t bytes(int splits, int accumulator_bytes) const {
    return static_cast<std::size_t>(split_stride() * splits * accumulator_bytes);
  }

  index_t rows;
  index_t ld;
};

template <class Acc>
inline constexpr int partials_width = vector_width<4, Acc>;

inline partials_layout scratch_partials(const gemm_request& r) {
  return partials_layout::in_scratch(r.batches * r.m, r.n, greater(16 / r.accumulator_bytes, 1));
}

/// Adds the vectors of splits `first`, `first + step` and so on below `end`, in that order.
template <class Acc, int Width, class Offset>
__device__ __forceinline__ void sum_splits(slots<Acc, Width>& total, const Acc* partials,
                                           Offset split_stride, int first, int step, int end) {
  struct alignas(Width > 1 ? sizeof(Acc) * Width : alignof(Acc)) vector {
    Acc items[static_cast<std::size_t>(Width)];
  };
  GRIDSTRIDE_UNROLL
  for (int i = 0; i < Width; ++i) total[i] = convert<Acc>(0);
  GRIDSTRIDE_UNROLL_BY(4)
  for (int split = first; split < end; split += step) {
    const vector next = *reinterpret_cast<const vector*>(partials + split * split_stride);
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < Width; ++i) total[i] = add(total[i], next.items[i]);
  }
}

/// A kernel's argument: whether it splits K, and where its partial sums go.
template <class Acc>
struct split_k {
  static constexpr int width = partials_width<Acc>;

  template <gemm_problem Problem>
  split_k(const Problem& p, const gemm_config& config, void* memory)
      : splits(config.splits),
        in_cluster(config.splits_in_cluster),
        multicast(config.multicast()),
        layout(in_cluster ? partials_layout::in_cluster(config)
                          : partials_layout::in_scratch(p.batches() * p.m(), p.n(), width)),
        scratch(static_cast<Acc*>(memory)),
        m(p.m()),
        vectors_in_row(ceil_div(config.tile_n, width)) {}

  [[nodiscard]] __host__ __device__ bool is_split() const { return splits.value() > 1; }

  fast_divisor<int> splits;
  bool in_cluster;
  fast_divisor<int> multicast;  // in a cluster, the splits of a tile are this many ranks apart
  partials_layout layout;
  Acc* scratch;
  index_t m;
  fast_divisor<int> vectors_in_row;  // of a tile
};

/// One block's partial sums of one tile. Every thread that has accumulators constructs it, writes
/// them, and calls `finish`. The block then has no other job.
template <class Acc, class Index>
class partial_tile {
  static constexpr int band_rows = partials_layout::band_rows;
  static constexpr int width = split_k<Acc>::width;

 public:
  /// In a cluster, this waits until no block needs what `shared` held before.
  __device__ __forceinline__ partial_tile(const split_k<Acc>& how, const gemm_job<Index>& job,
                                          Acc* shared)
      : how_(how), job_(job), shared_(shared) {
    const output_window<Index>& tile = job.tile;
    first_ = how.in_cluster
                 ? shared
                 : how.scratch + ((tile.batch * how.m + tile.row) * how.layout.ld + tile.col);
    first_ += job.split * how.layout.split_stride();
    if (how.in_cluster) arch::cluster_sync_relaxed();
  }

  /// From one row to the next in the same band.
  [[nodiscard]] __device__ index_t ld() const { return how_.layout.ld; }

  /// Where row `r` of the tile goes. It has room for whole vectors.
  [[nodiscard]] __device__ __forceinline__ Acc* row(int r) const {
    if (!how_.in_cluster) return first_ + r * how_.layout.ld;
    const auto [band, owner] = how_.splits.divide(r / band_rows);
    return arch::map_to_rank(first_ + (band * band_rows + r % band_rows) * static_cast<int>(ld()),
                             first_owner_ + owner * how_.multicast.value());
  }

  /// In a cluster, adds up the rows that this block owns and hands them to the epilogue.
  template <class Epilogue>
  __device__ __forceinline__ void finish(const Epilogue& epilogue, int thread, int threads) const {
    if (!how_.in_cluster) return;
    arch::cluster_sync();
    const output_window<Index>& tile = job_.tile;
    const int splits = how_.splits.value();
    const int split_stride = static_cast<int>(how_.layout.split_stride());
    GRIDSTRIDE_UNROLL_BY(1)
    for (int i = thread;; i += threads) {
      const auto [owned, vector] = how_.vectors_in_row.divide(i);
      const int r = (owned / band_rows * splits + job_.split) * band_rows + owned % band_rows;
      const int c = vector * width;
      if (r >= tile.rows) break;
      if (c >= tile.cols) continue;
      row_fragment<Acc, width> fragment(tile.row + r, tile.col + c, tile.cols - c);
      sum_splits(fragment.values, shared_ + (owned * static_cast<int>(ld()) + c), split_stride, 0,
                 1, splits);
      epilogue(fragment, tile.batch);
    }
  }

 private:
  const split_k<Acc>& how_;
  const gemm_job<Index>& job_;
  Acc* shared_;
  Acc* first_;
  int first_owner_ = how_.multicast.divide(static_cast<int>(blockIdx.x)).remainder;
};

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Many splits come with a small output, so `slices` threads share the splits of each vector.
template <int Width, class Epilogue>
__global__ void __launch_bounds__(sliced_k_threads, 2)
    split_k_reducer(const Epilogue epilogue, const run_condition condition,
                    const typename Epilogue::accumulator* const partials,
                    const partials_layout layout, const int splits, const int slices) {
  const sliced_k_thread<false> me(slices);
  const index_t first = (index_t{blockIdx.x} * me.outputs + me.output) * Width;
  const index_t row = first / layout.ld;
  const index_t col = first - row * layout.ld;
  const index_t batch = row / epilogue.c.rows();
  const bool exists = row < layout.rows;
  row_fragment<typename Epilogue::accumulator, Width> fragment(row - batch * epilogue.c.rows(), col,
                                                               epilogue.c.cols() - col);
  begin_kernel();
  if (!condition.holds()) return;
  sum_splits(fragment.values, partials + (exists ? first : 0), layout.split_stride(), me.slice,
             slices, exists ? splits : 0);
  me.reduce(fragment.values);
  if (exists && me.slice == 0) epilogue(fragment, batch);
}

/// Finishes a product whose partial sums are in scratch, in rows of whole vectors of `Width`.
template <int Width, class Epilogue>
void reduce_splits(const char* call, const Epilogue& epilogue, const run_condition& condition,
                   const typename Epilogue::accumulator* partials, const partials_layout& layout,
                   int splits, const exec& on) {
  const index_t vectors = layout.split_stride() / Width;
  const int slices =
      threads_for(splits / 4, sliced_k_threads / threads_for(vectors, Width > 1 ? 2 : 8));
  enqueue_all(call, split_k_reducer<Width, stub::arg<Epilogue>>,
              ceil_div(vectors, sliced_k_threads / slices), sliced_k_threads, 0, on, epilogue,
              condition, partials, layout, splits, slices);
}

/// Follows the launch of a kernel that was given `how`.
template <gemm_problem Problem>
void finish_split_k(const Problem& p, const split_k<typename Problem::accumulator>& how,
                    const exec& on) {
  if constexpr (Problem::splits_k) {
    if (!how.is_split() || how.in_cluster) return;
    reduce_splits<partials_width<typename Problem::accumulator>>(
        "gemm", p.epilogue, p.condition, how.scratch, how.layout, how.splits.value(), on);
  }
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
