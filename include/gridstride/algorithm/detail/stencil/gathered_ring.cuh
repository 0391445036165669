// Gathers the planes of a stencil's tile into shared memory, with their halos, a cell or a word at
// a time.
#pragma once

#include <gridstride/algorithm/detail/stencil/tile.cuh>
#include <gridstride/device/shared_memory.cuh>

#include <cstddef>
#include <cstdint>

namespace gridstride::detail {

/// A cell's source in the input is the sum of those of its plane, its row and its column. So the
/// boundary rule is applied once for the whole march: there is a table of planes and one of rows,
/// and each thread keeps a column. An edge then costs no more than the interior, and alignment does
/// not matter. Cells that hold the boundary's constant are set beforehand, and never loaded.
///
/// Planes, rows and columns are counted from the start of the halo.
template <class Problem>
class gathered_ring {
  using T = typename Problem::input;
  using tiling = stencil_tiling<Problem>;
  using tuning = stencil_tuning<Problem>;
  static constexpr int threads = tuning::threads;
  static constexpr int size = sizeof(T);
  static constexpr int depth = tuning::patch.planes;  // of a step
  static constexpr int per_word = tuning::gathers_words ? 4 / size : 1;
  static constexpr int source_unit = tuning::is_plain ? size : 1;  // bytes save an instruction

 public:
  /// A barrier must follow.
  __device__ __forceinline__ gathered_ring(const Problem& p, const tiling& how,
                                           const stencil_tile& tile)
      : p_(p), how_(how), last_row_(tile.rows + 2 * tiling::halo_y) {
    const index_t y = tile.y - tiling::halo_y;
    tabulate(plane_sources(), round_up(tile.planes, depth) + 2 * tiling::halo_z,
             tile.z - tiling::halo_z, p.shape[0], how.plane_size);
    tabulate(row_sources(), last_row_, y, p.shape[1], p.shape[2]);
    if (p.edges.is_constant) {
      fill(0, how.ring_bytes);
      first_row_ = static_cast<int>(greater(-y, 0));
      last_row_ = static_cast<int>(lesser(p.shape[1] - y, last_row_));
    }

    // The columns from `first` up to `last` move in words. They lie inside the input, and so do the
    // aligned words that hold them.
    const index_t x = tile.x - tiling::halo_x;
    const int cols = tile.cols + 2 * tiling::halo_x;
    int first = 0;
    int last = 0;
    if constexpr (tuning::gathers_words) {
      const index_t readable = p.shape[2] - misalignment(end_of(p.in), 4) / size - x;
      first = lesser(round_up(static_cast<int>(greater(-x, 0)), per_word), cols);
      last = greater(static_cast<int>(lesser(readable, cols + per_word - 1)) & -per_word, first);
      words_ = share_of((last - first) / per_word, x, [&](int i) { return first + i * per_word; });
    }
    elements_ = share_of(first + greater(cols - last, 0), x,
                         [&](int i) { return i < first ? i : i - first + last; });
  }

  /// Loads the step's planes from number `first` on, over the oldest. The caller commits the copies
  /// and waits.
  __device__ __forceinline__ void load(int first) {
    step_sources planes;
    GRIDSTRIDE_UNROLL
    for (int d = 0; d < depth; ++d) {
      planes[d] = plane_sources()[first + d];
      if (planes[d] < 0) fill(load_at_ + d * how_.plane_bytes, how_.plane_bytes);
    }
    if constexpr (tuning::gathers_async) {
      copy_elements(planes);
    } else {
      if constexpr (tuning::gathers_words) load_words(planes);
      load_elements(planes);
    }
    load_at_ += depth * how_.plane_bytes;
    if (load_at_ == how_.ring_bytes) load_at_ = 0;
  }

  /// The planes that the next step reads.
  __device__ __forceinline__ stencil_window next_window() {
    const int slot = window_slot_;
    window_slot_ = slot + depth == tiling::slots ? 0 : slot + depth;
    return {.corner = dynamic_shared<std::byte>() + slot * how_.plane_bytes,
            .strides = {how_.plane_bytes, how_.row_bytes, size},
            .is_ring = true,
            .unwrapped = tiling::slots - slot,
            .jump = -how_.ring_bytes};
  }

 private:
  using step_sources = slots<index_t, depth>;

  /// A thread's column of words or of elements, and the rows of it that the thread moves.
  struct column_share {
    index_t source = 0;
    int offset = 0;  // in a row in shared memory
    int first_row = max_integer<int>;
    int row_step = 0;
  };

  [[nodiscard]] __device__ index_t* plane_sources() const {
    return row_sources() + (how_.rows + 2 * tiling::halo_y);
  }
  [[nodiscard]] __device__ index_t* row_sources() const {
    return reinterpret_cast<index_t*>(dynamic_shared<std::byte>() + how_.sources_at);
  }

  /// Gives the sources of `count` places from `first` on, along a dimension. A constant's is
  /// negative.
  __device__ __forceinline__ void tabulate(index_t* sources, int count, index_t first,
                                           index_t extent, index_t stride) const {
    GRIDSTRIDE_UNROLL_BY(1)
    for (int i = thread_x(); i < count; i += threads)
      sources[i] = p_.edges.source(first + i, extent) * (stride * source_unit);
  }

