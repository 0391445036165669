// The vectorized kernels behind every elementwise algorithm.
//
// An operation is called as `op(slice, views...)`, and works on the elements of that
// slice. The last view is the output.
#pragma once

#include <gridstride/algorithm/detail/elementwise_rows.cuh>
#include <gridstride/algorithm/detail/linear_tiling.cuh>
#include <gridstride/core/detail/operand.hpp>
#include <gridstride/core/detail/output_checks.hpp>
#include <gridstride/core/detail/pack.hpp>
#include <gridstride/core/detail/small_divisor.hpp>
#include <gridstride/core/matrix.hpp>
#include <gridstride/core/range.hpp>
#include <gridstride/core/tile.hpp>
#include <gridstride/device/detail/fragment.cuh>
#include <gridstride/device/grid_stride.cuh>
#include <gridstride/runtime/launch.cuh>

#include <cstddef>
#include <cstdint>

namespace gridstride::detail {

/// What an operand loads or stores for each element. A computed one has no accesses to widen.
template <class View>
inline constexpr std::size_t accessed_bytes = sizeof(typename View::value_type);
template <class T, class F>
inline constexpr std::size_t accessed_bytes<computed_view<T, F>> = 0;
template <class T, class F>
inline constexpr std::size_t accessed_bytes<computed_matrix<T, F>> = 0;
template <class M>
inline constexpr std::size_t accessed_bytes<flat_view<M>> = accessed_bytes<M>;
template <class T, class View>
inline constexpr std::size_t accessed_bytes<computed_matrix<T, repeated<View, true>>> =
    accessed_bytes<View>;

/// The elements in one vector: the widest stored type gets 16-byte accesses, as long as no operand
/// then takes more than 32 registers.
template <int Items, class... Views>
inline constexpr int elementwise_width = [] {
  std::size_t most = widest_access;
  ((most =
        lesser(most, accessed_bytes<Views> > 0 ? widest_access / greater(accessed_bytes<Views>, 1)
                                               : 128 / sizeof(typename Views::value_type))),
   ...);
  return power_of_two_factor(Items, static_cast<int>(most));
}();

template <class... Views>
struct elementwise_tuning {
  static constexpr int width = elementwise_width<16, Views...>;
  static constexpr std::size_t vector_bytes =
      static_cast<std::size_t>(width) * (accessed_bytes<Views> + ...);

  // One vector a thread is fastest, as long as a block moves 8 KiB: an H100 starts less than one
  // block a nanosecond, so smaller blocks cannot keep its memory busy.
  using type = std::conditional_t<vector_bytes >= 32, tile<256, width>, tile<512, 2 * width>>;

  // Rows that start anywhere take more registers, so fewer threads must have more in flight.
  static constexpr int row_vectors = width > 1 ? 2 : 1;

  // The ends of a row go element by element, and so do the whole of rows under this many vectors.
  static constexpr int short_row_vectors = 8;
  static constexpr int short_row_items = width >= 16 ? 16 : width >= 4 ? 8 : 4;
};

template <class Tile, class... Views>
using elementwise_tiling =
    linear_tiling<tile_or_t<Tile, typename elementwise_tuning<Views...>::type>>;

/// Whole tiles are vectorized, and start after a `head` of elements that aligns the output. The
/// head and the tail make up the `remainder`, which extra blocks take at one element a thread.
template <class Tiling>
struct elementwise_plan {
  elementwise_plan(index_t n, index_t unaligned)
      : head(unaligned),
        tiles((n - head) / Tiling::size),
        remainder(n - tiles * Tiling::size),
        blocks(tiles + ceil_div(remainder, Tiling::threads)) {}

  index_t head;
  index_t tiles;
  index_t remainder;
  index_t blocks;
};

/// The elements of a matrix from `first_row` on, row by row, as far as a small divisor reaches.
template <class M>
struct short_rows_view {
  using value_type = typename M::value_type;

