// The kernels behind every algorithm that treats each position alone.
//
// An operation is called as `op(share, views...)`, and does its work on the elements of that share.
// The last view is the output.
#pragma once

#include <gridstride/core/detail/overlap.hpp>
#include <gridstride/core/matrix.hpp>
#include <gridstride/core/range.hpp>
#include <gridstride/core/tile.hpp>
#include <gridstride/device/detail/fragment.cuh>
#include <gridstride/device/grid_stride.cuh>
#include <gridstride/runtime/launch.cuh>

#include <cstddef>
#include <cstdint>

namespace gridstride::detail {

template <class Tile>
struct linear_tiling;

template <int Threads, int Items>
struct linear_tiling<tile<Threads, Items>> {
  static_assert(Threads % warp_size == 0 && Threads <= max_block_threads,
                "gridstride: a tile's threads must be a multiple of 32, and at most 1024");
  static_assert(Items <= 256,
                "gridstride: a tile has at most 256 items per thread, which live in registers");

  static constexpr int threads = Threads;
  static constexpr int items = Items;
  static constexpr int size = Threads * Items;
};

template <class... Views>
struct elementwise_tuning {
  static constexpr int width = vector_width<16, typename Views::value_type...>;
  static constexpr std::size_t vector_bytes = (bytes_of<typename Views::value_type>(width) + ...);

  // One vector a thread is fastest, as long as a block moves 8 KiB: an H100 starts less than one
  // block a nanosecond, so smaller blocks cannot keep its memory busy.
  using type = std::conditional_t<vector_bytes >= 32, tile<256, width>, tile<512, 2 * width>>;
};

/// Whole tiles start after a `head` that aligns the output. The `loose` elements before and after
/// them go to further blocks, one to a thread.
template <class Tiling>
struct elementwise_plan {
  elementwise_plan(index_t n, index_t unaligned)
      : head(unaligned),
        tiles((n - head) / Tiling::size),
        loose(n - tiles * Tiling::size),
        blocks(tiles + ceil_div(loose, Tiling::threads)) {}

  index_t head;
  index_t tiles;
  index_t loose;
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
      op(share<Tiling::items / width, width>{first, Tiling::threads * width}, views...);
    } else if (const index_t i = (block - plan.tiles) * Tiling::threads + thread_x();
               i < plan.loose) {
      op(share<1, 1>{i < plan.head ? i : i + plan.tiles * Tiling::size, 1}, views...);
    }
  }
}

/// Row `line` of a matrix, or its column.
template <bool AlongRows, class M>
__device__ __forceinline__ auto line_of(const M& m, index_t line) {
  if constexpr (AlongRows) return m.row(line);
  else return m.col(line);
}

/// For matrices that are not one run of memory: a vector for each thread, along the output's lines.
template <class Tiling, bool AlongRows, class Op, class... Views>
__global__ void __launch_bounds__(Tiling::threads)
    elementwise_lines_kernel(index_t lines, index_t length, Op op, Views... views) {
  constexpr int width = vector_width<Tiling::items, typename Views::value_type...>;
  begin_kernel();
  for (const auto [line, vector] : grid_stride(extents{lines, ceil_div(length, width)})) {
    const index_t first = vector * width;
    if (length - first >= width) {
      op(share<1, width>{first, width}, line_of<AlongRows>(views, line)...);
    } else {
      GRIDSTRIDE_UNROLL_BY(1)
      for (index_t i = first; i < length; ++i)
        op(share<1, 1>{i, 1}, line_of<AlongRows>(views, line)...);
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

/// Whether `m` is one run of memory, in the same order as a packed `Out`.
template <class Out, class M>
inline constexpr bool may_flatten = false;
template <class T, class U, layout L>
inline constexpr bool may_flatten<matrix_view<T, L>, matrix_view<U, L>> = true;

template <class T, layout L>
bool is_packed(matrix_view<T, L> m) {
  return as_stored(m).rows() == 1 || as_stored(m).cols() == m.ld();
}

/// Throws unless the views have one shape, and `out` can be written while `ins` are read.
template <class Out, class... Ins>
void require_elementwise(const char* call, const Out& out, const Ins&... ins) {
  require_writable<Out>();
  (require(shape_of(ins) == shape_of(out), call, "an input has ", shape_of(ins),
           " elements and the output ", shape_of(out)),
   ...);
  require_distinct_elements(call, out);
  (require_disjoint_or_in_place(call, ins, out), ...);
}

/// Runs `op(share, ins..., out)` over views that have passed `require_elementwise`.
template <class Tile, class Op, class Out, class... Ins>
void run_elementwise(const char* call, const exec& on, const Op& op, const Out& out,
                     const Ins&... ins) {
  using tiling = linear_tiling<tile_or_t<Tile, typename elementwise_tuning<Ins..., Out>::type>>;
  constexpr int width =
      vector_width<tiling::items, typename Ins::value_type..., typename Out::value_type>;
  if (out.empty()) return;

  if constexpr (stored_matrix<Out>) {
    if constexpr ((may_flatten<Out, Ins> && ...)) {
      if (is_packed(out) && (is_packed(ins) && ...)) {
        return run_elementwise<Tile>(call, on, op, span(out.data(), out.size()),
                                     span(ins.data(), ins.size())...);
      }
    }
    const auto lines = as_stored(out);
    const index_t blocks = ceil_div(lines.rows() * ceil_div(lines.cols(), width), tiling::threads);
    enqueue(call, elementwise_lines_kernel<tiling, Out::is_row_major, Op, Ins..., Out>, blocks,
            tiling::threads, 0, on, lines.rows(), lines.cols(), op, ins..., out);
  } else {
    const elementwise_plan<tiling> plan(out.size(), unaligned_head<width>(out));
    enqueue(call, elementwise_kernel<tiling, Op, Ins..., Out>, plan.blocks, tiling::threads, 0, on,
            plan, op, ins..., out);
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
