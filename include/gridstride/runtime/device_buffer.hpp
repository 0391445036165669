// A typed array that owns its device memory.
#pragma once

#include <gridstride/core/element.hpp>
#include <gridstride/core/range.hpp>
#include <gridstride/core/span.hpp>
#include <gridstride/runtime/detail/allocation.hpp>
#include <gridstride/runtime/detail/transfer.hpp>
#include <gridstride/runtime/exec.hpp>

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <type_traits>
#include <utility>
#include <vector>

namespace gridstride {

/// Asks for a buffer whose contents are not set.
inline constexpr struct uninitialized_t {
  explicit uninitialized_t() = default;
} uninitialized;

namespace detail {

template <class R, class T>
concept host_range_of = host_range<R> && std::same_as<std::remove_const_t<host_element_t<R>>, T>;

/// A value for a `T`. A stream converts to `bool` and to pointers, but never means one.
template <class V, class T>
concept value_for = (std::convertible_to<const V&, T> || (number<V> && converts_to<V, T>)) &&
                    (!stream_like<V> || (std::is_null_pointer_v<V> && std::is_pointer_v<T>));

}  // namespace detail

/// A move-only array on the device that was current when it was made.
///
/// Made without a stream, it is safe with every stream: it is ready when the constructor returns,
/// and its host copies and destructor wait for the device. Made with one, it comes from a pool, its
/// operations are ordered on that stream, and allocation and release never wait.
///
/// A negative or overflowing size throws `argument_error`, and a failed allocation `out_of_memory`.
template <element T>
  requires(!std::is_const_v<T>)
class device_buffer {
  static_assert(alignof(T) <= detail::allocation_alignment,
                "gridstride: device memory is aligned to 256 bytes at most");

 public:
  using value_type = T;

  device_buffer() = default;

  /// `size` elements whose bytes are zero.
  explicit device_buffer(detail::any_index size, const exec& on = {})
      : device_buffer(size, uninitialized, on) {
    detail::enqueue_zero(name, data(), size_bytes(), on);
    finish_filling();
  }

  device_buffer(detail::any_index size, uninitialized_t /*tag*/, const exec& on = {})
      : memory_(detail::bytes_of<T>(detail::checked_size<T>(name, size)), on) {}

  /// `size` copies of `value`.
  template <detail::value_for<T> V = T>
  device_buffer(detail::any_index size, const V& value, const exec& on = {})
      : device_buffer(size, uninitialized, on) {
    const T item = detail::convert<T>(value);
    detail::enqueue_repeat(name, data(), size_bytes() / sizeof(T), &item, sizeof(T), on);
    finish_filling();
  }

  /// A copy of host elements, which the caller may change as soon as this returns.
  template <detail::host_range_of<T> R>
  explicit device_buffer(const R& host, const exec& on = {})
      : device_buffer(detail::host_size(host), uninitialized, on) {
    copy_from(host);
  }

  /// Deleted, so that `device_buffer<int>{3}` is never taken for a size by one reader and an
  /// element by another.
  device_buffer(std::initializer_list<T>) = delete;

  [[nodiscard]] index_t size() const noexcept {
    return static_cast<index_t>(size_bytes() / sizeof(T));
  }
  [[nodiscard]] std::size_t size_bytes() const noexcept { return memory_.bytes(); }
  [[nodiscard]] bool empty() const noexcept { return size_bytes() == 0; }
  [[nodiscard]] T* data() noexcept { return static_cast<T*>(memory_.data()); }
  [[nodiscard]] const T* data() const noexcept { return static_cast<const T*>(memory_.data()); }

  /// The device that holds the elements.
  [[nodiscard]] int device() const { return memory_.device(); }

  [[nodiscard]] gridstride::span<T> span() { return {data(), size()}; }
  [[nodiscard]] gridstride::span<const T> span() const { return {data(), size()}; }
  operator gridstride::span<T>() & { return span(); }
  operator gridstride::span<const T>() const& { return span(); }

