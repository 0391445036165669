// The CUDA runtime's calls that copy and set memory. They refuse what a GPU might let pass: a
// direction that the pointers belie, and a range that leaves its allocation.
#pragma once

#include <gridstride/emulator/detail/ledger.hpp>
#include <gridstride/emulator/detail/work.hpp>

#include <link.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <type_traits>

namespace gridstride::detail::emulator {

enum class side { host, device, either };

/// `height` runs of `width` bytes.
struct area {
  size_t width;
  size_t height = 1;
};

/// A `__managed__` variable cannot be told from any other of the program's.
inline bool is_in_a_variable(const void* pointer) {
  const auto holds = [](dl_phdr_info* file, std::size_t /*size*/, void* wanted) {
    const auto offset = reinterpret_cast<std::uintptr_t>(wanted) - file->dlpi_addr;
    for (int i = 0; i < file->dlpi_phnum; ++i) {
      const auto& part = file->dlpi_phdr[i];
      if (part.p_type == PT_LOAD && offset - part.p_vaddr < part.p_memsz) return 1;
    }
    return 0;
  };
  return dl_iterate_phdr(holds, const_cast<void*>(pointer)) != 0;
}

inline void require_usable(const char* noun, const void* pointer, size_t pitch, area size,
                           side claimed) {
  const auto refuse = [&](const std::string& why, cudaError_t code = cudaErrorInvalidValue) {
    misuse(std::string("the ") + noun + " " + why, code);
  };
  if (pointer == nullptr) refuse("is null");
  if (size.width > pitch) refuse("has a pitch under the width", cudaErrorInvalidPitchValue);
  const std::optional<resource> found = the<ledger>().find(pointer);
  if (!found) {
    if (claimed == side::device && !the<machine>().host_memory_may_be_device &&
        !is_in_a_variable(pointer))
      refuse("should be on the device, but is host memory: is the direction wrong?");
    return;
  }
  if (found->is_freed) refuse("has been freed: " + found->describe());
  if (claimed == side::host && found->is_on_device())
    refuse("should be on the host, but is device memory: is the direction wrong?");
  const size_t room = found->bytes - found->offset;
  if (size.width > room || size.height - 1 > (room - size.width) / pitch) {
    refuse("is out of range: " + std::to_string((size.height - 1) * pitch + size.width) +
           " bytes at offset " + std::to_string(found->offset) + " of " + found->describe());
  }
}

inline void copy(void* to, size_t to_pitch, const void* from, size_t from_pitch, area size,
                 cudaMemcpyKind kind, cudaStream_t stream) {
  if (kind > cudaMemcpyDefault) misuse("no such direction", cudaErrorInvalidMemcpyDirection);
  if (size.width == 0 || size.height == 0) return;
  const auto side_if = [&](cudaMemcpyKind on_device) {
    if (kind == cudaMemcpyDefault) return side::either;
    return kind == on_device || kind == cudaMemcpyDeviceToDevice ? side::device : side::host;
  };
  require_usable("destination", to, to_pitch, size, side_if(cudaMemcpyHostToDevice));
  require_usable("source", from, from_pitch, size, side_if(cudaMemcpyDeviceToHost));
  submit(stream, [=] {
    for (size_t row = 0; row < size.height; ++row) {
      std::memmove(static_cast<std::byte*>(to) + row * to_pitch,
                   static_cast<const std::byte*>(from) + row * from_pitch, size.width);
    }
  });
}

inline cudaError_t copy_bytes(const char* name, void* to, const void* from, size_t bytes,
                              cudaMemcpyKind kind, cudaStream_t stream = nullptr) {
  return serve(name, [&] { copy(to, bytes, from, bytes, {bytes}, kind, stream); });
}

inline cudaError_t set(const char* name, void* to, size_t pitch, int value, area size,
                       cudaStream_t stream = nullptr) {
  return serve(name, [&] {
    if (size.width == 0 || size.height == 0) return;
    require_usable("destination", to, pitch, size, side::device);
    submit(stream, [=] {
      for (size_t row = 0; row < size.height; ++row)
        std::memset(static_cast<std::byte*>(to) + row * pitch, value, size.width);
    });
  });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemcpy(void* dst, const void* src, size_t count,
                                                     cudaMemcpyKind kind) {
  return copy_bytes(__func__, dst, src, count, kind);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t count,
                                                          cudaMemcpyKind kind,
                                                          cudaStream_t stream) {
  return copy_bytes(__func__, dst, src, count, kind, stream);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemcpyPeer(void* dst, int /*dstDevice*/,
                                                         const void* src, int /*srcDevice*/,
                                                         size_t count) {
  return copy_bytes(__func__, dst, src, count, cudaMemcpyDeviceToDevice);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemcpyPeerAsync(void* dst, int /*dstDevice*/,
                                                              const void* src, int /*srcDevice*/,
                                                              size_t count, cudaStream_t stream) {
  return copy_bytes(__func__, dst, src, count, cudaMemcpyDeviceToDevice, stream);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemcpy3DPeerAsync(const cudaMemcpy3DPeerParms* p,
                                                                cudaStream_t stream) {
  return serve(__func__, [&] {
    const auto moved = [](cudaPos at) { return at.x + at.y + at.z != 0; };
    if (result(p).extent.depth != 1 || moved(p->dstPos) || moved(p->srcPos))
      throw failure{cudaErrorNotSupported, "the emulator copies one plane, from its start"};
    copy(p->dstPtr.ptr, p->dstPtr.pitch, p->srcPtr.ptr, p->srcPtr.pitch,
         {p->extent.width, p->extent.height}, cudaMemcpyDeviceToDevice, stream);
  });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemcpy2D(void* dst, size_t dpitch, const void* src,
                                                       size_t spitch, size_t width, size_t height,
                                                       cudaMemcpyKind kind) {
  return serve(__func__, [&] { copy(dst, dpitch, src, spitch, {width, height}, kind, nullptr); });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemcpy2DAsync(void* dst, size_t dpitch,
                                                            const void* src, size_t spitch,
                                                            size_t width, size_t height,
                                                            cudaMemcpyKind kind,
                                                            cudaStream_t stream) {
  return serve(__func__, [&] { copy(dst, dpitch, src, spitch, {width, height}, kind, stream); });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemset(void* devPtr, int value, size_t count) {
  return set(__func__, devPtr, count, value, {count});
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemsetAsync(void* devPtr, int value, size_t count,
                                                          cudaStream_t stream) {
  return set(__func__, devPtr, count, value, {count}, stream);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemset2D(void* devPtr, size_t pitch, int value,
                                                       size_t width, size_t height) {
  return set(__func__, devPtr, pitch, value, {width, height});
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemset2DAsync(void* devPtr, size_t pitch, int value,
                                                            size_t width, size_t height,
                                                            cudaStream_t stream) {
  return set(__func__, devPtr, pitch, value, {width, height}, stream);
}

/// A hint about managed memory, which has nowhere to move.
inline cudaError_t hint(const char* name, const void* pointer, size_t bytes) {
  return serve(name, [&] {
    const std::optional<resource> found = the<ledger>().find(pointer);
    if (found ? found->type != resource::managed_memory : !is_in_a_variable(pointer))
      misuse("the memory is not managed");
    if (bytes != 0) require_usable("range", pointer, bytes, {bytes}, side::either);
  });
}

#if CUDART_VERSION >= 13000
GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemPrefetchAsync(const void* devPtr, size_t count,
                                                               cudaMemLocation /*location*/,
                                                               unsigned /*flags*/,
                                                               cudaStream_t /*stream*/) {
  return hint(__func__, devPtr, count);
}
using advised_place = cudaMemLocation;
#else
GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemPrefetchAsync(const void* devPtr, size_t count,
                                                               int /*dstDevice*/,
                                                               cudaStream_t /*stream*/) {
  return hint(__func__, devPtr, count);
}
using advised_place = int;
#endif

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemAdvise(const void* devPtr, size_t count,
                                                        cudaMemoryAdvise /*advice*/,
                                                        advised_place /*place*/) {
  return hint(__func__, devPtr, count);
}

}  // namespace gridstride::detail::emulator
