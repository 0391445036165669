// What a piece of work asks of the emulated runtime.
#pragma once

#include <gridstride/core/error.hpp>

#include <string>

#ifdef GRIDSTRIDE_EMULATE

namespace test {

/// Whether `work(watch)` makes the runtime call `name` within the function that it passes to
/// `watch`. It finds out by failing each call in turn, so `work` runs many times.
template <class Work>
bool makes_call(const std::string& name, const Work& work) {
  std::string failed;
  for (int n = 1; failed != name; ++n) {
    work([&](const auto& watched) {
      const gridstride::emulator::fail_call nth(n);
      try {
        watched();
      } catch (const gridstride::cuda_error&) {  // NOLINT(bugprone-empty-catch): it was made to
      }
      failed = nth.failed();
    });
    if (failed.empty()) return false;
  }
  return true;
}

}  // namespace test

#endif
