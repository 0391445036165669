// The built-ins that go with inline PTX, and those that NVIDIA's own headers expect of nvcc.
#pragma once

#include <gridstride/emulator/detail/this_thread.hpp>
#include <gridstride/emulator/math.hpp>

#include <cstddef>
#include <cstdint>

namespace gridstride::detail::emulator::builtins {

inline void __barrier_sync(unsigned index, site where = {}) {
  this_thread::barrier("__barrier_sync", false, where, {static_cast<int>(index)});
}

inline void __barrier_sync_count(unsigned index, unsigned threads, site where = {}) {
  this_thread::barrier("__barrier_sync_count", false, where,
                       {static_cast<int>(index), static_cast<int>(threads)});
}

inline unsigned __isGlobal(const void* p) {
  return this_thread::space_of(p) == address_space::global ? 1 : 0;
}
inline unsigned __isShared(const void* p) {
  return this_thread::space_of(p) == address_space::shared ? 1 : 0;
}
inline unsigned __isLocal(const void* p) {
  return this_thread::space_of(p) == address_space::local ? 1 : 0;
}

// Only shared memory has addresses of its own.
inline std::size_t __cvta_generic_to_shared(const void* p) {
  return this_thread::shared_address(p);
}
inline void* __cvta_shared_to_generic(std::size_t address) {
  return this_thread::shared_pointer(static_cast<std::uint32_t>(address));
}
inline std::size_t __cvta_generic_to_global(const void* p) {
  return reinterpret_cast<std::size_t>(p);
}
inline std::size_t __cvta_generic_to_constant(const void* p) { return __cvta_generic_to_global(p); }
inline std::size_t __cvta_generic_to_local(const void* p) { return __cvta_generic_to_global(p); }
inline void* __cvta_global_to_generic(std::size_t address) {
  return reinterpret_cast<void*>(address);
}
inline void* __cvta_constant_to_generic(std::size_t address) {
  return __cvta_global_to_generic(address);
}
inline void* __cvta_local_to_generic(std::size_t address) {
  return __cvta_global_to_generic(address);
}

// The toolkit declares this one itself, in a namespace of its own.
extern "C" [[gnu::used]] inline std::uint32_t __nvvm_get_smem_pointer(void* p) {
  return this_thread::shared_address(p);
}

}  // namespace gridstride::detail::emulator::builtins

#ifndef __clang__
#define __builtin_assume(condition) static_cast<void>(0)
#endif

// No lambda is special to a host compiler.
#define __nv_is_extended_device_lambda_closure_type(...) false
#define __nv_is_extended_host_device_lambda_closure_type(...) false
#define __nv_is_extended_device_lambda_with_preserved_return_type(...) false

// As in nvcc, these are not templates, so they win over a program's own templates and std's.
#define GRIDSTRIDE_DETAIL_MIN_MAX(T)               \
  inline T min(T a, T b) { return b < a ? b : a; } \
  inline T max(T a, T b) { return a < b ? b : a; }
GRIDSTRIDE_DETAIL_MIN_MAX(int)
GRIDSTRIDE_DETAIL_MIN_MAX(unsigned)
GRIDSTRIDE_DETAIL_MIN_MAX(long)
GRIDSTRIDE_DETAIL_MIN_MAX(unsigned long)
GRIDSTRIDE_DETAIL_MIN_MAX(long long)
GRIDSTRIDE_DETAIL_MIN_MAX(unsigned long long)
#undef GRIDSTRIDE_DETAIL_MIN_MAX
