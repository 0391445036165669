// The elements that one block scans.
#pragma once

#include <gridstride/algorithm/detail/scan/look_back.cuh>
#include <gridstride/arch/async_copy.cuh>
#include <gridstride/device/detail/fragment.cuh>
#include <gridstride/device/shared_memory.cuh>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace gridstride::detail {

/// A tile in shared memory. Loads and stores are striped, so that they coalesce, and the scan is
/// blocked: each thread takes `items` consecutive elements. Each thread's run is padded to an odd
/// number of vectors, to avoid bank conflicts.
template <class Cell, class Tiling>
class scan_tile {
 public:
  static_assert(Tiling::items <= 32 || (Tiling::items == 64 && sizeof(Cell) <= 2),
                "gridstride: a scan's tile has at most 32 items per thread");
  static_assert(alignof(Cell) <= widest_access,
                "gridstride: a scan's elements are aligned to at most 16 bytes");
  static constexpr int threads = Tiling::threads;
  static constexpr int items = Tiling::items;
  static constexpr int size = Tiling::size;
  using head_flags = std::conditional_t<items <= 32, std::uint32_t, std::uint64_t>;
  static constexpr int width = vector_width<items, Cell>;
  static constexpr int pitch = (items / width | 1) * width;
  static constexpr std::size_t bytes = bytes_of<Cell>(threads * pitch);
  static_assert(bytes <= (227 << 10),
                "gridstride: this scan tile needs more shared memory than any GPU has");

  __device__ Cell& operator[](int i) const {
    return dynamic_shared<Cell>()[i + static_cast<int>(static_cast<unsigned>(i) / items) *
                                          (pitch - items)];
  }

