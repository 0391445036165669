// A copy by CUDA's copy engines, of one run of bytes or of several that lie a pitch apart.
#pragma once

#include <gridstride/core/index.hpp>
#include <gridstride/runtime/device.hpp>
#include <gridstride/runtime/exec.hpp>

#include <climits>
#include <cstddef>
#include <cstring>

namespace gridstride::detail {

struct byte_copy {
  [[nodiscard]] std::size_t bytes() const { return width * height; }
  [[nodiscard]] bool is_one_run() const {
    return height == 1 || (to_pitch == width && from_pitch == width);
  }

  /// The block of `rows` by `cols` bytes that starts at `(row, col)`, clipped to this copy.
  [[nodiscard]] byte_copy part(std::size_t row, std::size_t col, std::size_t rows,
                               std::size_t cols) const {
    return {static_cast<std::byte*>(to) + row * to_pitch + col,
            static_cast<const std::byte*>(from) + row * from_pitch + col,
            lesser(cols, width - col),
            lesser(rows, height - row),
            to_pitch,
            from_pitch};
  }

  /// The two halves of this copy, if it goes by way of `buffer`, which holds its rows with no gaps.
  [[nodiscard]] byte_copy packed_into(void* buffer) const {
    return {buffer, from, width, height, width, from_pitch};
  }
  [[nodiscard]] byte_copy unpacked_from(const void* buffer) const {
    return {to, buffer, width, height, to_pitch, width};
  }

  void* to;
  const void* from;
  std::size_t width;
  std::size_t height = 1;
  std::size_t to_pitch = width;
  std::size_t from_pitch = width;
};

inline void copy_on_host(const byte_copy& copy) {
  for (std::size_t row = 0; row < copy.height; ++row) {
    const byte_copy line = copy.part(row, 0, 1, copy.width);
    std::memcpy(line.to, line.from, line.width);
  }
}

/// Copies between two host buffers in a host function. `cudaMemcpyAsync` would block the caller
/// until the stream reached the copy.
inline void enqueue_copy_on_host(const char* call, const byte_copy& copy, const exec& on) {
  const auto run_once = [](void* kept) {
    copy_on_host(*static_cast<byte_copy*>(kept));
    delete static_cast<byte_copy*>(kept);
  };
  auto* const kept = new byte_copy(copy);
  const cudaError_t status = cudaLaunchHostFunc(on.stream(), run_once, kept);
  if (status != cudaSuccess) delete kept;
  check_in(status, call);
}

/// Calls `run(copy)` for a copy of one run and `rows(copy)` for one of several. CUDA takes no pitch
/// past 31 bits, so such rows go one by one.
template <class Run, class Rows>
void enqueue_by_shape(const char* call, const byte_copy& copy, Run run, Rows rows) {
  if (copy.bytes() == 0) return;
  if (copy.is_one_run()) return check_in(run(copy), call);
  if (greater(copy.to_pitch, copy.from_pitch) <= INT_MAX) return check_in(rows(copy), call);
  for (std::size_t row = 0; row < copy.height; ++row)
    check_in(run(copy.part(row, 0, 1, copy.width)), call);
}

/// Within one device, or between one and the host.
inline void enqueue_copy(const char* call, const byte_copy& copy, const exec& on) {
  enqueue_by_shape(
      call, copy,
      [&](const byte_copy& c) {
        return cudaMemcpyAsync(c.to, c.from, c.bytes(), cudaMemcpyDefault, on.stream());
      },
      [&](const byte_copy& c) {
        return cudaMemcpy2DAsync(c.to, c.to_pitch, c.from, c.from_pitch, c.width, c.height,
                                 cudaMemcpyDefault, on.stream());
      });
}

/// Also copies between two devices, or within pinned memory. Between devices it uses the peer
/// copies, because no others can reach memory from another device's pool.
inline void enqueue_copy_anywhere(const char* call, const byte_copy& copy, const exec& on) {
  if (copy.bytes() == 0) return;
  const cudaPointerAttributes to = pointer_attributes(call, copy.to);
  const cudaPointerAttributes from = pointer_attributes(call, copy.from);
  if (to.type == cudaMemoryTypeHost && from.type == to.type && !is_capturing(on.stream()))
    return enqueue_copy_on_host(call, copy, on);
  if (to.type != cudaMemoryTypeDevice || from.type != to.type || to.device == from.device)
    return enqueue_copy(call, copy, on);
  require(!is_capturing(on.stream()), call, "CUDA cannot capture this copy from device ",
          from.device, " to device ", to.device, "; make it outside the graph");
  enqueue_by_shape(
      call, copy,
      [&](const byte_copy& c) {
        return cudaMemcpyPeerAsync(c.to, to.device, c.from, from.device, c.bytes(), on.stream());
      },
      [&](const byte_copy& c) {
        cudaMemcpy3DPeerParms plane{};
        plane.dstPtr = {c.to, c.to_pitch, c.width, c.height};
        plane.srcPtr = {const_cast<void*>(c.from), c.from_pitch, c.width, c.height};
        plane.dstDevice = to.device;
        plane.srcDevice = from.device;
        plane.extent = {c.width, c.height, 1};
        return cudaMemcpy3DPeerAsync(&plane, on.stream());
      });
}

/// The same, but returns false if an operand starts in pinned memory and runs past the end of that
/// registration. CUDA classifies an operand by its first byte, and refuses such a copy. The runtime
/// cannot be asked where a registration ends, so the refusal is the only sign of it.
[[nodiscard]] inline bool enqueue_copy_unless_partly_pinned(const char* call, const byte_copy& copy,
                                                            const exec& on) {
  try {
    enqueue_copy_anywhere(call, copy, on);
    return true;
  } catch (const cuda_error& refusal) {
    const auto is_pinned = [&](const void* p) {
      return pointer_attributes(call, p).type == cudaMemoryTypeHost;
    };
    if (refusal.code() != cudaErrorInvalidValue || !(is_pinned(copy.to) || is_pinned(copy.from)))
      throw;
    return false;
  }
}

}  // namespace gridstride::detail
