// The kernels that reduce each row of a matrix.
#pragma once

#include <gridstride/algorithm/detail/reduce/kernel.cuh>
#include <gridstride/core/detail/small_divisor.hpp>
#include <gridstride/core/matrix.hpp>
#include <gridstride/device/grid_stride.cuh>
#include <gridstride/device/shared_tile.cuh>

namespace gridstride::detail {

template <class T>
struct reduce_rows_tuning {
  // 64 bytes of loads in flight for each thread. A warp that has a row to itself takes half as many
  // items, so that shorter rows still fill whole vectorized steps.
  static constexpr int threads = 256;
  static constexpr int items = power_of_two_factor(16, static_cast<int>(64 / sizeof(T)));
  static constexpr int warp_items = greater(items / 2, 1);

  // A row up to this length would leave most of a warp idle, so it is staged in shared memory and
  // reduced by one thread. Column-major rows coalesce without that, so their limit is lower.
  static constexpr bool has_short_rows = sizeof(T) <= 32 && alignof(T) <= 16;
  static constexpr int short_row = 16 * items - 1;
  static constexpr int short_strided_row = 2 * items;

  // A longer row gets a warp. From this length it fills half a block's tile, and gets a block.
  static constexpr index_t long_row = threads * items / 2;

  // In a column-major matrix a block takes this many rows, enough for its loads to coalesce, and
  // its threads divide the columns. Rows up to `undivided_row` long get one thread each instead,
  // which keeps more loads in flight.
  static constexpr int strided_rows = 64;
  static constexpr int undivided_row = 4 * items;

  // That kernel has an accumulator for each thread in static shared memory, which this bounds.
  static constexpr std::size_t max_strided_accumulator = 128;

  // Few rows are split into chunks to make about this many blocks, which fills any GPU.
  static constexpr index_t blocks = 2048;
};

/// Stores the fold of a chunk of a row: as the row's result, or as a partial result if rows are
/// split.
template <class Reduction, class Out>
struct row_sink {
  using accumulator = typename Reduction::accumulator;

  __device__ __forceinline__ void put(Reduction& r, index_t row, index_t chunk,
                                      const accumulator& total) const {
    if (partials.empty()) out[row] = convert<typename Out::value_type>(r.finish(total));
    else partials(row, chunk) = total;
  }

  Out out;
  row_major_view<accumulator> partials;
};

/// The start of `row`, if `m` is row-major, packed and has columns; otherwise null.
template <class M>
__device__ const typename M::value_type* packed_rows([[maybe_unused]] const M& m,
                                                     [[maybe_unused]] index_t row) {
  if constexpr (is_row_major_view<M>) {
    if (is_packed(m) && m.cols() > 0) return &m(row, 0);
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

/// A block stages `rows` rows in shared memory, and one thread reduces each. The tile is loaded in
/// the order of memory, where its contiguous dimension has `inner` cells. Its pitch is odd, to
/// avoid bank conflicts.
template <class Reduction, class M, class Out>
__global__ void __launch_bounds__(reduce_rows_tuning<typename M::value_type>::threads)
    short_rows_kernel(Reduction r, const M m, const Out out, const int rows,
                      const small_divisor inner) {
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
        visit(i, cell < count * cols, cell, cell / inner, cell % inner);
      else visit(i, cell < rows * cols && cell % inner < count, cell, cell % inner, cell / inner);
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

/// One warp reduces each row.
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

/// One block reduces each chunk of `length` columns of each row.
template <class Reduction, class M, class Out>
__global__ void __launch_bounds__(reduce_rows_tuning<typename M::value_type>::threads)
    block_rows_kernel(Reduction r, const M m, const row_sink<Reduction, Out> sink,
                      const extents<2> chunks, const index_t length) {
  using tuning = reduce_rows_tuning<typename M::value_type>;
  begin_kernel();
  for (const auto [row, chunk] : each_block(chunks)) {
    const auto total = reduce_chunk<tuning::threads, tuning::items>(
        r, chunk * length, lesser((chunk + 1) * length, m.cols()), m.row(row));
    if (thread_x() == 0) sink.put(r, row, chunk, total);
    __syncthreads();
  }
}

/// For column-major matrices. A block takes one chunk of each of `rows` rows. Its threads form
/// groups with a thread for each row. The groups interleave their columns if the reduction
/// commutes, and otherwise each takes a contiguous run.
template <class Reduction, class M, class Out>
__global__ void __launch_bounds__(reduce_rows_tuning<typename M::value_type>::threads)
    strided_rows_kernel(Reduction r, const M m, const row_sink<Reduction, Out> sink,
                        const extents<2> chunks, const index_t length, const small_divisor rows) {
  using T = typename M::value_type;
  using accumulator = typename Reduction::accumulator;
  using tuning = reduce_rows_tuning<T>;
  auto* const totals = static_cast<accumulator*>(
      static_shared<bytes_of<accumulator>(tuning::threads), alignof(accumulator)>());
  const int groups = tuning::threads / rows;
  const int group = thread_x() / rows;
  const int step = Reduction::commutative ? groups : 1;
  begin_kernel();
  const auto [chunk, block] = this_block(chunks);
  const index_t row = block * rows.value() + thread_x() % rows;
  const index_t cols = lesser(length, m.cols() - chunk * length);
  const index_t run = Reduction::commutative ? 1 : ceil_div(cols, groups);
  const int busy = row < m.rows() ? static_cast<int>(lesser(ceil_div(cols, run), groups)) : 0;
  const index_t last =
      group >= busy
          ? 0
          : chunk * length + (Reduction::commutative ? cols : lesser((group + 1) * run, cols));

  running_total<Reduction> total;
  index_t col = chunk * length + group * run;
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
  if (group == 0 && busy > 0) sink.put(r, row, chunk, mine);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
