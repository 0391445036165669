// Copies between any two memories, by CUDA's copy engines. They convert nothing and need no nvcc.
#pragma once

#include <gridstride/core/detail/overlap.hpp>
#include <gridstride/core/matrix.hpp>
#include <gridstride/core/range.hpp>
#include <gridstride/runtime/detail/transfer.hpp>
#include <gridstride/runtime/pin.hpp>

#include <concepts>
#include <type_traits>

namespace gridstride {
namespace detail {

/// A stored matrix, or a contiguous range on the device or the host.
template <class R>
concept copy_operand = stored_matrix<R> || contiguous_range<R> || host_range<R>;

template <copy_operand R>
auto storage_of(R& r) {
  if constexpr (stored_matrix<R>) return r;
  else if constexpr (contiguous_range<R>) return view_of(r);
  else return span(host_data(r), host_size(r));
}

template <class R>
using stored_value_t =
    typename std::remove_cvref_t<decltype(storage_of(std::declval<R&>()))>::value_type;

template <class From, class To>
concept copyable_to =
    copy_operand<From> && copy_operand<To> && (stored_matrix<From> == stored_matrix<To>) &&
    std::same_as<stored_value_t<From>, stored_value_t<To>>;

template <class From, class To>
byte_copy checked_copy(const char* call, const From& from, const To& to) {
  using T = typename To::value_type;
  require_writable<To>();
  require(shape_of(from) == shape_of(to), call, "the source has ", shape_of(from),
          " elements and the destination ", shape_of(to));
  require_disjoint(call, from, to);
  if constexpr (stored_matrix<To>) {
    static_assert(From::is_row_major == To::is_row_major,
                  "gridstride: a copy engine cannot change a matrix's layout; gs::copy can");
    const auto lines = as_stored(to);
    return {to.data(),
            from.data(),
            bytes_of<T>(lines.cols()),
            static_cast<std::size_t>(lines.rows()),
            bytes_of<T>(to.ld()),
            bytes_of<T>(from.ld())};
  } else {
    return {to.data(), from.data(), bytes_of<T>(to.size())};
  }
}

}  // namespace detail

/// Enqueues a copy among pinned, managed and device memory, on any devices. The operands are two
/// contiguous ranges, or two matrices of one layout and any leading dimensions. Throws
/// `argument_error` if their shapes differ, they overlap, or a host range or a matrix is in host
/// memory that is not pinned, for which CUDA would wait. A copy between two devices cannot be
/// captured in a graph, and throws `argument_error` there.
template <class From, class To>
  requires detail::copyable_to<From, To>
void copy_async(From&& from, To&& to, const exec& on = {}) {
  constexpr const char* call = "copy_async";
  const detail::profiled_call range(call);
  const auto copy = detail::checked_copy(call, detail::storage_of(from), detail::storage_of(to));
  if (copy.bytes() == 0) return;
  const auto require_pinned = [&](const char* noun, const void* first, std::size_t pitch) {
    // A matrix may be in memory that CUDA does not know yet: a graph's own.
    if (stored_matrix<From> &&
        (detail::is_capturing(on.stream()) || detail::host_memory_may_be_device()))
      return;
    detail::require(
        detail::ends_are_known_to_cuda(call, first, (copy.height - 1) * pitch + copy.width), call,
        "the ", noun, " is in host memory that is not pinned; ",
        "use gs::pin, a pinned_buffer or copy_sync");
  };
  if constexpr (!device_range<From>) require_pinned("source", copy.from, copy.from_pitch);
  if constexpr (!device_range<To>) require_pinned("destination", copy.to, copy.to_pitch);
  detail::require(
      detail::enqueue_copy_unless_partly_pinned(call, copy, on), call,
      "a host operand is not pinned as one range; pin all of it at once, or use copy_sync");
}

/// The same for ordinary host memory too. It comes after the work on the stream that `on` names, or
/// else on the current device, and is complete on return.
template <class From, class To>
  requires detail::copyable_to<From, To>
void copy_sync(From&& from, To&& to, const exec& on = {}) {
  constexpr const char* call = "copy_sync";
  const auto copy = detail::checked_copy(call, detail::storage_of(from), detail::storage_of(to));
  if (copy.bytes() != 0) detail::blocking_copy(call, copy, on);
}

}  // namespace gridstride
