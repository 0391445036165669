// Products in which at least two of M, N and K are small: batches of tiny matrices, and tall and
// skinny ones. They are limited by memory, and tiles of a fixed shape would be nearly empty. So
// blocks copy boxes of the operands as they lie, and multiply those.
#pragma once

#include <gridstride/arch/target.cuh>
#include <gridstride/device/shared_memory.cuh>
#include <gridstride/linalg/detail/problem.cuh>
#include <gridstride/linalg/detail/sliced_k.cuh>
#include <gridstride/linalg/detail/small/box.cuh>
#include <gridstride/linalg/detail/small/tiles.cuh>
#include <gridstride/linalg/detail/split_k.cuh>
#include <gridstride/runtime/detail/enqueue.cuh>

#include <cstddef>

namespace gridstride::detail {

inline constexpr int small_threads = sliced_k_threads;

/// What the registers allow. While one block of an SM multiplies, the others keep memory busy.
template <class Acc>
inline constexpr int small_blocks_per_sm = sizeof(Acc) <= 4 ? 4 : 3;
inline constexpr int long_k_blocks_per_sm = 2;

using short_k_mma_tile = small_mma_tile<mma_rows, false>;
using long_k_mma_tile = small_mma_tile<2 * mma_rows, true>;

/// The boxes along a dimension of `extent`.
struct box_sequence {
  box_sequence(index_t extent, int box)
      : boxes(static_cast<int>(ceil_div(extent, box))),
        last_shorter(static_cast<int>(round_up(extent, box) - extent)) {}

  [[nodiscard]] __device__ box_place place(int matrix, int index) const {
    return {matrix, index, index == boxes.value() - 1 ? last_shorter : 0};
  }

  fast_divisor<int> boxes;
  int last_shorter;
};

/// The operands of both kernels. Their layouts are known only at run time, so one kernel serves
/// all.
template <class T>
struct small_operands {
  [[nodiscard]] __host__ __device__ int stage_bytes() const { return a.bytes() + b.bytes(); }
  [[nodiscard]] __device__ std::byte* memory(int stage) const {
    return dynamic_shared<std::byte>() + stage * stage_bytes();
  }

  __device__ __forceinline__ void prefetch(const box_place& box) const {
    a.prefetch(box);
    b.prefetch(box);
  }

  __device__ __forceinline__ void start_loading(int stage, const box_place& box) const {
    a.load(memory(stage), box);
    b.load(memory(stage) + a.bytes(), box);
    arch::commit_copies();
  }

  /// Waits for all that the block is loading.
  __device__ __forceinline__ static void await() {
    arch::wait_copies<0>();
    __syncthreads();
  }

  [[nodiscard]] __device__ shared_box<T> a_in(int stage, const box_place& box) const {
    return a.place(memory(stage), box);
  }
  [[nodiscard]] __device__ shared_box<T> b_in(int stage, const box_place& box) const {
    return b.place(memory(stage) + a.bytes(), box);
  }

  box_copier<const T, small_threads> a;
  box_copier<const T, small_threads> b;
  box_sequence sequence;
  box_shape<int> c;  // of a whole box
  int k;
  run_condition condition;
  bool uses_mma = false;