  __device__ __forceinline__ void fill(int offset, int bytes) const {
    GRIDSTRIDE_UNROLL_BY(1)
    for (int at = thread_x() * size; at < bytes; at += threads * size)
      *reinterpret_cast<T*>(dynamic_shared<std::byte>() + (offset + at)) = p_.edges.fill;
  }

  /// Shares `count` columns among the threads, of which there are at least as many.
  template <class ColumnOf>
  __device__ __forceinline__ column_share share_of(int count, index_t x, ColumnOf column_of) const {
    const int sharers = count == 0 ? 0 : threads / count;
    if (thread_x() >= sharers * count) return {};
    const int col = column_of(thread_x() % count);
    const index_t source = p_.edges.source(x + col, p_.shape[2]);
    if (source < 0) return {};
    return {source * source_unit, col * size, first_row_ + thread_x() / count, sharers};
  }

  __device__ __forceinline__ static const T* advanced(const T* place, index_t bytes) {
    return reinterpret_cast<const T*>(reinterpret_cast<const std::byte*>(place) + bytes);
  }

  /// Takes a share `Rows` rows at a time, so that their loads are all in flight. `start` gives the
  /// load for a plane and a row's source, and `finish(load, cell, wanted)` completes it. A row past
  /// the end repeats the last, so that no load has a condition.
  template <int Rows, class Start, class Finish>
  __device__ __forceinline__ void move(const column_share& mine, const step_sources& planes,
                                       Start start, Finish finish) const {
    const index_t* const sources = arch::computed_once_in_shared(row_sources());
    std::byte* const column =
        arch::computed_once_in_shared(dynamic_shared<std::byte>() + (load_at_ + mine.offset));
    GRIDSTRIDE_UNROLL_BY(1)
    for (int first = mine.first_row; first < last_row_; first += Rows * mine.row_step) {
      slots<decltype(start(0, 0)), Rows * depth> loads;
      GRIDSTRIDE_UNROLL
      for (int n = 0; n < Rows; ++n) {
        const index_t source =
            sources[n == 0 ? first : lesser(first + n * mine.row_step, last_row_ - 1)];
        GRIDSTRIDE_UNROLL
        for (int d = 0; d < depth; ++d) loads[n * depth + d] = start(d, source);
      }
      GRIDSTRIDE_UNROLL
      for (int n = 0; n < Rows; ++n) {
        const int row = first + n * mine.row_step;
        std::byte* const cells = arch::computed_once_in_shared(column + row * how_.row_bytes);
        GRIDSTRIDE_UNROLL
        for (int d = 0; d < depth; ++d) {
          finish(loads[n * depth + d], reinterpret_cast<T*>(cells + d * how_.plane_bytes),
                 row < last_row_ && planes[d] >= 0);
        }
      }
    }
  }

  /// The start of a column in each plane. A plane of constants is given one that is not used.
  __device__ __forceinline__ void locate(const column_share& mine, const step_sources& planes,
                                         slots<const T*, depth>& columns) const {
    GRIDSTRIDE_UNROLL
    for (int d = 0; d < depth; ++d)
      columns[d] = arch::computed_once(advanced(p_.in.data(), mine.source + greater(planes[d], 0)));
  }

  __device__ __forceinline__ void copy_elements(const step_sources& planes) const {
    slots<const T*, depth> columns;
    locate(elements_, planes, columns);
    move<2>(
        elements_, planes, [&](int d, index_t row) { return advanced(columns[d], row); },
        [](const T* from, T* to, bool wanted) { arch::copy_async<sizeof(T)>(to, from, wanted); });
  }

  __device__ __forceinline__ void load_words(const step_sources& planes) const {
    using word_load = unaligned_load<T, per_word>;
    slots<const T*, depth> columns;
    locate(words_, planes, columns);
    move<tuning::word_loads>(
        words_, planes,
        [&](int d, index_t row) {
          word_load word;
          word.start(advanced(columns[d], row), per_word);
          return word;
        },
        [](word_load& word, T* to, bool wanted) {
          std::uint32_t bits = 0;
          word.finish(&bits);
          if (wanted) arch::store<arch::space::shared, sizeof bits>(to, &bits);
        });
  }

  __device__ __forceinline__ void load_elements(const step_sources& planes) const {
    move<tuning::scalar_loads>(
        elements_, planes,
        [&](int d, index_t row) -> T {
          const index_t source = elements_.source + greater(planes[d], 0) + row;
          if constexpr (tuning::is_plain) return *advanced(p_.in.data(), source);
          else return p_.in[source];
        },
        [](const T& value, T* to, bool wanted) {
          if (wanted) *to = value;
        });
  }

  const Problem& p_;
  const tiling& how_;
  int first_row_ = 0;  // of those that are loaded
  int last_row_;
  column_share words_;
  column_share elements_;
  int load_at_ = 0;  // the offset in shared memory of the next plane to load
  int window_slot_ = 0;
};

}  // namespace gridstride::detail
