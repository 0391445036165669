// How a block's threads copy a tensor-core operand into shared memory by cp.async.
#pragma once

#include <gridstride/arch/async_copy.cuh>
#include <gridstride/arch/prefetch.cuh>
#include <gridstride/core/matrix.hpp>
#include <gridstride/device/detail/operand_layout.cuh>
#include <gridstride/device/rank.cuh>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace gridstride::detail {

/// A thread's share of the copies of each K tile of `Extent` rows of A or columns of B, `Bytes` at
/// a time. Copies of 16 bytes need aligned rows. Narrower ones take any alignment, and those of one
/// element can transpose.
template <class Layout, bool KMajor, int Extent, int Threads, int Bytes>
class operand_copier {
  using T = typename Layout::element;
  static constexpr int size = sizeof(T);
  static constexpr int width = Bytes / size;
  static constexpr int copies = Extent * swizzle_row_bytes / Bytes / Threads;

  // cp.async moves at least four aligned bytes, so 16-bit rows that start between two go through
  // registers. They are loaded in one K tile and stored in the next, which hides the latency.
  static constexpr bool may_be_odd = Bytes < swizzle_vector_bytes && width > 1;

  // The lanes that share a stored row. Eight floats are a sector, and four such rows transpose with
  // no bank conflicts.
  static constexpr int lanes = KMajor == Layout::k_major ? swizzle_row_bytes / Bytes : 8;

 public:
  /// `first` is the tile's first row of A or column of B, and `k` the start of its first K tile.
  __device__ operand_copier(row_major_view<const T> stored, int first, int k)
      : stored_(stored),
        is_odd_(may_be_odd && (stored.ld() % 2 != 0 || !arch::is_aligned(stored.data(), Bytes))) {
    const cell mine = cell_of(thread_x());
    const int row = (KMajor ? first : k) + mine.row;
    const int col = (KMajor ? k : first) + mine.col;
    rows_left_ = static_cast<int>(stored.rows()) - row;
    cols_left_ = static_cast<int>(stored.cols()) - col;
    from_ = row * stored.ld() + col;
    to_ = offset(mine);
  }

  /// Asks L2 for the K tile that is `ahead`. That is safe while another kernel still writes it.
  __device__ __forceinline__ void prefetch(int ahead) const {
    for_each_copy(k_tile(ahead), [](int /*i*/, const T* from, bool has_row, int left) {
      if (has_row && left > 0) arch::prefetch_sector(from);
    });
  }

  /// Copies the K tile that is `ahead`, with zeros for all that is outside the operand.
  __device__ __forceinline__ void copy_padded(std::byte* stage, int ahead) {
    if (may_be_odd && is_odd_) {
      held_for_ = stage;
      return hold(k_tile(ahead));
    }
    for_each_copy(k_tile(ahead), [&](int i, const T* from, bool has_row, int left) {
      const bool is_inside = has_row && left > 0;
      arch::copy_async_padded<Bytes>(stage + place(i), is_inside ? from : stored_.data(),
                                     is_inside ? lesser(left, width) * size : 0);
    });
  }