  /// Element `i` becomes `in[first + i]`.
  template <class View>
  __device__ __forceinline__ void load(const View& in, index_t first, int count) const {
    constexpr int common_width = vector_width<items, Cell, typename View::value_type>;
    if constexpr (moves_vectors<View>) {
      if (count < size && arch::is_aligned(&in[first], widest_access))
        return load_ragged(&in[first], count);
    }
    if (count < size) return load_each(count, [&](int i) { return in[first + i]; });
    if constexpr (is_span<View>) prefetch_ahead(in, first);
    using slice = thread_slice<items / common_width, common_width>;
    const fragment_of<View, slice> mine(
        in, slice{first + thread_x() * common_width, threads * common_width});
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < items; i += common_width) {
      slots<Cell, common_width> vector;
      GRIDSTRIDE_UNROLL
      for (int j = 0; j < common_width; ++j) vector[j] = convert<Cell>(mine[i + j]);
      store_vector<common_width, arch::space::shared>(
          &(*this)[i * threads + thread_x() * common_width],
          std::same_as<Cell, typename View::value_type>
              ? reinterpret_cast<const Cell*>(mine.vector(i / common_width))
              : vector.items);
    }
  }

  template <class View>
  __device__ __forceinline__ void store(const View& out, index_t first, int count) const {
    using T = typename View::value_type;
    constexpr int common_width = vector_width<items, Cell, T>;
    if constexpr (moves_vectors<View>) {
      if (count < size && arch::is_aligned(&out[first], widest_access))
        return store_ragged(&out[first], count);
    }
    if (count < size)
      return store_each<T>(count, [&](int i) -> decltype(auto) { return out[first + i]; });
    constexpr bool is_packed =
        std::same_as<Cell, T> && sizeof(T) < 4 && is_word_vector<T, common_width>;
    fragment<T, items / common_width, common_width, is_packed> mine;
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < items; i += common_width) {
      const Cell* const cells = &(*this)[i * threads + thread_x() * common_width];
      if constexpr (std::same_as<Cell, T>) {
        load_vector<common_width, arch::space::shared>(
            reinterpret_cast<T*>(mine.vector(i / common_width)), cells);
      } else {
        slots<Cell, common_width> vector;
        load_vector<common_width, arch::space::shared>(vector.items, cells);
        GRIDSTRIDE_UNROLL
        for (int j = 0; j < common_width; ++j) mine[i + j] = convert<T>(vector[j]);
      }
    }
    mine.store(out, thread_slice<items / common_width, common_width>{
                        first + thread_x() * common_width, threads * common_width});
  }

  /// Folds this thread's elements onto the prefix `before`, and returns the result. If `Writes`, it
  /// also replaces each element with its scan. With `FewHeads`, a warp that has none takes
  /// a quicker path.
  template <bool Writes, bool Exclusive, bool FewHeads, class Acc, class Op>
  __device__ __forceinline__ scan_aggregate<Acc> scan_items(scan_aggregate<Acc> before,
                                                            head_flags heads, int count,
                                                            Op& op) const {
    using kind = typename scan_aggregate<Acc>::kind;
    const int mine = count - thread_x() * items;
    const bool is_plain = FewHeads && __all_sync(~0U, mine >= items && heads <= 1 ? 1 : 0) != 0;
    if (mine <= 0) return before;
    const head_flags restarts = heads | (before.state == kind::empty ? 1 : 0);
    Cell* const run = dynamic_shared<Cell>() + thread_x() * pitch;
    if (mine < items) arch::allow_unwritten_shared();  // the rest of its run
    Acc total = before.value;
    const auto scan_vector = [&]<bool Plain>(int i) {
      slots<Cell, width> vector;
      load_vector<width, arch::space::shared>(vector.items, run + i);
      GRIDSTRIDE_UNROLL
      for (int j = 0; j < width; ++j) {
        const Acc x = convert<Acc>(vector[j]);
        if (Writes && Exclusive) vector[j] = convert<Cell>(total);
        if (Plain || i + j < mine)
          total =
              (!Plain || i + j == 0) && (restarts >> (i + j) & 1) != 0 ? x : combine(op, total, x);
        if (Writes && !Exclusive) vector[j] = convert<Cell>(total);
      }
      if (Writes) store_vector<width, arch::space::shared>(run + i, vector.items);
    };

    const auto scan_run = [&]<bool Plain>() {
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < items; i += width) scan_vector.template operator()<Plain>(i);
    };
    if (is_plain) scan_run.template operator()<FewHeads>();
    else scan_run.template operator()<false>();
    return {total, heads != 0 ? kind::closed : kind::open};
  }

  /// Element `i` becomes `source(i)`.
  template <class Source>
  __device__ __forceinline__ void load_each(int count, Source source) const {
    constexpr int in_flight = lesser(items, scan_tuning<Cell>::scalar_loads);
    GRIDSTRIDE_UNROLL_BY(1)
    for (int first = thread_x(); first < count; first += in_flight * threads) {
      slots<Cell, in_flight> values;
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < in_flight; ++i) {
        if (first + i * threads < count) values[i] = convert<Cell>(source(first + i * threads));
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
  template <class View>
  static constexpr bool moves_vectors =
      is_span<View> && std::same_as<typename View::value_type, Cell> &&
      bytes_of<Cell>(width) == widest_access;

  /// The last tile is all of a short scan, so its loads must go together too.
  __device__ __forceinline__ void load_ragged(const Cell* in, int count) const {
    const int whole = count - count % width;
    GRIDSTRIDE_UNROLL_BY(1)
    for (int i = thread_x() * width; i < whole; i += threads * width)
      arch::copy_async<widest_access>(&(*this)[i], in + i, true);
    if (whole + thread_x() < count) (*this)[whole + thread_x()] = in[whole + thread_x()];
    arch::commit_copies();
    arch::wait_copies<0>();
  }

  __device__ __forceinline__ void store_ragged(Cell* out, int count) const {
    const int whole = count - count % width;
    GRIDSTRIDE_UNROLL_BY(4)
    for (int i = thread_x() * width; i < whole; i += threads * width) {
      arch::word<widest_access> vector;
      arch::load<arch::space::shared, widest_access>(&vector, &(*this)[i]);
      arch::store<arch::space::global, widest_access>(out + i, &vector);
    }
    if (whole + thread_x() < count) out[whole + thread_x()] = (*this)[whole + thread_x()];
  }

  template <class T>
  __device__ __forceinline__ static void prefetch_ahead(span<T> in, index_t first) {
    constexpr index_t ahead = scan_tuning<Cell>::prefetch_bytes / sizeof(T);
    if (thread_x() == 0 && first + ahead + size <= in.size())
      prefetch_elements(in, first + ahead, first + ahead + size);
  }
};

}  // namespace gridstride::detail
