// Thrust's containers and iterators in our algorithms, and our ranges and `exec` in Thrust's.
#pragma once

#include <gridstride/arch/memory.cuh>
#include <gridstride/core/range.hpp>
#include <gridstride/runtime/exec.hpp>

#include <thrust/device_ptr.h>
#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/permutation_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/type_traits/is_contiguous_iterator.h>

#include <cstddef>
#include <memory>
#include <type_traits>

#if defined(GRIDSTRIDE_EMULATE) == (THRUST_DEVICE_SYSTEM == THRUST_DEVICE_SYSTEM_CUDA)
#error "Thrust must run on CUDA, or in the emulator on a CPU: there, include gridstride before it"
#endif

namespace gridstride {
namespace detail {

#if THRUST_DEVICE_SYSTEM != THRUST_DEVICE_SYSTEM_CUDA
inline const bool thrust_memory_is_admitted = emulator::admit_host_memory();
#endif

/// A vector whose elements kernels can reach: `device_vector` and `universal_vector`.
template <class V>
concept thrust_vector =
    std::is_base_of_v<
        thrust::detail::vector_base<typename V::value_type, typename V::allocator_type>, V> &&
    !std::is_pointer_v<typename V::pointer>;

template <class V>
struct element_of {
  __device__ typename V::value_type operator()(index_t i) const { return view[i]; }
  V view;
};

struct times_stride {
  __host__ __device__ index_t operator()(index_t i) const { return i * stride; }
  index_t stride;
};

using index_iterator =
    thrust::counting_iterator<index_t, thrust::device_system_tag, thrust::use_default, index_t>;

template <class T>
thrust::device_ptr<T> iterator_over(span<T> view) {
  return thrust::device_ptr<T>(view.data());
}

template <class T>
auto iterator_over(strided_view<T> view) {
  return thrust::make_permutation_iterator(
      thrust::device_ptr<T>(view.data()),
      thrust::make_transform_iterator(index_iterator(0), times_stride{view.stride()}));
}

template <class It>
It iterator_over(iterator_view<It> view) {
  return view.iterator();
}

template <class T, class F>
auto iterator_over(computed_view<T, F> view) {
  using read = element_of<computed_view<T, F>>;
  return thrust::transform_iterator<read, index_iterator, T, T>(index_iterator(0), read{view});
}

/// Thrust's temporary storage, in stream order.
struct thrust_allocator {
  using value_type = char;

  [[nodiscard]] char* allocate(std::size_t bytes) const {
    return static_cast<char*>(resource->allocate(greater(bytes, 1), allocation_alignment, stream));
  }
  void deallocate(char* memory, std::size_t bytes) const noexcept {
    resource->deallocate(memory, greater(bytes, 1), allocation_alignment, stream);
  }

  memory_resource* resource;
  cudaStream_t stream;
#if THRUST_DEVICE_SYSTEM != THRUST_DEVICE_SYSTEM_CUDA
  std::shared_ptr<emulator::thrust_stream> order =
      std::make_shared<emulator::thrust_stream>(stream);
#endif
};

}  // namespace detail

template <detail::thrust_vector V>
struct range_traits<V> {
  using T = typename V::value_type;
  static span<T> view(V& v) { return {thrust::raw_pointer_cast(v.data()), v.size()}; }
  static span<const T> view(const V& v) { return {thrust::raw_pointer_cast(v.data()), v.size()}; }
};

/// Iterators over consecutive elements become a `span`, which has wide accesses and checks of
/// overlap.
template <device_iterator It>
  requires thrust::is_contiguous_iterator_v<It>
auto range(It first, It last) {
  static_assert(emulated || !std::is_convertible_v<typename thrust::iterator_system<It>::type,
                                                   thrust::host_system_tag>,
                "gridstride: a kernel cannot use a host container; copy it into a device_buffer");
  using pointer = decltype(thrust::raw_pointer_cast(&*first));
  return span(first == last ? pointer{} : thrust::raw_pointer_cast(&*first), last - first);
}

/// A Thrust iterator to the first element of any range.
template <detail::lasting_range R>
auto thrust_begin(R&& r) {
  return detail::iterator_over(view_of(r));
}

template <detail::lasting_range R>
auto thrust_end(R&& r) {
  return thrust_begin(r) + view_of(r).size();
}

/// A Thrust execution policy on the stream of `on`, with temporary storage from its resource. An
/// algorithm then waits only if it returns something that it must fetch from the device.
inline auto thrust_policy(const exec& on = {}) {
  const detail::thrust_allocator storage{&on.resource(), detail::explicit_stream(on.stream())};
#if THRUST_DEVICE_SYSTEM == THRUST_DEVICE_SYSTEM_CUDA
  return thrust::cuda::par_nosync(detail::thrust_allocator(storage)).on(storage.stream);
#else
  return thrust::device(detail::thrust_allocator(storage));
#endif
}

}  // namespace gridstride