  /// If `wanted`, does one of `parts` of the copy of the next K tile, which must not be the last.
  /// What this leaves stale, or reads from a row's padding, reaches no output that is stored.
  __device__ __forceinline__ void copy_next(std::byte* stage, bool wanted, int part, int parts) {
    if (may_be_odd && is_odd_ && part == 0) release(wanted ? stage : nullptr);

    // If K is short, most calls are not wanted, and their narrow copies would be most of the work.
    // A branch costs little before the main loop, or beside those on `is_odd_`.
    if (Bytes < swizzle_vector_bytes && (parts == 1 || may_be_odd) && !wanted) return;
    if (may_be_odd && is_odd_) {
      if (part == 0)
        hold({from_, KMajor ? rows_left_ : Layout::tile_k, KMajor ? width : cols_left_});
    } else {
      const int left = !wanted ? 0 : KMajor ? rows_left_ : cols_left_;
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < copies; ++i) {
        const cell at = cell_of(i * Threads);
        const index_t from = from_ + at.row * stored_.ld() + at.col;
        if (i * parts / copies == part)
          arch::copy_async<Bytes>(stage + place(i), stored_.data() + from,
                                  left - (KMajor ? at.row : at.col) > 0);
      }
    }
    if (part == parts - 1) from_ += Layout::tile_k * (KMajor ? 1 : stored_.ld());
  }

 private:
  struct cell {
    int row;
    int col;
  };

  /// The index of the thread's first element of a K tile, and what the operand has from there on.
  struct window {
    index_t first;
    int rows;
    int cols;
  };

  [[nodiscard]] __device__ __forceinline__ window k_tile(int ahead) const {
    const int k = ahead * Layout::tile_k;
    return KMajor ? window{from_ + k, rows_left_, cols_left_ - k}
                  : window{from_ + k * stored_.ld(), rows_left_ - k, cols_left_};
  }

  /// Where copy `n` of a K tile starts in the stored operand. Every size is a power of two, so a
  /// thread's cell and that of `i * Threads` have no bits in common, and simply add.
  __device__ static constexpr cell cell_of(int n) {
    constexpr int rows = KMajor ? Extent : Layout::tile_k;
    return {n / lanes % rows, (n / lanes / rows * lanes + n % lanes) * width};
  }

  __device__ static constexpr int offset(cell at) {
    return KMajor ? Layout::offset(at.row, at.col) : Layout::offset(at.col, at.row);
  }

  /// Gives `visit` each copy's number, its source, whether its row exists, and the elements left
  /// in that row. One pointer walks from copy to copy, which saves registers.
  template <class Visit>
  __device__ __forceinline__ void for_each_copy(const window& in, Visit visit) const {
    const T* from = stored_.data() + in.first;
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < copies; ++i) {
      const cell at = cell_of(i * Threads);
      const cell next = cell_of((i + 1) * Threads);
      visit(i, from, at.row < in.rows, in.cols - at.col);
      from = arch::computed_once(from + (next.row - at.row) * stored_.ld() + (next.col - at.col));
    }
  }

  /// The offset of copy `i` in shared memory. The swizzle is an XOR, so the thread's and the copy's
  /// offsets within a row are XORed.
  [[nodiscard]] __device__ __forceinline__ int place(int i) const {
    const int step = offset(cell_of(i * Threads));
    return (to_ ^ step % swizzle_row_bytes) + step / swizzle_row_bytes * swizzle_row_bytes;
  }

  /// Loads the thread's copies, with zeros outside the window.
  __device__ __forceinline__ void hold([[maybe_unused]] const window& in) {
    if constexpr (may_be_odd) {
      for_each_copy(in, [&](int i, const T* from, bool has_row, int left) {
        GRIDSTRIDE_UNROLL
        for (int j = 0; j < width; ++j)
          held_[i][j] = has_row && j < left ? arch::load_16_bits(from + j) : 0;
      });
    }
  }

  /// Stores what is held, and notes the stage that the next loads are for.
  __device__ __forceinline__ void release([[maybe_unused]] std::byte* next) {
    if constexpr (may_be_odd) {
      if (held_for_ != nullptr) {
        GRIDSTRIDE_UNROLL
        for (int i = 0; i < copies; ++i) {
          const std::uint32_t pair = __byte_perm(held_[i][0], held_[i][1], 0x5410);
          arch::store<arch::space::shared, Bytes>(held_for_ + place(i), &pair);
        }
      }
      held_for_ = next;
    }
  }

  row_major_view<const T> stored_;
  index_t from_;
  int to_;
  int rows_left_;
  int cols_left_;
  bool is_odd_;
  std::byte* held_for_ = nullptr;

  // Each element has a register to itself. Packing a pair at once would wait for its loads.
  std::uint32_t held_[static_cast<std::size_t>(may_be_odd ? copies : 1)][2];
};

}  // namespace gridstride::detail