  // The threads that share a matrix, or with `uses_mma` the warps.
  fast_divisor<int> down = ceil_div(c.rows, uses_mma ? mma_rows : small_tile_side);
  fast_divisor<int> across = ceil_div(c.cols, uses_mma ? short_k_mma_tile::side : small_tile_side);
};

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// K is small. A block takes one box of C, which is several whole matrices, or some rows or columns
/// of one.
template <class T, class Algebra, class Epilogue>
__global__ void __launch_bounds__(small_threads,
                                  small_blocks_per_sm<typename Epilogue::accumulator>)
    gemm_small_kernel(const small_operands<T> in, const Epilogue epilogue,
                      const box_copier<typename Epilogue::output, small_threads> out,
                      const box_shape<int> along) {
  const auto [own_matrix, index] = in.sequence.boxes.divide(static_cast<int>(blockIdx.x));
  const box_place box = in.sequence.place(own_matrix, index);
  const auto first = [&](int direction, int length) {
    return index_t{box.index} * (direction * length);
  };
  const box_shape<index_t> at{box.matrix + first(along.matrices, in.c.matrices),
                              first(along.rows, in.c.rows), first(along.cols, in.c.cols)};
  const box_shape<int> shape{in.c.matrices - along.matrices * box.shorter,
                             in.c.rows - along.rows * box.shorter,
                             in.c.cols - along.cols * box.shorter};
  in.prefetch(box);
  begin_kernel();
  if (!in.condition.holds()) return;
  in.start_loading(0, box);
  in.await();

  // A `Tile` of these `sizes` takes the outputs of `matrix` from `(row, col)` on.
  const auto multiply = [&]<class Tile>(int matrix, int row, int col, auto... sizes) {
    small_fragment<Tile, typename Epilogue::output> mine{
        {sizes...},
        at.rows + row,
        at.cols + col,
        out.place(in.memory(1), box).from(matrix, row, col)};
    mine.clear();
    mine.template accumulate<Algebra>(in.a_in(0, box).from(matrix, row, 0),
                                      in.b_in(0, box).from(matrix, 0, col), 0, 1, in.k);
    epilogue(mine, at.matrices + matrix);
  };
  const auto for_each_tile = [&](int sharers, auto visit) {
    GRIDSTRIDE_UNROLL_BY(1)
    for (int i = thread_x() / sharers;; i += small_threads / sharers) {
      const auto [rest, col] = in.across.divide(i);
      const auto [matrix, row] = in.down.divide(rest);
      if (matrix >= shape.matrices) break;
      visit(matrix, row, col);
    }
  };
  if (!in.uses_mma) {
    for_each_tile(1, [&](int matrix, int row, int col) {
      multiply.template operator()<small_tile<typename Epilogue::accumulator>>(
          matrix, 0, 0, row, col, in.down.value(), in.across.value(), shape.rows, shape.cols);
    });
  } else if constexpr (float16<T> && arch::has_mma) {
    for_each_tile(warp_size, [&](int matrix, int down, int across) {
      const int row = down * mma_rows;
      const int col = across * short_k_mma_tile::side;
      if (row < shape.rows && col < shape.cols)
        multiply.template operator()<short_k_mma_tile>(matrix, row, col, shape.rows - row,
                                                       shape.cols - col);
    });
  }
  __syncthreads();
  out.store(in.memory(1), box);
}

/// M and N are small. Split-K gives a block every `splits`-th box along K, double-buffered, and
/// sliced-K shares each box among its warps, or on the CUDA cores among `slices` threads for each
/// output.
template <class T, class Acc, class Algebra>
__global__ void __launch_bounds__(small_threads, long_k_blocks_per_sm)
    gemm_long_k_kernel(const small_operands<T> in, const split_k<Acc> split,
                       [[maybe_unused]] const int slices) {
  const quotient_remainder<int> job = split.splits.divide(static_cast<int>(blockIdx.x));
  const int batch = job.quotient;
  const auto sum_into = [&](auto& tile, const auto& me, bool has_outputs) {
    const int boxes = in.sequence.boxes.value();
    const int step = split.splits.value();
    tile.clear();
    in.prefetch(in.sequence.place(batch, job.remainder));
    begin_kernel();
    int stage = 0;
    GRIDSTRIDE_UNROLL_BY(1)
    for (int i = job.remainder - step; i < boxes; i += step, stage ^= 1) {
      in.await();
      if (i + step < boxes) in.start_loading(stage ^ 1, in.sequence.place(batch, i + step));
      if (i < 0 || !has_outputs) continue;
      const box_place box = in.sequence.place(batch, i);
      tile.template accumulate<Algebra>(in.a_in(stage, box), in.b_in(stage, box), me.slice,
                                        me.slices, in.k - box.shorter);
    }
    const index_t ld = split.layout.ld;
    Acc* const partials =
        split.scratch + job.remainder * split.layout.split_stride() + batch * in.c.rows * ld;
    tile.reduce(me, dynamic_shared<Acc>(),
                [&](const Acc& sum, int r, int c) { partials[r * ld + c] = sum; });
  };

  if constexpr (float16<T> && arch::has_mma) {
    long_k_mma_tile tile{in.c.rows, in.c.cols};
    sum_into(tile, sliced_k_thread<false>(small_threads / warp_size), true);
  } else {
    const sliced_k_thread<true> me(slices);
    const auto [row, col] = in.across.divide(me.output);
    small_tile<Acc> tile{row, col, in.down.value(), in.across.value(), in.c.rows, in.c.cols};
    sum_into(tile, me, row < in.down.value());
  }
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
