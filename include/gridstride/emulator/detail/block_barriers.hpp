// The hardware barriers of a block: who has arrived at each, and when they may go on.
#pragma once

#include <gridstride/emulator/detail/block_threads.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

namespace gridstride::detail::emulator {

/// What `__syncthreads` waits for.
enum class barrier_rule {
  strict,   // every thread of the block, at one line
  hardware  // every thread that has not exited, at any line
};

class block_barriers {
 public:
  static constexpr int count = 16;
  static constexpr barrier_id of_cluster{count, 0};  // a block's part of that barrier

  explicit block_barriers(block_threads& threads) : threads_(threads) {}

  /// A thread of the last block may have exited after `bar.arrive`, or been abandoned.
  void start(barrier_rule rule) {
    rule_ = rule;
    for (; used_ != 0; used_ &= used_ - 1) at(__builtin_ctz(used_)).reset();
  }

  /// Makes `me` wait, or wakes all who do if it is the last. Once awake, `me` must call `leave`
  /// on the result.
  sync_point& arrive_and_wait(gpu_thread& me, const char* operation, bool predicate, site where,
                              barrier_id id) {
    barrier& place = at(id.index);
    sync_point& point = place.order.now();
    me.wait_at(gpu_thread::status::at_barrier, operation, where);
    place.waiting.insert(me.warp(), me.lane_bit());
    place.votes += predicate ? 1 : 0;
    arrive(me, where, id);
    return point;
  }

  void arrive(const gpu_thread& me, site where, barrier_id id) {
    barrier& place = at(id.index);
    used_ |= 1U << id.index;
    place.order.now().arrive();
    if (place.arrivals == 0) place.first_site = where;
    if (is_strict(place) && id.threads == 0 && !(where == place.first_site)) return;
    place.expected = id.threads;
    place.arrived.insert(me.warp(), me.lane_bit());
    ++place.arrivals;
    if (is_complete(place)) release(place);
  }

  /// The threads that were waiting only for one that has exited may go on.
  void note_exit() {
    for (unsigned rest = used_; rest != 0; rest &= rest - 1) {
      if (barrier& place = at(__builtin_ctz(rest)); is_complete(place)) release(place);
    }
  }

 private:
  struct barrier {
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

  barrier& at(int index) { return barriers_[static_cast<std::size_t>(index)]; }

  [[nodiscard]] bool is_strict(const barrier& place) const {
    return rule_ == barrier_rule::strict && &place != &barriers_[of_cluster.index];
  }

  [[nodiscard]] bool is_complete(const barrier& place) const {
    if (place.arrivals == 0) return false;
    if (place.expected == 0)
      return place.arrivals == (is_strict(place) ? threads_.size() : threads_.live_count());
    // Hardware counts whole warps, however many of their lanes have exited.
    int warps = 0;
    place.arrived.for_each_warp([&](int warp, std::uint32_t lanes) {
      warps += (threads_.live().lanes(warp) & ~lanes) == 0 ? 1 : 0;
    });
    return warps * warpSize >= place.expected;
  }

  void release(barrier& place) {
    if (is_checked()) tell_checker(place);
    place.waiting.for_each_warp([&](int warp, unsigned lanes) {
      threads_.wake(warp, lanes, [&](gpu_thread& waiter) { waiter.votes = place.votes; });
    });
    place.reset();
    place.order.next_phase();
  }

  static void tell_checker(const barrier& full) {
    if (full.expected == 0) observer::block_synchronized();
    else observer::threads_synchronized(full.arrived.lanes_by_warp(), full.waiting.lanes_by_warp());
  }

  block_threads& threads_;
  barrier_rule rule_{};
  std::array<barrier, count + 1> barriers_{};
  unsigned used_ = 0;  // a bit for each
};

}  // namespace gridstride::detail::emulator
