// Copying and setting memory with no kernel of ours, so that it works from a plain .cpp file.
#pragma once

#include <gridstride/core/element.hpp>
#include <gridstride/core/range.hpp>
#include <gridstride/runtime/detail/byte_copy.hpp>
#include <gridstride/runtime/detail/profiler.hpp>
#include <gridstride/runtime/exec.hpp>
#include <gridstride/runtime/staging.hpp>

#include <concepts>
#include <cstddef>
#include <cstring>
#include <vector>

namespace gridstride::detail {

inline void enqueue_zero(const char* call, void* to, std::size_t bytes, const exec& on) {
  if (bytes != 0) check_in(cudaMemsetAsync(to, 0, bytes, on.stream()), call);
}

/// Writes `count` copies of the `size` bytes at `value`. The value travels in the arguments of
/// memsets, because a copy from the host could wait, and would dangle in a graph.
inline void enqueue_repeat(const char* call, void* to, std::size_t count, const void* value,
                           std::size_t size, const exec& on) {
  if (count == 0) return;
  const auto* pattern = static_cast<const unsigned char*>(value);
  auto* out = static_cast<unsigned char*>(to);
  if (std::memcmp(pattern, pattern + 1, size - 1) == 0) {
    check_in(cudaMemsetAsync(out, pattern[0], count * size, on.stream()), call);
    return;
  }

  // Set the first elements one run of equal bytes at a time, then keep doubling them.
  std::size_t done = lesser(count, 1024);
  for (std::size_t first = 0, last = 0; first < size; first = last) {
    while (last < size && pattern[last] == pattern[first]) ++last;
    check_in(cudaMemset2DAsync(out + first, size, pattern[first], last - first, done, on.stream()),
             call);
  }
  for (; done < count; done *= 2) {
    enqueue_copy(call, {out + done * size, out, lesser(done, count - done) * size}, on);
  }
}

/// Waits for the stream that `on` names, or if it names none, for the whole device.
inline void wait_for(const char* call, const exec& on) {
  check_in(on.names_stream() ? cudaStreamSynchronize(on.stream()) : cudaDeviceSynchronize(), call);
}

/// A blocking copy by way of a pageable buffer, for host memory that CUDA will not copy directly.
inline void copy_through_bounce_buffer(const char* call, const byte_copy& copy, const exec& on) {
  const auto copy_now = [&](const byte_copy& part, const void* operand) {
    const cudaMemoryType type = pointer_attributes(call, operand).type;
    if (type == cudaMemoryTypeHost || type == cudaMemoryTypeUnregistered) return copy_on_host(part);
    enqueue_copy(call, part, on);
    check_in(cudaStreamSynchronize(on.stream()), call);
  };
  check_in(cudaStreamSynchronize(on.stream()), call);
  std::vector<std::byte> buffer(lesser(copy.bytes(), staging_tuning::slot_bytes));
  const copy_pieces pieces(copy);
  for (std::size_t i = 0; i < pieces.count(); ++i) {
    copy_now(pieces[i].packed_into(buffer.data()), copy.from);
    copy_now(pieces[i].unpacked_from(buffer.data()), copy.to);
  }
}

/// A copy that comes after the work that `wait_for` would wait for, and is complete on return.
inline void blocking_copy(const char* call, const byte_copy& copy, const exec& on) {
  const profiled_call range(call);
  require_not_capturing(call, on);
  const bool is_large = copy.bytes() >= staging_tuning::least_bytes;
  if (!on.names_stream() || is_large) wait_for(call, on);
  if (is_large && staging_area::instance().try_copy(call, copy)) return;
  if (!enqueue_copy_unless_partly_pinned(call, copy, on))
    return copy_through_bounce_buffer(call, copy, on);
  check_in(cudaStreamSynchronize(on.stream()), call);
}

template <class T>
std::vector<T> download(const T* from, index_t count, const exec& on) {
  if constexpr (std::same_as<T, bool>) {  // std::vector packs these into bits
    const auto bytes = download(reinterpret_cast<const unsigned char*>(from), count, on);
    return std::vector<bool>(bytes.begin(), bytes.end());
  } else {
    std::vector<T> result(static_cast<std::size_t>(count), zero_bytes<T>());
    if (count != 0) blocking_copy("to_host", {result.data(), from, bytes_of<T>(count)}, on);
    return result;
  }
}

}  // namespace gridstride::detail
