// One of the hardware barriers of a block: who has arrived, and whether they may go on.
#pragma once

#include <gridstride/emulator/detail/gpu_thread.hpp>
#include <gridstride/emulator/detail/schedule_cursor.hpp>

#include <cstdint>

namespace gridstride::detail::emulator {

/// What `__syncthreads` waits for.
enum class barrier_rule {
  strict,   // every thread of the block, at one line
  hardware  // every thread that has not exited, at any line
};

struct block_barrier {
  /// Whether `live`, the `count` threads that the rule waits for, have filled the barrier.
  [[nodiscard]] bool is_complete(const thread_set& live, int count) const {
    if (arrivals == 0) return false;
    if (expected == 0) return arrivals == count;
    // Hardware counts whole warps, however many of their lanes have exited.
    int warps = 0;
    arrived.for_each_warp(
        [&](int warp, std::uint32_t lanes) { warps += (live.lanes(warp) & ~lanes) == 0 ? 1 : 0; });
    return warps * warpSize >= expected;
  }

  void reset() {
    arrived = waiting = {};
    arrivals = votes = 0;
  }

  thread_set arrived;
  thread_set waiting;  // `bar.arrive` does not wait
  int arrivals = 0;
  int expected = 0;  // zero for the whole block
  int votes = 0;
  site first_site;
  phased_barrier order;
};

}  // namespace gridstride::detail::emulator
