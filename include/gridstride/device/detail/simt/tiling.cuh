// How a block's threads divide a tile of a matrix product in the SIMT kernel.
#pragma once

#include <gridstride/core/number.hpp>
#include <gridstride/core/tile.hpp>
#include <gridstride/device/detail/fragment.cuh>
#include <gridstride/device/rank.cuh>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace gridstride::detail {

/// A warp's lanes form 4 rows of 8.
inline constexpr int gemm_lane_rows = 4;
inline constexpr int gemm_lane_cols = 8;

struct thread_tile {
  int rows;
  int cols;
};

/// The largest register tile that divides the block's and still leaves four warps, one for each of
/// an SM's schedulers. The larger it is, the fewer shared loads each multiplication needs.
constexpr thread_tile choose_thread_tile(int m, int n, std::size_t element_bytes) {
  constexpr std::size_t register_bytes = 512;
  const thread_tile largest_first[] = {{16, 8}, {8, 8}, {8, 4}, {4, 4}, {4, 2}, {2, 2}, {2, 1}};
  for (const thread_tile t : largest_first) {
    const int items = t.rows * t.cols;
    if (m % (t.rows * gemm_lane_rows) == 0 && n % (t.cols * gemm_lane_cols) == 0 &&
        static_cast<std::size_t>(items) * element_bytes <= register_bytes &&
        m * n / items >= 4 * warp_size) {
      return t;
    }
  }
  return {1, 1};
}

/// One side of the tile, along which a thread has `Items` in vectors, interleaved with `Lanes`
/// lanes so that their loads from shared memory are adjacent.
template <class Acc, int Extent, int Items, int Lanes>
struct gemm_side {
  static constexpr int extent = Extent;
  static constexpr int items = Items;
  static constexpr int lanes = Lanes;
  static constexpr int width = vector_width<Items, Acc>;
  static constexpr int warps = Extent / (Items * Lanes);

  /// The padding keeps vectors aligned, and spreads a transposing copy over the banks.
  static constexpr int pitch = Extent + greater(vector_width<4, Acc>, width);

  /// From a thread's first item to another.
  __device__ static constexpr int offset(int item) {
    return item / width * width * Lanes + item % width;
  }
};

/// An epilogue tile takes `group` of each thread's items `Across`, and all its items `Along`.
template <class Across, class Along>
struct epilogue_tile_shape {
  using across = Across;
  using along = Along;
  static constexpr int group = power_of_two_factor(Across::items, 16 / Along::items);
  static constexpr int length = Along::items * Along::lanes;
  static constexpr int pitch = length + 1;
  static constexpr int per_warp = group * Across::lanes * pitch;
};

template <class Acc, class Tile, int Stages = 2>
struct gemm_tiling;

template <class Acc, int M, int N, int K, int Stages>
struct gemm_tiling<Acc, tile<M, N, K>, Stages> {
  static_assert(M % 8 == 0 && N % 8 == 0,
                "gridstride: a GEMM tile's m and n must be multiples of 8");
  static_assert(K % 2 == 0, "gridstride: a GEMM tile's k must be even");

  static constexpr thread_tile mine = choose_thread_tile(M, N, sizeof(Acc));
  static constexpr int threads = M * N / (mine.rows * mine.cols);
  static constexpr int tile_k = K;
  static constexpr int stages = Stages;
  static_assert(threads <= max_block_threads && sizeof(Acc) * M * N <= (128 << 10),
                "gridstride: this GEMM tile needs more threads or registers than a block has; "
                "make m and n smaller, or multiples of 32");

  using rows = gemm_side<Acc, M, mine.rows, gemm_lane_rows>;
  using cols = gemm_side<Acc, N, mine.cols, gemm_lane_cols>;

  template <bool AlongRows>
  using output = std::conditional_t<AlongRows, epilogue_tile_shape<rows, cols>,
                                    epilogue_tile_shape<cols, rows>>;

  /// A stage is a K tile of A and then one of B, both MN-major.
  static constexpr int stage_size = K * (rows::pitch + cols::pitch);
  static constexpr std::size_t shared_bytes = bytes_of<Acc>(
      greater(Stages * stage_size,
              threads / warp_size * greater(output<true>::per_warp, output<false>::per_warp)));
  static_assert(
      shared_bytes <= (227 << 10),
      "gridstride: this GEMM tile needs more shared memory than any GPU has; make k smaller");

  // Lanes that differ in bit 0 share columns, and those that differ in bit 1 share rows. Shared
  // memory then serves a warp's 16-byte loads in two passes rather than four.
  __device__ static int lane_row(int rank) { return rank % 2 + rank / 16 % 2 * 2; }
  __device__ static int lane_col(int rank) { return rank / 2 % gemm_lane_cols; }

  __device__ static int warp_row(int rank) {
    return rank / warp_size / cols::warps * rows::items * rows::lanes;
  }
  __device__ static int warp_col(int rank) {
    return rank / warp_size % cols::warps * cols::items * cols::lanes;
  }
};

/// As large as the registers allow with two blocks on an SM, so that each hides the other's
/// barriers.
template <class Acc>
using default_gemm_tile =
    std::conditional_t<sizeof(Acc) <= 4, tile<128, 128, 16>,
                       std::conditional_t<sizeof(Acc) <= 8, tile<64, 128, 8>, tile<64, 64, 8>>>;

}  // namespace gridstride::detail
