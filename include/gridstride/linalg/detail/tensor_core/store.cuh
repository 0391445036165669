// Hands a warp's tensor-core accumulators to the epilogue, or to a split of K.
//
// If `Swapped`, the instructions computed the transpose of C, so that their rows are its columns.
// Windows, rows and columns here are always C's.
#pragma once

#include <gridstride/arch/mma.cuh>
#include <gridstride/core/matrix.hpp>
#include <gridstride/device/detail/accumulators.cuh>
#include <gridstride/device/detail/operand_layout.cuh>
#include <gridstride/linalg/detail/accumulation.cuh>
#include <gridstride/linalg/detail/split_k.cuh>

#include <cstddef>
#include <cstdint>

namespace gridstride::detail {

inline constexpr int widest_epilogue_tile = 64;
inline constexpr int epilogue_tile_bytes = mma_rows * swizzle_row_bytes;

/// A warp's output leaves through shared memory in pieces of this shape, so that stores coalesce.
template <class T, int MostCols, bool Swapped>
struct epilogue_tile {
  static constexpr int width = lesser(per_swizzle_row<T>, MostCols);  // along mma's N
  static constexpr int rows = Swapped ? width : mma_rows;
  static constexpr int cols = Swapped ? mma_rows : width;

  /// Eight rows of any one vector lie in different banks, unless swapped elements are wider than 16
  /// bits.
  __device__ static constexpr int offset(int r, int c) {
    constexpr int size = sizeof(T);
    if (!Swapped) return swizzled(r, c * size);
    return (r * cols + c) * size ^ (size == 2 ? r / 4 % 2 * swizzle_vector_bytes : 0);
  }
};

/// Stores epilogue tiles by ordinary instructions, one at a time.
struct direct_sink {
  /// Returns shared memory for the next tile, once it is free.
  [[nodiscard]] __device__ __forceinline__ std::byte* acquire() const {
    __syncwarp();
    return buffer;
  }

  /// If `InVectors`, the rows of `out` are known to be whole aligned vectors.
  template <class Tile, bool InVectors, class T>
  __device__ __forceinline__ void flush(row_major_view<T> out, const output_window<int>& at,
                                        int lane) const {
    T* const first = &out(at.row, at.col);
    const auto allows = [&](int width) {
      return (at.cols >= Tile::cols || at.cols % width == 0) && out.ld() % width == 0 &&
             arch::is_aligned(first, bytes_of<T>(width));
    };
    __syncwarp();
    constexpr int widest = lesser(per_vector<T>, Tile::rows * Tile::cols / warp_size);
    if (InVectors || allows(widest)) return copy<Tile, widest>(first, out.ld(), at, lane);

    if constexpr (!InVectors && sizeof(T) == 2) {
      if (allows(2)) copy<Tile, 2>(first, out.ld(), at, lane);
      else copy_pairs<Tile>(first, out.ld(), at, lane);
    } else if constexpr (!InVectors) {
      copy<Tile, 1>(first, out.ld(), at, lane);
    }
  }

