// The CUDA runtime's calls that copy and set memory. They refuse what a GPU might let pass: a
// direction that does not match the pointers, and a range that leaves its allocation.
#pragma once

#include <gridstride/emulator/detail/copy.hpp>

#include <cstddef>
#include <optional>

namespace gridstride::detail::emulator {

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
