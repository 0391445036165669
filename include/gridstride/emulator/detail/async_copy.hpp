// The software model of asynchronous copies to shared memory.
#pragma once

#include <gridstride/emulator/detail/block.hpp>
#include <gridstride/emulator/detail/machine_state.hpp>

#include <cstddef>
#include <cstring>
#include <vector>

namespace gridstride::detail::emulator {

/// The old contents go at once and the new ones come as late as allowed, so that both an early
/// issue and a missing wait give wrong results. The first `read` of the `bytes` are copied, and the
/// rest zeroed.
inline void start_copy(void* to, const void* from, std::size_t bytes, std::size_t read) {
  require_aligned(to, bytes);
  require_aligned(from, bytes);
  gpu_thread& me = block::current().self();
  std::memset(to, poison, bytes);
  me.copies.push_back({to, from, bytes, read, me.copy_groups});
}

inline void commit_copies() { ++block::current().self().copy_groups; }

/// Completes the calling thread's committed groups, but for the newest `pending`.
inline void wait_copies(int pending) {
  gpu_thread& me = block::current().self();
  auto copy = me.copies.begin();
  for (; copy != me.copies.end() && copy->group < me.copy_groups - pending; ++copy) {
    std::memset(copy->to, 0, copy->bytes);
    if (copy->read != 0) std::memcpy(copy->to, copy->from, copy->read);
  }
  me.copies.erase(me.copies.begin(), copy);
}

}  // namespace gridstride::detail::emulator
