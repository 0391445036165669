// Draws the shapes of a sweep from the seed, so that no tuning can know them.
#pragma once

#include "harness.cuh"

#include <cmath>

namespace bench {

class shape_source {
 public:
  /// Each sweep has its own sequence.
  explicit shape_source(int sweep) : next_(gs::index_t{sweep} << 24) {}

  /// Log-uniform, and then rounded to a multiple of `step`.
  int size(int least, int most, int step = 1) {
    const double value = least * std::pow(1.0 * most / least, uniform());
    return static_cast<int>(std::lround(value / step)) * step;
  }

  /// Uniform, from 0 up to `count`.
  int below(int count) { return static_cast<int>(uniform() * count); }

 private:
  double uniform() { return random_bits(options().seed, next_++) * 0x1p-32; }

  gs::index_t next_;
};

/// The geometric means of a sweep's times, and its worst ratio.
inline timing summarize(const std::vector<timing>& all) {
  timing means{.ours = 1, .peer = 1, .worst_ratio = INFINITY};
  for (const timing& t : all) {
    means.ours *= std::pow(t.ours, 1.0 / static_cast<double>(all.size()));
    means.peer *= std::pow(t.peer, 1.0 / static_cast<double>(all.size()));
    means.worst_ratio = std::min(means.worst_ratio, t.ratio());
  }
  return means;
}

/// In bytes for each microsecond. A copy whose size is not round is slower, which would flatter us,
/// so one round copy stands for all.
inline double measure_copy_speed() {
  constexpr gs::index_t moved = gs::index_t{2} * 256 << 20;
  return moved / against_copy([] {}, moved).peer;
}

}  // namespace bench