  __device__ decltype(auto) operator[](index_t i) const {
    const auto offset = static_cast<int>(i);
    const int row = offset / cols;
    if constexpr (is_row_major_view<M>) {
      const auto gap = static_cast<unsigned>(m.ld() - cols.value());
      return arch::computed_once(
          m.data() +
          first_row * m.ld())[static_cast<unsigned>(offset) + static_cast<unsigned>(row) * gap];
    } else {
      return m(first_row + row, offset % cols);
    }
  }

  const M& m;
  index_t first_row;
  small_divisor cols;
};

/// Whether a `short_rows_view` of `m` can find `count` elements by offsets of 32 bits.
template <class M>
bool has_near_rows([[maybe_unused]] const M& m, [[maybe_unused]] int count) {
  if constexpr (is_row_major_view<M>) return m.ld() <= UINT32_MAX / (count / m.cols() + 2);
  else return true;
}

/// Whether some row does not start where vectors of `Width` are aligned.
template <int Width, class T>
bool has_unaligned_rows(const row_major_view<T>& m) {
  return unaligned_head<Width>(m.data()) != 0 || m.ld() % Width != 0;
}

template <int Width, class Batch>
bool has_unaligned_rows(const stacked_matrices<Batch>& out) {
  return has_unaligned_rows<Width>(out.batch.first()) || out.batch.stride() % Width != 0;
}

/// The same elements, in matrices of one row. Each matrix must be packed.
template <class T>
row_major_batch<T> as_single_rows(const row_major_batch<T>& b) {
  return {row_major(b.first().data(), 1, b.first().size()), b.count(), b.stride()};
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

template <class Tiling, class Op, class... Views>
__global__ void __launch_bounds__(Tiling::threads)
    elementwise_kernel(elementwise_plan<Tiling> plan, Op op, Views... views) {
  constexpr int width = elementwise_width<Tiling::items, Views...>;
  begin_kernel();
  GRIDSTRIDE_UNROLL_BY(1)
  for (index_t block = blockIdx.x; block < plan.blocks; block += gridDim.x) {
    if (block < plan.tiles) {
      const index_t first = plan.head + block * Tiling::size + thread_x() * width;
      op(thread_slice<Tiling::items / width, width>{first, Tiling::threads * width}, views...);
    } else if (const index_t i = (block - plan.tiles) * Tiling::threads + thread_x();
               i < plan.remainder) {
      op(thread_slice<1, 1>{i < plan.head ? i : i + plan.tiles * Tiling::size, 1}, views...);
    }
  }
}

/// For matrices that cannot be flattened. The output is row-major, and the vectors of each of its
/// rows are aligned, after a short one. `lanes` threads share a row.
template <class Tiling, class Op, class... Views>
__global__ void __launch_bounds__(Tiling::threads)
    elementwise_rows_kernel(extents<2> lanes, bool aligns, Op op, Views... views) {
  constexpr int width = elementwise_width<Tiling::items, Views...>;
  using slice = clipped_slice<elementwise_tuning<Views...>::row_vectors, width, index_t>;
  const auto& out = last_of(views...);
  begin_kernel();
  const auto [row, lane] =
      shaped_space<2>{lanes}(index_t{blockIdx.x} * Tiling::threads + thread_x());
  if (row >= lanes[0]) return;
  const int head = aligns ? unaligned_head<width>(&out(row, 0)) : 0;
  const index_t first = lane * width + (head > 0 ? head - width : 0);
  op(slice{{first, lanes[1] * width, out.cols() - first}, static_cast<int>(greater(-first, 0))},
     elementwise_row(views, row)...);
}

/// For such matrices with short rows. Its threads take single elements.
template <class Tiling, class Op, class... Views>
__global__ void __launch_bounds__(Tiling::threads)
    elementwise_short_rows_kernel(small_divisor cols, Op op, Views... views) {
  constexpr int items = elementwise_tuning<Views...>::short_row_items;
  constexpr int size = items * Tiling::threads;
  const index_t start = index_t{blockIdx.x} * size;
  const index_t first_row = start / cols.value();
  const int first = static_cast<int>(start - first_row * cols.value()) + thread_x();
  const auto count = static_cast<int>(lesser(last_of(views...).size() - start, size));
  begin_kernel();
  if (count == size)
    return op(thread_slice<items, 1>{first, Tiling::threads},
              short_rows_view<Views>{views, first_row, cols}...);
  GRIDSTRIDE_UNROLL_BY(1)
  for (int i = 0; i + thread_x() < count; i += Tiling::threads)
    op(thread_slice<1, 1>{first + i, 1}, short_rows_view<Views>{views, first_row, cols}...);
}

template <class Tile, class Op, class Out, class... Ins>
void run_elementwise_rows(const char* call, const exec& on, const Op& op, const Out& out,
                          const Ins&... ins) {
  using tiling = elementwise_tiling<Tile, Ins..., Out>;
  using tuning = elementwise_tuning<Ins..., Out>;
  constexpr int width = elementwise_width<tiling::items, Ins..., Out>;
  const bool aligns = has_unaligned_rows<width>(out);
  constexpr int block_items = tiling::threads * tuning::short_row_items;
  if (out.cols() < tuning::short_row_vectors * width && (aligns || out.cols() % width != 0) &&
      (has_near_rows(ins, block_items) && ... && has_near_rows(out, block_items))) {
    return enqueue_all(call,
                       elementwise_short_rows_kernel<stub::arg<tiling>, stub::arg<Op>,
                                                     stub::arg<Ins>..., stub::arg<Out>>,
                       ceil_div(out.size(), block_items), tiling::threads, 0, on,
                       small_divisor(static_cast<int>(out.cols())), op, ins..., out);
  }
  const extents lanes{out.rows(),
                      ceil_div(out.cols() + (aligns ? width - 1 : 0), width * tuning::row_vectors)};
  enqueue_all(
      call,
      elementwise_rows_kernel<stub::arg<tiling>, stub::arg<Op>, stub::arg<Ins>..., stub::arg<Out>>,
      ceil_div(lanes.size(), tiling::threads), tiling::threads, 0, on, lanes, aligns, op, ins...,
      out);
}

/// Runs `op(slice, ins..., out)` over views that have passed `require_matching_output`.
template <class Tile, class Op, class Out, class... Ins>
void run_elementwise(const char* call, const exec& on, const Op& op, const Out& out,
                     const Ins&... ins) {
  using tiling = elementwise_tiling<Tile, Ins..., Out>;
  constexpr int width = elementwise_width<tiling::items, Ins..., Out>;
  if (out.empty()) return;

  if constexpr (!matrix_or_batch<Out>) {
    index_t head = 0;
    if constexpr (is_span<Out>)
      head = lesser<index_t>(unaligned_head<width>(out.data()), out.size());
    const elementwise_plan<tiling> plan(out.size(), head);
    enqueue(call,
            elementwise_kernel<stub::arg<tiling>, stub::arg<Op>, stub::arg<Ins>..., stub::arg<Out>>,
            plan.blocks, tiling::threads, 0, on, plan, op, ins..., out);
  } else if constexpr (!Out::is_row_major) {
    run_elementwise<Tile>(call, on, op, out.transposed(), transpose_of(ins)...);
  } else if constexpr (is_batched<Out>) {
    if constexpr ((Ins::is_row_major && ...)) {
      if (is_packed(out) && (is_packed(ins) && ...))
        return run_elementwise<Tile>(call, on, op, flattened(out), flattened(ins)...);
      if (out.rows() > 1 && is_packed(out.first()) && (is_packed(ins.first()) && ...))
        return run_elementwise<Tile>(call, on, op, as_single_rows(out), as_single_rows(ins)...);
    }
    run_elementwise_rows<Tile>(call, on, op, stacked_matrices<Out>{out},
                               stacked_matrices<Ins>{ins}...);
  } else {
    if constexpr (!(prefers_rows<Ins> || ...)) {
      if (can_flatten(out) && (can_flatten(ins) && ...))
        return run_elementwise<Tile>(call, on, op, as_range(out), as_range(ins)...);
    }
    run_elementwise_rows<Tile>(call, on, op, out, ins...);
  }
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU

}  // namespace gridstride::detail
