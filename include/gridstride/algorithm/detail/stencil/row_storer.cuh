// Stores rows of 1- and 2-byte elements from shared memory, where they are congruent to their
// places in global memory.
#pragma once

#include <gridstride/device/detail/staging.cuh>

#include <cstddef>

namespace gridstride::detail {

/// L2 takes about as long over each store to a part of a sector as over a whole one. So what the
/// aligned vectors leave at the ends of a row goes in one instruction, with a lane for each
/// element. Each call is for a group of `Threads`.
template <class T, int Threads>
class row_storer {
  static_assert(is_power_of_two(Threads) && Threads >= warp_size);
  static constexpr int size = sizeof(T);
  static constexpr int width = widest_access / size;

 public:
  row_storer() = default;

  /// For rows of up to `length` elements, which are `ld` apart in global memory.
  row_storer(int length, index_t ld)
      : ld_(ld), pitch_(length + static_cast<int>((ld - length) & (width - 1))) {
    while (1 << vector_bits_ < lesser(length / width, Threads)) ++vector_bits_;
    while (1 << end_bits_ < lesser(length, 2 * width)) ++end_bits_;
  }

  /// Between the rows in shared memory.
  [[nodiscard]] __host__ __device__ int pitch() const { return pitch_; }

  __device__ __forceinline__ void operator()(const T* from, T* to, int rows, int length) const {
    if (length == ld_) return store_run(from, to, rows * length);

    // A lane takes one element in each row, and stores the vector that holds it.
    GRIDSTRIDE_UNROLL_BY(1)
    for (int at = lane(vector_bits_) * width + width - 1; at < length;
         at += width << vector_bits_) {
      for_each_row(from + at, to + at, rows, vector_bits_, [&](const T* cell, T* place) {
        const int before = misalignment(place, widest_access) / size;
        if (before >= at + width - length) move_vector(cell - before, place - before);
      });
    }

    if ((misalignment(to, widest_access) | (ld_ | length) % width) == 0) return;
    const int at = end_element(lane(end_bits_), length);
    for_each_row(from + at, to + at, at < length ? rows : 0, end_bits_,
                 [&](const T* cell, T* place) {
                   if (is_loose(place, at, length)) *place = *cell;
                 });
  }

 private:
  __device__ static int rank() { return static_cast<int>(threadIdx.x % Threads); }

  /// This thread's number among the `1 << bits` that share a row.
  __device__ static int lane(int bits) { return rank() & ((1 << bits) - 1); }

  /// Calls `visit(cell, place)` with a column's element in each of this thread's rows.
  template <class Visit>
  __device__ __forceinline__ void for_each_row(const T* from, T* to, int rows, int bits,
                                               Visit visit) const {
    const int step = Threads >> bits;
    const int row = rank() >> bits;
    const int cell_step = step * pitch_;
    const index_t place_step = step * ld_;
    from += row * pitch_;
    to += row * ld_;
    GRIDSTRIDE_UNROLL_BY(1)
    for (int left = rows - row; left > 0;
         left -= 2 * step, from += 2 * cell_step, to += 2 * place_step) {
      visit(from, to);
      if (left > step) visit(from + cell_step, to + place_step);
    }
  }

  /// The elements before the first aligned vector.
  __device__ static int head_of(const T* row) {
    return static_cast<int>((0U - arch::shared_address(row)) % widest_access / sizeof(T));
  }

  /// The lanes take a vector's worth of elements from each end.
  __device__ static int end_element(int lane, int length) {
    return lane < width ? lane : lane + greater(length - 2 * width, 0);
  }

  /// Whether the vector that holds element `at` of a row, which is at `place`, crosses its ends.
  __device__ static bool is_loose(const T* place, int at, int length) {
    const int start = at - misalignment(place, widest_access) / size;
    return static_cast<unsigned>(start) >= static_cast<unsigned>(greater(length - width + 1, 0));
  }

  __device__ __forceinline__ static void move_vector(const T* from, T* to) {
    arch::word<widest_access> vector;
    arch::load<arch::space::shared, widest_access>(&vector, from);
    arch::store<arch::space::global, widest_access>(to, &vector);
  }

  __device__ __forceinline__ static void store_run(const T* from, T* to, int length) {
    GRIDSTRIDE_UNROLL_BY(1)
    for (int at = head_of(from) + rank() * width; at + width <= length; at += Threads * width)
      move_vector(from + at, to + at);
    const int at = end_element(rank(), length);
    if (at < length && is_loose(to + at, at, length)) to[at] = from[at];
  }

  index_t ld_ = 0;
  int pitch_ = 0;

  // Of the number of a lane, among those that share a row's vectors, and its ends.
  int vector_bits_ = 0;
  int end_bits_ = 0;
};

}  // namespace gridstride::detail
