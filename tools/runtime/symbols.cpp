// The runtime's calls that name a device variable by its address.
#include <gridstride/emulator/detail/copy.hpp>
#include <gridstride_nvcc/runtime_templates.hpp>

#include <cstddef>
#include <optional>

namespace gridstride::detail::nvcc {

using namespace emulator;

const void* register_symbol(const volatile void* address, std::size_t bytes) {
  const void* const variable = const_cast<const void*>(address);
  if (is_in_a_variable(variable)) {
    the<ledger>().add(
        variable,
        {.type = resource::symbol, .origin = "a symbol", .bytes = bytes, .is_cache = true});
  }
  return variable;
}

namespace {

/// A copy checks the range too, if the variable's size has been registered.
std::byte* byte_of(const void* symbol, std::size_t offset) {
  if (!is_in_a_variable(symbol)) misuse("that is not a device variable", cudaErrorInvalidSymbol);
  const std::optional<resource> found = the<ledger>().find(symbol);
  if (found && offset != 0 && offset >= found->bytes)
    misuse("the offset is past the variable's end");
  return const_cast<std::byte*>(static_cast<const std::byte*>(symbol)) + offset;
}

}  // namespace

extern "C" {

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* src, size_t count,
                                    size_t offset, cudaMemcpyKind kind, cudaStream_t stream) {
  return serve("cudaMemcpyToSymbol",
               [&] { copy(byte_of(symbol, offset), count, src, count, {count}, kind, stream); });
}

cudaError_t cudaMemcpyFromSymbolAsync(void* dst, const void* symbol, size_t count, size_t offset,
                                      cudaMemcpyKind kind, cudaStream_t stream) {
  return serve("cudaMemcpyFromSymbol",
               [&] { copy(dst, count, byte_of(symbol, offset), count, {count}, kind, stream); });
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* src, size_t count, size_t offset,
                               cudaMemcpyKind kind) {
  return ::cudaMemcpyToSymbolAsync(symbol, src, count, offset, kind, nullptr);
}

cudaError_t cudaMemcpyFromSymbol(void* dst, const void* symbol, size_t count, size_t offset,
                                 cudaMemcpyKind kind) {
  return ::cudaMemcpyFromSymbolAsync(dst, symbol, count, offset, kind, nullptr);
}

cudaError_t cudaGetSymbolAddress(void** devPtr, const void* symbol) {
  return serve(__func__, [&] {
    result(devPtr) = byte_of(symbol, 0);
    if (is_checked()) observer::located(symbol);
  });
}

cudaError_t cudaGetSymbolSize(size_t* size, const void* symbol) {
  return serve(__func__, [&] {
    const std::optional<resource> found = the<ledger>().find(byte_of(symbol, 0));
    if (!found) misuse("pass the variable itself, not its address", cudaErrorNotSupported);
    result(size) = found->bytes;
  });
}

}  // extern "C"
}  // namespace gridstride::detail::nvcc
