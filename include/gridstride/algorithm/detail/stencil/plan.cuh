// Cuts a stencil into tiles.
#pragma once

#include <gridstride/algorithm/detail/stencil/tile.cuh>
#include <gridstride/core/detail/fast_divisor.hpp>
#include <gridstride/core/error.hpp>

#include <cstdint>

namespace gridstride::detail {

template <class Problem, class Tiling = stencil_tiling<Problem>>
struct stencil_plan {
  stencil_plan(const Problem& p, const tile_shape& shape)
      : tiling(p, shape),
        depth(shape.depth),
        short_depth(shape.short_depth == 0 ? depth : shape.short_depth),
        long_marches(shape.long_marches) {
    const extents<3> all = p.outputs();
    const index_t tiles_down = ceil_div(all[1], shape.rows);
    const index_t tiles_across = ceil_div(all[2], shape.cols);
    const index_t marches =
        long_marches + ceil_div(all[0] - index_t{long_marches} * depth, short_depth);
    blocks = marches * tiles_down * tiles_across;
    require(blocks <= INT32_MAX, "stencil", "the input is too large for one launch");
    down = static_cast<int>(tiles_down);
    across = static_cast<int>(tiles_across);
  }

  [[nodiscard]] __device__ __forceinline__ stencil_tile tile(const Problem& p, int block) const {
    constexpr stencil_radius r = Problem::radius();
    const extents<3> all = p.outputs();
    const auto [band, nth_across] = across.divide(block);
    const auto [march, nth_down] = down.divide(band);
    const index_t z = Problem::rank < 3
                          ? 0
                          : index_t{march} * short_depth +
                                index_t{lesser(march, long_marches)} * (depth - short_depth);
    const index_t y = Problem::rank < 2 ? 0 : index_t{nth_down} * tiling.rows;
    const index_t x = index_t{nth_across} * tiling.cols;
    return {z + p.margin(0, r.z),
            y + p.margin(1, r.y),
            x + p.margin(2, r.x),
            Problem::rank < 3
                ? 1
                : static_cast<int>(lesser(all[0] - z, march < long_marches ? depth : short_depth)),
            Problem::rank < 2 ? 1 : static_cast<int>(lesser(all[1] - y, tiling.rows)),
            static_cast<int>(lesser(all[2] - x, tiling.cols))};
  }

  Tiling tiling;
  int depth;
  int short_depth;
  int long_marches;
  fast_divisor<int> down;
  fast_divisor<int> across;
  index_t blocks = 0;
};

}  // namespace gridstride::detail
