// A typed array that owns managed memory.
#pragma once

#include <gridstride/runtime/detail/dual_array.hpp>
#include <gridstride/runtime/detail/managed_memory.hpp>
#include <gridstride/runtime/device.hpp>
#include <gridstride/runtime/exec.hpp>

#include <type_traits>

namespace gridstride {

/// As `pinned_buffer`, but its pages move to whichever processor touches them.
template <element T>
  requires(!std::is_const_v<T>)
class managed_buffer : public detail::dual_array<T, detail::managed_memory> {
 public:
  using detail::dual_array<T, detail::managed_memory>::dual_array;

  /// Enqueues a move of all its pages to the current device, which is faster than page faults.
  /// Like `prefetch_to_host`, it throws `argument_error` if the stream is being captured.
  void prefetch(const exec& on = {}) const {
    detail::prefetch(this->data(), this->size_bytes(), false, on);
  }

  void prefetch_to_host(const exec& on = {}) const {
    detail::prefetch(this->data(), this->size_bytes(), true, on);
  }
};

template <host_range R>
managed_buffer(const R&) -> managed_buffer<std::remove_const_t<detail::host_element_t<const R>>>;

template <class T>
struct range_traits<managed_buffer<T>> : detail::dual_array_traits<managed_buffer<T>> {};

}  // namespace gridstride
