// What the compiler calls before each access under -fsanitize=thread,alignment, and what the linker
// puts in place of `memcpy`, `memmove` and `memset`.
#include <checker/host_checks.hpp>
#include <checker/host_signals.hpp>
#include <checker/host_thread.hpp>
#include <checker/host_variables.hpp>
#include <checker/memory_map.hpp>
#include <checker/observer.hpp>
#include <checker/report.hpp>
#include <checker/resident_block.hpp>

namespace gridstride::detail::checker {
namespace {

[[gnu::noinline]] void check_in_kernel(std::uintptr_t address, std::size_t bytes, const void* code,
                                       bool reads, bool writes, atomicity atomic) {
  const access one{address, bytes, code, reads, writes, atomic};
  if (reads && atomic != atomicity::none) self.block->yield_if_spinning(one);
  const inside_checker hidden;
  if (atomic == atomicity::none) self.block->check(one);
  else self.block->check_atomic(one, reads);
}

/// It is apart from the hooks, so that a hook which has nothing to do saves no registers.
template <std::size_t Bytes, bool Writes>
[[gnu::noinline]] void check_plain(std::uintptr_t address, const resident_block::shortcut& known,
                                   std::size_t bytes) {
  if (Bytes != 0) bytes = Bytes;
  if (!self.block->check_quickly(known, address, bytes, Writes))
    check_in_kernel(address, bytes, known.code, !Writes, Writes, atomicity::none);
}

[[gnu::noinline]] void check_outside_kernel(std::uintptr_t address, std::size_t bytes,
                                            const void* code, bool reads, bool writes,
                                            atomicity atomic) {
  const bool is_host = self.running == actor::host;
  const bool is_copy = self.running == actor::work;
  if (!is_host || host_floor() != end_of_time || forbidden_addresses.may_hold(address)) {
    const inside_checker hidden;
    if (is_copy && writes) the<timeline>().note_copied(bytes);
    (is_host ? check_host_access
             : check_work_access)({address, bytes, code, reads, writes, atomic});
  }
  if (reads && bytes >= sizeof(void*)) host_variables::note_addresses_in(address, bytes);
  if (is_host && reads && atomic != atomicity::none)
    self.last_poll = {address, bytes, code, reads, writes, atomic};
}

/// Most calls end here: the emulator's, those for local memory, and the host's for its own.
/// `Bytes` is zero if the size is not a constant.
template <std::size_t Bytes = 0>
[[gnu::always_inline]] inline void on_access(const volatile void* pointer, std::size_t bytes,
                                             bool reads, bool writes,
                                             atomicity atomic = atomicity::none,
                                             const void* code = nullptr) {
  if (self.running >= actor::emulator || bytes == 0) return;
  const std::uintptr_t address = address_of(pointer);
  if (code == nullptr) code = __builtin_return_address(0);  // the hook's, since this is inlined
  if (self.running == actor::kernel) {
    if (address - self.stack < self.stack_bytes) return;
    const resident_block::shortcut& known = self.block->shortcut_for(code, writes);
    if (atomic != atomicity::none || !known.leads_to(code, address, bytes))
      return check_in_kernel(address, bytes, code, reads, writes, atomic);
    if (known.memory == nullptr) return;
    if (writes) check_plain<Bytes, true>(address, known, bytes);
    else check_plain<Bytes, false>(address, known, bytes);
    return;
  }
  if (mapped_addresses.may_hold(address))
    check_outside_kernel(address, bytes, code, reads, writes, atomic);
  if (writes && atomic != atomicity::none) note_host_signal();
}

/// The PTX interpreter is not instrumented, and makes its accesses with `memcpy`.
[[gnu::always_inline]] inline void on_library_access(const void* pointer, std::size_t bytes,
                                                     bool writes) {
  const void* code = __builtin_return_address(0);
  if (self.running == actor::kernel) code = self.block->origin(code);
  on_access(pointer, bytes, !writes, writes, atomicity::none, code);
}

void on_fence(int order) {
  if (self.running != actor::kernel || order < __ATOMIC_RELEASE) return;
  const inside_checker hidden;
  self.block->fence(scope::device);
}

/// One of the compiler's own atomics, such as `std::atomic` uses.
[[gnu::always_inline]] inline void on_atomic(const volatile void* pointer, std::size_t bytes,
                                             bool reads, bool writes, int order) {
  if (writes) on_fence(order);
  on_access(pointer, bytes, reads, writes, atomicity::device);
}

/// As UndefinedBehaviorSanitizer lays it out.
struct type_mismatch {
  const char* file;
  std::uint32_t line;
  std::uint32_t column;
  const void* type;
  unsigned char log_alignment;
  unsigned char use;
};

void on_misalignment(const type_mismatch& found, std::uintptr_t address, const void* code) {
  constexpr unsigned char store = 1;
  // A type may ask for more than the widest access needs, and CUB then gives it only that much.
  constexpr std::size_t widest_access = 16;
  if (self.running != actor::kernel || address % widest_access == 0) return;
  const inside_checker hidden;
  const std::size_t alignment = std::min(std::size_t{1} << found.log_alignment, widest_access);
  self.block->fail_access("misaligned address: " + hexadecimal(address) + " is not a multiple of " +
                              std::to_string(alignment),
                          {address, alignment, code, found.use != store, found.use == store});
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define GRIDSTRIDE_DETAIL_ACCESS_HOOKS(prefix, bytes, atomic)                                    \
  void prefix##read##bytes(const void* at) { on_access<bytes>(at, bytes, true, false, atomic); } \
  void prefix##write##bytes(void* at) { on_access<bytes>(at, bytes, false, true, atomic); }

#define GRIDSTRIDE_DETAIL_HOOKS_OF_SIZE(bytes)                               \
  GRIDSTRIDE_DETAIL_ACCESS_HOOKS(__tsan_, bytes, atomicity::none)            \
  GRIDSTRIDE_DETAIL_ACCESS_HOOKS(__tsan_unaligned_, bytes, atomicity::none)  \
  GRIDSTRIDE_DETAIL_ACCESS_HOOKS(__tsan_volatile_, bytes, atomicity::device) \
  GRIDSTRIDE_DETAIL_ACCESS_HOOKS(__tsan_unaligned_volatile_, bytes, atomicity::device)

#define GRIDSTRIDE_DETAIL_UPDATE_HOOK(bits, T, name, built_in)         \
  T __tsan_atomic##bits##_##name(volatile T* at, T value, int order) { \
    on_atomic(at, sizeof(T), true, true, order);                       \
    return built_in(at, value, __ATOMIC_SEQ_CST);                      \
  }

#define GRIDSTRIDE_DETAIL_SWAP_HOOK(bits, T, name)                                         \
  int __tsan_atomic##bits##_##name(volatile T* at, T* expected, T value, int order, int) { \
    on_atomic(at, sizeof(T), true, true, order);                                           \
    return __atomic_compare_exchange_n(at, expected, value, false, __ATOMIC_SEQ_CST,       \
                                       __ATOMIC_SEQ_CST);                                  \
  }

#define GRIDSTRIDE_DETAIL_ATOMIC_HOOKS(bits, T)                                                \
  T __tsan_atomic##bits##_load(const volatile T* at, int order) {                              \
    on_atomic(at, sizeof(T), true, false, order);                                              \
    return __atomic_load_n(at, __ATOMIC_SEQ_CST);                                              \
  }                                                                                            \
  void __tsan_atomic##bits##_store(volatile T* at, T value, int order) {                       \
    on_atomic(at, sizeof(T), false, true, order);                                              \
    __atomic_store_n(at, value, __ATOMIC_SEQ_CST);                                             \
  }                                                                                            \
  T __tsan_atomic##bits##_compare_exchange_val(volatile T* at, T expected, T value, int order, \
                                               int) {                                          \
    on_atomic(at, sizeof(T), true, true, order);                                               \
    return __sync_val_compare_and_swap(at, expected, value);                                   \
  }                                                                                            \
  GRIDSTRIDE_DETAIL_SWAP_HOOK(bits, T, compare_exchange_strong)                                \
  GRIDSTRIDE_DETAIL_SWAP_HOOK(bits, T, compare_exchange_weak)                                  \
  GRIDSTRIDE_DETAIL_UPDATE_HOOK(bits, T, exchange, __atomic_exchange_n)                        \
  GRIDSTRIDE_DETAIL_UPDATE_HOOK(bits, T, fetch_add, __atomic_fetch_add)                        \
  GRIDSTRIDE_DETAIL_UPDATE_HOOK(bits, T, fetch_sub, __atomic_fetch_sub)                        \
  GRIDSTRIDE_DETAIL_UPDATE_HOOK(bits, T, fetch_and, __atomic_fetch_and)                        \
  GRIDSTRIDE_DETAIL_UPDATE_HOOK(bits, T, fetch_or, __atomic_fetch_or)                          \
  GRIDSTRIDE_DETAIL_UPDATE_HOOK(bits, T, fetch_xor, __atomic_fetch_xor)                        \
  GRIDSTRIDE_DETAIL_UPDATE_HOOK(bits, T, fetch_nand, __atomic_fetch_nand)
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {

/// Each instrumented file calls it at start-up.
void __tsan_init() { start(); }

GRIDSTRIDE_DETAIL_HOOKS_OF_SIZE(1)
GRIDSTRIDE_DETAIL_HOOKS_OF_SIZE(2)
GRIDSTRIDE_DETAIL_HOOKS_OF_SIZE(4)
GRIDSTRIDE_DETAIL_HOOKS_OF_SIZE(8)
GRIDSTRIDE_DETAIL_HOOKS_OF_SIZE(16)

void __tsan_read_range(const void* at, std::size_t bytes) { on_access(at, bytes, true, false); }
void __tsan_write_range(void* at, std::size_t bytes) { on_access(at, bytes, false, true); }
void __tsan_vptr_read(const void* at) { on_access(at, sizeof(void*), true, false); }
void __tsan_vptr_update(void* at, void* /*value*/) { on_access(at, sizeof(void*), false, true); }

GRIDSTRIDE_DETAIL_ATOMIC_HOOKS(8, std::uint8_t)
GRIDSTRIDE_DETAIL_ATOMIC_HOOKS(16, std::uint16_t)
GRIDSTRIDE_DETAIL_ATOMIC_HOOKS(32, std::uint32_t)
GRIDSTRIDE_DETAIL_ATOMIC_HOOKS(64, std::uint64_t)

void __tsan_atomic_thread_fence(int order) {
  on_fence(order);
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
}
void __tsan_atomic_signal_fence(int /*order*/) {}

// Only objects that were compiled for ThreadSanitizer itself call these.
void __tsan_func_entry(void* /*caller*/) {}
void __tsan_func_exit() {}

void __ubsan_handle_type_mismatch_v1(const type_mismatch* found, std::uintptr_t address) {
  on_misalignment(*found, address, __builtin_return_address(0));
}

// clang also checks `__builtin_assume_aligned`, but only an access faults on a GPU.
void __ubsan_handle_alignment_assumption() {}

void* __real_memmove(void* to, const void* from, std::size_t bytes);
void* __real_memset(void* to, int value, std::size_t bytes);

void* __wrap_memmove(void* to, const void* from, std::size_t bytes) {
  on_library_access(from, bytes, false);
  on_library_access(to, bytes, true);
  return __real_memmove(to, from, bytes);
}

void* __wrap_memset(void* to, int value, std::size_t bytes) {
  on_library_access(to, bytes, true);
  return __real_memset(to, value, bytes);
}

[[gnu::alias("__wrap_memmove")]] void* __wrap_memcpy(void*, const void*, std::size_t);
// clang 15 and later call these instead.
[[gnu::alias("__wrap_memmove")]] void* __tsan_memcpy(void*, const void*, std::size_t);
[[gnu::alias("__wrap_memmove")]] void* __tsan_memmove(void*, const void*, std::size_t);
[[gnu::alias("__wrap_memset")]] void* __tsan_memset(void*, int, std::size_t);

}  // extern "C"
}  // namespace gridstride::detail::checker
