// Where the lanes of a block's warps meet: shuffles, votes, `__syncwarp` and `__activemask`.
#pragma once

#include <gridstride/emulator/detail/block_threads.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace gridstride::detail::emulator {

class warp_operations {
  using status = gpu_thread::status;

 public:
  /// The one operation that orders memory.
  static constexpr const char* syncwarp = "__syncwarp";

  explicit warp_operations(block_threads& threads) : threads_(threads) {}

  void start() {
    for (warp& lanes : warps_) lanes.waiting = 0;
  }

  /// Makes `me` wait for the lanes in `mask`, or wakes them all if it is the last.
  void arrive(gpu_thread& me, const char* operation, unsigned mask, std::uint64_t value,
              site where) {
    me.wait_at(status::at_warp_operation, operation, where);
    me.mask = mask;
    warp& lanes = warp_of(me);
    lanes.values.of_lane[me.lane()] = value;
    lanes.waiting |= me.lane_bit();
    if (have_arrived(me)) release_if_agreed(me);
  }

  void arrive_at_active_mask(gpu_thread& me, site where) {
    me.wait_at(status::at_active_mask, "__activemask", where);
    awaits_active_mask_ = true;
  }

  /// The lanes that were waiting only for this one may go on.
  void note_exit(const gpu_thread& gone) {
    threads_.for_each_lane(gone.warp(), warp_of(gone).waiting, [&](const gpu_thread& waiter) {
      if (waiter.state == status::at_warp_operation && have_arrived(waiter))
        release_if_agreed(waiter);
    });
  }

  /// Once no other thread can run, the lanes that wait at one `__activemask` are the active ones.
  void release_active_masks() {
    if (!std::exchange(awaits_active_mask_, false)) return;
    for (int rank = 0; rank < threads_.size(); ++rank) {
      const gpu_thread& first = threads_[rank];
      if (first.state != status::at_active_mask) continue;
      unsigned together = 0;
      threads_.for_each_lane(first.warp(), live_lanes(first), [&](const gpu_thread& other) {
        if (other.state == first.state && other.where == first.where) together |= other.lane_bit();
      });
      threads_.wake(first.warp(), together, [&](gpu_thread& other) { other.mask = together; });
    }
  }

  /// The order that `__syncwarp(mask)` gives in the warp of `member`.
  phased_barrier& order_of(const gpu_thread& member, unsigned mask) {
    return threads_[member.warp() * warpSize + __builtin_ctz(mask)].warp_barrier;
  }

 private:
  struct warp {
    lane_values values;
    lane_values results;  // of the last operation of all its live lanes
    unsigned waiting;
  };

  warp& warp_of(const gpu_thread& member) {
    return warps_[static_cast<std::size_t>(member.warp())];
  }

  [[nodiscard]] unsigned live_lanes(const gpu_thread& member) const {
    return threads_.live().lanes(member.warp());
  }

  /// Whether all the live partners of `waiter` are at some warp operation.
  bool have_arrived(const gpu_thread& waiter) {
    return (waiter.mask & live_lanes(waiter) & ~warp_of(waiter).waiting) == 0;
  }

  /// Completes the operation of `waiter`, if its partners have all made the same call.
  void release_if_agreed(const gpu_thread& waiter) {
    const unsigned live = live_lanes(waiter);
    const unsigned mask = waiter.mask & live;
    bool agree = true;
    threads_.for_each_lane(waiter.warp(), mask, [&](const gpu_thread& partner) {
      agree =
          agree && (partner.mask & live) == mask && same_text(partner.operation, waiter.operation);
    });
    if (!agree) return;
    warp& lanes = warp_of(waiter);
    lanes.waiting &= ~mask;
    lanes.values.lanes = mask;
    if (waiter.operation == syncwarp) {
      order_of(waiter, waiter.mask).next_phase();
      if (is_checked()) observer::lanes_synchronized(waiter.warp(), waiter.mask);
    }
    // No lane can finish another operation of the whole warp before all have used these results.
    if (mask == live) lanes.results = lanes.values;
    threads_.wake(waiter.warp(), mask, [&](gpu_thread& partner) {
      partner.received = mask == live ? &lanes.results : &(partner.own_copy = lanes.values);
    });
  }

  block_threads& threads_;
  std::array<warp, max_block_threads / warpSize> warps_{};
  bool awaits_active_mask_ = false;  // false only if no thread does
};

}  // namespace gridstride::detail::emulator