  /// Loads go in batches, since the compiler cannot move one ahead of a store.
  template <class Tile, int Width, class T>
  __device__ __forceinline__ void copy(T* first, index_t ld, const output_window<int>& at,
                                       int lane) const {
    constexpr std::size_t bytes = bytes_of<T>(Width);
    constexpr int lanes = lesser(Tile::cols / Width, warp_size);  // in a row
    constexpr int across = Tile::cols / Width / lanes;
    constexpr int step = warp_size / lanes;
    constexpr int passes = lesser(Tile::rows / step, (bytes < 16 ? 8 : 4) / across);
    static_assert(passes > 0);
    const int my_row = lanes < warp_size ? lane / lanes : 0;
    const int my_col = lane % lanes * Width;
    T* to = first + my_row * ld + my_col;
    GRIDSTRIDE_UNROLL_BY(1)
    for (int row = my_row; row < my_row + Tile::rows; row += passes * step) {
      arch::word<bytes> words[static_cast<std::size_t>(passes * across)];
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < passes * across; ++i) {
        arch::load<arch::space::shared, bytes>(
            &words[i],
            buffer + Tile::offset(row + i / across * step, my_col + i % across * lanes * Width));
      }
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < passes * across; ++i) {
        const int c = i % across * lanes * Width;
        if (row + i / across * step < at.rows && my_col + c < at.cols)
          arch::store<arch::space::global, bytes>(to + c, &words[i]);
        if (i % across == across - 1) to += step * ld;
      }
    }
  }

  /// Stores 16-bit elements in aligned words, wherever their rows start. A lane has every second
  /// row or fewer, so its rows all start at the same place in a word.
  template <class Tile, class T>
  __device__ __forceinline__ void copy_pairs(T* first, index_t ld, const output_window<int>& at,
                                             int lane) const {
    constexpr int lanes = lesser(Tile::cols / 2, warp_size / 2);  // in a row
    constexpr int across = Tile::cols / 2 / lanes;
    constexpr int step = warp_size / lanes;
    constexpr int passes = lesser(Tile::rows / step, 8 / across);
    const int cols = lesser(at.cols, Tile::cols);
    const auto element = [&](int offset) {
      return *reinterpret_cast<const std::uint16_t*>(buffer + offset);
    };
    const auto skew = [](const T* row) { return arch::is_aligned(row, 4) ? 0 : 1; };

    const int my_row = lane / lanes;
    const int my_col = lane % lanes * 2 + skew(first + my_row * ld);
    const int low = arch::computed_once(Tile::offset(my_row, my_col));
    const int high = arch::computed_once(Tile::offset(my_row, (my_col + 1) % Tile::cols));
    T* to = first + my_row * ld + my_col;
    GRIDSTRIDE_UNROLL_BY(1)
    for (int top = 0; top < Tile::rows; top += passes * step) {
      std::uint32_t words[static_cast<std::size_t>(passes * across)];
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < passes * across; ++i) {
        // The swizzle is an XOR within a swizzle row.
        const int ahead = Tile::offset(i / across * step, i % across * lanes * 2);
        const int within = ahead % swizzle_row_bytes;
        const int whole = Tile::offset(top, 0) + (ahead - within);
        const std::uint32_t left = element((low ^ within) + whole);
        const std::uint32_t right = element((high ^ within) + whole);
        words[i] = left | right << 16;
      }
      const int rows_left = at.rows - top - my_row;
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < passes * across; ++i) {
        const int c = i % across * lanes * 2;
        if (i / across * step < rows_left && my_col + c + 1 < cols)
          arch::store<arch::space::global, 4>(to + c, &words[i]);
        if (i % across == across - 1) to = arch::computed_once(to + step * ld);
      }
    }

    // Each end of a row may have an element that is in no pair.
    GRIDSTRIDE_UNROLL_BY(1)
    for (int row = lane / 2; row < lesser(at.rows, Tile::rows); row += warp_size / 2) {
      T* const start = first + row * ld;
      const int col = lane % 2 == 0 ? 0 : cols - 1;
      const std::uint16_t bits = element(Tile::offset(row, col));
      if (skew(start + col) != lane % 2) arch::store<arch::space::global, 2>(start + col, &bits);
    }
  }

  std::byte* buffer;
};

/// Where a lane's accumulators lie in its warp's window.
template <class Set, bool Swapped>
struct accumulator_map {
  __device__ static int lane_row(int lane) {
    return Swapped ? Set::lane_col(lane) : Set::lane_row(lane);
  }
  __device__ static int lane_col(int lane) {
    return Swapped ? Set::lane_row(lane) : Set::lane_col(lane);
  }
  __device__ static constexpr int row(int i) { return Swapped ? Set::col(i) : Set::row(i); }
  __device__ static constexpr int col(int i) { return Swapped ? Set::row(i) : Set::col(i); }
};

/// A lane's part of one epilogue tile.
template <class Set, class Output, bool Swapped, class Sink, int MostCols = widest_epilogue_tile>
class mma_fragment {
  using Acc = typename Set::value_type;
  using map = accumulator_map<Set, Swapped>;

 public:
  using tile = epilogue_tile<Output, lesser(Set::cols, MostCols), Swapped>;
  static constexpr int across = ceil_div(Set::cols, tile::width);
  static constexpr int count = Set::groups * across;
  static constexpr int size = mma_rows * tile::width / warp_size;

