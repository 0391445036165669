// The vectorized kernels behind every elementwise algorithm.
//
// An operation is called as `op(slice, views...)`, and works on the elements of that
// `thread_slice`. The last view is the output.
#pragma once

#include <gridstride/algorithm/detail/linear_tiling.cuh>
#include <gridstride/core/detail/output_checks.hpp>
#include <gridstride/core/matrix.hpp>
#include <gridstride/core/range.hpp>
#include <gridstride/core/tile.hpp>
#include <gridstride/device/detail/fragment.cuh>
#include <gridstride/device/grid_stride.cuh>
#include <gridstride/runtime/launch.cuh>

#include <cstddef>
#include <cstdint>

namespace gridstride::detail {

template <class... Views>
struct elementwise_tuning {
  // The elements in one vector: the widest type gets 16-byte accesses.
  static constexpr int width = vector_width<16, typename Views::value_type...>;
  static constexpr std::size_t vector_bytes = (bytes_of<typename Views::value_type>(width) + ...);

  // One vector a thread is fastest, as long as a block moves 8 KiB: an H100 starts less than one
  // block a nanosecond, so smaller blocks cannot keep its memory busy.
  using type = std::conditional_t<vector_bytes >= 32, tile<256, width>, tile<512, 2 * width>>;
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

namespace GRIDSTRIDE_DETAIL_PER_TU {

template <class Tiling, class Op, class... Views>
__global__ void __launch_bounds__(Tiling::threads)
    elementwise_kernel(elementwise_plan<Tiling> plan, Op op, Views... views) {
  constexpr int width = vector_width<Tiling::items, typename Views::value_type...>;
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

/// Row `i` of `m` if the output is row-major, and otherwise column `i`.
template <bool AlongRows, class M>
__device__ __forceinline__ auto stored_row(const M& m, index_t i) {
  if constexpr (AlongRows) return m.row(i);
  else return m.col(i);
}

/// For matrices that cannot be flattened. Each thread takes one vector of a row. Rows and columns
/// are those of the output as it is stored.
template <class Tiling, bool AlongRows, class Op, class... Views>
__global__ void __launch_bounds__(Tiling::threads)
    elementwise_rows_kernel(index_t rows, index_t cols, Op op, Views... views) {
  constexpr int width = vector_width<Tiling::items, typename Views::value_type...>;
  begin_kernel();
  for (const auto [row, vector] : grid_stride(extents{rows, ceil_div(cols, width)})) {
    const index_t first = vector * width;
    if (cols - first >= width) {
      op(thread_slice<1, width>{first, width}, stored_row<AlongRows>(views, row)...);
    } else {
      GRIDSTRIDE_UNROLL_BY(1)
      for (index_t i = first; i < cols; ++i)
        op(thread_slice<1, 1>{i, 1}, stored_row<AlongRows>(views, row)...);
    }
  }
}

/// How many elements of `out` come before an address at which vectors of `Width` are aligned.
template <int Width, class Out>
index_t unaligned_head([[maybe_unused]] const Out& out) {
  if constexpr (is_span<Out>) {
    constexpr auto alignment = static_cast<index_t>(access_bytes<typename Out::value_type, Width>);
    const index_t gap = -address_of(out.data()) & (alignment - 1);
    return lesser(gap / size_of<typename Out::value_type>, out.size());
  } else {
    return 0;
  }
}

/// Whether `M` is stored in the layout of `Out`, so that both can be flattened if they are packed.
template <class Out, class M>
inline constexpr bool may_flatten = false;
template <class T, class U, layout L>
inline constexpr bool may_flatten<matrix_view<T, L>, matrix_view<U, L>> = true;

/// Runs `op(slice, ins..., out)` over views that have passed `require_matching_output`.
template <class Tile, class Op, class Out, class... Ins>
void run_elementwise(const char* call, const exec& on, const Op& op, const Out& out,
                     const Ins&... ins) {
  using tiling = elementwise_tiling<Tile, Ins..., Out>;
  constexpr int width =
      vector_width<tiling::items, typename Ins::value_type..., typename Out::value_type>;
  if (out.empty()) return;

  if constexpr (stored_matrix<Out>) {
    if constexpr ((may_flatten<Out, Ins> && ...)) {
      if (is_packed(out) && (is_packed(ins) && ...)) {
        return run_elementwise<Tile>(call, on, op, flattened(out), flattened(ins)...);
      }
    }
    const auto stored = as_stored(out);
    const index_t blocks =
        ceil_div(stored.rows() * ceil_div(stored.cols(), width), tiling::threads);
    enqueue(call,
            elementwise_rows_kernel<stub::arg<tiling>, Out::is_row_major, stub::arg<Op>,
                                    stub::arg<Ins>..., stub::arg<Out>>,
            blocks, tiling::threads, 0, on, stored.rows(), stored.cols(), op, ins..., out);
  } else {
    const elementwise_plan<tiling> plan(out.size(), unaligned_head<width>(out));
    enqueue(call,
            elementwise_kernel<stub::arg<tiling>, stub::arg<Op>, stub::arg<Ins>..., stub::arg<Out>>,
            plan.blocks, tiling::threads, 0, on, plan, op, ins..., out);
  }
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU

/// An argument of an elementwise algorithm.
template <class X>
concept operand = matrix<X> || range_argument<X>;

/// Operands that are all ranges or all matrices.
template <class... Xs>
concept same_rank = (matrix<Xs> && ...) || (!matrix<Xs> && ...);

template <operand X>
auto operand_view(X&& x) {
  if constexpr (matrix<X>) return x;
  else return view_of(x);
}

template <operand X>
using operand_value_t =
    typename std::remove_cvref_t<decltype(operand_view(std::declval<X>()))>::value_type;

}  // namespace gridstride::detail
