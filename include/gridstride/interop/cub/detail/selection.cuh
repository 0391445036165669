// Checking the arguments of `copy_if`, `unique` and `reduce_by_key`, and handing them to CUB.
#pragma once

#include <gridstride/algorithm/copy.cuh>
#include <gridstride/algorithm/for_each.cuh>
#include <gridstride/core/operators.hpp>
#include <gridstride/interop/cub/detail/engine.cuh>
#include <gridstride/interop/thrust.cuh>

#include <thrust/iterator/transform_output_iterator.h>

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

template <class To>
struct convert_to {
  template <class From>
  __host__ __device__ To operator()(const From& x) const {
    return convert<To>(x);
  }
};

/// Writes values of `T` to `view`. CUB would cast a float to an integer, which does not saturate.
template <class T, class V>
auto cub_output(const V& view) {
  using To = typename V::value_type;
  if constexpr (std::is_floating_point_v<scalar_t<T>> && std::is_integral_v<To>)
    return thrust::make_transform_output_iterator(cub_iterator(view), convert_to<To>{});
  else return cub_iterator(view);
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

/// Appends what was selected from one chunk, less its first `skipped` elements, to `out`.
template <class T, class Out>
struct append_chunk {
  __device__ void operator()(index_t i) const {
    const index_t kept = *selected_count - skipped;
    if (i < kept) out[*total_before + i] = selected[skipped + i];
    if (i == 0) *total_after = *total_before + kept;
  }

  const T* selected;
  const index_t* selected_count;
  index_t skipped;
  Out out;
  const index_t* total_before;
  index_t* total_after;
};

/// A selection of any length, made `chunk` elements at a time and with no wait on the host.
/// `select(first, size, to, count)` selects from one chunk. Each chunk after the first also starts
/// with the last `overlap` elements of the one before, which `select` must keep.
template <class T, class Out, class Select>
void select_in_chunks(index_t n, index_t chunk, index_t overlap, Out out, index_t* count,
                      Select select, const exec& on) {
  const exec in_order(on.stream(), on.resource());
  const index_t chunks = ceil_div(n, chunk);
  const allocation selected = scratch(bytes_of<T>(chunk + overlap), on);
  device_buffer<index_t> selected_count(1, uninitialized, in_order);
  device_buffer<index_t> totals(chunks, in_order);
  T* const to = static_cast<T*>(selected.data());
  for (index_t i = 0; i < chunks; ++i) {
    const index_t size = lesser(chunk, n - i * chunk);
    const index_t skipped = i == 0 ? 0 : overlap;
    select(i * chunk - skipped, size + skipped, to, selected_count.data());
    index_t* const total = totals.data() + i;
    for_each_index(size,
                   append_chunk<T, Out>{to, selected_count.data(), skipped, out, total,
                                        i + 1 < chunks ? total + 1 : count},
                   on);
  }
}

/// Makes the selection in one call if this version of CUB can, and otherwise in chunks.
template <class T, class Out, class Select>
void run_selection(index_t n, index_t overlap, Out out, index_t* count, Select select,
                   const exec& on) {
  if constexpr (engine::max_selection < max_index) {
    constexpr index_t chunk_bytes = 256 << 20;
    if (n > engine::max_selection)
      return select_in_chunks<T>(n, chunk_bytes / index_t{sizeof(T)}, overlap, out, count, select,
                                 on);
  }
  select(0, n, out, count);
}

/// Whether element `i` differs from the one before it.
template <class V>
struct starts_run {
  __device__ bool operator()(index_t i) const {
    using T = typename V::value_type;
    return i == 0 || !(T(view[first + i - 1]) == T(view[first + i]));
  }

  V view;
  index_t first;
};

template <class In, class Out, class Keep>
void enqueue_copy_if(const char* call, const In& in, const Out& out, index_t* count, Keep keep,
                     const exec& on) {
  using T = typename In::value_type;
  const profiled_call range(call);
  require_room(call, out, count, in);
  if (in.empty()) return gridstride::fill(span(count, 1), 0, on);
  const auto select = [&](index_t first, index_t size, auto to, index_t* selected) {
    engine::copy_if(call, cub_input<T>(in) + first, size, to, selected,
                    for_cub::typed_function<bool, T, Keep>{keep}, on);
  };
  run_selection<T>(in.size(), 0, cub_output<T>(out), count, select, on);
}

template <class In, class Out>
void enqueue_unique(const char* call, const In& in, const Out& out, index_t* count,
                    const exec& on) {
  using T = typename In::value_type;
  const profiled_call range(call);
  require_room(call, out, count, in);
  if (in.empty()) return gridstride::fill(span(count, 1), 0, on);
  const auto select = [&](index_t first, index_t size, auto to, index_t* selected) {
    if constexpr (number<T>) {
      engine::unique(call, cub_input<T>(in) + first, size, to, selected, on);
    } else {
      // Before 3.2, CUB also calls `==` on the unset elements that pad its last tile, and a user's
      // operator may follow a pointer in them.
      const auto flags = computed<bool>(size, starts_run<In>{in, first});
      engine::copy_flagged(call, cub_input<T>(in) + first, thrust_begin(flags), size, to, selected,
                           on);
    }
  };
  run_selection<T>(in.size(), 1, cub_output<T>(out), count, select, on);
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
                        cub_output<accumulator>(out_values), count,
                        for_cub::typed_function<accumulator, accumulator, Op>{op}, on);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU

}  // namespace gridstride::detail
