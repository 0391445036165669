// Scans of a range: one pass, under 1 MiB of scratch, and the same bits every time.
#pragma once

#include <gridstride/algorithm/detail/scan/kernel.cuh>
#include <gridstride/core/detail/overlap.hpp>
#include <gridstride/core/operators.hpp>
#include <gridstride/core/range.hpp>

namespace gridstride {
namespace detail {

/// A `continued` scan is an inclusive one that starts from the total of some earlier elements.
enum class scan_kind { inclusive, exclusive, continued };

template <class Acc, class In, class Out, class Op, scan_kind Kind>
struct range_scan {
  using accumulator = Acc;
  static constexpr bool exclusive = Kind == scan_kind::exclusive;
  static constexpr bool seeded = Kind != scan_kind::inclusive;

  [[nodiscard]] __host__ __device__ index_t size() const { return in.size(); }

  template <class Tile>
  __device__ __forceinline__ scan_place stage(const Tile& tile, index_t first, int count) const {
    tile.load(in, first, count);
    return {0, 0};
  }

  template <class Tile>
  __device__ __forceinline__ void finish(const Tile& tile, index_t first, int count) const {
    tile.store(out, first, count);
  }

  In in;
  Out out;
  Op op;
  Acc init;  // if `seeded`
};

template <class In, class Out>
void require_scannable_range(const char* call, const In& in, const Out& out) {
  require_writable<Out>();
  require(in.size() == out.size(), call, "the input has ", in.size(), " elements and the output ",
          out.size());
  require_distinct_elements(call, out);
  require_disjoint_or_in_place(call, in, out);
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

template <class Tile, scan_kind Kind, class In, class Out, class Acc, class Op>
void scan_range(const char* call, const In& in, const Out& out, const Acc& init, const Op& op,
                const exec& on) {
  require_scannable_range(call, in, out);
  run_scan<Tile>(call, range_scan<Acc, In, Out, Op, Kind>{in, out, op, init}, on);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace detail

inline namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Sets `out[i]` to the fold of `in[0]` to `in[i]`, in `accumulator_t`. `op` need only be
/// associative. `out` may be exactly `in`. Throws `argument_error` if their sizes differ or they
/// otherwise overlap.
template <tile_shape Tile = default_tile, detail::range_argument In, detail::range_argument Out,
          device_callable Op>
void inclusive_scan(In&& in, Out&& out, Op op, const exec& on = {}) {
  using accumulator = accumulator_t<range_value_t<In>, range_value_t<In>, range_value_t<Out>>;
  detail::scan_range<Tile, detail::scan_kind::inclusive>(
      "inclusive_scan", view_of(in), view_of(out), detail::zero_bytes<accumulator>(), op, on);
}

/// The same with the fold of `init` and the elements before `in[i]`.
template <tile_shape Tile = default_tile, detail::range_argument In, detail::range_argument Out,
          element Init, device_callable Op>
void exclusive_scan(In&& in, Out&& out, Init init, Op op, const exec& on = {}) {
  using accumulator = accumulator_t<range_value_t<In>, Init, range_value_t<Out>>;
  detail::scan_range<Tile, detail::scan_kind::exclusive>(
      "exclusive_scan", view_of(in), view_of(out), detail::convert<accumulator>(init), op, on);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride
