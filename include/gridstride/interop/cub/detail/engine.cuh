// The calls to CUB. Their arguments have been checked, and are not empty.
#pragma once

#include <gridstride/interop/cub/detail/functors.cuh>
#include <gridstride/runtime/detail/allocation.hpp>
#include <gridstride/runtime/detail/enqueue.cuh>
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

// CUB uses programmatic dependent launch in its merge sort from 2.8, and in its histogram from 3.2.
// Until 3.3.4 it asks for that even when the kernel was compiled for a GPU that cannot wait, and
// until 3.0.3 the merge kernel reads before it waits. CUB has no switch for this, but it calls
// `cudaLaunchKernelEx` unqualified. Argument-dependent lookup therefore finds this better match for
// the kernels that take one of our functors, and for no others.
#if CUB_VERSION < 300304
namespace for_cub {

template <class Kernel, class... Arguments>
cudaError_t cudaLaunchKernelEx(cudaLaunchConfig_t* config, Kernel kernel,
                               const Arguments&... arguments) {
  for (unsigned i = 0; i < config->numAttrs; ++i) {
    cudaLaunchAttribute& attribute = config->attrs[i];
    if (attribute.id == cudaLaunchAttributeProgrammaticStreamSerialization)
      attribute.val.programmaticStreamSerializationAllowed = 0;
  }
  return ::cudaLaunchKernelEx(config, kernel, arguments...);
}

}  // namespace for_cub
#endif

namespace engine {

/// The most elements that one selection may have. Before 2.8, CUB counts them in an `int`.
/// Until 3.3 it cuts them into runs of INT_MAX, whose last tile can overflow its output index.
constexpr index_t max_selection = CUB_VERSION >= 300300 ? max_index : INT_MAX - (1 << 20);
using selection_size = std::conditional_t<CUB_VERSION >= 200800, index_t, int>;

template <int FirstVersion>
__global__ void wait_for_cub_kernel() {
  begin_kernel();
}

/// From `FirstVersion` of CUB, enqueues an empty kernel, so that the next one cannot overlap the
/// one before. The last kernels of CUB's sorts and histogram let their successor start early, and a
/// foreign successor may not know that it has to wait.
template <int FirstVersion>
void hold_back_next_kernel(const char* call, const exec& on) {
  if constexpr (CUB_VERSION >= FirstVersion)
    enqueue(call, wait_for_cub_kernel<FirstVersion>, 1, 1, 0, on);
}

/// CUB's two calls: `run(storage, bytes, stream)` first only says how much storage it needs.
///
/// From 3.1 to 3.4, ReduceByKey writes 8 bytes just past its last temporary. They land in the 255
/// bytes that CUB adds in order to align the storage, because ours is aligned already.
template <class Run>
void with_storage(const char* call, const exec& on, Run run) {
  static_assert(allocation_alignment % 256 == 0);
  cudaStream_t stream = explicit_stream(on.stream());
  std::size_t bytes = 0;
  check_in(run(nullptr, bytes, stream), call);
  const allocation storage = scratch(greater(bytes, 1), on);
  check_in(run(storage.data(), bytes, stream), call);
}

template <class Run>
void run_merge_sort(const char* call, const exec& on, Run run) {
  with_storage(call, on, run);
  hold_back_next_kernel<200800>(call, on);
}

/// Also passes `n` to `run`, in 32 bits if it fits, since a radix sort is then faster.
template <class Run>
void run_radix_sort(const char* call, index_t n, const exec& on, Run run) {
  with_storage(call, on, [&](void* storage, std::size_t& bytes, cudaStream_t stream) {
    return n <= INT_MAX ? run(storage, bytes, stream, static_cast<std::uint32_t>(n))
                        : run(storage, bytes, stream, static_cast<std::uint64_t>(n));
  });
  hold_back_next_kernel<300500>(call, on);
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
    run_radix_sort(
        call, keys.size(), on, [&](void* storage, std::size_t& bytes, cudaStream_t stream, auto n) {
          return radix_sort_keys<Order>(storage, bytes, buffer.pair(), n, 0, key_bits<Key>, stream);
        });
    buffer.bring_home(call, on);
  } else {
    run_merge_sort(call, on, [&](void* storage, std::size_t& bytes, cudaStream_t stream) {
      return cub::DeviceMergeSort::StableSortKeys(storage, bytes, keys.data(), keys.size(),
                                                  for_cub::typed_function<bool, Key, Order>{order},
                                                  stream);
    });
  }
}

