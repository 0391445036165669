// Checking the arguments of the sorts, and packing strided ranges for CUB.
#pragma once

#include <gridstride/algorithm/copy.cuh>
#include <gridstride/interop/cub/detail/engine.cuh>
#include <gridstride/runtime/detail/profiler.hpp>

#include <type_traits>

namespace gridstride::detail {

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

}  // namespace gridstride::detail
