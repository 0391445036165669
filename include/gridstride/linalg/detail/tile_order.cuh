// The order in which blocks take the tiles of a GEMM's output.
#pragma once

#include <gridstride/core/detail/fast_divisor.hpp>
#include <gridstride/core/index.hpp>

namespace gridstride::detail {

/// Runs down bands of `band` rows of tiles, so that the blocks which run together share rows of A
/// and columns of B in L2.
template <class Index>
class tile_order {
 public:
  struct place {
    Index batch;
    Index row;
    Index col;
  };

  tile_order(Index rows, Index cols, Index band)
      : per_matrix_(rows * cols),
        per_band_(band * cols),
        height_(band),
        last_height_(rows % band == 0 ? band : rows % band),
        whole_bands_(rows / band) {}

  __device__ place operator[](Index i) const {
    const auto [batch, in_matrix] = per_matrix_.divide(i);
    const auto [band, in_band] = per_band_.divide(in_matrix);
    const fast_divisor<Index> height = band < whole_bands_ ? height_ : last_height_;
    const auto [col, row] = height.divide(in_band);
    return {batch, band * height_.value() + row, col};
  }

 private:
  fast_divisor<Index> per_matrix_;
  fast_divisor<Index> per_band_;
  fast_divisor<Index> height_;
  fast_divisor<Index> last_height_;
  Index whole_bands_;
};

}  // namespace gridstride::detail
