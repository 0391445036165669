// The kernels that reduce each row of a matrix. Which runs, and how rows are cut into pieces,
// depends on the shape, the layout and the types alone, so results have the same bits on every GPU.
#pragma once

#include <gridstride/algorithm/detail/reduce/kernel.cuh>
#include <gridstride/core/detail/small_divisor.hpp>
#include <gridstride/core/matrix.hpp>
#include <gridstride/device/grid_stride.cuh>
#include <gridstride/device/shared_tile.cuh>

namespace gridstride::detail {

template <class T>
struct reduce_rows_tuning {
  static constexpr int threads = 256;
  static constexpr int items = power_of_two_factor(16, static_cast<int>(64 / sizeof(T)));
  static constexpr int warp_items = greater(items / 2, 1);

  // Rows up to this length go through shared memory to a thread each, if a tile holds several.
  static constexpr bool has_short_rows = sizeof(T) <= 32 && alignof(T) <= 16;
  static constexpr int short_row = 16 * items - 1;
  static constexpr int short_strided_row = 2 * items;

  // A longer row gets a warp, or from this length a block.
  static constexpr index_t long_row = threads * items / 2;

  // In a column-major matrix a block takes this many rows, and its threads share their columns.
  static constexpr int strided_rows = 64;

  // Rows are cut into pieces to make about this many blocks.
  static constexpr index_t blocks = 2048;
};

/// Takes the fold of a piece of a row: the result, or one of several partial results.
template <class Reduction, class Out>
struct row_sink {
  using accumulator = typename Reduction::accumulator;

  __device__ __forceinline__ void put(Reduction& r, index_t row, index_t piece,
                                      const accumulator& total) const {
    if (partials.empty()) out[row] = convert<typename Out::value_type>(r.finish(total));
    else partials(row, piece) = total;
  }

  Out out;
  row_major_view<accumulator> partials;
};

/// `Reduction`, over elements that are its partial results.
template <class Reduction>
struct finishing : Reduction {
  using accumulator = typename Reduction::accumulator;
  __device__ accumulator lift(index_t /*i*/, const accumulator& partial) const { return partial; }
};

/// The start of `row`, if the rows lie end to end and have elements; otherwise null.
template <class M>
__device__ const typename M::value_type* packed_rows([[maybe_unused]] const M& m,
                                                     [[maybe_unused]] index_t row) {
  if constexpr (stored_matrix<M>) {
    if (M::is_row_major && m.ld() == m.cols() && m.cols() > 0) return &m(row, 0);
  }
  return nullptr;
}

/// The fold of `Count` elements of a row, from `col` on and `step` apart. All are loaded first.
template <int Count, class Reduction, class M>
__device__ __forceinline__ typename Reduction::accumulator fold_spaced(Reduction& r, const M& m,
                                                                       index_t row, index_t col,
                                                                       int step) {
  slots<typename M::value_type, Count> values;
  if constexpr (stored_matrix<M>) {
    const auto* next = &m(row, col);
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < Count; ++i) values[i] = *(next += i == 0 ? 0 : step * m.col_stride());
  } else {
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < Count; ++i) values[i] = m(row, col + i * step);
  }
  auto total = r.lift(col, values[0]);
  GRIDSTRIDE_UNROLL
  for (int i = 1; i < Count; ++i)
    total = running_total<Reduction>::append(r, total, r.lift(col + i * step, values[i]));
  return total;
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// A tile holds `rows` rows. It is loaded in the order of memory, in which lines have `line` cells,
/// and its rows start an odd number of elements apart.
template <class Reduction, class M, class Out>
__global__ void __launch_bounds__(reduce_rows_tuning<typename M::value_type>::threads)
    short_rows_kernel(Reduction r, const M m, const Out out, const int rows,
                      const small_divisor line) {
  using T = typename M::value_type;
  using tuning = reduce_rows_tuning<T>;
  T* const tile = dynamic_shared<T>();
  const index_t first = index_t{blockIdx.x} * rows;
  const auto count = static_cast<int>(lesser(m.rows() - first, rows));
  const auto cols = static_cast<int>(m.cols());
  const int pitch = cols | 1;
  const auto for_each_cell = [&](auto visit) {
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < tuning::items; ++i) {
      const int cell = i * tuning::threads + thread_x();
      if constexpr (runs_along_rows<M>)
        visit(i, cell < count * cols, cell, cell / line, cell % line);
      else visit(i, cell < rows * cols && cell % line < count, cell, cell % line, cell / line);
    }
  };

  begin_kernel();
  slots<T, tuning::items> values;
  if (const T* const packed = packed_rows(m, first)) {
    for_each_cell([&](int i, bool inside, int cell, int /*row*/, int /*col*/) {
      values[i] = packed[inside ? cell : 0];
    });
  } else if (cols > 0) {
    for_each_cell([&](int i, bool inside, int /*cell*/, int row, int col) {
      values[i] = m(first + (inside ? row : 0), inside ? col : 0);
    });
  }
  for_each_cell([&](int i, bool inside, int /*cell*/, int row, int col) {
    if (inside) tile[row * pitch + col] = values[i];
  });
  __syncthreads();

  GRIDSTRIDE_UNROLL_BY(1)
  for (int row = thread_x(); row < count; row += tuning::threads) {
    const T* const mine = tile + row * pitch;
    const auto fold = [&] {
      auto total = r.lift(0, mine[0]);
      GRIDSTRIDE_UNROLL_BY(4)
      for (int col = 1; col < cols; ++col)
        total = running_total<Reduction>::append(r, total, r.lift(col, mine[col]));
      return total;
    };
    out[first + row] = convert<typename Out::value_type>(cols == 0 ? r.finish() : r.finish(fold()));
  }
}

