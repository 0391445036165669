// How a GEMM on the tensor cores is cut into jobs.
#pragma once

#include <gridstride/core/index.hpp>
#include <gridstride/linalg/detail/tile_order.cuh>

namespace gridstride::detail {

/// A tile of the output, and the steps along K to sum for it.
struct tensor_job {
  int batch;
  int row;
  int col;
  int split;
  int first_step;
  int steps;
};

/// A job is for a cluster of blocks, whose tiles lie one below the other.
struct tensor_schedule {
  [[nodiscard]] __host__ __device__ int jobs() const { return tiles.size(); }

  /// The part of job `i` that falls to the cluster's block `rank`, in tiles of `M` by `N`.
  template <int M, int N>
  [[nodiscard]] __device__ tensor_job job(int i, int rank = 0) const {
    const auto [layer, row, col] = tiles[i];
    const int split = layer % splits;
    const int first = split * split_steps;
    return {layer / splits, (row * cluster + rank) * M,        col * N, split,
            first,          lesser(split_steps, steps - first)};
  }

  tile_order<int> tiles;  // with a layer for each split of each matrix
  int cluster;
  int splits;
  int steps;
  int split_steps;  // in each split but the last
};

}  // namespace gridstride::detail
