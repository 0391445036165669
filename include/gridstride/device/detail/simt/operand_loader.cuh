// Feeding one operand of a SIMT matrix product into shared memory.
#pragma once

#include <gridstride/arch/async_copy.cuh>
#include <gridstride/core/matrix.hpp>
#include <gridstride/core/number.hpp>
#include <gridstride/device/detail/fragment.cuh>
#include <gridstride/device/rank.cuh>

#include <concepts>
#include <cstdint>

namespace gridstride::detail {

/// Copies successive K tiles of `Side::extent` rows of a matrix: A, or B transposed. Element
/// `(i, k)` of a K tile lands at `[k * Side::pitch + i]`, whatever the layout.
///
/// The first K tile takes the remainder of K, so the others need no check on it. Rows past the end
/// are not copied: they feed only accumulators that are dropped.
template <class Acc, class Side, int TileK, int Threads, class Matrix>
class simt_loader {
  using T = typename Matrix::value_type;

  // In memory a K tile is `runs` of `length` consecutive elements.
  static constexpr bool k_major = Matrix::is_row_major;
  static constexpr int runs = k_major ? Side::extent : TileK;
  static constexpr int length = k_major ? TileK : Side::extent;

  static constexpr bool copies_bits = std::same_as<T, Acc> &&
                                      sizeof(T) == power_of_two_factor(alignof(T), widest_access) &&
                                      sizeof(T) >= 4;
  static constexpr int wide = copies_bits && !k_major ? vector_width<length, T> : 1;

  // How many threads share a run. A transposing copy takes 8 elements of each run at a time, which
  // is a whole sector of floats and free of bank conflicts.
  template <int Width>
  static constexpr int lanes = power_of_two_factor(length / Width, k_major ? 8 : warp_size);

 public:
  /// For the rows from `first_row` on. The first K tile starts with `padding` zeros.
  __device__ __forceinline__ simt_loader(const Matrix& m, index_t first_row, int padding, int rank)
      : ld_(m.ld()) {
    const auto rows = static_cast<int>(lesser(m.rows() - first_row, Side::extent));

    // An integer, because it starts before the matrix and ends after it.
    next_ = reinterpret_cast<std::uintptr_t>(m.data()) +
            bytes_of<T>(first_row * m.row_stride() - padding * m.col_stride());
    vectorized_ = wide > 1 && (next_ | bytes_of<T>(ld_) | bytes_of<T>(rows)) % widest_access == 0;
    const int run = vectorized_ ? rank / lanes<wide> : rank / lanes<1>;
    const int at = vectorized_ ? rank % lanes<wide> * wide : rank % lanes<1>;
    next_ += bytes_of<T>(run * ld_ + at);
    place_ = place(run, at);
    runs_left_ = (k_major ? rows : TileK) - run;
    length_left_ = rows - at;
    padding_left_ = padding - (k_major ? at : run);
  }

  /// Starts the next K tile, which must exist. `zero` pads the first.
  template <bool First>
  __device__ __forceinline__ void start_next(Acc* stage, const Acc& zero) {
    if (vectorized_) start<First, wide>(stage + place_, zero);
    else start<First, 1>(stage + place_, zero);
    next_ += bytes_of<T>(k_major ? TileK : TileK * ld_);
  }

 private:
  __device__ static int place(int run, int at) {
    return k_major ? at * Side::pitch + run : run * Side::pitch + at;
  }

  template <bool First, int Width>
  __device__ __forceinline__ void start(Acc* first, const Acc& zero) const {
    constexpr int step = Threads / lanes<Width>;
    constexpr bool whole_runs = !k_major && runs % step == 0;
    std::uintptr_t run = next_;
    GRIDSTRIDE_UNROLL
    for (int r = 0; r < runs; r += step, run += bytes_of<T>(step * ld_)) {
      GRIDSTRIDE_UNROLL
      for (int a = 0; a < length; a += lanes<Width> * Width) {
        Acc* const to = first + place(r, a);
        const auto* const from = reinterpret_cast<const T*>(run + bytes_of<T>(a));
        const bool inside = (whole_runs || r < runs_left_) && (k_major || a < length_left_);
        const bool is_padding = First && (k_major ? a : r) < padding_left_;
        if (inside && is_padding) {
          for (int i = 0; i < Width; ++i) to[i] = zero;
        }
        if constexpr (copies_bits)
          arch::copy_async<bytes_of<T>(Width)>(to, from, inside && !is_padding);
        else if (inside && !is_padding) *to = convert<Acc>(*from);
      }
    }
  }

  std::uintptr_t next_;
  index_t ld_;
  int place_;
  int runs_left_;
  int length_left_;
  int padding_left_;
  bool vectorized_;
};

}  // namespace gridstride::detail
