// The threads of one block: which of them can run, and the fibers that they run on.
#pragma once

#include <gridstride/emulator/detail/fiber.hpp>
#include <gridstride/emulator/detail/gpu_thread.hpp>
#include <gridstride/emulator/detail/schedule_cursor.hpp>

#include <cstddef>
#include <deque>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace gridstride::detail::emulator {

/// A thread has a fiber only from its first turn until it exits, and takes the one that was given
/// up last. So threads that never wait all run on one stack, with no switch between them.
class block_threads {
 public:
  /// Each fiber starts in `entry`, which runs one thread after another.
  explicit block_threads(void (*entry)()) : entry_(entry) {}

  /// Makes the threads that `blockDim` describes ready to run.
  void start() {
    size_ = live_count_ = static_cast<int>(blockDim.x * blockDim.y * blockDim.z);
    for (auto rank = static_cast<int>(threads_.size()); rank < size_; ++rank) {
      fiber& added = fibers_.emplace_back(rank);
      added.restart(entry_);
      idle_.push_back(&added);
      threads_.push_back(std::make_unique<gpu_thread>(rank));
    }
    ready_ = yielded_ = {};
    int rank = 0;
    for (unsigned z = 0; z < blockDim.z; ++z) {
      for (unsigned y = 0; y < blockDim.y; ++y) {
        for (unsigned x = 0; x < blockDim.x; ++x) (*this)[rank++].start({x, y, z});
      }
    }
    for (int first = 0; first < size_; first += warpSize)
      ready_.insert(first / warpSize, size_ - first < warpSize ? (1U << (size_ - first)) - 1 : ~0U);
    live_ = ready_;
  }

  /// Drops every thread where it stands.
  void abandon() {
    for (const std::unique_ptr<gpu_thread>& one : threads_) one->stack = nullptr;
    idle_.clear();
    for (fiber& one : fibers_) {
      one.restart(entry_);
      idle_.push_back(&one);
    }
  }

  gpu_thread& operator[](int rank) const { return *threads_[static_cast<std::size_t>(rank)]; }
  [[nodiscard]] int size() const { return size_; }
  /// The threads that have not exited.
  [[nodiscard]] const thread_set& live() const { return live_; }
  [[nodiscard]] int live_count() const { return live_count_; }
  [[nodiscard]] bool any_ready() const { return !ready_.empty(); }

  template <class Visit>
  void for_each_lane(int warp, unsigned lanes, Visit visit) const {
    for (; lanes != 0; lanes &= lanes - 1) visit((*this)[warp * warpSize + __builtin_ctz(lanes)]);
  }

  /// One of the ready threads, which is to run now.
  gpu_thread& take(schedule_cursor& choice) {
    gpu_thread& next = (*this)[ready_.take(choice)];
    if (next.stack == nullptr) {
      next.stack = idle_.back();
      idle_.pop_back();
    }
    return next;
  }

  void wake(gpu_thread& waiter) {
    waiter.state = gpu_thread::status::running;
    ready_.insert(waiter.warp(), waiter.lane_bit());
  }

  /// Wakes some lanes of a warp, once `tell(thread)` has given each what it was waiting for.
  template <class Tell>
  void wake(int warp, unsigned lanes, Tell tell) {
    for_each_lane(warp, lanes, [&](gpu_thread& waiter) {
      tell(waiter);
      waiter.state = gpu_thread::status::running;
    });
    ready_.insert(warp, lanes);
  }

  void note_yielded(const gpu_thread& one) { yielded_.insert(one.warp(), one.lane_bit()); }
  /// For when no thread is ready.
  void wake_yielded() { ready_ = std::exchange(yielded_, {}); }

  void retire(gpu_thread& one) {
    one.state = gpu_thread::status::exited;
    --live_count_;
    live_.erase(one.warp(), one.lane_bit());
    // ThreadSanitizer would take two threads' uses of one stack for a race.
    if (!has_tsan()) idle_.push_back(std::exchange(one.stack, nullptr));
  }

  /// One line for each run of consecutive threads that are doing the same thing.
  [[nodiscard]] std::string describe() const {
    constexpr int max_lines = 12;
    std::string text;
    for (int first = 0, lines = 0; first < size_; ++lines) {
      if (lines == max_lines) return text + "\n  ...";
      const std::string activity = (*this)[first].activity();
      int last = first;
      while (last + 1 < size_ && (*this)[last + 1].activity() == activity) ++last;
      text += last == first ? "\n  thread " : "\n  threads " + std::to_string(first) + "-";
      text += std::to_string(last) + ": " + activity;
      first = last + 1;
    }
    return text;
  }

 private:
  void (*entry_)();
  std::vector<std::unique_ptr<gpu_thread>> threads_;
  std::deque<fiber> fibers_;
  std::vector<fiber*> idle_;
  thread_set live_;
  thread_set ready_;
  thread_set yielded_;
  int size_ = 0;
  int live_count_ = 0;
};

}  // namespace gridstride::detail::emulator
