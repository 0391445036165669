// Pinning memory that the host already has.
#pragma once

#include <gridstride/core/range.hpp>
#include <gridstride/runtime/detail/pinning.hpp>

#include <cstddef>
#include <type_traits>
#include <utility>

namespace gridstride {
namespace detail {

/// A range whose elements outlive the expression: a named one, or a view such as `std::span`.
template <class R>
concept lasting_host_range =
    host_range<R> && (std::is_lvalue_reference_v<R> || requires { typename R::element_type; });

}  // namespace detail

/// Keeps host memory pinned. Its destructor waits for the current device.
class [[nodiscard]] pin_guard {
 public:
  pin_guard() = default;
  pin_guard(pin_guard&& other) noexcept : hold_(std::exchange(other.hold_, {})) {}

  pin_guard& operator=(pin_guard&& other) noexcept {
    pin_guard taken(std::move(other));
    std::swap(hold_, taken.hold_);
    return *this;
  }

  ~pin_guard() {
    if (hold_.is_held) detail::pinned_ranges::release(hold_.first);
  }

 private:
  template <detail::lasting_host_range R>
  friend pin_guard pin(R&& host);

  struct hold {
    bool is_held;
    void* first;
  };

  hold hold_{};
};

/// Pins the elements of `host` for every device, for `copy_async`, until the guard is destroyed.
/// They must not move or be freed before then. They may be pinned already, but if a guard has
/// pinned only some of them this throws `argument_error`. Read-only memory is pinned for reading,
/// and throws `cuda_error` on a device that cannot do that.
template <detail::lasting_host_range R>
pin_guard pin(R&& host) {
  void* const first = const_cast<void*>(static_cast<const void*>(detail::host_data(host)));
  const std::size_t bytes = detail::bytes_of<detail::host_element_t<R>>(detail::host_size(host));
  pin_guard guard;
  if (bytes != 0) guard.hold_ = {true, detail::pinned_ranges::acquire(first, bytes)};
  return guard;
}

}  // namespace gridstride
