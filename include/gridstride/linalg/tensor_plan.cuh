// The cost model that chooses a tensor-core kernel's tile, cluster and split of K.
#pragma once

#include <gridstride/core/index.hpp>
#include <gridstride/linalg/tensor_panel.cuh>
#include <gridstride/linalg/tensor_schedule.cuh>

namespace gridstride::detail {

/// What the model needs to know of a problem.
struct tensor_work {
  int batches;
  int m;
  int n;
  int steps;
  int output_bytes;  // of an element
};

/// What it needs to know of a kernel on the current device.
struct tensor_kernel_traits {
  const char* family;
  int m;
  int n;
  int resident;  // blocks on an SM; 0 if it cannot run
  int max_cluster;
  double efficiency;  // its main loop's share of the tensor cores' peak
};

struct tensor_plan {
  tensor_schedule schedule;
  double cycles;
};

/// In cycles of an H100's SM. Only their proportions matter, and those differ little among GPUs.
struct tensor_costs {
  static constexpr double sums_per_cycle = 32;  // each through a whole step of K
  static constexpr double load_bytes_per_cycle = 40;
  static constexpr double store_bytes_per_cycle = 40;
  static constexpr double job_cycles = 500;
  static constexpr double cluster_cycles = 300;
  static constexpr double split_cycles = 4000;  // a second kernel, and its scratch

  // Rows of the output in a band of tiles: a wave of the largest tiles is then about square.
  static constexpr int band_rows = 2048;
};

/// The schedule with at most `splits` pieces of K, none of them empty.
inline tensor_schedule schedule_of(const tensor_work& work, const tensor_kernel_traits& kernel,
                                   int cluster, int splits) {
  const int split_steps = ceil_div(work.steps, splits);
  splits = ceil_div(work.steps, split_steps);
  const int rows = ceil_div(work.m, kernel.m * cluster);
  const int band = lesser(tensor_costs::band_rows / (kernel.m * cluster), rows);
  return {{work.batches * splits, rows, ceil_div(work.n, kernel.n), band},
          cluster, splits, work.steps, split_steps};
}

/// The time of the busiest SM. A step takes as long as the slower of its products and its loads.
inline double estimate_cycles(const tensor_work& work, const tensor_kernel_traits& kernel,
                              const tensor_schedule& schedule, int sms) {
  using costs = tensor_costs;
  const double sums = 1.0 * kernel.m * kernel.n;
  const double lines = kernel.m + 1.0 * kernel.n / schedule.cluster;
  const double step = greater(sums / (costs::sums_per_cycle * kernel.efficiency),
                              lines * line_bytes / costs::load_bytes_per_cycle);

  const bool split = schedule.splits > 1;
  const double stored = 1.0 * lesser(kernel.m, work.m) * lesser(kernel.n, work.n) *
                        (split ? 8 : work.output_bytes);  // a partial sum is written, then read
  const double job =
      costs::job_cycles + schedule.split_steps * step + stored / costs::store_bytes_per_cycle;
  return ceil_div(schedule.jobs(), sms / schedule.cluster) * job +
         (schedule.cluster > 1 ? costs::cluster_cycles : 0) + (split ? costs::split_cycles : 0);
}

/// The fastest way to run `kernel`. K is split only to fill SMs that would be idle, which bounds the
/// partial sums by one tile for each resident block.
inline tensor_plan best_plan(const tensor_work& work, const tensor_kernel_traits& kernel, int sms,
                             bool may_split) {
  const auto plan = [&](int cluster, int splits) {
    const tensor_schedule schedule = schedule_of(work, kernel, cluster, splits);
    return tensor_plan{schedule, estimate_cycles(work, kernel, schedule, sms)};
  };
  tensor_plan best = plan(1, 1);
  for (int cluster = 1; cluster <= lesser(kernel.max_cluster, sms); ++cluster) {
    const tensor_plan whole = plan(cluster, 1);
    if (whole.cycles < best.cycles) best = whole;
    const int most = may_split ? sms / cluster * kernel.resident / whole.schedule.jobs() : 1;
    for (int splits = most; splits > 1; splits /= 2) {
      const tensor_plan split = plan(cluster, splits);
      if (split.cycles < best.cycles) best = split;
    }
  }
  return best;
}

}  // namespace gridstride::detail
