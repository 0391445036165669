// Tells host threads apart. A `pthread_t` would not do, since a new thread may get that of one
// that has exited while its stream still has work.
#pragma once

#include <cstdint>

namespace gridstride::detail {

struct host_thread_id {
  static host_thread_id current() noexcept {
    static std::uint64_t last = 0;
    thread_local const std::uint64_t mine = __atomic_add_fetch(&last, 1, __ATOMIC_RELAXED);
    return {&last, mine};
  }

  bool operator==(const host_thread_id&) const = default;

  const void* counter = nullptr;  // a shared library may have one of its own
  std::uint64_t serial = 0;
};

}  // namespace gridstride::detail
