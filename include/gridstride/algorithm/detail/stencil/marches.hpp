// Cuts the planes of a stencil into marches.
#pragma once

#include <gridstride/core/index.hpp>

namespace gridstride::detail {

/// Of `planes`, each of `tiles`, on a device that holds `resident` blocks.
struct march_request {
  index_t planes;
  index_t tiles;
  index_t resident;
  int step;  // the planes in one
  int radius;
  int most_depth;
};

/// Each march starts with two radii of planes that another block loads too, and the last wave
/// should be nearly full.
inline int even_march_depth(const march_request& r) {
  // Blocks finish unevenly, which costs about as much as a part of another wave.
  constexpr int most_waves = 16;
  constexpr double uneven_waves = 0.3;
  index_t best = 0;
  double least = 0;
  for (int waves = 1; waves <= most_waves; ++waves) {
    const index_t marches = greater(waves * r.resident / r.tiles, 1);
    const index_t depth = round_up(ceil_div(r.planes, marches), r.step);
    const index_t needed = ceil_div(ceil_div(r.planes, depth) * r.tiles, r.resident);
    const double time = (static_cast<double>(needed) + uneven_waves) *
                        static_cast<double>(depth + r.radius + 2 * r.step);
    if (best != 0 && time >= least) continue;
    best = depth;
    least = time;
  }
  return static_cast<int>(lesser(best, r.most_depth));
}

}  // namespace gridstride::detail
