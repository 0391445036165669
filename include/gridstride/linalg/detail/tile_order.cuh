// The order in which blocks take the tiles of a GEMM's output.
#pragma once

#include <gridstride/core/index.hpp>

namespace gridstride::detail {

/// Runs down bands of `band` rows of tiles, so that the blocks which run together share rows of A
/// and columns of B in L2.
template <class Index>
struct tile_order {
  struct place {
    Index batch;
    Index row;
    Index col;
  };

  [[nodiscard]] __host__ __device__ Index size() const { return batches * rows * cols; }

  __device__ place operator[](Index i) const {
    const Index batch = i / (rows * cols);
    i -= batch * (rows * cols);
    const Index first_row = i / (band * cols) * band;
    i -= first_row * cols;
    const Index height = lesser(band, rows - first_row);
    return {batch, first_row + i % height, i / height};
  }

  Index batches;
  Index rows;
  Index cols;
  Index band;
};

}  // namespace gridstride::detail
