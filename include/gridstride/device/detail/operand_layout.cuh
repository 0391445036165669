// How the tensor-core kernels lay out their operands in shared memory.
#pragma once

#include <gridstride/arch/mma.cuh>
#include <gridstride/arch/mma_fp64.cuh>
#include <gridstride/core/index.hpp>

namespace gridstride::detail {

/// Shared memory is used in lines that span every bank once. One step along K is one line of it.
inline constexpr int line_bytes = 128;

/// What one lane copies, and one row of an `ldmatrix`.
inline constexpr int chunk_bytes = 16;
inline constexpr int line_chunks = line_bytes / chunk_bytes;

/// One `mma` or `wgmma` takes this much of K.
inline constexpr int slice_bytes = 32;
inline constexpr int step_slices = line_bytes / slice_bytes;

template <class T>
inline constexpr int per_line = line_bytes / static_cast<int>(sizeof(T));
template <class T>
inline constexpr int per_chunk = chunk_bytes / static_cast<int>(sizeof(T));

/// Where a line's `byte` is kept, so that the same chunk of eight lines touches every bank. This is
/// the 128-byte swizzle of TMA and `wgmma`.
__device__ constexpr int swizzled(int line, int byte) {
  return line * line_bytes + (byte ^ (line & 7) * chunk_bytes);
}

/// Whether the kernels can transpose `T` as they load it. Lines of other types must run along K.
template <class T>
inline constexpr bool loads_either_way = sizeof(T) == 2 || arch::fp64_input<T>;

/// How long the tensor cores take over a step, as against one of 16-bit floats.
template <class T>
inline constexpr double step_weight = std::same_as<T, arch::half_bits> ? 1.5
                                      : !arch::fp64_input<T>           ? 1
                                      : sizeof(T) == 8                 ? 4
                                                                       : 8;

/// One step of `Extent` rows of A or columns of B. Lines run the way the operand is stored: along
/// K, or else along M or N, in strips that are side by side in the operand.
template <class T, int Extent, bool AlongK>
  requires(AlongK || loads_either_way<T>)
struct tensor_panel {
  using element = T;
  static constexpr bool along_k = AlongK;
  static constexpr int strips = AlongK ? 1 : Extent / per_line<T>;
  static constexpr int lines = Extent / strips;  // in a strip
  static constexpr int strip_bytes = lines * line_bytes;
  static constexpr int bytes = Extent * line_bytes;

  /// From one slice of K to the next, before the swizzle.
  static constexpr int slice_stride = AlongK ? slice_bytes : lines / step_slices * line_bytes;

  /// Where a panel starts in the operand as it is stored.
  struct corner {
    int row;
    int col;
  };

  __device__ static corner corner_of(int first, int step) {
    const int k = step * per_line<T>;
    return AlongK ? corner{first, k} : corner{k, first};
  }
};

template <class Problem, int M>
using a_panel = tensor_panel<typename Problem::input, M, decltype(Problem::a)::is_row_major>;

template <class Problem, int N>
using b_panel = tensor_panel<typename Problem::input, N, !decltype(Problem::b)::is_row_major>;

}  // namespace gridstride::detail
