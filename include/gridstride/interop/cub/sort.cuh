// Stable sorts. Numbers in `ascending` or `descending` order get CUB's radix sort, and anything
// else its merge sort. Scratch is about the size of what is sorted.
#pragma once

#include <gridstride/algorithm/copy.cuh>
#include <gridstride/core/detail/output_checks.hpp>
#include <gridstride/interop/cub/detail/sorting.cuh>
#include <gridstride/runtime/detail/profiler.hpp>

#include <concepts>
#include <limits>
#include <type_traits>

namespace gridstride {

inline namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Sorts `keys` in place.
template <detail::range_argument Keys, detail::ordering Order>
void sort(Keys&& keys, Order order, const exec& on = {}) {
  detail::require_writable<view_t<Keys>>();
  detail::require_distinct_elements("sort", view_of(keys));
  detail::sort_in_place("sort", view_of(keys), detail::no_values{}, order, on);
}

template <detail::range_argument Keys>
void sort(Keys&& keys, const exec& on = {}) {
  gridstride::sort(keys, ascending{}, on);
}

/// Sorts the elements of `in` into `out`. Throws `argument_error` if their sizes differ or they
/// overlap.
template <detail::range_argument In, detail::range_argument Out, detail::ordering Order>
void sort(In&& in, Out&& out, Order order, const exec& on = {}) {
  using Key = range_value_t<Out>;
  const auto from = view_of(in);
  const auto to = view_of(out);
  detail::require_matching_output<detail::in_place::refused>("sort", to, from);
  const detail::profiled_call range("sort");
  if constexpr (std::convertible_to<view_t<In>, span<const Key>> && detail::is_span<view_t<Out>> &&
                detail::radix_sortable<Key, Order>) {
    if (!to.empty()) detail::engine::sort_copy<Key>("sort", from, to, order, on);
  } else {
    gridstride::copy(from, to, on);
    detail::sort_in_place("sort", to, detail::no_values{}, order, on);
  }
}

template <detail::range_argument In, detail::range_argument Out>
void sort(In&& in, Out&& out, const exec& on = {}) {
  gridstride::sort(in, out, ascending{}, on);
}

/// Sorts `keys` in place, and moves `values` with them. Throws `argument_error` if their sizes
/// differ or they overlap.
template <detail::range_argument Keys, detail::range_argument Values, detail::ordering Order>
void sort_by_key(Keys&& keys, Values&& values, Order order, const exec& on = {}) {
  constexpr const char* call = "sort_by_key";
  detail::require_matching_output<detail::in_place::refused>(call, view_of(values), view_of(keys));
  detail::require_matching_output<detail::in_place::refused>(call, view_of(keys), view_of(values));
  detail::sort_in_place(call, view_of(keys), view_of(values), order, on);
}

template <detail::range_argument Keys, detail::range_argument Values>
void sort_by_key(Keys&& keys, Values&& values, const exec& on = {}) {
  gridstride::sort_by_key(keys, values, ascending{}, on);
}

/// Writes the positions of the keys in their sorted order, and leaves the keys as they are. Throws
/// `argument_error` if the sizes differ, they overlap, or a position does not fit an index.
template <detail::range_argument Keys, detail::range_argument Indices, detail::ordering Order>
  requires std::integral<range_value_t<Indices>>
void argsort(Keys&& keys, Indices&& indices, Order order, const exec& on = {}) {
  constexpr const char* call = "argsort";
  using Index = range_value_t<Indices>;
  const auto to = view_of(indices);
  detail::require_matching_output<detail::in_place::refused>(call, to, view_of(keys));
  detail::require(std::cmp_less_equal(to.size() - 1, +std::numeric_limits<Index>::max()), call,
                  to.size(), " positions do not fit in ", sizeof(Index), "-byte indices");
  const detail::profiled_call range(call);
  auto sorted = detail::scratch_copy(view_of(keys), on);
  gridstride::copy(computed<index_t>(to.size(), detail::own_index{}), to, on);
  detail::sort_in_place(call, sorted.span(), to, order, on);
}

template <detail::range_argument Keys, detail::range_argument Indices>
  requires std::integral<range_value_t<Indices>>
void argsort(Keys&& keys, Indices&& indices, const exec& on = {}) {
  gridstride::argsort(keys, indices, ascending{}, on);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride
