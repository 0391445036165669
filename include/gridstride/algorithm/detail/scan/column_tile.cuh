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

  /// Whether the tile may be stored in vectors, and loaded so.
  static constexpr bool is_raw = std::same_as<cell, T>;
  static constexpr bool is_raw_input =
      is_raw && is_row_major_view<In> && std::same_as<typename In::value_type, T>;
  static constexpr int size = sizeof(cell);
  static constexpr int sector = ceil_div(sector_bytes, size);

  /// The rows of one thread. They are odd, so that neighbouring runs fall in different banks.
  static constexpr int items = (lesser(tuning::run_bytes / size, 96) - 1) | 1;

  column_tiling([[maybe_unused]] const In& in, const Out& out)
      : cols(cols_for(out.shape())), groups(tuning::threads / cols) {
    if constexpr (is_raw) {
      const bool is_one_run = out.ld() == cols.value();
      stores_vectors = is_one_run || (cols.value() * size >= tuning::least_row_bytes &&
                                      rows() * staged_pitch<cell>(cols.value(), out.ld()) * size <=
                                          tuning::most_bytes);
      if (stores_vectors) stager = {cols.value(), out.ld()};
      if constexpr (is_raw_input) {
        input_end = end_of(in);
        input_stager = {cols.value(), in.ld()};
        loads_vectors = stores_vectors && input_stager.pitch() == stager.pitch() &&
                        (address_of(in.data()) - address_of(out.data())) % 16 == 0;

        // In place, a tile could overwrite what its neighbour has yet to load.
        const bool is_ragged = (address_of(out.data()) | out.ld() * size) % sector_bytes != 0;
        if (stores_vectors && is_ragged && in.data() != out.data() && cols.value() < out.cols() &&
            cols.value() > 2 * sector)
          overlap = sector;
      }
    }
  }

  /// Large accumulators count too, since a tree of their statuses must fit in the scratch.
  static bool is_chained(index_t all_cols) {
    return all_cols * greater(size, int{sizeof(Acc)} / 2) >= tuning::chained_row_bytes;
  }

  /// Whole rows if they are short, and otherwise even strips, which are wider if there are many,
  /// or if the matrix is too low to fill them.
  static int cols_for(extents<2> shape) {
    const index_t all = shape[1];
    if (all <= lesser(tuning::whole_row_bytes / size, tuning::max_cols))
      return static_cast<int>(all);
    int wanted = lesser(tuning::strip_bytes / size, tuning::max_cols);
    while (2 * wanted <= lesser(tuning::widest_strip_bytes / size, tuning::threads) &&
           2 * wanted * tuning::enough_strips <= all)
      wanted *= 2;
    const index_t most = greater(index_t{wanted}, tuning::threads / ceil_div(shape[0], items));
    const index_t even = ceil_div(all - sector, ceil_div(all - sector, most - sector)) + sector;
    return static_cast<int>(lesser(lesser(round_up(even, sector), most), all));
  }

  [[nodiscard]] __host__ __device__ int rows() const { return groups * items; }
  [[nodiscard]] __host__ __device__ int pitch() const { return stager.pitch(); }

  [[nodiscard]] index_t strips(index_t all) const {
    return ceil_div(all - overlap, cols.value() - overlap);
  }

  small_divisor cols;
  int groups;
  int overlap = 0;  // of neighbouring strips, which both compute those columns
  bool loads_vectors = false;
  bool stores_vectors = false;
  row_stager<cell> stager{cols.value(), cols.value()};
  row_stager<cell> input_stager;
  const cell* input_end = nullptr;
};

template <class Acc, class In, class Out>
struct column_tile {
  using tiling_type = column_tiling<Acc, In, Out>;
  using cell = typename tiling_type::cell;
  static constexpr int threads = tiling_type::tuning::threads;

  __device__ __forceinline__ column_tile(const tiling_type& how, const Out& out, index_t row,
                                         index_t strip)
      : tiling(how),
        first_row(row),
        first_col(strip * (how.cols.value() - how.overlap)),
        rows(static_cast<int>(lesser(out.rows() - row, how.rows()))),
        cols(static_cast<int>(lesser(out.cols() - first_col, how.cols.value()))),
        cells(dynamic_shared<cell>()) {
    if constexpr (tiling_type::is_raw) cells = congruent(cells, &out(row, first_col));
  }

  /// The caller commits the copies and waits.
  __device__ __forceinline__ void load(const In& in) const {
    if constexpr (tiling_type::is_raw_input) {
      if (tiling.loads_vectors) {
        return tiling.input_stager.template load<threads>(cells, &in(first_row, first_col), rows,
                                                          cols, tiling.input_end);
      }
    }
    constexpr int in_flight = lesser(32 / int{sizeof(cell)}, scan_tuning<Acc>::scalar_loads);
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
        if (row < rows) cells[row * tiling.pitch() + c] = values[i];
      }
    }
  }

  __device__ __forceinline__ void store(const Out& out) const {
    if constexpr (tiling_type::is_raw) {
      if (tiling.stores_vectors) {
        [[maybe_unused]] const arch::agreed_stores where_strips_overlap{};
        const bool overlaps = tiling.overlap > 0;
        return tiling.stager.template store<threads>(
            cells, &out(first_row, first_col), rows, cols,
            {overlaps && first_col > 0, overlaps && first_col + cols < out.cols()});
      }
    }
    const int c = thread_x() % tiling.cols;
    GRIDSTRIDE_UNROLL_BY(4)
    for (int r = first_of_mine(); r < rows; r += tiling.groups)
      out(first_row + r, first_col + c) =
          convert<typename Out::value_type>(cells[r * tiling.pitch() + c]);
  }

  /// Element by element, the groups interleave their rows, so that accesses coalesce.
  [[nodiscard]] __device__ int first_of_mine() const {
    const int group = thread_x() / tiling.cols;
    return group < tiling.groups && thread_x() % tiling.cols < cols ? group : rows;
  }

  const tiling_type& tiling;
  index_t first_row;
  index_t first_col;
  int rows;
  int cols;
  cell* cells;
};

}  // namespace gridstride::detail
