// Finishes a warp's tensor-core sums, and stores them through shared memory in whole lines.
#pragma once

#include <gridstride/arch/mma.cuh>
#include <gridstride/core/detail/arithmetic.hpp>
#include <gridstride/core/matrix.hpp>
#include <gridstride/device/detail/accumulators.cuh>
#include <gridstride/device/detail/operand_layout.cuh>
#include <gridstride/device/rank.cuh>
#include <gridstride/linalg/detail/problem.cuh>

#include <cstddef>

namespace gridstride::detail {

/// The output leaves in slabs of 16 rows, each row in a swizzled line.
inline constexpr int slab_rows = group_rows;
inline constexpr int slab_bytes = slab_rows * line_bytes;

/// Stores a slab of `Cols` columns by ordinary instructions, as far as it lies inside `out`.
template <int Cols, class T>
__device__ __forceinline__ void copy_slab(const std::byte* slab, row_major_view<T> out,
                                          output_place at, int lane) {
  constexpr int size = sizeof(T);
  const int rows = static_cast<int>(out.rows()) - at.row;
  const int cols = static_cast<int>(out.cols()) - at.col;
  T* const first = &out(at.row, at.col);

  if (cols >= Cols && arch::is_aligned(first, chunk_bytes) && out.ld() % per_chunk<T> == 0) {
    constexpr int chunks = Cols / per_chunk<T>;
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < slab_rows * chunks; i += warp_size) {
      const int r = i / chunks + lane / chunks;
      const int c = lane % chunks * per_chunk<T>;
      arch::word<chunk_bytes> chunk;
      arch::load<arch::space::shared, chunk_bytes>(&chunk, slab + swizzled(r, c * size));
      if (r < rows) arch::store<arch::space::global, chunk_bytes>(first + r * out.ld() + c, &chunk);
    }
  } else {
    constexpr int lanes = lesser(Cols, warp_size);  // in a row
    GRIDSTRIDE_UNROLL_BY(4)
    for (int pass = 0; pass < slab_rows; pass += warp_size / lanes) {
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < Cols; i += lanes) {
        const int r = pass + (lanes < warp_size ? lane / lanes : 0);
        const int c = i + (lanes < warp_size ? lane % lanes : lane);
        arch::word<sizeof(T)> element;
        arch::load<arch::space::shared, size>(&element, slab + swizzled(r, c * size));
        if (r < rows && c < cols)
          arch::store<arch::space::global, size>(first + r * out.ld() + c, &element);
      }
    }
  }
}

/// Takes a warp's slabs one at a time, by ordinary stores.
struct slab_copier {
  /// Returns shared memory for the next slab, once it is free.
  [[nodiscard]] __device__ __forceinline__ std::byte* acquire() const {
    __syncwarp();
    return slab;
  }

  template <int Cols, class T>
  __device__ __forceinline__ void flush(row_major_view<T> out, output_place at, int lane) const {
    __syncwarp();
    copy_slab<Cols>(slab, out, at, lane);
  }

  std::byte* slab;
};

/// A lane's part of one slab of `Sums`, on its way from sums to elements.
template <class Problem, class Sums>
class slab_values {
  using accumulator = typename Problem::accumulator;
  using output = typename Problem::output;

 public:
  static constexpr int cols = lesser(lesser(per_line<output>, 64), Sums::cols);
  static constexpr int across = Sums::cols / cols;
  static constexpr int slabs = Sums::groups * across;
  static constexpr int count = Sums::per_group / across;

  /// Registers have no run-time index, so this branches to the slab's own.
  template <int First = 0, int Last = slabs>
  __device__ __forceinline__ void take_scaled(const Sums& sums, int slab, accumulator alpha) {
    constexpr int middle = (First + Last) / 2;
    if constexpr (Last - First == 1) {
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < count; ++i) values_[i] = multiply(alpha, sums[First * count + i]);
    } else if (slab < middle) {
      take_scaled<First, middle>(sums, slab, alpha);
    } else {
      take_scaled<middle, Last>(sums, slab, alpha);
    }
  }

  /// Adds `beta * c` and runs the epilogue. `Whole` says that the slab has no edge.
  template <bool Whole>
  __device__ __forceinline__ void finish(const Problem& p, output_place at, int lane) {
    const index_t row = at.row + Sums::lane_row(lane);
    const index_t col = at.col + Sums::lane_col(lane);
    const int rows_left = static_cast<int>(p.m() - row);
    const int cols_left = static_cast<int>(p.n() - col);
    const auto for_each = [&](auto update) {
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < count; ++i) {
        if (Whole || (Sums::row(i) < rows_left && Sums::col(i) < cols_left))
          values_[i] = update(values_[i], row + Sums::row(i), col + Sums::col(i));
      }
    };
    if (p.reads_c()) {
      const auto out = p.c[at.batch];
      for_each([&](accumulator v, index_t r, index_t c) {
        return multiply_add(p.beta, convert<accumulator>(out(r, c)), v);
      });
    }
    for_each(
        [&](accumulator v, index_t r, index_t c) { return call_epilogue(p.f, v, r, c, at.batch); });
  }

  __device__ __forceinline__ void put(std::byte* slab, int lane) const {
    constexpr int size = sizeof(output);
    constexpr int together = lesser(per_chunk<output>, 2);
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < count; i += 2) {
      slots<output, 2> pair;
      arch::convert_pair(pair.items, values_[i], values_[i + 1]);
      GRIDSTRIDE_UNROLL
      for (int j = 0; j < 2; j += together) {
        const int place =
            swizzled(Sums::lane_row(lane), (Sums::lane_col(lane) + Sums::col(i + j)) * size);
        arch::store<arch::space::shared, together * size>(slab + place + Sums::row(i) * line_bytes,
                                                          &pair[j]);
      }
    }
  }

 private:
  slots<accumulator, count> values_;
};

/// Writes the warp's part of a row-major `p.c`, which starts at `first`, through `sink`. The loop
/// stays rolled, so that a long epilogue is compiled for one slab and stays in the cache.
template <class Problem, class Sums, class Sink>
__device__ __forceinline__ void write_sums(const Problem& p, const Sums& sums, output_place first,
                                           int lane, Sink& sink) {
  using values = slab_values<Problem, Sums>;
  const auto m = static_cast<int>(p.m());
  const auto n = static_cast<int>(p.n());
  GRIDSTRIDE_UNROLL_BY(1)
  for (int slab = 0; slab < values::slabs; ++slab) {
    const output_place at{first.batch,
                          first.row + slab / values::across * Sums::row(Sums::per_group),
                          first.col + slab % values::across * values::cols};
    if (at.row >= m || at.col >= n) continue;

    values mine;
    mine.take_scaled(sums, slab, p.alpha);
    if (Problem::has_epilogue || p.reads_c()) {
      if (at.row + slab_rows <= m && at.col + values::cols <= n)
        mine.template finish<true>(p, at, lane);
      else mine.template finish<false>(p, at, lane);
    }
    mine.put(sink.acquire(), lane);
    sink.template flush<values::cols>(p.c[at.batch], at, lane);
  }
}

}  // namespace gridstride::detail
