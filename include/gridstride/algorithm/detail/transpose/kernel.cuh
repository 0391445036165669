// Moves matrices between layouts through shared memory, so that reads and writes both coalesce.
#pragma once

#include <gridstride/algorithm/detail/transpose/tuning.cuh>
#include <gridstride/core/batched.hpp>
#include <gridstride/core/callable.hpp>
#include <gridstride/core/detail/overlap.hpp>
#include <gridstride/core/number.hpp>
#include <gridstride/core/tile.hpp>
#include <gridstride/device/grid_stride.cuh>
#include <gridstride/device/shared_memory.cuh>
#include <gridstride/device/shared_tile.cuh>
#include <gridstride/runtime/launch.cuh>

#include <cstddef>
#include <cstdint>

namespace gridstride::detail {

/// Whether elements of `T` pass through shared memory. Those that do not are not tiled at all.
template <class T>
inline constexpr bool is_staged =
    !transpose_tuning<T>::direct && alignof(T) <= arch::dynamic_shared_alignment;

/// Whether every row of `m` does.
template <class T>
bool starts_on_sectors(row_major_batch<T> m) {
  return (address_of(m.first().data()) | (m.first().ld() | m.stride()) * size_of<T>) %
             sector_bytes ==
         0;
}

template <class T, class Tile, int Threads, int Skew>
struct transpose_tiling;

/// A tile takes `Rows` by `Cols` of the input. With a `Skew`, the tile's part of each output row
/// is shifted back by less than that many elements, so that it starts on a sector boundary.
template <class T, int Rows, int Cols, int Threads, int Skew>
struct transpose_tiling<T, tile<Rows, Cols>, Threads, Skew> {
  static constexpr int rows = Rows;
  static constexpr int cols = Cols;
  static constexpr int threads = Threads;
  static constexpr int skew = Skew;

  using storage = shared_tile<T, Rows + Skew, Cols>;
  static_assert(!is_staged<T> || sizeof(storage) <= (227 << 10),
                "gridstride: this transpose tile needs more shared memory than any GPU has");

  __host__ __device__ static extents<3> tiles(index_t batches, index_t in_rows, index_t in_cols) {
    return {batches, ceil_div(in_cols, Cols), ceil_div(in_rows + greater(Skew - 1, 0), Rows)};
  }
};

template <class T, class Tile>
using unskewed_tiling = transpose_tiling<T, tile_or_t<Tile, typename transpose_tuning<T>::type>,
                                         transpose_tuning<T>::threads, 0>;

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Sets `out(c, r) = f(in(r, c))` for the tile at `(r0, c0)`. `Whole` says that it lies wholly
/// inside the matrix, and needs no bounds checks.
template <class Tiling, bool Whole, class T, class U, class F>
__device__ __forceinline__ void transpose_tile(typename Tiling::storage& t,
                                               row_major_view<const T> in, row_major_view<U> out,
                                               index_t r0, index_t c0, F& f) {
  constexpr int skew = Tiling::skew;
  for_each_cell<Tiling::rows + skew, Tiling::cols, true, Tiling::threads>(
      thread_x(), [&](int r, int c) {
        if (Whole || contains(in, r0 - skew + r, c0 + c)) t(r, c) = in(r0 - skew + r, c0 + c);
      });
  __syncthreads();
  for_each_cell<Tiling::rows, Tiling::cols, false, Tiling::threads>(thread_x(), [&](int r, int c) {
    if constexpr (skew > 0) {
      const auto row_start = reinterpret_cast<std::uintptr_t>(out.data()) / sizeof(U) +
                             static_cast<std::uintptr_t>((c0 + c) * out.ld());
      r -= static_cast<int>(row_start % skew);
    }
    if (Whole || contains(in, r0 + r, c0 + c))
      out(c0 + c, r0 + r) = convert<U>(call(f, t(skew + r, c)));
  });
  __syncthreads();
}

template <class Tiling, class T, class U, class F>
__global__ void __launch_bounds__(Tiling::threads)
    transposing_kernel(row_major_batch<const T> in, row_major_batch<U> out, extents<3> tiles,
                       bool follows_input, F f) {
  auto& t = *static_cast<typename Tiling::storage*>(arch::dynamic_shared_memory());
  begin_kernel();
  for (const auto [batch, slow, fast] : each_block(tiles)) {
    const index_t r0 = (follows_input ? slow : fast) * Tiling::rows;
    const index_t c0 = (follows_input ? fast : slow) * Tiling::cols;
    if (contains(in, r0 - Tiling::skew, c0, Tiling::rows + Tiling::skew, Tiling::cols)) {
      transpose_tile<Tiling, true>(t, in[batch], out[batch], r0, c0, f);
    } else {
      transpose_tile<Tiling, false>(t, in[batch], out[batch], r0, c0, f);
    }
  }
}

template <class T, class U, class F>
__global__ void direct_transposing_kernel(row_major_batch<const T> in, row_major_batch<U> out,
                                          F f) {
  begin_kernel();
  for (const auto [batch, c, r] : grid_stride(extents{out.count(), out.rows(), out.cols()})) {
    out[batch](c, r) = convert<U>(call(f, in[batch](r, c)));
  }
}

template <class Tiling, class T, class U, class F>
void launch_transposing(const char* call, row_major_batch<const T> in, row_major_batch<U> out,
                        const F& f, const exec& on) {
  extents<3> tiles = Tiling::tiles(out.count(), in.rows(), in.cols());
  const bool follows_input =
      transpose_tuning<T>::follows_input(tiles[1], tiles[2], in.first().ld());
  if (follows_input) tiles = {tiles[0], tiles[2], tiles[1]};
  enqueue(call, transposing_kernel<stub::arg<Tiling>, stub::arg<T>, stub::arg<U>, stub::arg<F>>,
          tiles.size(), Tiling::threads, sizeof(typename Tiling::storage), on, in, out, tiles,
          follows_input, f);
}

/// Sets `out(c, r) = f(in(r, c))`, for views that have been checked.
template <class Tile, class T, class U, class F>
void run_transposing(const char* call, row_major_batch<const T> in, row_major_batch<U> out,
                     const F& f, const exec& on) {
  using tuning = transpose_tuning<T>;
  using shape = tile_or_t<Tile, typename tuning::type>;
  if (out.empty()) return;

  if constexpr (!is_staged<T>) {
    const index_t blocks =
        ceil_div(extents{out.count(), out.rows(), out.cols()}.size(), tuning::threads);
    enqueue(call, direct_transposing_kernel<stub::arg<T>, stub::arg<U>, stub::arg<F>>, blocks,
            tuning::threads, 0, on, in, out, f);
  } else {
    using plain = unskewed_tiling<T, Tile>;
    constexpr int per_sector = static_cast<int>(sector_bytes / sizeof(U));
    if constexpr (is_power_of_two(size_of<U>) && per_sector > 1 &&
                  plain::rows % greater(per_sector, 1) == 0 &&
                  plain::rows >= tuning::least_skewed_sectors * per_sector) {
      if (!starts_on_sectors(out) && in.rows() > plain::rows) {
        return launch_transposing<transpose_tiling<T, shape, tuning::skewed_threads, per_sector>>(
            call, in, out, f, on);
      }
    }
    launch_transposing<plain>(call, in, out, f, on);
  }
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
