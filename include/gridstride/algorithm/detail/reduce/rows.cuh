// Chooses the kernel that reduces the rows of a matrix, and how rows are split. Both depend only on
// the shape, the layout and the types, so results have the same bits on every GPU.
#pragma once

#include <gridstride/algorithm/detail/reduce/reductions.cuh>
#include <gridstride/algorithm/detail/reduce/strided_kernel.cuh>
#include <gridstride/algorithm/detail/reduce/tiled_kernel.cuh>
#include <gridstride/core/detail/output_checks.hpp>
#include <gridstride/device/detail/tile_cells.cuh>
#include <gridstride/device/grid_stride.cuh>
#include <gridstride/runtime/detail/workspace.hpp>

namespace gridstride::detail {

/// `out` must have `count` elements: one for each row of `m`, or for each column.
template <class M, class Out>
void require_one_result_each(const char* call, const M& m, index_t count, const Out& out) {
  require(out.size() == count, call, "the matrix is ", m.shape(), " and the output has ",
          out.size(), " elements");
  require_output(call, out, m);
}

/// Whether a thread's run of a tile can hold an element, or a partial result.
template <class... Ts>
inline constexpr bool fit_row_tiles =
    ((sizeof(Ts) <= reduce_rows_tuning::tiled::computed_run_bytes / 2 &&
      alignof(Ts) <= arch::dynamic_shared_alignment) &&
     ...);

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// For large elements, which coalesce by themselves: a warp folds each chunk of each row.
template <class Reduction, class M, class Out>
__global__ void __launch_bounds__(reduce_rows_tuning::large::threads)
    reduce_large_rows_kernel(Reduction r, const M m, const row_sink<Reduction, Out> sink,
                             const extents<2> chunks, const index_t length) {
  const warp_context warp(thread_x(), reduce_rows_tuning::large::threads);
  const auto [row, chunk] = shaped_space<2>{chunks}(
      index_t{blockIdx.x} * (reduce_rows_tuning::large::threads / warp_size) + warp.index);
  begin_kernel();
  if (row >= chunks[0]) return;
  const index_t first = chunk * length;
  const auto total = fold_in_order<1>(r, warp, first, lesser(first + length, m.cols()), m.row(row));
  if (warp.lane == 0) sink.put(r, row, chunk, total);
}

template <class Reduction, class Out>
__global__ void reduce_empty_rows_kernel(Reduction r, const Out out) {
  begin_kernel();
  for (const index_t row : grid_stride(out.size())) store_result(out, row, r.finish());
}

/// Sets `out[row]` to `r` of each row, none of which is empty. If there are too few to fill the
/// GPU, they are split into chunks, and the same kernel then reduces the `Partials` of those.
template <bool Partials = false, class Reduction, class M, class Out>
void reduce_each_row(const char* call, const Reduction& r, const M& m, const Out& out,
                     const exec& on) {
  using accumulator = typename Reduction::accumulator;
  using tuning = reduce_rows_tuning;
  using sink = row_sink<Reduction, Out>;
  constexpr bool is_strided =
      !runs_along_rows<M> && sizeof(accumulator) <= tuning::strided::largest_accumulator;
  const auto most = [](index_t wanted) { return Partials ? 1 : greater(wanted, 1); };
  const auto in_chunks = [&](index_t chunks, auto first_pass) {
    if (chunks == 1) return first_pass(sink{out});
    if constexpr (!Partials) {
      const scratch_memory memory(bytes_of<accumulator>(m.rows() * chunks), on);
      const matrix_view<accumulator, is_strided ? layout::col_major : layout::row_major> partials(
          static_cast<accumulator*>(memory.data()), m.rows(), chunks,
          is_strided ? m.rows() : chunks);
      first_pass(sink{out, partials.data(), is_strided ? 1 : chunks, is_strided ? m.rows() : 1});
      reduce_each_row<true>(call, partials_reduction<Reduction>{r}, partials, out, on);
    }
  };

  if constexpr (is_strided) {
    constexpr int multiple = tuning::strided::row_multiple;
    const index_t spread = tuning::threads * strided_plan<M>::items / m.cols();
    const auto rows = static_cast<int>(
        Partials ? lesser(greater(spread / multiple * multiple, tuning::strided::least_rows),
                          tuning::threads)
                 : tuning::threads);
    const strided_plan plan(m, rows, most(tuning::strided::blocks), sizeof(accumulator));
    in_chunks(plan.chunks, [&](const sink& to) {
      enqueue_all(
          call, reduce_strided_rows_kernel<stub::arg<Reduction>, stub::arg<M>, stub::arg<Out>>,
          plan.row_blocks * plan.chunks, tuning::threads, plan.tile_bytes, on, r, m, to, plan);
    });
  } else if constexpr (runs_along_rows<M> && fit_row_tiles<typename M::value_type, accumulator>) {
    using tile_type = row_tile<Reduction, M>;
    tiled_rows_plan<tile_type> plan(m.rows(), tile_type::cells_in_row(m),
                                    most(tuning::tiled::blocks / m.rows()));
    const tile_type tile(m, plan.piece);
    plan.fit_rows(tile.pitch());
    in_chunks(plan.chunks.value(), [&](const sink& to) {
      enqueue_all(
          call,
          reduce_tiled_rows_kernel<stub::arg<Reduction>, stub::arg<tile_type>, stub::arg<Out>>,
          ceil_div(m.rows(), plan.block_rows) * plan.chunks.value(), tuning::threads,
          tile.bytes(plan.block_rows), on, r, tile, to, plan);
    });
  } else {
    const index_t length = greater(ceil_div(m.cols(), most(tuning::large::warps / m.rows())),
                                   tuning::large::least_chunk);
    const extents chunks{m.rows(), ceil_div(m.cols(), length)};
    in_chunks(chunks[1], [&](const sink& to) {
      enqueue_all(call,
                  reduce_large_rows_kernel<stub::arg<Reduction>, stub::arg<M>, stub::arg<Out>>,
                  ceil_div(chunks.size(), tuning::large::threads / warp_size),
                  tuning::large::threads, 0, on, r, m, to, chunks, length);
    });
  }
}

/// For views that have been checked.
template <class Reduction, class M, class Out>
void run_row_reduction(const char* call, const Reduction& r, const M& m, const Out& out,
                       const exec& on) {
  constexpr int threads = reduce_rows_tuning::threads;
  if (out.empty()) return;
  if (m.cols() > 0) return reduce_each_row(call, r, m, out, on);
  enqueue(call, reduce_empty_rows_kernel<stub::arg<Reduction>, stub::arg<Out>>,
          ceil_div(out.size(), threads), threads, 0, on, r, out);
}

template <class M, class Out, class Init, class Op>
void fold_rows(const char* call, const M& m, const Out& out, const Init& init, const Op& op,
               const exec& on) {
  using accumulator = accumulator_t<typename M::value_type, Init, typename Out::value_type>;
  run_row_reduction(call, fold_reduction<accumulator, Op, true>{convert<accumulator>(init), op}, m,
                    out, on);
}

template <bool Largest, class M, class Out>
void arg_extreme_rows(const char* call, const M& m, const Out& out, const exec& on) {
  require_one_result_each(call, m, m.rows(), out);
  require(m.cols() > 0 || out.empty(), call, "the rows of a ", m.shape(), " matrix are empty");
  run_row_reduction(call, arg_extreme_reduction<typename M::value_type, Largest>{}, m, out, on);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU

}  // namespace gridstride::detail
