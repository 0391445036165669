// A typed array that owns page-locked host memory.
#pragma once

#include <gridstride/runtime/detail/dual_array.hpp>

#include <cstddef>
#include <type_traits>

namespace gridstride {
namespace detail {

struct pinned_memory {
  static constexpr const char* name = "pinned_buffer";
  static cudaError_t allocate(void** memory, std::size_t bytes) {
    return cudaHostAlloc(memory, bytes, cudaHostAllocPortable | cudaHostAllocMapped);
  }
  static void publish(void* /*memory*/) {}
  static cudaError_t release(void* memory) { return cudaFreeHost(memory); }
};

}  // namespace detail

/// A move-only host array that kernels on any device can use as well. It has the constructors of
/// `device_buffer`, with no `exec`. The host must synchronise before it reads what a kernel wrote.
/// The destructor waits for the current device.
///
/// A negative or overflowing size throws `argument_error`, and a failed allocation `out_of_memory`.
template <element T>
  requires(!std::is_const_v<T>)
class pinned_buffer : public detail::dual_array<T, detail::pinned_memory> {
 public:
  using detail::dual_array<T, detail::pinned_memory>::dual_array;
};

template <host_range R>
pinned_buffer(const R&) -> pinned_buffer<std::remove_const_t<detail::host_element_t<const R>>>;

template <class T>
struct range_traits<pinned_buffer<T>> : detail::dual_array_traits<pinned_buffer<T>> {};

}  // namespace gridstride
