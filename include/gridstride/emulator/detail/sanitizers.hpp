// What the emulator calls in AddressSanitizer and ThreadSanitizer.
#pragma once

#include <cstddef>

// Weak, so they are null unless the program links that sanitizer.
// NOLINTBEGIN(readability-redundant-declaration)
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void**, const void*, std::size_t);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void*, const void**, std::size_t*);
[[gnu::weak]] void __sanitizer_set_death_callback(void (*)());
[[gnu::weak]] void __asan_poison_memory_region(const volatile void*, std::size_t);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void*, std::size_t);
[[gnu::weak]] void* __asan_get_report_address();

[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned);
[[gnu::weak]] void __tsan_destroy_fiber(void*);
[[gnu::weak]] void __tsan_switch_to_fiber(void*, unsigned);
[[gnu::weak]] void __tsan_set_fiber_name(void*, const char*);
[[gnu::weak]] void __tsan_acquire(void*);
[[gnu::weak]] void __tsan_release(void*);
[[gnu::weak]] void AnnotateIgnoreWritesBegin(const char*, int);
[[gnu::weak]] void AnnotateIgnoreWritesEnd(const char*, int);
[[gnu::weak]] void AnnotateIgnoreSyncBegin(const char*, int);
[[gnu::weak]] void AnnotateIgnoreSyncEnd(const char*, int);
}
// NOLINTEND(readability-redundant-declaration)

namespace gridstride::detail::emulator {

inline bool has_asan() { return &__asan_poison_memory_region != nullptr; }
inline bool has_tsan() { return &__tsan_switch_to_fiber != nullptr; }

}  // namespace gridstride::detail::emulator
