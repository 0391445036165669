// Vectorized loads and stores of the elements that one thread works on.
#pragma once

#include <gridstride/arch/prefetch.cuh>
#include <gridstride/device/detail/flat_view.cuh>
#include <gridstride/device/detail/slice.cuh>
#include <gridstride/device/detail/vector.cuh>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace gridstride::detail {

/// The loads of `Count` vectors of a slice, from vector `first` on, which may start anywhere. Each
/// takes twice its registers until it is finished.
template <class T, int Count, int Width>
class vector_loads {
  using load = unaligned_load<T, Width>;

 public:
  template <has_runs View, class Slice>
  __device__ __forceinline__ vector_loads(const View& view, const Slice& mine, int first = 0) {
    const run_finder<View> find(view, mine.first);
    const T* const limit = arch::computed_once(load::limit(find.end));
    GRIDSTRIDE_UNROLL
    for (int v = 0; v < Count; ++v) {
      const index_t start = mine.start(first + v);
      const int count = mine.count(first + v);
      auto* run = find.end;
      if (count == 0) continue;
      if (find(start - mine.first, count, run) && run + count <= limit) {
        loads_[v].start(run, count);
      } else {
        cursor at(view, start);
        GRIDSTRIDE_UNROLL_BY(1)
        for (int j = 1; j <= Width; at.advance_if(j++ < count)) loads_[v].push_back(*at);
      }
    }
  }

  template <class Fragment>
  __device__ __forceinline__ void finish(Fragment& into, int first = 0) {
    GRIDSTRIDE_UNROLL
    for (int v = 0; v < Count; ++v) loads_[v].finish(into.vector(first + v));
  }

 private:
  load loads_[static_cast<std::size_t>(Count)];
};

/// The values of a slice, in registers. Item `i` is element `i % Width` of vector `i / Width`.
/// Which thread has which element never depends on alignment; only the accesses do.
///
/// If `Packed`, 1- and 2-byte elements stay in the words that they were loaded in.
template <class T, int Count, int Width, bool Packed = false>
class fragment {
  using unit = std::conditional_t<Packed, std::uint32_t, T>;
  static constexpr int units = bytes_of<T>(Width) / sizeof(unit);  // in a vector

 public:
  using value_type = T;
  static constexpr bool is_packed = Packed;

  fragment() = default;

  /// Issues the loads before any value is used. Items that the slice lacks are undefined.
  template <class View, class Slice>
  __device__ __forceinline__ fragment(const View& view, const Slice& mine) {
    if constexpr (Slice::is_whole && is_vectorized<View>) {
      if (arch::is_aligned(&view[mine.first], access_bytes<T, Width>)) {
        GRIDSTRIDE_UNROLL
        for (int v = 0; v < Count; ++v)
          load_vector<Width>(reinterpret_cast<T*>(vector(v)), &view[mine.start(v)]);
        return;
      }
    }
    // Shifting takes twice the registers, which a large fragment of whole words cannot spare.
    if constexpr (has_runs<View> && is_word_vector<T, Width> &&
                  (Packed || !Slice::is_whole || Count <= 4))
      load_unaligned(view, mine);
    else load_each(view, mine);
  }

  template <class View, class Slice>
  __device__ __forceinline__ void store(const View& view, const Slice& mine) const {
    if constexpr (Slice::is_whole && is_vectorized<View>) {
      if (arch::is_aligned(&view[mine.first], access_bytes<T, Width>)) {
        GRIDSTRIDE_UNROLL
        for (int v = 0; v < Count; ++v)
          store_vector<Width>(&view[mine.start(v)], reinterpret_cast<const T*>(vector(v)));
        return;
      }
    }
    GRIDSTRIDE_UNROLL
    for (int v = 0; v < Count; ++v) {
      const int count = mine.count(v);
      if (count == 0) continue;
      if constexpr (!Slice::is_whole && is_vectorized<View>) {
        T* run = nullptr;
        if (count == Width &&
            run_finder<View>(view, mine.first)(mine.start(v) - mine.first, Width, run) &&
            arch::is_aligned(run, access_bytes<T, Width>)) {
          store_vector<Width>(run, reinterpret_cast<const T*>(vector(v)));
          continue;
        }
      }
      if constexpr (!Slice::is_whole && is_span<View> && is_word_vector<T, Width> && Width > 4) {
        store_in_pieces<Width>(&view[mine.start(v)], reinterpret_cast<const T*>(vector(v)), count);
      } else {
        cursor at(view, mine.start(v));
        GRIDSTRIDE_UNROLL
        for (int j = 0; j < Width; ++j, at.advance_if(true)) {
          if (j < count) *at = (*this)[v * Width + j];
        }
      }
    }
  }

  __device__ __forceinline__ T& operator[](int i)
    requires(!Packed)
  {
    return units_[i];
  }

  __device__ __forceinline__ decltype(auto) operator[](int i) const {
    if constexpr (Packed) return unpack<T>(units_.items, i);
    else return units_[i];
  }

  [[nodiscard]] __device__ __forceinline__ unit* vector(int v) { return &units_[v * units]; }
  [[nodiscard]] __device__ __forceinline__ const unit* vector(int v) const {
    return &units_[v * units];
  }

 private:
  // Very large elements are left to the compiler, which copies them in a loop.
  template <class View>
  static constexpr bool is_vectorized = has_runs<View> && access_bytes<T, Width> > alignof(T) &&
                                        sizeof(T) <= 256;

  template <class View, class Slice>
  __device__ __forceinline__ void load_unaligned(const View& view, const Slice& mine) {
    constexpr int in_flight =
        Count > 5 ? power_of_two_factor(Count, Slice::is_whole ? 2 : 4) : Count;
    GRIDSTRIDE_UNROLL
    for (int first = 0; first < Count; first += in_flight)
      vector_loads<T, in_flight, Width>(view, mine, first).finish(*this, first);
  }

  template <class View, class Slice>
  __device__ __forceinline__ void load_each(const View& view, const Slice& mine) {
    if constexpr (!Slice::is_whole) memset(static_cast<void*>(&units_), 0, sizeof units_);
    GRIDSTRIDE_UNROLL
    for (int v = 0; v < Count; ++v) {
      const int count = mine.count(v);
      if (count == 0) continue;
      cursor at(view, mine.start(v));
      GRIDSTRIDE_UNROLL
      for (int j = 0; j < Width; ++j, at.advance_if(true)) {
        if (j < count) units_[v * Width + j] = static_cast<T>(*at);
      }
    }
  }

  slots<unit, Count * units> units_;
};

/// Asks for `[first, last)` of a contiguous range to be brought into L2. One thread calls this.
template <class View>
__device__ __forceinline__ void prefetch_elements([[maybe_unused]] const View& view,
                                                  [[maybe_unused]] index_t first,
                                                  [[maybe_unused]] index_t last) {
  if constexpr (is_span<View>) {
    arch::prefetch_range(view.data() + first,
                         static_cast<unsigned>(bytes_of<typename View::value_type>(last - first)));
  }
}

/// What a `Slice` of a `View` is loaded into.
template <class View, class Slice>
using fragment_of =
    fragment<typename View::value_type, Slice::vectors, Slice::width,
             has_runs<View> && is_word_vector<typename View::value_type, Slice::width> &&
                 sizeof(typename View::value_type) < 4>;

}  // namespace gridstride::detail