  /// The window of epilogue tile `index`, in that of its warp.
  __device__ static output_window<int> window(const output_window<int>& warp, int index) {
    const int along_m = index / across * Set::row(Set::per_group);
    const int along_n = index % across * tile::width;
    return Swapped ? warp.from(along_n, along_m) : warp.from(along_m, along_n);
  }

  __device__ __forceinline__ mma_fragment(const Set& set, int index, const output_window<int>& at,
                                          int lane, Sink& sink)
      : at_(at), lane_(lane), sink_(sink) {
    set.template take<tile::width>(index, values);
  }

  template <class Visit>
  __device__ __forceinline__ void for_each(Visit visit) {
    if (at_.rows >= tile::rows && at_.cols >= tile::cols) visit_inside<true>(visit);
    else visit_inside<false>(visit);
  }

  template <class Held, bool InVectors = false>
  __device__ __forceinline__ void store(row_major_view<Output> out) {
    slots<Output, size> results;
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < size; i += 2)
      arch::convert_pair(&results[i], held_in<Held>(values[i]), held_in<Held>(values[i + 1]));
    std::byte* const buffer = sink_.acquire();
    if constexpr (arch::has_stmatrix && sizeof(Output) == 2 && size % 8 == 0)
      stage_matrices(buffer, results);
    else stage_pairs(buffer, results);
    sink_.template flush<tile, InVectors>(out, at_, lane_);
  }

  slots<Acc, size> values;

 private:
  __device__ __forceinline__ void stage_pairs(std::byte* buffer,
                                              const slots<Output, size>& results) const {
    constexpr int together = Swapped ? 1 : lesser(per_vector<Output>, 2);
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < size; i += together) {
      // A whole multiple of eight rows leaves the swizzle as it is.
      const int place =
          tile::offset(map::lane_row(lane_) + map::row(i) % 8, map::lane_col(lane_) + map::col(i)) +
          tile::offset(map::row(i) / 8 * 8, 0);
      arch::store<arch::space::shared, bytes_of<Output>(together)>(buffer + place, &results[i]);
    }
  }

  /// Each eight accumulators are a square of four 8x8 matrices, which go down its columns first.
  __device__ __forceinline__ void stage_matrices(std::byte* buffer,
                                                 const slots<Output, size>& results) const {
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < size; i += 8) {
      const int along_m = lane_ / 8 % 2 * 8;
      const int along_n = lane_ / 16 * 8;
      std::uint32_t words[4];
      memcpy(words, static_cast<const void*>(&results[i]), sizeof words);
      const int place =
          Swapped ? tile::offset(along_n + lane_ % 8, along_m) + tile::offset(Set::col(i), 0)
                  : tile::offset(along_m + lane_ % 8, along_n + Set::col(i));
      arch::stmatrix<Swapped>(buffer + place, words);
    }
  }

  template <bool Whole, class Visit>
  __device__ __forceinline__ void visit_inside(Visit visit) {
    const output_window<int> mine = at_.from(map::lane_row(lane_), map::lane_col(lane_));
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < size; ++i) {
      if (Whole || (map::row(i) < mine.rows && map::col(i) < mine.cols))
        visit(values[i], index_t{mine.row} + map::row(i), index_t{mine.col} + map::col(i));
    }
  }

  output_window<int> at_;
  int lane_;
  Sink& sink_;
};

/// Keeps the compiler from computing a lane's addresses ahead of a loop, where registers are few.
__device__ __forceinline__ int lane_afresh(int lane) {
  return arch::computed_once(lane) & (warp_size - 1);
}

