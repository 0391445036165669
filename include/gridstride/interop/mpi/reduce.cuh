// Reductions and scans of a range that the ranks hold in contiguous pieces, in rank order. Each
// rank folds its piece, and then folds the others' results from left to right, so all get the same
// bits.
#pragma once

#include <gridstride/interop/mpi/detail/rank_totals.cuh>

#include <vector>

namespace gridstride::mpi {
inline namespace GRIDSTRIDE_DETAIL_PER_TU {

/// `gridstride::reduce` of all the pieces. `init` counts once, and is the same on every rank.
template <detail::range_argument In, element Init, device_callable Op>
accumulator_t<range_value_t<In>, Init> reduce(const communicator& comm, In&& in, Init init, Op op,
                                              const exec& on = {}) {
  constexpr const char* call = "mpi::reduce";
  using Acc = accumulator_t<range_value_t<In>, Init>;
  std::vector<Acc> parts = detail::totals_of_ranks(
      call, comm, comm.size(), detail::unseeded<Acc>(op), on, [] {}, view_of(in));
  parts.insert(parts.begin(), detail::convert<Acc>(init));
  return detail::fold_parts(call, parts, op, on);
}

template <detail::summable_range In>
sum_t<range_value_t<In>> sum(const communicator& comm, In&& in, const exec& on = {}) {
  constexpr const char* call = "mpi::sum";
  using Acc = sum_t<range_value_t<In>>;
  const std::vector<Acc> parts = detail::totals_of_ranks(
      call, comm, comm.size(), detail::unseeded<Acc>(plus{}), on, [] {}, view_of(in));
  return parts.empty() ? detail::zero_bytes<Acc>() : detail::fold_parts(call, parts, plus{}, on);
}

/// `x` and `y` are split alike.
template <detail::number_range X, detail::number_range Y>
dot_t<range_value_t<X>, range_value_t<Y>> dot(const communicator& comm, X&& x, Y&& y,
                                              const exec& on = {}) {
  constexpr const char* call = "mpi::dot";
  using Acc = dot_t<range_value_t<X>, range_value_t<Y>>;
  const auto checks = [&] {
    detail::require(view_of(x).size() == view_of(y).size(), call, "x has ", view_of(x).size(),
                    " elements and y ", view_of(y).size());
  };
  const std::vector<Acc> parts = detail::totals_of_ranks(
      call, comm, comm.size(), detail::dot_reduction<Acc>{detail::unseeded<Acc>(plus{})}, on,
      checks, view_of(x), view_of(y));
  return parts.empty() ? detail::zero_bytes<Acc>() : detail::fold_parts(call, parts, plus{}, on);
}

/// Writes this rank's piece of the scan of all the pieces. It reads `in` twice.
template <detail::range_argument In, detail::range_argument Out, device_callable Op>
void inclusive_scan(const communicator& comm, In&& in, Out&& out, Op op, const exec& on = {}) {
  constexpr const char* call = "mpi::inclusive_scan";
  using Acc = accumulator_t<range_value_t<In>, range_value_t<In>, range_value_t<Out>>;
  const auto parts = detail::totals_before<Acc>(call, comm, view_of(in), view_of(out), op, on);
  if (parts.empty()) return gridstride::inclusive_scan(in, out, op, on);
  detail::scan_range<default_tile, detail::scan_kind::continued>(
      call, view_of(in), view_of(out), detail::fold_parts(call, parts, op, on), op, on);
}

template <detail::range_argument In, detail::range_argument Out, element Init, device_callable Op>
void exclusive_scan(const communicator& comm, In&& in, Out&& out, Init init, Op op,
                    const exec& on = {}) {
  constexpr const char* call = "mpi::exclusive_scan";
  using Acc = accumulator_t<range_value_t<In>, Init, range_value_t<Out>>;
  auto parts = detail::totals_before<Acc>(call, comm, view_of(in), view_of(out), op, on);
  parts.insert(parts.begin(), detail::convert<Acc>(init));
  detail::scan_range<default_tile, detail::scan_kind::exclusive>(
      call, view_of(in), view_of(out), detail::fold_parts(call, parts, op, on), op, on);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::mpi
