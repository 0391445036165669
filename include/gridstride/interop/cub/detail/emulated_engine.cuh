// What engine.cuh asks of CUB, on Thrust's CPU back end. CUB itself has no build for a CPU.
#pragma once

#include <gridstride/core/span.hpp>
#include <gridstride/interop/cub/detail/functors.cuh>
#include <gridstride/runtime/exec.hpp>

#include <thrust/copy.h>
#include <thrust/execution_policy.h>
#include <thrust/fill.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>
#include <thrust/unique.h>

#include <climits>

namespace gridstride::detail::engine {

/// As with the oldest CUB, so that the emulator compiles the code for longer inputs too.
constexpr index_t max_selection = INT_MAX - (1 << 20);

/// Takes its turn on the stream, or its place in a graph, as a kernel would.
template <class Work>
void enqueue_on_host(const char* call, const exec& on, Work work) {
  check_in(emulator::serve("CUB", [&] { emulator::submit(on.stream(), work); }), call);
}

template <class Key, class Values, class Order>
void sort(const char* call, span<Key> keys, Values values, Order order, const exec& on) {
  enqueue_on_host(call, on, [=] {
    Key* const first = keys.data();
    if constexpr (std::is_same_v<Values, no_values>)
      thrust::stable_sort(thrust::device, first, first + keys.size(), order);
    else
      thrust::stable_sort_by_key(thrust::device, first, first + keys.size(), values.data(), order);
  });
}

template <class Key, class Order>
void sort_copy(const char* call, span<const Key> in, span<Key> out, Order order, const exec& on) {
  enqueue_on_host(call, on,
                  [=] { thrust::copy_n(thrust::device, in.data(), in.size(), out.data()); });
  engine::sort(call, out, no_values{}, order, on);
}

template <class In, class Out, class Keep>
void copy_if(const char* call, In in, index_t n, Out out, index_t* count, Keep keep,
             const exec& on) {
  enqueue_on_host(call, on,
                  [=] { *count = thrust::copy_if(thrust::device, in, in + n, out, keep) - out; });
}

template <class In, class Flags, class Out>
void copy_flagged(const char* call, In in, Flags flags, index_t n, Out out, index_t* count,
                  const exec& on) {
  const auto is_set = [](bool flag) { return flag; };
  enqueue_on_host(call, on, [=] {
    *count = thrust::copy_if(thrust::device, in, in + n, flags, out, is_set) - out;
  });
}

template <class In, class Out>
void unique(const char* call, In in, index_t n, Out out, index_t* count, const exec& on) {
  enqueue_on_host(call, on,
                  [=] { *count = thrust::unique_copy(thrust::device, in, in + n, out) - out; });
}

template <class Keys, class Values, class OutKeys, class OutValues, class Op>
void reduce_by_key(const char* call, Keys keys, Values values, index_t n, OutKeys out_keys,
                   OutValues out_values, index_t* count, Op op, const exec& on) {
  const auto equal = [](const auto& a, const auto& b) { return a == b; };
  enqueue_on_host(call, on, [=] {
    *count = thrust::reduce_by_key(thrust::device, keys, keys + n, values, out_keys, out_values,
                                   equal, op)
                 .first -
             out_keys;
  });
}

template <class Bins, class Count>
void count_bins(const char* call, Bins bins, index_t n, span<Count> counts, const exec& on) {
  enqueue_on_host(call, on, [=] {
    thrust::fill_n(thrust::device, counts.data(), counts.size(), 0);
    for (index_t i = 0; i < n; ++i) {
      if (const float bin = bins[i]; bin >= 0) ++counts[static_cast<index_t>(bin)];
    }
  });
}

}  // namespace gridstride::detail::engine
