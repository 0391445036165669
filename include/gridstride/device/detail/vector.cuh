// Vectors: the consecutive elements that one load or store moves, wherever they start.
#pragma once

#include <gridstride/arch/memory.cuh>
#include <gridstride/core/detail/cache_geometry.hpp>
#include <gridstride/core/element.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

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

/// Whether several elements make one access of whole words, which can then be shifted into place.
template <class T, int Width>
inline constexpr bool is_word_vector =
    Width > 1 && bytes_of<T>(Width) >= 4 && bytes_of<T>(Width) == access_bytes<T, Width>;

/// The bytes by which `address` lies past a multiple of `alignment`.
__host__ __device__ inline int misalignment(const void* address, std::size_t alignment) {
  return static_cast<int>(reinterpret_cast<std::uintptr_t>(address) % alignment);
}

/// How many elements from `first` on come before an address at which vectors of `Width` are
/// aligned.
template <int Width, class T>
__host__ __device__ int unaligned_head(const T* first) {
  constexpr std::size_t alignment = access_bytes<T, Width>;
  return static_cast<int>(-reinterpret_cast<std::uintptr_t>(first) % alignment / sizeof(T));
}

template <std::size_t Alignment>
__device__ __forceinline__ const std::byte* rounded_down(const void* address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): one instruction, where a subtraction takes four
  return reinterpret_cast<const std::byte*>(reinterpret_cast<std::uintptr_t>(address) &
                                            ~(Alignment - 1));
}

/// Moves `Width` elements from memory, where they are aligned to `Bytes`, to variables.
template <int Width, arch::space Space = arch::space::global, class T,
          std::size_t Bytes = access_bytes<T, Width>>
__device__ __forceinline__ void load_vector(T* to, const T* from) {
  GRIDSTRIDE_UNROLL
  for (std::size_t at = 0; at < bytes_of<T>(Width); at += Bytes) {
    arch::load<Space, Bytes>(reinterpret_cast<std::byte*>(to) + at,
                             reinterpret_cast<const std::byte*>(from) + at);
  }
}

template <int Width, arch::space Space = arch::space::global, class T,
          std::size_t Bytes = access_bytes<T, Width>>
__device__ __forceinline__ void store_vector(T* to, const T* from) {
  GRIDSTRIDE_UNROLL
  for (std::size_t at = 0; at < bytes_of<T>(Width); at += Bytes) {
    arch::store<Space, Bytes>(reinterpret_cast<std::byte*>(to) + at,
                              reinterpret_cast<const std::byte*>(from) + at);
  }
}

/// Stores the first `count` elements of a vector at any address in global memory, in as few aligned
/// pieces as that can be: L2 takes as long over each as over a whole sector. The pieces grow until
/// the address is aligned, and then shrink.
template <int Width, class T>
  requires is_word_vector<T, Width>
__device__ __forceinline__ void store_in_pieces(T* to, const T* from, int count) {
  constexpr int bytes = bytes_of<T>(Width);
  constexpr int last = bytes / 4 - 1;
  std::uint32_t words[bytes_of<T>(Width) / 4];
  memcpy(words, static_cast<const void*>(from), bytes);
  auto* next = reinterpret_cast<std::byte*>(to);
  int left = count * static_cast<int>(sizeof(T));
  const auto store_if = [&]<int Size>(std::integral_constant<int, Size>, bool is_wanted) {
    if constexpr (Size >= alignof(T) && Size < bytes) {
      if (!is_wanted || left < Size) return;
      arch::store<arch::space::global, Size>(next, words);
      next += Size;
      left -= Size;
      GRIDSTRIDE_UNROLL
      for (int i = 0; i <= last; ++i) {
        words[i] = Size < 4 ? __funnelshift_r(words[i], words[lesser(i + 1, last)], 8 * Size)
                            : words[lesser(i + Size / 4, last)];
      }
    }
  };
  [&]<int... Sizes>(std::integer_sequence<int, Sizes...>) {
    (store_if(std::integral_constant<int, Sizes>{}, (misalignment(next, bytes) & Sizes) != 0), ...);
    (store_if(std::integral_constant<int, 8 / Sizes>{}, true), ...);
  }(std::integer_sequence<int, 1, 2, 4, 8>{});
}

/// Element `i` of those that are packed in `words`.
template <class T>
__device__ __forceinline__ T unpack(const std::uint32_t* words, int i) {
  constexpr int size = sizeof(T);
  if constexpr (size >= 4) {
    return from_bytes<T>(words + i * size / 4);
  } else {
    const auto bits = static_cast<arch::word<sizeof(T)>>(words[i * size / 4] >> i * size % 4 * 8);
    return from_bytes<T>(&bits);
  }
}

/// Moves to the front of `words` the half of them that starts at byte `shift`, which is a multiple
/// of `Alignment`.
template <std::size_t Alignment, std::size_t Count>
__device__ __forceinline__ void shift_down(std::uint32_t (&words)[Count], int shift) {
  constexpr int half = Count / 2;
  // Registers have no run-time index, so whole words move by a select for each bit of the shift.
  GRIDSTRIDE_UNROLL
  for (int by = half / 2; by > 0; by /= 2) {
    if (4 * by < static_cast<int>(Alignment)) break;
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < half + by; ++i) words[i] = (shift & 4 * by) != 0 ? words[i + by] : words[i];
  }
  if constexpr (Alignment < 4) {
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < half; ++i)
      words[i] = __funnelshift_r(words[i], words[i + 1], 8 * static_cast<unsigned>(shift));
  }
}

/// Loads a vector that starts anywhere. It reads the one or two aligned vectors that hold it, and
/// funnel-shifts them together. Neighbouring threads share an aligned vector, so L1 serves the
/// second load, and DRAM sees each byte once.
///
/// Loading and shifting are separate steps, so that a thread can have several loads in flight.
template <class T, int Width>
  requires is_word_vector<T, Width>
class unaligned_load {
  static constexpr std::size_t bytes = bytes_of<T>(Width);
  static constexpr int size = bytes;
  static constexpr int words = size / 4;

 public:
  /// The end of the last aligned vector before `end`. Elements past it must not be given to
  /// `start`: that would be harmless, but compute-sanitizer would report it.
  __device__ __forceinline__ static const T* limit(const T* end) {
    return reinterpret_cast<const T*>(rounded_down<bytes>(end));
  }

  /// Starts loading `count` elements, which is at least one. The rest of the vector is undefined.
  __device__ __forceinline__ void start(const T* from, int count) {
    shift_ = misalignment(from, bytes);
    const std::byte* const aligned = rounded_down<bytes>(from);
    const int last = shift_ + count * static_cast<int>(sizeof(T));
    arch::load_part<bytes>(words_, aligned, shift_, lesser(last, size));
    if (last > size) arch::load_part<bytes>(words_ + words, aligned + size, 0, last - size);
  }

  /// Instead of `start`, `Width` calls of this give the elements one by one.
  __device__ __forceinline__ void push_back(T element) {
    constexpr int moved = greater(static_cast<int>(sizeof(T)) / 4, 1);
    memcpy(words_ + words, static_cast<const void*>(&element), sizeof(T));
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < words; ++i) {
      words_[i] = sizeof(T) < 4 ? __funnelshift_r(words_[i], words_[i + 1], 8 * sizeof(T))
                                : words_[i + moved];
    }
  }

  __device__ __forceinline__ void finish(void* to) {
    shift_down<alignof(T)>(words_, shift_);
    memcpy(to, words_, bytes);
  }

 private:
  std::uint32_t words_[2 * bytes / 4] = {};
  int shift_ = 0;
};

}  // namespace gridstride::detail