template <class Reduction, class M, class Out>
__global__ void __launch_bounds__(reduce_rows_tuning<typename M::value_type>::threads)
    warp_rows_kernel(Reduction r, const M m, const Out out) {
  using tuning = reduce_rows_tuning<typename M::value_type>;
  const warp_context warp(thread_x(), tuning::threads);
  begin_kernel();
  for (const index_t thread : grid_stride(m.rows() * warp_size)) {
    const index_t row = thread / warp_size;
    const auto total = [&] {
      if constexpr (Reduction::commutative) {
        return warp.reduce(
            fold_interleaved<warp_size, tuning::warp_items>(r, warp.lane, 0, m.cols(), m.row(row)),
            static_cast<int>(lesser(m.cols(), warp_size)), r);
      } else {
        return fold_in_order<tuning::warp_items>(r, warp, 0, m.cols(), m.row(row));
      }
    }();
    if (warp.lane == 0)
      out[row] = convert<typename Out::value_type>(m.cols() == 0 ? r.finish() : r.finish(total));
  }
}

template <class Reduction, class M, class Out>
__global__ void __launch_bounds__(reduce_rows_tuning<typename M::value_type>::threads)
    block_rows_kernel(Reduction r, const M m, const row_sink<Reduction, Out> sink,
                      const extents<2> pieces, const index_t length) {
  using tuning = reduce_rows_tuning<typename M::value_type>;
  begin_kernel();
  for (const auto [row, piece] : each_block(pieces)) {
    const auto total = reduce_chunk<tuning::threads, tuning::items>(
        r, piece * length, lesser((piece + 1) * length, m.cols()), m.row(row));
    if (thread_x() == 0) sink.put(r, row, piece, total);
    __syncthreads();
  }
}

/// A block takes a piece of `rows` rows, with several groups of threads that have a thread for each
/// row. The groups take columns in turn if they may, and otherwise runs of them.
template <class Reduction, class M, class Out>
__global__ void __launch_bounds__(reduce_rows_tuning<typename M::value_type>::threads)
    strided_rows_kernel(Reduction r, const M m, const row_sink<Reduction, Out> sink,
                        const extents<2> pieces, const index_t length, const small_divisor rows) {
  using T = typename M::value_type;
  using accumulator = typename Reduction::accumulator;
  using tuning = reduce_rows_tuning<T>;
  auto* const totals = static_cast<accumulator*>(
      static_shared<bytes_of<accumulator>(tuning::threads), alignof(accumulator)>());
  const int groups = tuning::threads / rows;
  const int group = thread_x() / rows;
  const int step = Reduction::commutative ? groups : 1;
  begin_kernel();
  const auto [piece, block] = this_block(pieces);
  const index_t row = block * rows.value() + thread_x() % rows;
  const index_t cols = lesser(length, m.cols() - piece * length);
  const index_t run = Reduction::commutative ? 1 : ceil_div(cols, groups);
  const int busy = row < m.rows() ? static_cast<int>(lesser(ceil_div(cols, run), groups)) : 0;
  const index_t last =
      group >= busy
          ? 0
          : piece * length + (Reduction::commutative ? cols : lesser((group + 1) * run, cols));

  running_total<Reduction> total;
  index_t col = piece * length + group * run;
  const auto add_runs_of = [&]<int Count>() {
    GRIDSTRIDE_UNROLL_BY(1)
    for (; col + (Count - 1) * step < last; col += Count * step)
      total.add(r, fold_spaced<Count>(r, m, row, col, step));
  };
  add_runs_of.template operator()<tuning::items>();
  add_runs_of.template operator()<greater(tuning::items / 4, 1)>();
  add_runs_of.template operator()<1>();

  accumulator mine = total.value();
  for (int distance = 1; distance < groups; distance *= 2) {
    if ((group & (2 * distance - 1)) == distance) totals[thread_x()] = mine;
    __syncthreads();
    if ((group & (2 * distance - 1)) == 0 && group + distance < busy)
      mine = r(mine, totals[thread_x() + distance * rows.value()]);
  }
  if (group == 0 && busy > 0) sink.put(r, row, piece, mine);
}

