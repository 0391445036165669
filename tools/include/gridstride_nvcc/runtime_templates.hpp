// The C++ forms of the runtime calls on kernels and device variables, which <cuda_runtime.h>
// withholds from a host compiler.
#pragma once

#include <gridstride/emulator/qualifiers.hpp>

#include <cstddef>

namespace gridstride::detail::nvcc {

/// Tells the runtime how large a device variable is, and returns its address.
const void* register_symbol(const volatile void* address, std::size_t bytes);

template <class T>
const void* symbol(const T& variable) {
  return register_symbol(__builtin_addressof(variable),
                         sizeof(T));  // NOLINT(bugprone-sizeof-expression)
}

}  // namespace gridstride::detail::nvcc

template <class T>
cudaError_t cudaMemcpyToSymbol(const T& symbol, const void* src, size_t count, size_t offset = 0,
                               cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
  return cudaMemcpyToSymbol(gridstride::detail::nvcc::symbol(symbol), src, count, offset, kind);
}

template <class T>
cudaError_t cudaMemcpyToSymbolAsync(const T& symbol, const void* src, size_t count,
                                    size_t offset = 0, cudaMemcpyKind kind = cudaMemcpyHostToDevice,
                                    cudaStream_t stream = nullptr) {
  return cudaMemcpyToSymbolAsync(gridstride::detail::nvcc::symbol(symbol), src, count, offset, kind,
                                 stream);
}

template <class T>
cudaError_t cudaMemcpyFromSymbol(void* dst, const T& symbol, size_t count, size_t offset = 0,
                                 cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
  return cudaMemcpyFromSymbol(dst, gridstride::detail::nvcc::symbol(symbol), count, offset, kind);
}

template <class T>
cudaError_t cudaMemcpyFromSymbolAsync(void* dst, const T& symbol, size_t count, size_t offset = 0,
                                      cudaMemcpyKind kind = cudaMemcpyDeviceToHost,
                                      cudaStream_t stream = nullptr) {
  return cudaMemcpyFromSymbolAsync(dst, gridstride::detail::nvcc::symbol(symbol), count, offset,
                                   kind, stream);
}

template <class T>
cudaError_t cudaGetSymbolAddress(void** devPtr, const T& symbol) {
  return cudaGetSymbolAddress(devPtr, gridstride::detail::nvcc::symbol(symbol));
}

template <class T>
cudaError_t cudaGetSymbolSize(size_t* size, const T& symbol) {
  return cudaGetSymbolSize(size, gridstride::detail::nvcc::symbol(symbol));
}

template <class Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attr, Kernel* func) {
  return cudaFuncGetAttributes(attr, reinterpret_cast<const void*>(func));
}

template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel* func, cudaFuncAttribute attr, int value) {
  return cudaFuncSetAttribute(reinterpret_cast<const void*>(func), attr, value);
}

template <class Kernel>
cudaError_t cudaFuncSetCacheConfig(Kernel* func, cudaFuncCache cacheConfig) {
  return cudaFuncSetCacheConfig(reinterpret_cast<const void*>(func), cacheConfig);
}

// Two streams that only device code has.
#ifndef cudaStreamTailLaunch
#define cudaStreamTailLaunch (reinterpret_cast<cudaStream_t>(0x3))
#define cudaStreamFireAndForget (reinterpret_cast<cudaStream_t>(0x4))
#endif
