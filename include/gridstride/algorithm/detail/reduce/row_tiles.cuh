// How a part of some rows comes into shared memory, to be reduced. A tile holds `cell`s, each of
// which stands for `elements` neighbours in a row.
#pragma once

#include <gridstride/algorithm/detail/reduce/fold.cuh>
#include <gridstride/algorithm/detail/reduce/reductions.cuh>
#include <gridstride/algorithm/detail/reduce/rows_tuning.cuh>
#include <gridstride/core/matrix.hpp>
#include <gridstride/device/detail/staging.cuh>
#include <gridstride/device/shared_memory.cuh>

#include <cstddef>
#include <type_traits>

namespace gridstride::detail {

/// A tile's rows, and its cells in each.
struct tile_window {
  index_t first_row;
  int rows;
  index_t first_cell;
  int cells;
};

template <class Reduction>
concept has_tile_form = std::is_class_v<typename Reduction::in_tile>;

/// The elements of a row-major matrix, copied as they lie.
template <class Reduction, class M>
class stored_row_tile {
 public:
  using cell = typename M::value_type;
  static constexpr int run_bytes = reduce_rows_tuning::tiled::run_bytes;
  static constexpr int blocks_per_sm =
      reduce_rows_tuning::tiled::blocks_per_sm<typename Reduction::accumulator, false>;

  static index_t cells_in_row(const M& m) { return m.cols(); }

  /// What folds the cells, and how its result for a tile from `first` on becomes one of
  /// `Reduction`.
  __device__ static auto of_cells([[maybe_unused]] const Reduction& r) {
    if constexpr (has_tile_form<Reduction>) return typename Reduction::in_tile{};
    else return r;
  }
  template <class Acc>
  __device__ static auto widen(const Acc& total, [[maybe_unused]] index_t first) {
    if constexpr (has_tile_form<Reduction>) return Reduction::widen(total, first);
    else return total;
  }

  stored_row_tile(const M& m, int cells) : m_(m), stager_(cells, m.ld()) {}

  [[nodiscard]] __host__ __device__ int pitch() const { return stager_.pitch(); }
  [[nodiscard]] std::size_t bytes(int rows) const { return stager_.bytes(rows); }

  /// Returns the first cell. A barrier must follow.
  __device__ __forceinline__ const cell* load(Reduction& /*r*/, const tile_window& at) const {
    const cell* const from = &m_(at.first_row, at.first_cell);
    cell* const tile = congruent(dynamic_shared<cell>(), from);
    stager_.template load<reduce_rows_tuning::threads>(tile, from, at.rows, at.cells, end_);
    arch::commit_copies();
    arch::wait_copies<0>();
    return tile;
  }

 private:
  M m_;
  const cell* end_ = end_of(m_);
  row_stager<cell> stager_;
};

/// Partial results of a computed matrix. Its elements are often a load and some arithmetic, so none
/// is computed inside a branch, where it would wait for the one before. Some are computed twice.
template <class Reduction, class M>
class computed_row_tile {
  using tuning = reduce_rows_tuning::tiled;

 public:
  using cell = typename Reduction::accumulator;
  static constexpr int run_bytes = tuning::computed_run_bytes;
  static constexpr int blocks_per_sm = tuning::blocks_per_sm<cell, true>;
  static constexpr int elements = tuning::cell_elements<cell>;

  static index_t cells_in_row(const M& m) {
    return has_short_rows(m) ? 1 : ceil_div(m.cols(), elements);
  }

  __device__ static partials_reduction<Reduction> of_cells(const Reduction& r) { return {r}; }
  __device__ static const cell& widen(const cell& total, index_t /*first*/) { return total; }

  computed_row_tile(const M& m, int cells) : m_(m), pitch_(cells) {}

  [[nodiscard]] __host__ __device__ int pitch() const { return pitch_.value(); }
  [[nodiscard]] std::size_t bytes(int rows) const {
    return bytes_of<cell>(rows * pitch()) + 2 * widest_access;
  }