  /// A copy on the same device, stream and resource.
  [[nodiscard]] device_buffer clone() const { return resized(size()); }

  /// Keeps the elements that fit and zeroes the rest. Unless the size is unchanged, views of the
  /// buffer become invalid. If it throws, the buffer is as it was.
  void resize(detail::any_index new_size) {
    if (new_size != size()) *this = resized(new_size);
  }

  /// Copies from host elements, and waits. Throws `argument_error` unless the sizes are equal.
  /// Like `copy_to` and `to_host`, it runs on the stream of `on` if that names one.
  template <detail::host_range_of<T> R>
  void copy_from(const R& host, const exec& on = {}) {
    exchange("device_buffer::copy_from", data(), detail::host_data(host), detail::host_size(host),
             on);
  }

  /// Copies to host elements, and waits. Throws `argument_error` unless the sizes are equal.
  template <detail::host_range_of<T> R>
    requires(!std::is_const_v<detail::host_element_t<R>>)
  void copy_to(R&& host, const exec& on = {}) const {
    exchange("device_buffer::copy_to", detail::host_data(host), data(), detail::host_size(host),
             on);
  }

  [[nodiscard]] std::vector<T> to_host(const exec& on = {}) const {
    if (empty()) return {};
    const device_scope owner(device());
    return detail::download(data(), size(), copy_stream(on));
  }

 private:
  static constexpr const char* name = "device_buffer";

  void finish_filling() const {
    if (!empty() && !memory_.home().names_stream())
      detail::check_in(cudaStreamSynchronize(memory_.home().stream()), name);
  }

  // Where a host copy runs. If that is not the buffer's own stream, this first waits for that one.
  const exec& copy_stream(const exec& on) const {
    const exec& home = memory_.home();
    if (memory_.is_on_another_threads_stream()) detail::wait_for(name, exec());
    if (!on.names_stream()) return home;
    if (home.names_stream() && home.stream() != on.stream()) detail::wait_for(name, home);
    return on;
  }

  void exchange(const char* call, T* to, const T* from, index_t host_size, const exec& on) const {
    detail::require(host_size == size(), call, "the buffer has ", size(),
                    " elements and the host range ", host_size);
    if (empty()) return;
    const device_scope owner(device());
    detail::blocking_copy(call, {to, from, size_bytes()}, copy_stream(on));
  }

  [[nodiscard]] device_buffer resized(index_t new_size) const {
    const exec& home = memory_.home();
    if (empty() && new_size == 0 && !home.names_stream()) return {};
    const device_scope owner(device());
    device_buffer result(new_size, uninitialized, home);
    const index_t kept = detail::lesser(size(), new_size);
    if (!home.names_stream() || memory_.is_on_another_threads_stream())
      detail::wait_for(name, exec());
    detail::enqueue_copy(name, {result.data(), data(), detail::bytes_of<T>(kept)}, home);
    detail::enqueue_zero(name, result.data() + kept, detail::bytes_of<T>(new_size - kept), home);
    result.finish_filling();
    return result;
  }

  detail::allocation memory_;
};

template <host_range R, class... Exec>
device_buffer(const R&,
              Exec...) -> device_buffer<std::remove_const_t<detail::host_element_t<const R>>>;

template <class T>
struct range_traits<device_buffer<T>> {
  static span<T> view(device_buffer<T>& buffer) { return buffer.span(); }
  static span<const T> view(const device_buffer<T>& buffer) { return buffer.span(); }
};

/// The elements of a buffer or a span. Waits for the stream that `on` names; with none, for a
/// `device_buffer`'s own stream, or else for the device.
template <detail::contiguous_range R>
std::vector<range_value_t<R>> to_host(R&& in, const exec& on = {}) {
  if constexpr (std::same_as<std::remove_cvref_t<R>, device_buffer<range_value_t<R>>>) {
    return in.to_host(on);
  } else {
    return detail::download<range_value_t<R>>(view_of(in).data(), view_of(in).size(), on);
  }
}

}  // namespace gridstride
