// Vectorized loads and stores of the elements that one thread works on.
#pragma once

#include <gridstride/arch/memory.cuh>
#include <gridstride/core/element.hpp>
#include <gridstride/core/range.hpp>

#include <cstddef>
#include <cstring>

namespace gridstride::detail {

inline constexpr std::size_t widest_access = 16;

/// The largest power of two that divides `n`, up to `most`.
template <class N>
__host__ __device__ constexpr N power_of_two_factor(N n, std::type_identity_t<N> most) {
  N factor = 1;
  while (factor * 2 <= most && n % (factor * 2) == 0) factor *= 2;
  return factor;
}

/// How many consecutive elements make a vector, so that the largest of `Ts` fills the widest access
/// and a thread's `Items` are whole vectors.
template <int Items, class... Ts>
inline constexpr int vector_width = [] {
  std::size_t largest = 1;
  ((largest = greater(largest, sizeof(Ts))), ...);
  return power_of_two_factor(Items, static_cast<int>(widest_access / largest));
}();

/// The size of the accesses that move a vector of `Width` elements.
template <class T, int Width>
inline constexpr std::size_t access_bytes = power_of_two_factor(bytes_of<T>(Width), widest_access);

/// Moves `Width` elements from memory, where they are aligned to `access_bytes`, to variables.
template <int Width, arch::space Space = arch::space::global, class T>
__device__ __forceinline__ void load_vector(T* to, const T* from) {
  constexpr std::size_t bytes = access_bytes<T, Width>;
  GRIDSTRIDE_UNROLL
  for (std::size_t at = 0; at < bytes_of<T>(Width); at += bytes) {
    arch::load<Space, bytes>(reinterpret_cast<std::byte*>(to) + at,
                             reinterpret_cast<const std::byte*>(from) + at);
  }
}

template <int Width, arch::space Space = arch::space::global, class T>
__device__ __forceinline__ void store_vector(T* to, const T* from) {
  constexpr std::size_t bytes = access_bytes<T, Width>;
  GRIDSTRIDE_UNROLL
  for (std::size_t at = 0; at < bytes_of<T>(Width); at += bytes) {
    arch::store<Space, bytes>(reinterpret_cast<std::byte*>(to) + at,
                              reinterpret_cast<const std::byte*>(from) + at);
  }
}

/// Which elements a thread has: `Count` vectors of `Width` consecutive ones, the vectors starting
/// at `first` and `stride` elements apart. `stride` is a multiple of `Width`.
template <int Count, int Width>
struct thread_slice {
  static constexpr int size = Count * Width;

  /// The position in the range of the thread's item `i`.
  __device__ __forceinline__ index_t operator[](int i) const {
    return first + (i / Width * stride + i % Width);
  }

  index_t first;
  int stride;
};

/// The values of a `thread_slice`, in registers. Which thread has which element never depends on
/// alignment; only the width of the accesses does.
template <class T, int Count, int Width>
class fragment {
 public:
  using slice_type = thread_slice<Count, Width>;

  fragment() = default;

  /// Issues every load before any value is used.
  template <class View>
  __device__ __forceinline__ fragment(const View& view, slice_type mine) {
    if constexpr (is_vectorized<View>) {
      if (arch::is_aligned(&view[mine.first], access_bytes<T, Width>)) {
        GRIDSTRIDE_UNROLL
        for (int i = 0; i < mine.size; i += Width) load_vector<Width>(&items_[i], &view[mine[i]]);
        return;
      }
    }
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < mine.size; ++i) items_[i] = static_cast<T>(view[mine[i]]);
  }

  template <class View>
  __device__ __forceinline__ void store(const View& view, slice_type mine) const {
    if constexpr (is_vectorized<View>) {
      if (arch::is_aligned(&view[mine.first], access_bytes<T, Width>)) {
        GRIDSTRIDE_UNROLL
        for (int i = 0; i < mine.size; i += Width) store_vector<Width>(&view[mine[i]], &items_[i]);
        return;
      }
    }
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < mine.size; ++i) view[mine[i]] = items_[i];
  }

  __device__ __forceinline__ T& operator[](int i) { return items_[i]; }
  __device__ __forceinline__ const T& operator[](int i) const { return items_[i]; }

 private:
  // Very large elements are left to the compiler, which copies them in a loop.
  template <class View>
  static constexpr bool is_vectorized = is_span<View> && access_bytes<T, Width> > alignof(T) &&
                                        sizeof(T) <= 256;

  slots<T, Count * Width> items_;
};

template <class View, int Count, int Width>
using fragment_of = fragment<typename View::value_type, Count, Width>;

}  // namespace gridstride::detail