/// For a plain epilogue, and an output whose rows are whole aligned vectors. This is short enough
/// to unroll, and then needs under half of the instructions of `run_epilogue`.
template <bool Swapped, class Set, class Epilogue, class Sink>
__device__ __forceinline__ void run_plain_epilogue(const Epilogue& epilogue, const Set& set,
                                                   const output_window<int>& warp, int lane,
                                                   Sink& sink) {
  using fragment_type = mma_fragment<Set, typename Epilogue::output, Swapped, Sink>;
  const auto out = epilogue.c[warp.batch];
  GRIDSTRIDE_UNROLL
  for (int i = 0; i < fragment_type::count; ++i) {
    const output_window<int> at = fragment_type::window(warp, i);
    if (at.rows <= 0 || at.cols <= 0) continue;
    fragment_type fragment(set, i, at, lane, sink);
    epilogue.alpha.apply_value(fragment.values);
    fragment.template store<typename Epilogue::held, true>(out);
  }
}

/// The loop stays rolled, so that a long epilogue is compiled once and stays in the cache.
/// A kernel with few registers takes fewer columns at a time.
///
/// It starts at epilogue tile `first`, modulo their number. If a block's warps differ in that, a
/// vector that the user's function reads misses L1 once, and not once for each epilogue tile.
template <bool Swapped, int MostCols = widest_epilogue_tile, class Set, class Epilogue, class Sink>
__device__ __forceinline__ void run_epilogue(const Epilogue& epilogue, const Set& set,
                                             const output_window<int>& warp, int lane, Sink& sink,
                                             unsigned first = 0) {
  using fragment_type =
      mma_fragment<Set, typename Epilogue::staged_output, Swapped, Sink, MostCols>;
  GRIDSTRIDE_UNROLL_BY(1)
  for (unsigned turn = 0; turn < fragment_type::count; ++turn) {
    const auto i = static_cast<int>((first + turn) % fragment_type::count);
    const output_window<int> at = fragment_type::window(warp, i);
    if (at.rows <= 0 || at.cols <= 0) continue;
    if constexpr (MostCols < widest_epilogue_tile) lane = lane_afresh(lane);
    fragment_type fragment(set, i, at, lane, sink);
    epilogue(fragment, at.batch);
  }
}

/// Writes the accumulators of a warp whose window is `warp`, in the block's `tile`.
///
/// A pair needs an even and an odd register. If the accumulators are `Promoted` totals, that would
/// put each in the same bank as the sum that is added to it, and slow the main loop.
template <bool Swapped, bool Promoted = false, class Set>
__device__ __forceinline__ void write_partials(
    const partial_tile<typename Set::value_type, int>& out, const Set& set,
    const output_window<int>& tile, const output_window<int>& warp, int lane) {
  using Acc = typename Set::value_type;
  using map = accumulator_map<Set, Swapped>;
  struct alignas(lesser(2 * sizeof(Acc), widest_access)) pair {
    Acc first;
    Acc second;
  };
  const output_window<int> mine = warp.from(map::lane_row(lane), map::lane_col(lane));
  const auto start_of = [&](int row) {
    return out.row(mine.row - tile.row + row) + (mine.col - tile.col);
  };

  if constexpr (Swapped) {
    GRIDSTRIDE_UNROLL
    for (int row = 0; row < Set::cols; row += 8) {
      Acc* const to = start_of(row);  // the lane's two rows are neighbours in one band
      GRIDSTRIDE_UNROLL
      for (int n = 0; n < 4 * Set::groups; ++n) {
        const int i = n / 4 * Set::per_group + row / 2 + n % 4;
        if (map::row(i) < mine.rows && map::col(i) < mine.cols)
          to[n % 2 * out.ld() + map::col(i)] = set[i];
      }
    }
  } else {
    GRIDSTRIDE_UNROLL
    for (int half = 0; half < 2 * Set::groups; ++half) {
      const int first = half / 2 * Set::per_group + half % 2 * 2;
      if (map::row(first) >= mine.rows) break;
      Acc* const to = start_of(map::row(first));
      GRIDSTRIDE_UNROLL
      for (int col = 0; col < Set::cols; col += 8) {
        const int i = first + col / 2;
        if constexpr (partials_width<Acc> > 1 && !Promoted) {
          if (col < mine.cols) *reinterpret_cast<pair*>(to + col) = {set[i], set[i + 1]};
        } else {
          if (col < mine.cols) to[col] = set[i];
          if (col + 1 < mine.cols) to[col + 1] = set[i + 1];
        }
      }
    }
  }
}

}  // namespace gridstride::detail
