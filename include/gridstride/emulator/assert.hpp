// `assert` and `__trap` in a kernel end the launch, not the program.
#pragma once

#include <gridstride/emulator/detail/block.hpp>

#include <cassert>
#include <string>
#include <utility>

[[noreturn]] inline void __trap() { gridstride::detail::emulator::block::current().fail("__trap"); }

#ifdef __GLIBC__
// NOLINTNEXTLINE(readability-redundant-declaration): <cassert> omits it under NDEBUG
extern "C" void __assert_fail(const char*, const char*, unsigned, const char*) noexcept
    __attribute__((noreturn));

extern "C" __attribute__((noreturn)) inline void gridstride_assert_fail(
    const char* condition, const char* file, unsigned line, const char* function) noexcept {
  using namespace gridstride::detail::emulator;
  if (running_block == nullptr) __assert_fail(condition, file, line, function);
  std::string reason = file;
  reason += ":" + std::to_string(line) + ": " + function + ": assertion `" + condition + "` failed";
  running_block->fail(std::move(reason), cudaErrorAssert);
}

// What `assert` calls, however often <cassert> is included again.
#define __assert_fail gridstride_assert_fail
#endif
