// Scans rows that are short enough for one warp. It takes some whole rows as one sequence in
// segments, and marches through them in registers, so it needs no barrier and no look-back.
#pragma once

#include <gridstride/algorithm/detail/scan/tuning.cuh>
#include <gridstride/core/detail/small_divisor.hpp>
#include <gridstride/device/detail/fragment.cuh>
#include <gridstride/device/detail/warp_context.cuh>
#include <gridstride/runtime/launch.cuh>

#include <cstdint>

namespace gridstride::detail {

/// A warp's segmented scan of consecutive vectors, one from each lane.
template <class Acc, int Width>
class warp_segment_scan {
 public:
  /// Scans the first `count` of `x`, where `heads` has a bit for each that starts a segment. The
  /// sequence starts with a head, and only the lanes after its end have a `count` of 0.
  template <class Op>
  __device__ __forceinline__ void operator()(slots<Acc, Width>& x, int count, unsigned heads,
                                             Op& op) {
    Acc total = x[0];
    GRIDSTRIDE_UNROLL
    for (int j = 1; j < Width; ++j) {
      if (j < count) total = x[j] = (heads >> j & 1) != 0 ? x[j] : combine(op, total, x[j]);
    }
    if (warp_.lane == 0 && heads == 0) total = combine(op, carry_, total);

    const unsigned closed = __ballot_sync(~0U, heads != 0 ? 1 : 0) | 1;
    const int reach = count == 0 ? 0 : __clz(static_cast<int>(closed << (31 - warp_.lane)));
    GRIDSTRIDE_UNROLL
    for (int distance = 1; distance < warp_size; distance *= 2) {
      const shuffled<Acc> before = warp_.from_below(total, distance);
      if (distance <= reach) total = combine(op, before.value(), total);
    }

    const shuffled<Acc> below = warp_.from_below(total, 1);
    const Acc prefix = warp_.lane == 0 ? carry_ : below.value();
    carry_ = warp_.broadcast(total, warp_size - 1);
    const int open = lesser(__ffs(static_cast<int>(heads | 1U << Width)) - 1, count);
    GRIDSTRIDE_UNROLL
    for (int j = 0; j < Width; ++j) {
      if (j < open) x[j] = combine(op, prefix, x[j]);
    }
  }

 private:
  warp_context warp_{thread_x(), warp_size};
  Acc carry_ = zero_bytes<Acc>();
};

struct short_scan_plan {
  index_t size;
  small_divisor cols;
  int length;        // of a warp's rows together
  unsigned pattern;  // a bit for each multiple of `cols`
};

namespace GRIDSTRIDE_DETAIL_PER_TU {

template <class Acc, class In, class Out, class Op>
__global__ void __launch_bounds__(scan_tuning<Acc>::short_rows::threads)
    scan_short_rows_kernel(const In in, const Out out, Op op, const short_scan_plan plan) {
  using tuning = typename scan_tuning<Acc>::short_rows;
  using T = typename Out::value_type;
  constexpr int width = vector_width<8, typename In::value_type, T>;
  constexpr int stride = warp_size * width;
  using slice = clipped_slice<tuning::vectors, width>;
  const index_t first =
      (index_t{blockIdx.x} * (tuning::threads / warp_size) + thread_x() / warp_size) * plan.length;
  if (first >= plan.size) return;
  const auto length = static_cast<int>(lesser(plan.size - first, plan.length));
  const int lane = thread_x() % warp_size;

  // Vectors start at multiples of their width, and so are aligned if the matrices are.
  warp_segment_scan<Acc, width> scan;
  begin_kernel();
  GRIDSTRIDE_UNROLL_BY(1)
  for (int done = -static_cast<int>(first % width); done < length;
       done += tuning::vectors * stride) {
    // A warp has no loads in flight while it scans, so it prefetches its next step.
    if (const int next = done + tuning::vectors * stride; lane == 0 && next < length)
      prefetch_elements(in, first + next, first + lesser(next + tuning::vectors * stride, length));
    const int at = done + lane * width;
    const slice mine{{first + at, stride, length - at}, greater(-at, 0)};
    const fragment_of<In, slice> loaded(in, mine);
    GRIDSTRIDE_UNROLL
    for (int v = 0; v < tuning::vectors; ++v) {
      if (done + v * stride >= length) break;
      const int count = mine.count(v);
      const int col = greater(at + v * stride, 0) % plan.cols;
      const int to_head = col == 0 ? 0 : plan.cols.value() - col;
      const unsigned heads = to_head < count ? plan.pattern << to_head & ((1U << count) - 1) : 0;

      slots<Acc, width> x;
      GRIDSTRIDE_UNROLL
      for (int j = 0; j < width; ++j)
        x[j] = j < count ? convert<Acc>(loaded[v * width + j]) : zero_bytes<Acc>();
      scan(x, count, heads, op);
      fragment<T, 1, width> results;
      GRIDSTRIDE_UNROLL
      for (int j = 0; j < width; ++j) {
        if (number<Acc> || j < count) results[j] = convert<T>(x[j]);
      }
      results.store(out, ragged_slice<1, width>{mine.start(v), 0, count});
    }
  }
}

/// `Out` is row-major.
template <class Acc, class In, class Out, class Op>
void scan_short_rows(const char* call, const In& in, const Out& out, const Op& op, const exec& on) {
  using tuning = typename scan_tuning<Acc>::short_rows;
  const auto cols = static_cast<int>(out.cols());
  const int rows = greater(tuning::warp_bytes / int{sizeof(typename Out::value_type)} / cols, 1);
  short_scan_plan plan{out.size(), small_divisor(cols), rows * cols, 0};
  for (int j = 0; j < warp_size; j += cols) plan.pattern |= 1U << j;
  const auto launch = [&]<class From, class To>(const From& from, const To& to) {
    enqueue_all(
        call, scan_short_rows_kernel<stub::arg<Acc>, stub::arg<From>, stub::arg<To>, stub::arg<Op>>,
        ceil_div(out.rows(), rows * (tuning::threads / warp_size)), tuning::threads, 0, on, from,
        to, op, plan);
  };
  if (can_flatten(in) && can_flatten(out)) launch(as_range(in), as_range(out));
  else launch(flat_view<In>{in}, flat_view<Out>{out});
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
