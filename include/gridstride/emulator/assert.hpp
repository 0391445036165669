// `assert` and `__trap` in a kernel end the launch, not the program.
#pragma once

#include <gridstride/emulator/detail/this_thread.hpp>

#include <cassert>

[[noreturn]] inline void __trap() { gridstride::detail::emulator::this_thread::fail("__trap"); }

#ifdef __GLIBC__
// NOLINTNEXTLINE(readability-redundant-declaration): <cassert> omits it under NDEBUG
extern "C" void __assert_fail(const char*, const char*, unsigned, const char*) noexcept
    __attribute__((noreturn));

extern "C" __attribute__((noreturn)) inline void gridstride_assert_fail(
    const char* condition, const char* file, unsigned line, const char* function) noexcept {
  using namespace gridstride::detail::emulator;
  if (!this_thread::is_on_device()) __assert_fail(condition, file, line, function);
  this_thread::fail_assertion(condition, {file, static_cast<int>(line)}, function);
}

// What `assert` calls, however often <cassert> is included again.
#define __assert_fail gridstride_assert_fail
#endif
