// The calls to CUB. Their arguments have been checked, and are not empty.
#pragma once

#include <gridstride/interop/cub/order.cuh>
#include <gridstride/runtime/detail/allocation.hpp>
#include <gridstride/runtime/detail/transfer.hpp>

#ifdef GRIDSTRIDE_EMULATE
#include <gridstride/interop/cub/detail/emulated_engine.cuh>
#else

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_select.cuh>

#include <climits>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace gridstride::detail {
namespace GRIDSTRIDE_DETAIL_PER_TU {
namespace engine {

/// CUB's two calls: `run(storage, bytes)` first only says how much storage it needs.
template <class Run>
void with_storage(const char* call, const exec& on, Run run) {
  std::size_t bytes = 0;
  check_in(run(nullptr, bytes), call);
  const allocation storage = scratch(greater(bytes, 1), on);
  check_in(run(storage.data(), bytes), call);
}

/// A radix sort is faster with 32-bit offsets.
template <class Run>
void with_storage_and_size(const char* call, index_t n, const exec& on, Run run) {
  with_storage(call, on, [&](void* storage, std::size_t& bytes) {
    return n <= INT_MAX ? run(storage, bytes, static_cast<std::uint32_t>(n))
                        : run(storage, bytes, static_cast<std::uint64_t>(n));
  });
}

inline auto selection_size([[maybe_unused]] const char* call, index_t n) {
#if CUB_VERSION >= 200800
  return n;
#else
  require(n <= INT_MAX, call, n, " elements need CUB 2.8, as in CUDA 12.9");
  return static_cast<int>(n);
#endif
}

/// A radix sort's second buffer, from which the result is copied if it ends there.
template <class T>
class double_buffer {
 public:
  double_buffer(span<T> home, const exec& on)
      : home_(home),
        spare_(scratch(bytes_of<T>(home.size()), on)),
        pair_(home.data(), static_cast<T*>(spare_.data())) {}

  cub::DoubleBuffer<T>& pair() { return pair_; }

  void bring_home(const char* call, const exec& on) {
    if (pair_.Current() != home_.data())
      enqueue_copy(call, {home_.data(), pair_.Current(), spare_.bytes()}, on);
  }

 private:
  span<T> home_;
  allocation spare_;
  cub::DoubleBuffer<T> pair_;
};

template <class Order, class... Arguments>
cudaError_t radix_sort_keys(Arguments&&... arguments) {
  if constexpr (std::is_same_v<Order, ascending>)
    return cub::DeviceRadixSort::SortKeys(arguments...);
  else return cub::DeviceRadixSort::SortKeysDescending(arguments...);
}

template <class Order, class... Arguments>
cudaError_t radix_sort_pairs(Arguments&&... arguments) {
  if constexpr (std::is_same_v<Order, ascending>)
    return cub::DeviceRadixSort::SortPairs(arguments...);
  else return cub::DeviceRadixSort::SortPairsDescending(arguments...);
}

template <class Key>
inline constexpr int key_bits = 8 * sizeof(Key);

template <class Key, class Order>
void sort(const char* call, span<Key> keys, no_values /*values*/, Order order, const exec& on) {
  if constexpr (radix_sortable<Key, Order>) {
    double_buffer buffer(keys, on);
    with_storage_and_size(call, keys.size(), on, [&](void* storage, std::size_t& bytes, auto n) {
      return radix_sort_keys<Order>(storage, bytes, buffer.pair(), n, 0, key_bits<Key>,
                                    on.stream());
    });
    buffer.bring_home(call, on);
  } else {
    with_storage(call, on, [&](void* storage, std::size_t& bytes) {
      return cub::DeviceMergeSort::StableSortKeys(storage, bytes, keys.data(), keys.size(),
                                                  typed_function<bool, Key, Order>{order},
                                                  on.stream());
    });
  }
}

template <class Key, class Value, class Order>
void sort(const char* call, span<Key> keys, span<Value> values, Order order, const exec& on) {
  if constexpr (radix_sortable<Key, Order>) {
    double_buffer key_buffer(keys, on);
    double_buffer value_buffer(values, on);
    with_storage_and_size(call, keys.size(), on, [&](void* storage, std::size_t& bytes, auto n) {
      return radix_sort_pairs<Order>(storage, bytes, key_buffer.pair(), value_buffer.pair(), n, 0,
                                     key_bits<Key>, on.stream());
    });
    key_buffer.bring_home(call, on);
    value_buffer.bring_home(call, on);
  } else {
    with_storage(call, on, [&](void* storage, std::size_t& bytes) {
      return cub::DeviceMergeSort::StableSortPairs(
          storage, bytes, keys.data(), values.data(), keys.size(),
          typed_function<bool, Key, Order>{order}, on.stream());
    });
  }
}

template <class Key, class Order>
  requires radix_sortable<Key, Order>
void sort_copy(const char* call, span<const Key> in, span<Key> out, Order /*order*/,
               const exec& on) {
  with_storage_and_size(call, in.size(), on, [&](void* storage, std::size_t& bytes, auto n) {
    return radix_sort_keys<Order>(storage, bytes, in.data(), out.data(), n, 0, key_bits<Key>,
                                  on.stream());
  });
}

template <class In, class Out, class Keep>
void copy_if(const char* call, In in, index_t n, Out out, index_t* count, Keep keep,
             const exec& on) {
  with_storage(call, on, [&](void* storage, std::size_t& bytes) {
    return cub::DeviceSelect::If(storage, bytes, in, out, count, selection_size(call, n), keep,
                                 on.stream());
  });
}

template <class In, class Out>
void unique(const char* call, In in, index_t n, Out out, index_t* count, const exec& on) {
  with_storage(call, on, [&](void* storage, std::size_t& bytes) {
    return cub::DeviceSelect::Unique(storage, bytes, in, out, count, selection_size(call, n),
                                     on.stream());
  });
}

template <class Keys, class Values, class OutKeys, class OutValues, class Op>
void reduce_by_key(const char* call, Keys keys, Values values, index_t n, OutKeys out_keys,
                   OutValues out_values, index_t* count, Op op, const exec& on) {
  with_storage(call, on, [&](void* storage, std::size_t& bytes) {
    return cub::DeviceReduce::ReduceByKey(storage, bytes, keys, out_keys, values, out_values, count,
                                          op, n, on.stream());
  });
}

/// `bins` gives each sample's bin as a float, or -1.
template <class Bins, class Count>
void count_bins(const char* call, Bins bins, index_t n, span<Count> counts, const exec& on) {
  using atomic = std::conditional_t<sizeof(Count) == 4, unsigned, unsigned long long>;
  with_storage(call, on, [&](void* storage, std::size_t& bytes) {
    return cub::DeviceHistogram::HistogramEven(storage, bytes, bins,
                                               reinterpret_cast<atomic*>(counts.data()),
                                               static_cast<int>(counts.size() + 1), 0.0F,
                                               static_cast<float>(counts.size()), n, on.stream());
  });
}

}  // namespace engine
}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail

#endif
