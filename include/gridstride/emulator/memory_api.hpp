// The CUDA runtime's calls that allocate, copy and set memory.
#pragma once

#include <gridstride/emulator/device_api.hpp>

#include <cstddef>
#include <cstring>

struct CUmemPoolHandle_st {};

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMalloc(void** devPtr, size_t size) {
  return gridstride::detail::emulator::memory_map::instance().allocate(devPtr, size,
                                                                       cudaMemoryTypeDevice);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMallocManaged(void** devPtr, size_t size,
                                                            unsigned /*flags*/) {
  return gridstride::detail::emulator::memory_map::instance().allocate(devPtr, size,
                                                                       cudaMemoryTypeManaged);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaFree(void* devPtr) {
  return gridstride::detail::emulator::memory_map::instance().release(devPtr, false);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaHostAlloc(void** pHost, size_t size,
                                                        unsigned /*flags*/) {
  return gridstride::detail::emulator::memory_map::instance().allocate(pHost, size,
                                                                       cudaMemoryTypeHost);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMallocHost(void** ptr, size_t size) {
  return cudaHostAlloc(ptr, size, cudaHostAllocDefault);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaFreeHost(void* ptr) {
  return gridstride::detail::emulator::memory_map::instance().release(ptr, true);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaHostRegister(void* ptr, size_t size,
                                                           unsigned /*flags*/) {
  return gridstride::detail::emulator::memory_map::instance().pin(ptr, size);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaHostUnregister(void* ptr) {
  return gridstride::detail::emulator::memory_map::instance().unpin(ptr);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t
cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* ptr) {
  using namespace gridstride::detail::emulator;
  cudaPointerAttributes found{};
  found.type = memory_map::instance().type_of(ptr);
  if (found.type != cudaMemoryTypeUnregistered) found.devicePointer = const_cast<void*>(ptr);
  if (found.type != cudaMemoryTypeDevice) found.hostPointer = const_cast<void*>(ptr);
  return answer(attributes, found);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  using namespace gridstride::detail::emulator;
  const cudaError_t status = answer(total, model.memory_bytes);
  return status != cudaSuccess ? status : answer(free, memory_map::instance().free_bytes());
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemPoolCreate(cudaMemPool_t* memPool,
                                                            const cudaMemPoolProps* /*poolProps*/) {
  using namespace gridstride::detail::emulator;
  static CUmemPoolHandle_st pool;
  return model.memory_pools ? answer(memPool, &pool) : failure(cudaErrorNotSupported);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t /*memPool*/,
                                                                  cudaMemPoolAttr /*attr*/,
                                                                  void* /*value*/) {
  return cudaSuccess;
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemPoolDestroy(cudaMemPool_t /*memPool*/) {
  return cudaSuccess;
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMallocAsync(void** devPtr, size_t size,
                                                          cudaStream_t /*hStream*/) {
  using namespace gridstride::detail::emulator;
  return model.memory_pools ? cudaMalloc(devPtr, size) : failure(cudaErrorNotSupported);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMallocFromPoolAsync(void** ptr, size_t size,
                                                                  cudaMemPool_t /*memPool*/,
                                                                  cudaStream_t stream) {
  return cudaMallocAsync(ptr, size, stream);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaFreeAsync(void* devPtr, cudaStream_t /*hStream*/) {
  using namespace gridstride::detail::emulator;
  return model.memory_pools ? cudaFree(devPtr) : failure(cudaErrorNotSupported);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemcpy2D(void* dst, size_t dpitch, const void* src,
                                                       size_t spitch, size_t width, size_t height,
                                                       cudaMemcpyKind /*kind*/) {
  using namespace gridstride::detail::emulator;
  if (width == 0 || height == 0) return cudaSuccess;
  if (dst == nullptr || src == nullptr) return failure(cudaErrorInvalidValue);
  if (width > dpitch || width > spitch) return failure(cudaErrorInvalidPitchValue);
  for (size_t row = 0; row < height; ++row) {
    std::memmove(static_cast<std::byte*>(dst) + row * dpitch,
                 static_cast<const std::byte*>(src) + row * spitch, width);
  }
  return cudaSuccess;
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemcpy2DAsync(void* dst, size_t dpitch,
                                                            const void* src, size_t spitch,
                                                            size_t width, size_t height,
                                                            cudaMemcpyKind kind,
                                                            cudaStream_t /*stream*/) {
  return cudaMemcpy2D(dst, dpitch, src, spitch, width, height, kind);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemcpy(void* dst, const void* src, size_t count,
                                                     cudaMemcpyKind kind) {
  return cudaMemcpy2D(dst, count, src, count, count, 1, kind);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t count,
                                                          cudaMemcpyKind kind,
                                                          cudaStream_t /*stream*/) {
  return cudaMemcpy(dst, src, count, kind);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemset2D(void* devPtr, size_t pitch, int value,
                                                       size_t width, size_t height) {
  using namespace gridstride::detail::emulator;
  if (width == 0 || height == 0) return cudaSuccess;
  if (devPtr == nullptr || width > pitch) return failure(cudaErrorInvalidValue);
  for (size_t row = 0; row < height; ++row) {
    std::memset(static_cast<std::byte*>(devPtr) + row * pitch, value, width);
  }
  return cudaSuccess;
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemset2DAsync(void* devPtr, size_t pitch, int value,
                                                            size_t width, size_t height,
                                                            cudaStream_t /*stream*/) {
  return cudaMemset2D(devPtr, pitch, value, width, height);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemset(void* devPtr, int value, size_t count) {
  return cudaMemset2D(devPtr, count, value, count, 1);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaMemsetAsync(void* devPtr, int value, size_t count,
                                                          cudaStream_t /*stream*/) {
  return cudaMemset(devPtr, value, count);
}
