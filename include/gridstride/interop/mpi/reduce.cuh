// Reductions and scans of a range that the ranks hold in contiguous pieces, in rank order. Each
// rank folds its piece, and then folds the others' results from left to right, so all get the same
// bits.
#pragma once

#include <gridstride/algorithm/for_each.cuh>
#include <gridstride/algorithm/reduce.cuh>
#include <gridstride/algorithm/scan.cuh>
#include <gridstride/interop/mpi/detail/collective.hpp>
#include <gridstride/runtime/copy.hpp>

#include <vector>

namespace gridstride {
namespace detail {

/// A vector of these is an array, even for `bool`.
template <class Acc>
struct boxed {
  Acc value;
};

}  // namespace detail

template <class Acc>
struct is_bitwise_copyable<detail::boxed<Acc>> : std::true_type {};

namespace detail {

template <class Acc, class Op>
struct left_fold {
  __device__ void operator()(index_t /*only*/) const {
    Op fold = op;
    Acc total = parts[0].value;
    for (index_t i = 1; i < parts.size(); ++i) total = combine(fold, total, parts[i].value);
    *result = total;
  }

  span<const boxed<Acc>> parts;
  Op op;
  Acc* result;
};

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// The fold of `parts`, of which there is at least one. Only the device can call a user's operator.
template <class Acc, class Op>
Acc fold_parts(const char* call, const std::vector<Acc>& parts, Op op, const exec& on) {
  Acc total = parts[0];
  if constexpr (is_commutative<Op, Acc>) {
    for (std::size_t i = 1; i < parts.size(); ++i) total = op(total, parts[i]);
  } else if (parts.size() > 1) {
    std::vector<boxed<Acc>> boxes;
    boxes.reserve(parts.size());
    for (const Acc& part : parts) boxes.push_back({part});
    const device_buffer uploaded(boxes, exec(on.stream(), on.resource()));
    total = fetch_result<Acc>(call, on, [&](Acc* result) {
      for_each_index(1, left_fold<Acc, Op>{uploaded.span(), op, result}, on);
    });
  }
  return total;
}

/// The results of `reduction` over the pieces of the first `count` ranks, but for empty ones.
template <class Reduction, class Checks, class View, class... More>
auto totals_of_ranks(const char* call, const mpi::communicator& comm, int count,
                     const Reduction& reduction, const exec& on, Checks checks, const View& in,
                     const More&... more) {
  using Acc = typename Reduction::accumulator;
  const collective all(call, comm, on);
  const partition pieces =
      all.agree(message(type_name<typename View::value_type>(), " in ", type_name<Acc>()),
                {in.size()}, checks)[0];
  const std::vector<Acc> totals = all.gather([&] {
    if (in.empty()) return zero_bytes<Acc>();
    return fetch_result<Acc>(call, on, [&](Acc* result) {
      run_reduction<default_tile>(call, on, reduction, result, in, more...);
    });
  });

  std::vector<Acc> wanted;
  for (int rank = 0; rank < count; ++rank) {
    if (pieces[rank].size > 0) wanted.push_back(totals[static_cast<std::size_t>(rank)]);
  }
  return wanted;
}

template <class Acc, class Op>
fold_reduction<Acc, Op, false> unseeded(const Op& op) {
  return {zero_bytes<Acc>(), op};
}

/// The totals of the ranks before this one, for a scan whose arguments are checked on the way.
template <class Acc, class In, class Out, class Op>
std::vector<Acc> totals_before(const char* call, const mpi::communicator& comm, const In& in,
                               const Out& out, const Op& op, const exec& on) {
  const auto checks = [&] { require_matching_output<in_place::allowed>(call, out, in); };
  return totals_of_ranks(call, comm, comm.rank(), unseeded<Acc>(op), on, checks, in);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace detail

namespace mpi {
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
}  // namespace mpi
}  // namespace gridstride
