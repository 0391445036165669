// Algorithms that write some number of results, in order, and say how many.
//
// Each comes twice. The plain form waits for its stream and returns the number. The `_into` form
// only enqueues, and writes it to memory that a kernel can reach. Both throw `argument_error` if an
// output is shorter than the input, since all of it may be needed, or overlaps another argument.
#pragma once

#include <gridstride/interop/cub/detail/selection.cuh>
#include <gridstride/runtime/detail/pinned_result.hpp>

namespace gridstride {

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