template <class Key, class Value, class Order>
void sort(const char* call, span<Key> keys, span<Value> values, Order order, const exec& on) {
  if constexpr (radix_sortable<Key, Order>) {
    double_buffer key_buffer(keys, on);
    double_buffer value_buffer(values, on);
    run_radix_sort(
        call, keys.size(), on, [&](void* storage, std::size_t& bytes, cudaStream_t stream, auto n) {
          return radix_sort_pairs<Order>(storage, bytes, key_buffer.pair(), value_buffer.pair(), n,
                                         0, key_bits<Key>, stream);
        });
    key_buffer.bring_home(call, on);
    value_buffer.bring_home(call, on);
  } else {
    run_merge_sort(call, on, [&](void* storage, std::size_t& bytes, cudaStream_t stream) {
      return cub::DeviceMergeSort::StableSortPairs(
          storage, bytes, keys.data(), values.data(), keys.size(),
          for_cub::typed_function<bool, Key, Order>{order}, stream);
    });
  }
}

template <class Key, class Order>
  requires radix_sortable<Key, Order>
void sort_copy(const char* call, span<const Key> in, span<Key> out, Order /*order*/,
               const exec& on) {
  run_radix_sort(call, in.size(), on,
                 [&](void* storage, std::size_t& bytes, cudaStream_t stream, auto n) {
                   return radix_sort_keys<Order>(storage, bytes, in.data(), out.data(), n, 0,
                                                 key_bits<Key>, stream);
                 });
}

template <class In, class Out, class Keep>
void copy_if(const char* call, In in, index_t n, Out out, index_t* count, Keep keep,
             const exec& on) {
  with_storage(call, on, [&](void* storage, std::size_t& bytes, cudaStream_t stream) {
    return cub::DeviceSelect::If(storage, bytes, in, out, count, static_cast<selection_size>(n),
                                 keep, stream);
  });
}

template <class In, class Flags, class Out>
void copy_flagged(const char* call, In in, Flags flags, index_t n, Out out, index_t* count,
                  const exec& on) {
  with_storage(call, on, [&](void* storage, std::size_t& bytes, cudaStream_t stream) {
    return cub::DeviceSelect::Flagged(storage, bytes, in, flags, out, count,
                                      static_cast<selection_size>(n), stream);
  });
}

template <class In, class Out>
void unique(const char* call, In in, index_t n, Out out, index_t* count, const exec& on) {
  with_storage(call, on, [&](void* storage, std::size_t& bytes, cudaStream_t stream) {
    return cub::DeviceSelect::Unique(storage, bytes, in, out, count, static_cast<selection_size>(n),
                                     stream);
  });
}

template <class Keys, class Values, class OutKeys, class OutValues, class Op>
void reduce_by_key(const char* call, Keys keys, Values values, index_t n, OutKeys out_keys,
                   OutValues out_values, index_t* count, Op op, const exec& on) {
  with_storage(call, on, [&](void* storage, std::size_t& bytes, cudaStream_t stream) {
    return cub::DeviceReduce::ReduceByKey(storage, bytes, keys, out_keys, values, out_values, count,
                                          op, n, stream);
  });
}

/// `bins` gives each sample's bin as a float, or -1.
template <class Bins, class Count>
void count_bins(const char* call, Bins bins, index_t n, span<Count> counts, const exec& on) {
  // The kernel that clears the counts takes no functor of ours, so it is still launched early.
  if constexpr (CUB_VERSION < 300304) hold_back_next_kernel<300200>(call, on);
  using atomic = std::conditional_t<sizeof(Count) == 4, unsigned, unsigned long long>;
  with_storage(call, on, [&](void* storage, std::size_t& bytes, cudaStream_t stream) {
    return cub::DeviceHistogram::HistogramEven(
        storage, bytes, bins, reinterpret_cast<atomic*>(counts.data()),
        static_cast<int>(counts.size() + 1), 0.0F, static_cast<float>(counts.size()), n, stream);
  });
  hold_back_next_kernel<300200>(call, on);
}

}  // namespace engine
}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail

#endif
