// Stable sorts. Numbers in `ascending` or `descending` order get CUB's radix sort, and anything
// else its merge sort. Scratch is about the size of what is sorted.
#pragma once

#include <gridstride/algorithm/copy.cuh>
#include <gridstride/interop/cub/detail/engine.cuh>
#include <gridstride/runtime/detail/profiler.hpp>

#include <concepts>
#include <limits>
#include <type_traits>

namespace gridstride {
namespace detail {

/// A strict weak order, which is not to be taken for a second range.
template <class F>
concept ordering = device_callable<F> && !device_range<F>;

struct own_index {
  __device__ index_t operator()(index_t i) const { return i; }
};

namespace GRIDSTRIDE_DETAIL_PER_TU {

template <class V>
auto scratch_copy(const V& view, const exec& on) {
  device_buffer<typename V::value_type> copied(view.size(), uninitialized,
                                               exec(on.stream(), on.resource()));
  gridstride::copy(view, copied, on);
  return copied;
}

/// Calls `change` with a span of the elements of `view`, in scratch unless they are consecutive.
template <class V, class Change>
void as_span(const V& view, const exec& on, Change change) {
  if constexpr (is_span<V> || std::is_same_v<V, no_values>) {
    change(view);
  } else {
    auto gathered = scratch_copy(view, on);
    change(gathered.span());
    gridstride::copy(gathered, view, on);
  }
}

template <class Keys, class Values, class Order>
void sort_in_place(const char* call, const Keys& keys, const Values& values, Order order,
                   const exec& on) {
  if (keys.size() < 2) return;
  const profiled_call range(call);
  as_span(keys, on, [&](auto packed_keys) {
    as_span(values, on, [&](auto packed) { engine::sort(call, packed_keys, packed, order, on); });
  });
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU

/// Requires an output with an element for each of `in`, and none in common with it.
template <class In, class Out>
void require_matching_output(const char* call, const In& in, const Out& out) {
  require_writable<Out>();
  require(in.size() == out.size(), call, "one range has ", in.size(), " elements and the other ",
          out.size());
  require_distinct_elements(call, out);
  require_disjoint(call, in, out);
}

}  // namespace detail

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
  detail::require_matching_output("sort", from, to);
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
  detail::require_matching_output(call, view_of(keys), view_of(values));
  detail::require_matching_output(call, view_of(values), view_of(keys));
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
  detail::require_matching_output(call, view_of(keys), to);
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
