// A range as a single segment, for `scan_kernel`.
#pragma once

#include <gridstride/algorithm/detail/scan/kernel.cuh>
#include <gridstride/core/detail/output_checks.hpp>

namespace gridstride::detail {

/// A `continued` scan is an inclusive one that starts from the total of some earlier elements.
enum class scan_kind { inclusive, exclusive, continued };

template <class Acc, class In, class Out, class Op, scan_kind Kind>
struct range_scan {
  using accumulator = Acc;
  using cell = scan_cell_t<Acc, In, Out>;
  static constexpr int most_items = 64;
  static constexpr bool has_few_heads = true;
  static constexpr bool exclusive = Kind == scan_kind::exclusive;
  static constexpr bool seeded = Kind != scan_kind::inclusive;

  [[nodiscard]] __host__ __device__ index_t size() const { return in.size(); }
  __device__ void prefetch(index_t first, index_t last) const {
    prefetch_elements(in, first, last);
  }

  template <class Tile>
  __device__ __forceinline__ tile_segments stage(const Tile& tile, index_t first, int count) const {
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

namespace GRIDSTRIDE_DETAIL_PER_TU {

template <class Tile, scan_kind Kind, class In, class Out, class Acc, class Op>
void scan_range(const char* call, const In& in, const Out& out, const Acc& init, const Op& op,
                const exec& on) {
  require_matching_output<in_place::allowed>(call, out, in);
  run_scan<Tile>(call, range_scan<Acc, In, Out, Op, Kind>{in, out, op, init}, on);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU

}  // namespace gridstride::detail
