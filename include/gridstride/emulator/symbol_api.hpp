// The CUDA runtime's calls on `__constant__` and `__device__` variables, which here are ordinary
// ones that all devices share. The constraint prefers these to the toolkit's own templates, which
// forget the variable's size.
#pragma once

#include <gridstride/emulator/copy_api.hpp>
#include <gridstride/emulator/detail/ledger.hpp>

#include <cstddef>
#include <string>
#include <type_traits>

namespace gridstride::detail::emulator {

/// Makes the variable known as device memory.
template <class T>
std::byte* address_of_symbol(const T& symbol) {
  auto* const address = const_cast<std::byte*>(reinterpret_cast<const std::byte*>(&symbol));
  the<ledger>().add(
      address,
      {.type = resource::symbol, .origin = "a symbol", .bytes = sizeof(T), .is_cache = true});
  return address;
}

template <class T>
std::byte* part_of_symbol(const T& symbol, size_t offset, size_t count) {
  if (offset > sizeof(T) || count > sizeof(T) - offset) {
    misuse("out of range: " + std::to_string(count) + " bytes at offset " + std::to_string(offset) +
           " of a variable of " + std::to_string(sizeof(T)));
  }
  return address_of_symbol(symbol) + offset;
}

}  // namespace gridstride::detail::emulator

template <class T>
  requires std::is_object_v<T>
cudaError_t cudaMemcpyToSymbolAsync(const T& symbol, const void* src, size_t count,
                                    size_t offset = 0, cudaMemcpyKind kind = cudaMemcpyHostToDevice,
                                    cudaStream_t stream = nullptr) {
  using namespace gridstride::detail::emulator;
  return serve("cudaMemcpyToSymbol", [&] {
    copy(part_of_symbol(symbol, offset, count), count, src, count, {count}, kind, stream);
  });
}

template <class T>
  requires std::is_object_v<T>
cudaError_t cudaMemcpyFromSymbolAsync(void* dst, const T& symbol, size_t count, size_t offset = 0,
                                      cudaMemcpyKind kind = cudaMemcpyDeviceToHost,
                                      cudaStream_t stream = nullptr) {
  using namespace gridstride::detail::emulator;
  return serve("cudaMemcpyFromSymbol", [&] {
    copy(dst, count, part_of_symbol(symbol, offset, count), count, {count}, kind, stream);
  });
}

template <class T>
  requires std::is_object_v<T>
cudaError_t cudaMemcpyToSymbol(const T& symbol, const void* src, size_t count, size_t offset = 0,
                               cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
  return cudaMemcpyToSymbolAsync(symbol, src, count, offset, kind);
}

template <class T>
  requires std::is_object_v<T>
cudaError_t cudaMemcpyFromSymbol(void* dst, const T& symbol, size_t count, size_t offset = 0,
                                 cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
  return cudaMemcpyFromSymbolAsync(dst, symbol, count, offset, kind);
}

template <class T>
  requires std::is_object_v<T>
cudaError_t cudaGetSymbolAddress(void** devPtr, const T& symbol) {
  using namespace gridstride::detail::emulator;
  return serve(__func__, [&] {
    result(devPtr) = address_of_symbol(symbol);
    if (is_checked()) observer::located(*devPtr);
  });
}

template <class T>
  requires std::is_object_v<T>
cudaError_t cudaGetSymbolSize(size_t* size, const T& /*symbol*/) {
  using namespace gridstride::detail::emulator;
  return serve(__func__, [&] { result(size) = sizeof(T); });
}
