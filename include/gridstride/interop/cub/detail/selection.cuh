// Checking the arguments of `copy_if`, `unique` and `reduce_by_key`, and handing them to CUB.
#pragma once

#include <gridstride/algorithm/copy.cuh>
#include <gridstride/core/operators.hpp>
#include <gridstride/interop/cub/detail/engine.cuh>
#include <gridstride/interop/thrust.cuh>

#include <type_traits>

namespace gridstride::detail {

/// CUB has faster paths for pointers.
template <class V>
auto cub_iterator(const V& view) {
  if constexpr (is_span<V>) return view.data();
  else return thrust_begin(view);
}

template <class T, class V>
struct converted_element {
  __device__ T operator()(index_t i) const { return convert<T>(view[i]); }
  V view;
};

/// Reads the elements of `view` as `T`.
template <class T, class V>
auto cub_input(const V& view) {
  if constexpr (is_span<V> && std::is_same_v<T, typename V::value_type>)
    return static_cast<const T*>(view.data());
  else return thrust_begin(computed<T>(view.size(), converted_element<T, V>{view}));
}

template <class Out, class In, class... Others>
void require_room(const char* call, const Out& out, index_t* count, const In& in,
                  const Others&... others) {
  require_writable<Out>();
  require(count != nullptr, call, "the pointer for the count is null");
  require(out.size() >= in.size(), call, "the input has ", in.size(),
          " elements, and an output has room for only ", out.size());
  require_distinct_elements(call, out);
  require_disjoint(call, span(count, 1), out);
  require_disjoint(call, in, span(count, 1));
  require_disjoint(call, in, out);
  (require_disjoint(call, others, out), ...);
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

template <class In, class Out, class Keep>
void enqueue_copy_if(const char* call, const In& in, const Out& out, index_t* count, Keep keep,
                     const exec& on) {
  using T = typename In::value_type;
  const profiled_call range(call);
  require_room(call, out, count, in);
  if (in.empty()) return gridstride::fill(span(count, 1), 0, on);
  engine::copy_if(call, cub_input<T>(in), in.size(), cub_iterator(out), count,
                  typed_function<bool, T, Keep>{keep}, on);
}

template <class In, class Out>
void enqueue_unique(const char* call, const In& in, const Out& out, index_t* count,
                    const exec& on) {
  const profiled_call range(call);
  require_room(call, out, count, in);
  if (in.empty()) return gridstride::fill(span(count, 1), 0, on);
  engine::unique(call, cub_input<typename In::value_type>(in), in.size(), cub_iterator(out), count,
                 on);
}

template <class Keys, class Values, class OutKeys, class OutValues, class Op>
void enqueue_reduce_by_key(const char* call, const Keys& keys, const Values& values,
                           const OutKeys& out_keys, const OutValues& out_values, index_t* count,
                           Op op, const exec& on) {
  using T = typename Values::value_type;
  static_assert(std::is_same_v<typename Keys::value_type, typename OutKeys::value_type>,
                "gridstride: CUB compares the keys as it would write them, so both have one type");
  using accumulator = accumulator_t<T, T, typename OutValues::value_type>;
  const profiled_call range(call);
  require(keys.size() == values.size(), call, "there are ", keys.size(), " keys and ",
          values.size(), " values");
  require_room(call, out_keys, count, keys, values, out_values);
  require_room(call, out_values, count, values, keys);
  if (keys.empty()) return gridstride::fill(span(count, 1), 0, on);
  engine::reduce_by_key(call, cub_input<typename Keys::value_type>(keys),
                        cub_input<accumulator>(values), keys.size(), cub_iterator(out_keys),
                        cub_iterator(out_values), count,
                        typed_function<accumulator, accumulator, Op>{op}, on);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU

}  // namespace gridstride::detail
