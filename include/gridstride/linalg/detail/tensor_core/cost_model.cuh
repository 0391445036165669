// The cost model that chooses a tensor-core kernel's tile, cluster and split of K.
#pragma once

#include <gridstride/core/index.hpp>
#include <gridstride/device/detail/operand_layout.cuh>
#include <gridstride/linalg/detail/tensor_core/scheduler.cuh>

namespace gridstride::detail {

/// What the model needs to know of a problem.
struct tensor_work {
  int batches;
  int m;
  int n;
  int steps;
  double step_weight;
  int sum_bytes;
  int output_bytes;  // of an element
};

/// What it needs to know of a kernel on the current device.
struct tensor_kernel_traits {
  const char* family;
  int m;
  int n;
  int resident;  // blocks on an SM; 0 if it cannot run
  int max_cluster;
  double speed;  // of its main loop, as a share of what the model expects of its tile
};

struct tensor_plan {
  tensor_schedule schedule;
  double cycles;
};

/// In cycles of an H100's SM, fitted to times measured there. Only their proportions matter.
struct tensor_costs {
  static constexpr double sums_per_cycle = 32;        // each through a whole step of K
  static constexpr double load_bytes_per_cycle = 64;  // from L2
  static constexpr double store_bytes_per_cycle = 20;
  static constexpr double memory_bytes_per_cycle = 12;  // an SM's share of the device's memory
  static constexpr double job_cycles = 500;

  // A kernel that counts on a second block in the SM to hide its waits is this much slower alone.
  static constexpr double alone_slowdown = 1.35;

  // A cluster starts late, and over several waves repays that by sparing L2.
  static constexpr double cluster_cycles = 600;
  static constexpr double cluster_speedup = 1.02;

  // A split needs a second kernel, which reads the partial sums back.
  static constexpr double join_cycles = 2000;
  static constexpr double join_bytes_per_cycle = 8;

  // Rows of the output in a band of tiles: a wave of the largest tiles is then about square. A B
  // that stays in L2 needs only pairs of tiles, and long rows of the output are quicker to write.
  static constexpr int band_rows = 2048;
  static constexpr double cached_bytes = 8 << 20;
};

/// The schedule with at most `splits` pieces of K, none of them empty.
inline tensor_schedule schedule_of(const tensor_work& work, const tensor_kernel_traits& kernel,
                                   int cluster, int splits) {
  const int split_steps = ceil_div(work.steps, splits);
  splits = ceil_div(work.steps, split_steps);
  const int rows = ceil_div(work.m, kernel.m * cluster);
  const bool cached = 1.0 * work.n * work.steps * line_bytes <= tensor_costs::cached_bytes;
  const int band = lesser((cached ? 2 : tensor_costs::band_rows / kernel.m) / cluster, rows);
  return {{work.batches * splits, rows, ceil_div(work.n, kernel.n), band},
          cluster,
          splits,
          work.steps,
          split_steps};
}

/// Two things that run together take as long as the slower, and a fifth longer if they are equal.
inline double overlapped(double a, double b) { return sqrt(sqrt(a * a * a * a + b * b * b * b)); }

/// The time of the busiest SM.
inline double estimate_cycles(const tensor_work& work, const tensor_kernel_traits& kernel,
                              const tensor_schedule& schedule, int sms) {
  using costs = tensor_costs;
  const bool split = schedule.splits > 1;
  const bool clustered = schedule.cluster > 1;
  const int waves = ceil_div(schedule.jobs(), sms / schedule.cluster);

  double step = overlapped(work.step_weight * kernel.m * kernel.n / costs::sums_per_cycle,
                           (kernel.m + kernel.n) * line_bytes / costs::load_bytes_per_cycle) /
                kernel.speed;
  if (clustered && waves > 1) step /= costs::cluster_speedup;
  if (waves == 1 && kernel.resident > 1) step *= costs::alone_slowdown;
  const int stored = lesser(kernel.m, work.m) * lesser(kernel.n, work.n) *
                     (split ? work.sum_bytes : work.output_bytes);
  const double job =
      costs::job_cycles + schedule.split_steps * step + stored / costs::store_bytes_per_cycle;

  const double outputs = 1.0 * work.batches * work.m * work.n / sms;
  const double lines = work.batches * (1.0 * work.m + work.n) * work.steps / sms;
  const double memory =
      (lines * line_bytes + outputs * work.output_bytes) / costs::memory_bytes_per_cycle;
  const double join =
      costs::join_cycles + outputs * schedule.splits * work.sum_bytes / costs::join_bytes_per_cycle;
  return overlapped(waves * job, memory) + (clustered ? costs::cluster_cycles : 0) +
         (split ? join : 0);
}

/// The fastest way to run `kernel`. K is split only to fill SMs that would be idle, which bounds
/// the partial sums by one tile for each resident block.
inline tensor_plan best_plan(const tensor_work& work, const tensor_kernel_traits& kernel, int sms,
                             int most_splits) {
  const auto plan = [&](int cluster, int splits) {
    const tensor_schedule schedule = schedule_of(work, kernel, cluster, splits);
    return tensor_plan{schedule, estimate_cycles(work, kernel, schedule, sms)};
  };
  tensor_plan best = plan(1, 1);
  for (int cluster = 1; cluster <= lesser(kernel.max_cluster, sms); ++cluster) {
    const tensor_plan whole = plan(cluster, 1);
    if (whole.cycles < best.cycles) best = whole;
    const int most = lesser(sms / cluster * kernel.resident / whole.schedule.jobs(), most_splits);
    for (int splits = most; splits > 1; splits /= 2) {
      const tensor_plan split = plan(cluster, splits);
      if (split.cycles < best.cycles) best = split;
    }
  }
  return best;
}

}  // namespace gridstride::detail
