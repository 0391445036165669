// Algorithms that write some number of results, in order, and say how many.
//
// Each comes twice. The plain form waits for its stream and returns the number. The `_into` form
// only enqueues, and writes it to memory that a kernel can reach. Both throw `argument_error` if an
// output is shorter than the input, since all of it may be needed, or overlaps another argument.
#pragma once

#include <gridstride/algorithm/copy.cuh>
#include <gridstride/core/operators.hpp>
#include <gridstride/interop/cub/detail/engine.cuh>
#include <gridstride/interop/thrust.cuh>
#include <gridstride/runtime/detail/pinned_result.hpp>

namespace gridstride {
namespace detail {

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
}  // namespace detail

inline namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Copies the elements for which `keep` is true to the start of `out`.
template <detail::range_argument In, detail::range_argument Out, device_callable Keep>
index_t copy_if(In&& in, Out&& out, Keep keep, const exec& on = {}) {
  return detail::fetch_result<index_t>("copy_if", on, [&](index_t* count) {
    detail::enqueue_copy_if("copy_if", view_of(in), view_of(out), count, keep, on);
  });
}

template <detail::range_argument In, detail::range_argument Out, device_callable Keep>
void copy_if_into(In&& in, Out&& out, index_t* count, Keep keep, const exec& on = {}) {
  detail::enqueue_copy_if("copy_if_into", view_of(in), view_of(out), count, keep, on);
}

/// Copies the first of each run of elements that are `==` to the start of `out`.
template <detail::range_argument In, detail::range_argument Out>
index_t unique(In&& in, Out&& out, const exec& on = {}) {
  return detail::fetch_result<index_t>("unique", on, [&](index_t* count) {
    detail::enqueue_unique("unique", view_of(in), view_of(out), count, on);
  });
}

template <detail::range_argument In, detail::range_argument Out>
void unique_into(In&& in, Out&& out, index_t* count, const exec& on = {}) {
  detail::enqueue_unique("unique_into", view_of(in), view_of(out), count, on);
}

/// For each run of keys that are `==`, writes its key and the fold of its values with the
/// associative `op`, in `accumulator_t`. A float sum may differ from run to run.
template <detail::range_argument Keys, detail::range_argument Values,
          detail::range_argument OutKeys, detail::range_argument OutValues, device_callable Op>
index_t reduce_by_key(Keys&& keys, Values&& values, OutKeys&& out_keys, OutValues&& out_values,
                      Op op, const exec& on = {}) {
  return detail::fetch_result<index_t>("reduce_by_key", on, [&](index_t* count) {
    detail::enqueue_reduce_by_key("reduce_by_key", view_of(keys), view_of(values),
                                  view_of(out_keys), view_of(out_values), count, op, on);
  });
}

template <detail::range_argument Keys, detail::range_argument Values,
          detail::range_argument OutKeys, detail::range_argument OutValues, device_callable Op>
void reduce_by_key_into(Keys&& keys, Values&& values, OutKeys&& out_keys, OutValues&& out_values,
                        index_t* count, Op op, const exec& on = {}) {
  detail::enqueue_reduce_by_key("reduce_by_key_into", view_of(keys), view_of(values),
                                view_of(out_keys), view_of(out_values), count, op, on);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride
