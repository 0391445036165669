// Copies rows between global and shared memory in aligned 16-byte vectors, wherever they start.
// That needs each element's two addresses to be congruent modulo 16 bytes.
#pragma once

#include <gridstride/arch/async_copy.cuh>
#include <gridstride/core/detail/small_divisor.hpp>
#include <gridstride/core/detail/strided_tensor.hpp>
#include <gridstride/device/detail/vector.cuh>
#include <gridstride/device/rank.cuh>

#include <cstddef>

namespace gridstride::detail {

/// L2 takes as long over each store to a part of a sector as over copying a whole one. So tiles
/// whose rows do not start on sectors overlap by one, and leave such an end of a row to their
/// neighbour.
struct trimmed_ends {
  bool head = false;
  bool tail = false;
};

/// Consecutive bytes of global memory, and their congruent place in shared memory.
struct staged_run {
  static constexpr int vector_bytes = widest_access;

  template <class T>
  __device__ staged_run(std::remove_const_t<T>* in_shared, T* in_global, int count)
      : first(misalignment(in_global, widest_access)),
        last(first + count * static_cast<int>(sizeof(T))),
        shared(reinterpret_cast<std::byte*>(in_shared) - first),
        global(const_cast<std::byte*>(rounded_down<widest_access>(in_global))) {}

  [[nodiscard]] __device__ __forceinline__ staged_run without(trimmed_ends ends) const {
    const int skew = misalignment(global, sector_bytes);
    staged_run rest = *this;
    if (ends.head) rest.first += -(skew + first) & (sector_bytes - 1);
    if (ends.tail) rest.last -= (skew + last) & (sector_bytes - 1);
    return rest;
  }

  /// Starts copying the run's part of aligned vector `v`, if it has one, and reads nothing from
  /// `end` on. The caller commits the copies and waits.
  __device__ __forceinline__ void load(int v, const void* end) const {
    const int at = v * vector_bytes;
    if (at < last)
      arch::copy_async_part(shared + at, global + at, greater(first - at, 0),
                            lesser(last - at, vector_bytes),
                            global + at < rounded_down<widest_access>(end));
  }

  /// `threads`, of which this is `rank`, start copying all of the run. Only its last vector can
  /// reach past `end`.
  __device__ __forceinline__ void load_all(int rank, int threads, const void* end) const {
    const int last_vector = (last - 1) / vector_bytes;
    GRIDSTRIDE_UNROLL_BY(2)
    for (int at = rank * vector_bytes; at < last_vector * vector_bytes;
         at += threads * vector_bytes) {
      arch::copy_async_part(shared + at, global + at, greater(first - at, 0), vector_bytes, true);
    }
    if (rank == threads - 1) load(last_vector, end);
  }

  /// The same, where each eight threads take a cache line. If its two addresses are congruent
  /// modulo that, shared memory receives it in one access.
  __device__ __forceinline__ void load_lines(int rank, int threads, const void* end) const {
    const int last_vector = (last - 1) / vector_bytes;
    GRIDSTRIDE_UNROLL_BY(1)
    for (int at = rank * vector_bytes - misalignment(global, cache_line_bytes);
         at < last_vector * vector_bytes; at += threads * vector_bytes) {
      arch::copy_async_covering(shared + at, global + at, greater(first - at, 0),
                                at < 0 ? 0 : vector_bytes);
    }
    if (rank == 0) load(last_vector, end);
  }

  /// Stores aligned vector `v`, if it lies wholly in the run.
  __device__ __forceinline__ void store(int v) const {
    const int at = v * vector_bytes;
    if (at >= first && at + vector_bytes <= last) store_piece<widest_access>(at);
  }

  /// Stores what lies outside the whole vectors, in as few aligned pieces as that can be.
  template <std::size_t Alignment>
  __device__ __forceinline__ void store_ends() const {
    int head = first;
    int tail = last;
    store_ends_from<Alignment>(head, tail);
  }

  /// `threads`, of which this is `rank`, store all of the run.
  template <std::size_t Alignment>
  __device__ __forceinline__ void store_all(int rank, int threads) const {
    GRIDSTRIDE_UNROLL_BY(2)
    for (int at = (first == 0 ? rank : rank + 1) * vector_bytes; at <= last - vector_bytes;
         at += threads * vector_bytes)
      store_piece<widest_access>(at);
    if (rank == threads - 1) store_ends<Alignment>();
  }

  int first;  // both count from the start of the first vector
  int last;
  std::byte* shared;
  std::byte* global;

 private:
  template <std::size_t Bytes>
  __device__ __forceinline__ void store_ends_from(int& head, int& tail) const {
    if constexpr (Bytes < widest_access) {
      constexpr int size = Bytes;
      if ((head & size) != 0 && head < tail) store_piece<Bytes>((head += size) - size);
      if ((tail & size) != 0 && head < tail) store_piece<Bytes>(tail -= size);
      store_ends_from<2 * Bytes>(head, tail);
    }
  }

