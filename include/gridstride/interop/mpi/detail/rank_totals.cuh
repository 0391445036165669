// Reducing each rank's piece, gathering the totals, and folding them in rank order.
#pragma once

#include <gridstride/algorithm/for_each.cuh>
#include <gridstride/algorithm/reduce.cuh>
#include <gridstride/algorithm/scan.cuh>
#include <gridstride/interop/mpi/detail/collective.hpp>
#include <gridstride/runtime/copy.hpp>

#include <vector>

namespace gridstride {
namespace detail {

/// Wraps an element, because `std::vector<bool>` is not contiguous.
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

/// The results of `reduction` over the pieces of the first `count` ranks, skipping empty pieces.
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
}  // namespace gridstride
