// Copies rows between global and shared memory in aligned 16-byte vectors, wherever they start.
// That needs each element's two addresses to be congruent modulo 16 bytes.
#pragma once

#include <gridstride/arch/async_copy.cuh>
#include <gridstride/core/detail/small_divisor.hpp>
#include <gridstride/device/detail/vector.cuh>
#include <gridstride/device/rank.cuh>

#include <cstddef>

namespace gridstride::detail {

/// Some rows in global memory, and their place in shared memory. Two rows there must not share a
/// vector, which `staged_pitch` ensures.
template <class T>
struct staged_rows {
  static constexpr int size = sizeof(T);
  static constexpr int vector_bytes = widest_access;

  /// The place in `memory`, which is aligned, for an element at `global`.
  __device__ static T* congruent(void* memory, const T* global) {
    return reinterpret_cast<T*>(static_cast<std::byte*>(memory) +
                                misalignment(global, widest_access));
  }

  /// The most vectors that a row of `length` elements touches.
  static small_divisor vectors_in(int length) {
    return small_divisor(ceil_div(length * size + vector_bytes - int{alignof(T)}, vector_bytes));
  }

  /// Starts the copies. The caller commits them and waits.
  template <int Threads>
  __device__ __forceinline__ void load(const T* global, index_t ld) const {
    for_each_vector<Threads>(
        global, ld, [](std::byte* to, const T* row, int at, int first, int last) {
          arch::copy_async_part(to, reinterpret_cast<const std::byte*>(row) + at, first, last);
        });
  }

  template <int Threads>
  __device__ __forceinline__ void store(T* global, index_t ld) const
    requires(vector_bytes % size == 0 && size == alignof(T))
  {
    for_each_vector<Threads>(global, ld, [](std::byte* from, T* row, int at, int first, int last) {
      constexpr int width = vector_bytes / size;
      T* const to = reinterpret_cast<T*>(reinterpret_cast<std::byte*>(row) + at);
      if (last - first == vector_bytes) {
        arch::word<widest_access> vector;
        arch::load<arch::space::shared, widest_access>(&vector, from);
        return arch::store<arch::space::global, widest_access>(to, &vector);
      }
      GRIDSTRIDE_UNROLL
      for (int j = 0; j < width; ++j) {
        if (j * size >= first && j * size < last) to[j] = reinterpret_cast<const T*>(from)[j];
      }
    });
  }

  /// Calls `visit(shared, row, at, first, last)` for each aligned vector, which lies `at` bytes
  /// from the start of its `row`, and whose bytes from `first` up to `last` belong to it.
  template <int Threads, class Global, class Visit>
  __device__ __forceinline__ void for_each_vector(Global* global, index_t ld, Visit visit) const {
    GRIDSTRIDE_UNROLL_BY(2)
    for (int i = thread_x(); i < rows * vectors.value(); i += Threads) {
      const int r = i / vectors;
      Global* const row = global + r * ld;
      const int at = i % vectors * vector_bytes - misalignment(row, widest_access);
      const int last = lesser(length * size - at, vector_bytes);
      if (last > 0)
        visit(reinterpret_cast<std::byte*>(shared + r * pitch) + at, row, at, greater(-at, 0),
              last);
    }
  }

  T* shared;
  int pitch;
  int rows;
  int length;
  small_divisor vectors;  // in a row
};

/// The least pitch for rows of `length` that lie `ld` apart in global memory.
template <class T>
constexpr int staged_pitch(int length, index_t ld) {
  constexpr int width = widest_access / sizeof(T);
  const int least = length + width - 1;
  return least + static_cast<int>((ld - least) & (width - 1));
}

}  // namespace gridstride::detail