  template <std::size_t Bytes>
  __device__ __forceinline__ void store_piece(int at) const {
    arch::word<Bytes> piece;
    arch::load<arch::space::shared, Bytes>(&piece, shared + at);
    arch::store<arch::space::global, Bytes>(global + at, &piece);
  }
};

/// Padding can make a staged tile several times its elements, if their size is odd or its rows are
/// short. This much leaves 16 KiB of the smallest GPU's shared memory for other uses.
inline constexpr int most_staged_bytes = 48 << 10;

/// The place in `memory`, which is aligned, for an element at `global`.
template <class T>
__device__ std::remove_const_t<T>* congruent(void* memory, T* global) {
  return reinterpret_cast<std::remove_const_t<T>*>(static_cast<std::byte*>(memory) +
                                                   misalignment(global, widest_access));
}

/// The most vectors that `length` elements touch.
template <class T>
constexpr int staged_vectors(int length) {
  constexpr int vector_bytes = widest_access;
  return ceil_div(length * int{sizeof(T)} + vector_bytes - int{alignof(T)}, vector_bytes);
}

/// The least pitch that is congruent to `ld`, and at which rows of `length` share no vector.
template <class T>
constexpr int staged_pitch(int length, index_t ld) {
  constexpr int period = widest_access / power_of_two_factor(sizeof(T), widest_access);
  const int least = length + static_cast<int>(ceil_div(widest_access - alignof(T), sizeof(T)));
  return least + static_cast<int>((ld - least) & (period - 1));
}

/// How a block stages some rows, of up to `length` elements and `ld` apart.
template <class T>
class row_stager {
 public:
  row_stager() = default;
  row_stager(int length, index_t ld)
      : ld_(ld),
        pitch_(ld == length ? length : staged_pitch<T>(length, ld)),
        vectors_(staged_vectors<T>(length)) {}

  /// Between the rows in shared memory.
  [[nodiscard]] __host__ __device__ int pitch() const { return pitch_; }

  /// The shared memory that `rows` take.
  [[nodiscard]] std::size_t bytes(int rows) const {
    return round_up(bytes_of<T>(rows * pitch_), widest_access) + 2 * widest_access;
  }

  /// Starts the copies from a matrix that stops at `end`. The caller commits them and waits.
  template <int Threads>
  __device__ __forceinline__ void load(T* shared, const T* global, int rows, int length,
                                       const T* end) const {
    for_each_vector<Threads>(shared, global, rows, length,
                             [&](const staged_run& run, int v) { run.load(v, end); });
  }

  template <int Threads>
  __device__ __forceinline__ void store(T* shared, T* global, int rows, int length,
                                        trimmed_ends ends) const {
    for_each_vector<Threads>(shared, global, rows, length,
                             [&](const staged_run& run, int v) { run.without(ends).store(v); });
    if (ends.head && ends.tail) return;
    const bool is_one_run = ld_ == length;
    GRIDSTRIDE_UNROLL_BY(1)
    for (int r = thread_x(); r < (is_one_run ? 1 : rows); r += Threads) {
      staged_run(shared + r * pitch_, global + r * ld_, is_one_run ? rows * length : length)
          .without(ends)
          .template store_ends<alignof(T)>();
    }
  }

 private:
  template <int Threads, class Global, class Visit>
  __device__ __forceinline__ void for_each_vector(T* shared, Global* global, int rows, int length,
                                                  Visit visit) const {
    if (ld_ == length || rows == 1) {
      const staged_run all(shared, global, rows * length);
      GRIDSTRIDE_UNROLL_BY(2)
      for (int v = thread_x(); v * staged_run::vector_bytes < all.last; v += Threads) visit(all, v);
      return;
    }
    GRIDSTRIDE_UNROLL_BY(2)
    for (int i = thread_x(); i < rows * vectors_.value(); i += Threads) {
      const int r = i / vectors_;
      visit(staged_run(shared + r * pitch_, global + r * ld_, length), i % vectors_);
    }
  }

  index_t ld_ = 0;
  int pitch_ = 0;
  small_divisor vectors_;  // in a row
};

/// Reads consecutive vectors from shared memory, starting anywhere. It reads up to a vector past
/// the last.
template <class T>
class shared_vector_reader {
 public:
  __device__ __forceinline__ explicit shared_vector_reader(const T* first)
      : shift_(misalignment(first, widest_access)),
        next_(reinterpret_cast<const std::byte*>(first) - shift_) {
    arch::load<arch::space::shared, widest_access>(ahead_, next_);
  }

  __device__ __forceinline__ void read(void* to) {
    std::uint32_t words[8];
    memcpy(words, ahead_, widest_access);
    arch::load<arch::space::shared, widest_access>(ahead_, next_ += widest_access);
    memcpy(words + 4, ahead_, widest_access);
    shift_down<alignof(T)>(words, shift_);
    memcpy(to, words, widest_access);
  }

 private:
  int shift_;
  const std::byte* next_;
  std::uint32_t ahead_[4];
};

}  // namespace gridstride::detail
