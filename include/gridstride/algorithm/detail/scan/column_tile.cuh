// The part of a matrix that one block scans down the columns, in shared memory.
#pragma once

#include <gridstride/algorithm/detail/scan/tuning.cuh>
#include <gridstride/core/detail/overlap.hpp>
#include <gridstride/core/matrix.hpp>
#include <gridstride/device/detail/staging.cuh>
#include <gridstride/device/shared_memory.cuh>

#include <concepts>
#include <cstddef>

namespace gridstride::detail {

/// The shape of a tile depends only on the sizes and the types. Alignment decides how it is copied.
template <class Acc, class In, class Out>
struct column_tiling {
  using tuning = typename scan_tuning<Acc>::columns;
  using T = typename Out::value_type;

  using cell = scan_cell_t<Acc, In, Out>;

  /// Whether the tile may move in vectors.
  static constexpr bool is_raw = std::same_as<cell, T> && sizeof(T) == alignof(T);
  static constexpr int size = sizeof(cell);

  /// The rows of one thread. They are odd, so that neighbouring runs fall in different banks.
  static constexpr int items = (lesser(tuning::run_bytes / size, 64) - 1) | 1;

  column_tiling([[maybe_unused]] const In& in, const Out& out)
      : cols(cols_for(static_cast<int>(out.cols()))), groups(tuning::threads / cols) {
    if constexpr (is_raw) {
      is_one_run = out.ld() == cols.value();
      stores_vectors = is_one_run || cols.value() * size >= tuning::least_row_bytes;
      if (is_one_run) {
        vectors = staged_rows<T>::vectors_in(groups * items * cols.value());
      } else if (stores_vectors) {
        vectors = staged_rows<T>::vectors_in(cols.value());
        pitch = staged_pitch<T>(cols.value(), out.ld());
      }
      if constexpr (is_row_major_view<In> && std::same_as<typename In::value_type, T>) {
        const auto agree = [](index_t a, index_t b) { return (a - b) % 16 == 0; };
        loads_vectors = stores_vectors && agree(address_of(in.data()), address_of(out.data())) &&
                        (is_one_run ? in.ld() == out.ld() : agree(in.ld() * size, out.ld() * size));
      }
    }
  }

  /// Whole rows if they are short, and otherwise even strips.
  static int cols_for(int all) {
    if (all <= lesser(tuning::whole_row_bytes / size, tuning::max_cols)) return all;
    const int most = lesser(tuning::strip_bytes / size, tuning::max_cols);
    return lesser(round_up(ceil_div(all, ceil_div(all, most)), greater(16 / size, 1)), most);
  }

  [[nodiscard]] std::size_t bytes() const {
    return bytes_of<cell>(groups * items * pitch) + 2 * widest_access;
  }

  small_divisor cols;
  int groups;
  int pitch = cols.value();
  bool is_one_run = false;
  bool loads_vectors = false;
  bool stores_vectors = false;
  small_divisor vectors{};  // in a row, or in the one run
};

template <class Acc, class In, class Out>
struct column_tile {
  using tiling_type = column_tiling<Acc, In, Out>;
  using cell = typename tiling_type::cell;
  static constexpr int threads = tiling_type::tuning::threads;

  __device__ __forceinline__ column_tile(const tiling_type& how, const Out& out, index_t row,
                                         index_t col)
      : tiling(how),
        first_row(row),
        first_col(col),
        rows(static_cast<int>(lesser(out.rows() - row, how.groups * how.items))),
        cols(static_cast<int>(lesser(out.cols() - col, how.cols.value()))),
        cells(dynamic_shared<cell>()) {
    if constexpr (tiling_type::is_raw) cells = staged_rows<cell>::congruent(cells, &out(row, col));
  }

  /// A barrier must follow.
  __device__ __forceinline__ void load(const In& in) const {
    if constexpr (tiling_type::is_raw && is_row_major_view<In> &&
                  std::same_as<typename In::value_type, cell>) {
      if (tiling.loads_vectors) {
        staged().template load<threads>(&in(first_row, first_col), in.ld());
        arch::commit_copies();
        return arch::wait_copies<0>();
      }
    }
    constexpr int in_flight = lesser(tiling_type::items, scan_tuning<Acc>::scalar_loads);
    const int c = thread_x() % tiling.cols;
    GRIDSTRIDE_UNROLL_BY(1)
    for (int r = first_of_mine(); r < rows; r += in_flight * tiling.groups) {
      slots<cell, in_flight> values;
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < in_flight; ++i) {
        const int row = r + i * tiling.groups;
        if (row < rows) values[i] = convert<cell>(in(first_row + row, first_col + c));
      }
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < in_flight; ++i) {
        const int row = r + i * tiling.groups;
        if (row < rows) cells[row * tiling.pitch + c] = values[i];
      }
    }
  }

  __device__ __forceinline__ void store(const Out& out) const {
    if constexpr (tiling_type::is_raw) {
      if (tiling.stores_vectors)
        return staged().template store<threads>(&out(first_row, first_col), out.ld());
    }
    const int c = thread_x() % tiling.cols;
    GRIDSTRIDE_UNROLL_BY(4)
    for (int r = first_of_mine(); r < rows; r += tiling.groups)
      out(first_row + r, first_col + c) =
          convert<typename Out::value_type>(cells[r * tiling.pitch + c]);
  }

  /// Element by element, the groups interleave their rows, so that accesses coalesce.
  [[nodiscard]] __device__ int first_of_mine() const {
    const int group = thread_x() / tiling.cols;
    return group < tiling.groups && thread_x() % tiling.cols < cols ? group : rows;
  }

  [[nodiscard]] __device__ staged_rows<cell> staged() const {
    return {cells, tiling.pitch, tiling.is_one_run ? 1 : rows,
            tiling.is_one_run ? rows * cols : cols, tiling.vectors};
  }

  const tiling_type& tiling;
  index_t first_row;
  index_t first_col;
  int rows;
  int cols;
  cell* cells;
};

}  // namespace gridstride::detail