  /// Returns the first cell. A barrier must follow.
  __device__ __forceinline__ const cell* load(Reduction& r, const tile_window& at) const {
    if (has_short_rows(m_)) load_short_rows(r, at);
    else load_cells(r, at);
    return dynamic_shared<cell>();
  }

 private:
  static constexpr int threads = reduce_rows_tuning::threads;

  __host__ __device__ static bool has_short_rows(const M& m) {
    return m.cols() != elements && m.cols() <= elements + elements / 4;
  }

  /// Each row is one cell. Its first element probably brings the others into L1.
  __device__ __forceinline__ void load_short_rows(Reduction& r, const tile_window& at) const {
    constexpr int in_flight = greater(tuning::short_row_bytes / int{sizeof(cell)}, 1);
    GRIDSTRIDE_UNROLL_BY(1)
    for (int first = thread_x(); first < at.rows; first += in_flight * threads) {
      const auto lifted = [&](int n, int col) {
        const auto row = static_cast<unsigned>(lesser(first + n * threads, at.rows - 1));
        return r.lift(col, m_(at.first_row + row, col));
      };
      slots<cell, in_flight> cells;
      GRIDSTRIDE_UNROLL
      for (int n = 0; n < in_flight; ++n) cells[n] = lifted(n, 0);
      GRIDSTRIDE_UNROLL_BY(1)
      for (int col = 1; col < static_cast<int>(m_.cols()); ++col) {
        GRIDSTRIDE_UNROLL
        for (int n = 0; n < in_flight; ++n)
          cells[n] = running_total<Reduction>::append(r, cells[n], lifted(n, col));
      }
      GRIDSTRIDE_UNROLL
      for (int n = 0; n < in_flight; ++n) {
        if (first + n * threads < at.rows) dynamic_shared<cell>()[first + n * threads] = cells[n];
      }
    }
  }

  __device__ __forceinline__ void load_cells(Reduction& r, const tile_window& at) const {
    constexpr int in_flight = greater(tuning::computed_bytes / (elements * int{sizeof(cell)}), 1);
    const int count = (at.rows - 1) * pitch() + at.cells;
    const index_t first_col = at.first_cell * elements;

    // A row's last cell moves back, and skips the elements that it then shares.
    const auto last_start =
        static_cast<int>(lesser(m_.cols() - first_col, at.cells * elements)) - elements;
    GRIDSTRIDE_UNROLL_BY(1)
    for (int first = thread_x(); first < count; first += in_flight * threads) {
      slots<cell, in_flight> cells;
      GRIDSTRIDE_UNROLL
      for (int n = 0; n < in_flight; ++n) {
        const int i = lesser(first + n * threads, count - 1);
        const int wanted = i % pitch_ * elements;
        const int start = lesser(wanted, last_start);
        cells[n] = fold_cell(r, at.first_row + static_cast<unsigned>(i / pitch_), first_col + start,
                             wanted - start);
      }
      GRIDSTRIDE_UNROLL
      for (int n = 0; n < in_flight; ++n) {
        if (first + n * threads < count) dynamic_shared<cell>()[first + n * threads] = cells[n];
      }
    }
  }

  __device__ __forceinline__ cell fold_cell(Reduction& r, index_t row, index_t col,
                                            int skipped) const {
    slots<cell, elements> lifted;
    GRIDSTRIDE_UNROLL
    for (int j = 0; j < elements; ++j) lifted[j] = r.lift(col + j, m_(row, col + j));
    cell total = lifted[elements - 1];
    GRIDSTRIDE_UNROLL
    for (int j = elements - 2; j >= 0; --j) {
      if (j >= skipped) total = running_total<Reduction>::append(r, lifted[j], total);
    }
    return total;
  }

  M m_;
  small_divisor pitch_;
};

template <class Reduction, class M>
using row_tile = std::conditional_t<stored_matrix<M>, stored_row_tile<Reduction, M>,
                                    computed_row_tile<Reduction, M>>;

}  // namespace gridstride::detail
