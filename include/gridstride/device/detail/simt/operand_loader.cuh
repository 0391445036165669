// Feeding one operand of a matrix product into shared memory.
#pragma once

#include <gridstride/arch/async_copy.cuh>
#include <gridstride/core/matrix.hpp>
#include <gridstride/core/number.hpp>
#include <gridstride/device/detail/fragment.cuh>
#include <gridstride/device/rank.cuh>

#include <concepts>
#include <cstdint>

namespace gridstride::detail {

/// Copies successive panels of `Side::extent` rows and `Depth` columns of a matrix: A, or B
/// transposed. Element `(i, k)` of a panel lands at `[k * Side::pitch + i]`, whatever the layout.
///
/// The first panel takes the remainder of the columns, so the others need no check on them. Rows
/// past the end are not copied: they feed only sums that are dropped.
template <class Acc, class Side, int Depth, int Threads, class Matrix>
class panel_loader {
  using T = typename Matrix::value_type;

  // In memory a panel is `lines` runs of `length` elements.
  static constexpr bool along_k = Matrix::is_row_major;
  static constexpr int lines = along_k ? Side::extent : Depth;
  static constexpr int length = along_k ? Depth : Side::extent;

  static constexpr bool copies_bits = std::same_as<T, Acc> &&
                                      sizeof(T) == power_of_two_factor(alignof(T), widest_access) &&
                                      sizeof(T) >= 4;
  static constexpr int wide = copies_bits && !along_k ? vector_width<length, T> : 1;

  // How many threads share a line. A transposing copy takes 8 elements of each line at a time,
  // which is a whole sector of floats and free of bank conflicts.
  template <int Width>
  static constexpr int lanes = power_of_two_factor(length / Width, along_k ? 8 : warp_size);

 public:
  /// Starts the first panel of the rows from `first_row` on: `columns` of it, after zeros.
  __device__ __forceinline__ panel_loader(const Matrix& m, index_t first_row, int columns, int rank,
                                          Acc* panel, const Acc& zero)
      : ld_(m.ld()) {
    const auto rows = static_cast<int>(lesser(m.rows() - first_row, Side::extent));
    GRIDSTRIDE_UNROLL_BY(1)
    for (int cell = rank; cell < lines * length; cell += Threads) {
      const int line = cell / length;
      const int at = cell % length;
      const int row = along_k ? line : at;
      const int col = (along_k ? at : line) - (Depth - columns);
      if (row < rows && col >= 0) copy<1>(panel + place(line, at), &m(first_row + row, col));
      else panel[place(line, at)] = zero;
    }

    // An integer, because after the last panel it is past the end.
    next_ = reinterpret_cast<std::uintptr_t>(m.data()) +
            bytes_of<T>(first_row * m.row_stride() + columns * m.col_stride());
    vectorized_ = wide > 1 && (next_ | bytes_of<T>(ld_) | bytes_of<T>(rows)) % widest_access == 0;
    const int line = vectorized_ ? rank / lanes<wide> : rank / lanes<1>;
    const int at = vectorized_ ? rank % lanes<wide> * wide : rank % lanes<1>;
    next_ += bytes_of<T>(line * ld_ + at);
    place_ = place(line, at);
    lines_left_ = (along_k ? rows : Depth) - line;
    length_left_ = rows - at;
  }

  /// Starts the next panel, which must exist.
  __device__ __forceinline__ void start_next(Acc* panel) {
    if (vectorized_) start<wide>(panel + place_);
    else start<1>(panel + place_);
    next_ += bytes_of<T>(along_k ? Depth : Depth * ld_);
  }

 private:
  __device__ static int place(int line, int at) {
    return along_k ? at * Side::pitch + line : line * Side::pitch + at;
  }

  template <int Width>
  __device__ __forceinline__ static void copy(Acc* to, const T* from, bool wanted = true) {
    if constexpr (copies_bits) arch::copy_async<bytes_of<T>(Width)>(to, from, wanted);
    else if (wanted) *to = convert<Acc>(*from);
  }

  template <int Width>
  __device__ __forceinline__ void start(Acc* to) const {
    constexpr int step = Threads / lanes<Width>;
    constexpr bool whole_lines = !along_k && lines % step == 0;
    std::uintptr_t line = next_;
    GRIDSTRIDE_UNROLL
    for (int l = 0; l < lines; l += step, line += bytes_of<T>(step * ld_)) {
      GRIDSTRIDE_UNROLL
      for (int a = 0; a < length; a += lanes<Width> * Width) {
        const bool inside = (whole_lines || l < lines_left_) && (along_k || a < length_left_);
        copy<Width>(to + place(l, a), reinterpret_cast<const T*>(line + bytes_of<T>(a)), inside);
      }
    }
  }

  std::uintptr_t next_;
  index_t ld_;
  int place_;
  int lines_left_;
  int length_left_;
  bool vectorized_;
};

}  // namespace gridstride::detail
