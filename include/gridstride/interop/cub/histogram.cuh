// Counting samples in bins of equal width.
#pragma once

#include <gridstride/algorithm/copy.cuh>
#include <gridstride/interop/cub/detail/binning.cuh>
#include <gridstride/interop/cub/detail/engine.cuh>
#include <gridstride/interop/thrust.cuh>
#include <gridstride/runtime/detail/profiler.hpp>

#include <concepts>
#include <type_traits>
#include <utility>

namespace gridstride {

inline namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Cuts `[low, high)` into as many equal bins as `counts` has elements, and counts the samples in
/// each. Other samples, and NaN, are left out. Integer samples with integer bounds are binned
/// exactly, and all others in `double`. `counts` is contiguous, of 32- or 64-bit integers.
///
/// Throws `argument_error` unless there are 1 to 2^20 bins, the bounds are finite and ascend, a
/// count can hold the number of samples, and `counts` does not overlap `in`.
template <detail::range_argument In, detail::range_argument Counts, class Low, class High>
  requires detail::real_number<range_value_t<In>> && detail::contiguous_range<Counts> &&
           std::integral<range_value_t<Counts>> && (sizeof(range_value_t<Counts>) >= 4) &&
           std::is_arithmetic_v<Low> && std::is_arithmetic_v<High>
void histogram(In&& in, Counts&& counts, Low low, High high, const exec& on = {}) {
  constexpr const char* call = "histogram";
  using Count = range_value_t<Counts>;
  const detail::profiled_call range(call);
  const auto samples = view_of(in);
  const auto out = view_of(counts);
  detail::require_writable<view_t<Counts>>();
  detail::require(out.size() >= 1 && out.size() <= detail::max_bins, call, "there are ", out.size(),
                  " bins, and must be 1 to ", detail::max_bins);
  detail::require(std::in_range<Count>(samples.size()), call, samples.size(),
                  " samples could overflow a ", sizeof(Count), "-byte count");
  detail::require_disjoint(call, samples, out);

  const auto bins =
      computed<float>(samples.size(), detail::binned(call, samples, out.size(), low, high));
  if (bins.empty()) return gridstride::fill(out, 0, on);
  detail::engine::count_bins(call, thrust_begin(bins), bins.size(), out, on);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride
