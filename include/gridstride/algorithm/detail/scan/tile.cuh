// The elements that one block scans.
#pragma once

#include <gridstride/algorithm/detail/scan/look_back.cuh>
#include <gridstride/arch/async_copy.cuh>
#include <gridstride/device/detail/fragment.cuh>
#include <gridstride/device/shared_memory.cuh>

#include <cstddef>
#include <cstdint>

namespace gridstride::detail {

/// A tile in shared memory. Loads and stores are striped, so that they coalesce, and the scan is
/// blocked: each thread takes `items` consecutive elements. Each thread's run is padded to an odd
/// number of vectors, to avoid bank conflicts.
template <class Acc, class Tiling>
class scan_tile {
 public:
  static_assert(Tiling::items <= 32, "gridstride: a scan's tile has at most 32 items per thread");
  static_assert(alignof(Acc) <= widest_access,
                "gridstride: a scan's elements are aligned to at most 16 bytes");
  static constexpr int threads = Tiling::threads;
  static constexpr int items = Tiling::items;
  static constexpr int size = Tiling::size;
  static constexpr int width = vector_width<items, Acc>;
  static constexpr int pitch = (items / width | 1) * width;
  static constexpr std::size_t bytes = bytes_of<Acc>(threads * pitch);
  static_assert(bytes <= (227 << 10),
                "gridstride: this scan tile needs more shared memory than any GPU has");

  __device__ Acc& operator[](int i) const {
    return dynamic_shared<Acc>()[i + static_cast<int>(static_cast<unsigned>(i) / items) *
                                         (pitch - items)];
  }

  /// Element `i` becomes `in[first + i]`.
  template <class View>
  __device__ __forceinline__ void load(const View& in, index_t first, int count) const {
    constexpr int common_width = vector_width<items, Acc, typename View::value_type>;
    if (count < size) return load_each(count, [&](int i) { return in[first + i]; });
    if constexpr (is_span<View>) prefetch_ahead(in, first);
    const fragment_of<View, items / common_width, common_width> mine(
        in, {first + thread_x() * common_width, threads * common_width});
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < items; i += common_width) {
      slots<Acc, common_width> vector;
      GRIDSTRIDE_UNROLL
      for (int j = 0; j < common_width; ++j) vector[j] = convert<Acc>(mine[i + j]);
      store_vector<common_width, arch::space::shared>(
          &(*this)[i * threads + thread_x() * common_width], vector.items);
    }
  }

  template <class View>
  __device__ __forceinline__ void store(const View& out, index_t first, int count) const {
    using T = typename View::value_type;
    constexpr int common_width = vector_width<items, Acc, T>;
    if (count < size)
      return store_each<T>(count, [&](int i) -> decltype(auto) { return out[first + i]; });
    fragment<T, items / common_width, common_width> mine;
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < items; i += common_width) {
      slots<Acc, common_width> vector;
      load_vector<common_width, arch::space::shared>(
          vector.items, &(*this)[i * threads + thread_x() * common_width]);
      GRIDSTRIDE_UNROLL
      for (int j = 0; j < common_width; ++j) mine[i + j] = convert<T>(vector[j]);
    }
    mine.store(out, {first + thread_x() * common_width, threads * common_width});
  }

  /// Folds this thread's elements onto the prefix `before`, and returns the result. If `Writes`, it
  /// also replaces each element with its scan.
  template <bool Writes, bool Exclusive, class Op>
  __device__ __forceinline__ scan_aggregate<Acc> scan_items(scan_aggregate<Acc> before,
                                                            std::uint32_t heads, int count,
                                                            Op& op) const {
    using kind = typename scan_aggregate<Acc>::kind;
    const int mine = count - thread_x() * items;
    if (mine <= 0) return before;
    const std::uint32_t restarts = heads | (before.state == kind::empty ? 1 : 0);
    Acc* const run = dynamic_shared<Acc>() + thread_x() * pitch;
    if (mine < items) arch::allow_unwritten_shared();  // the rest of its run
    Acc total = before.value;
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < items; i += width) {
      slots<Acc, width> vector;
      load_vector<width, arch::space::shared>(vector.items, run + i);
      GRIDSTRIDE_UNROLL
      for (int j = 0; j < width; ++j) {
        const Acc x = vector[j];
        if (Exclusive) vector[j] = total;
        if (i + j < mine) total = (restarts >> (i + j) & 1) != 0 ? x : combine(op, total, x);
        if (!Exclusive) vector[j] = total;
      }
      if (Writes) store_vector<width, arch::space::shared>(run + i, vector.items);
    }
    return {total, heads != 0 ? kind::closed : kind::open};
  }

  /// Element `i` becomes `source(i)`.
  template <class Source>
  __device__ __forceinline__ void load_each(int count, Source source) const {
    constexpr int in_flight = lesser(items, scan_tuning<Acc>::scalar_loads);
    GRIDSTRIDE_UNROLL_BY(1)
    for (int first = thread_x(); first < count; first += in_flight * threads) {
      slots<Acc, in_flight> values;
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < in_flight; ++i) {
        if (first + i * threads < count) values[i] = convert<Acc>(source(first + i * threads));
      }
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < in_flight; ++i) {
        if (first + i * threads < count) (*this)[first + i * threads] = values[i];
      }
    }
  }

  /// Sets each `target(i)`, which is a `T`.
  template <class T, class Target>
  __device__ __forceinline__ void store_each(int count, Target target) const {
    GRIDSTRIDE_UNROLL_BY(4)
    for (int i = thread_x(); i < count; i += threads) target(i) = convert<T>((*this)[i]);
  }

 private:
  template <class T>
  __device__ __forceinline__ static void prefetch_ahead(span<T> in, index_t first) {
    constexpr index_t ahead = scan_tuning<Acc>::prefetch_bytes / sizeof(T);
    if (thread_x() == 0 && first + ahead + size <= in.size())
      arch::prefetch_range(&in[first + ahead], size * sizeof(T));
  }
};

}  // namespace gridstride::detail