/// Reduces each row with no second pass.
template <class Reduction, class M, class Out>
void reduce_whole_rows(const char* call, const Reduction& r, const M& m, const Out& out,
                       const exec& on) {
  using tuning = reduce_rows_tuning<typename M::value_type>;
  if constexpr (tuning::has_short_rows) {
    if (m.cols() <= tuning::short_row) {
      const auto cols = static_cast<int>(m.cols());
      const int most = tuning::threads * tuning::items / greater(cols, 1);
      const int rows = most - most % (most >= warp_size ? 8 : 1);  // so that tiles start on sectors
      return enqueue_all(call, short_rows_kernel<Reduction, M, Out>, ceil_div(m.rows(), rows),
                         tuning::threads, bytes_of<typename M::value_type>(rows * (cols | 1)), on,
                         r, m, out, rows,
                         small_divisor(runs_along_rows<M> ? greater(cols, 1) : rows));
    }
  }
  enqueue(call, warp_rows_kernel<Reduction, M, Out>,
          ceil_div(m.rows(), tuning::threads / warp_size), tuning::threads, 0, on, r, m, out);
}

/// Calls `first_pass(sink, pieces, length)`, and finishes the rows if they are in several pieces.
/// A piece is a multiple of `unit` columns, and `blocks` share one piece of every row.
template <class Reduction, class M, class Out, class FirstPass>
void reduce_in_pieces(const char* call, const Reduction& r, const M& m, const Out& out,
                      index_t blocks, index_t unit, const exec& on, FirstPass first_pass) {
  using accumulator = typename Reduction::accumulator;
  const index_t wanted = ceil_div(reduce_rows_tuning<typename M::value_type>::blocks, blocks);
  const index_t length = round_up(ceil_div(m.cols(), wanted), unit);
  const index_t pieces = ceil_div(m.cols(), length);
  if (pieces == 1) return first_pass(row_sink<Reduction, Out>{out, {}}, pieces, length);

  const allocation memory = scratch(bytes_of<accumulator>(m.rows() * pieces), on);
  const auto partials = row_major(static_cast<accumulator*>(memory.data()), m.rows(), pieces);
  first_pass(row_sink<Reduction, Out>{out, partials}, pieces, length);
  reduce_whole_rows(call, finishing<Reduction>{r}, partials, out, on);
}

/// Sets `out[row]` to `r` of each row, for views that have been checked.
template <class Reduction, class M, class Out>
void run_row_reduction(const char* call, const Reduction& r, const M& m, const Out& out,
                       const exec& on) {
  using tuning = reduce_rows_tuning<typename M::value_type>;
  if (out.empty()) return;
  if constexpr (!runs_along_rows<M> && sizeof(typename Reduction::accumulator) <= 128) {
    if (m.cols() <= (tuning::has_short_rows ? tuning::short_strided_row : 0))
      return reduce_whole_rows(call, r, m, out, on);

    // Short rows need no sharing, and each thread then has more loads in flight.
    const index_t most = m.cols() <= 4 * tuning::items ? tuning::threads : tuning::strided_rows;
    const auto rows = static_cast<int>(lesser(m.rows(), most));
    const index_t blocks = ceil_div(m.rows(), rows);
    reduce_in_pieces(call, r, m, out, blocks, 2 * tuning::items * (tuning::threads / rows), on,
                     [&](const auto& sink, index_t pieces, index_t length) {
                       enqueue_all(call, strided_rows_kernel<Reduction, M, Out>, pieces * blocks,
                                   tuning::threads, 0, on, r, m, sink, {pieces, blocks}, length,
                                   small_divisor(rows));
                     });
  } else {
    if (m.cols() < tuning::long_row) return reduce_whole_rows(call, r, m, out, on);
    reduce_in_pieces(call, r, m, out, m.rows(), 2 * tuning::threads * tuning::items, on,
                     [&](const auto& sink, index_t pieces, index_t length) {
                       enqueue(call, block_rows_kernel<Reduction, M, Out>, m.rows() * pieces,
                               tuning::threads, 0, on, r, m, sink, {m.rows(), pieces}, length);
                     });
  }
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
