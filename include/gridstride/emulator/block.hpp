// Runs the threads of one block in turn, and decides when each may go on.
#pragma once

#include <gridstride/emulator/gpu_thread.hpp>

#include <array>
#include <cstdint>
#include <cstring>
#include <deque>
#include <exception>
#include <string>
#include <utility>

namespace gridstride::detail::emulator {

inline constexpr int max_block_threads = 1024;

/// A kernel bound to its arguments.
struct kernel_call {
  void (*invoke)(const void* closure);
  const void* closure;
};

inline std::string to_string(uint3 v) {
  return "(" + std::to_string(v.x) + ", " + std::to_string(v.y) + ", " + std::to_string(v.z) + ")";
}

/// The rest of a launch, as one block sees it.
class other_blocks {
 public:
  enum class news { none, some_finished, launch_failed };

  /// Returns when it is the calling block's turn again.
  virtual news let_run() = 0;

 protected:
  ~other_blocks() = default;
};

class block {
  using status = gpu_thread::status;

 public:
  /// The block of the calling host thread. Its fibers are kept from one launch to the next.
  static block& current() {
    thread_local block instance;
    return instance;
  }

  /// Runs the block that `blockIdx` and `blockDim` describe. Returns why it failed, or nothing.
  std::string run(kernel_call call, void* dynamic_shared, other_blocks& others) {
    call_ = call;
    dynamic_shared_ = dynamic_shared;
    start_threads();
    while (ready_count_ > 0 && fault_.empty()) {
      self_ = next_ready();
      threadIdx = self_->index;
      self_->stack.resume();
      if (std::exchange(yields_, false)) give_way(others);
    }
    if (fault_.empty() && exited_ < size_) fault_ = "deadlock: no thread can go on" + census();
    if (!fault_.empty()) abandon_threads();
    return std::exchange(fault_, {});
  }

  // The rest is called by GPU threads.

  [[nodiscard]] gpu_thread& self() const { return *self_; }
  [[nodiscard]] int lane() const { return self_->rank % warpSize; }
  [[nodiscard]] void* dynamic_shared() const { return dynamic_shared_; }

  /// The lanes of the caller's warp that exist: the last warp of a block may be partial.
  [[nodiscard]] unsigned existing_lanes() const {
    const int count = size_ - self_->rank / warpSize * warpSize;
    return count >= warpSize ? ~0U : (1U << count) - 1;
  }

  /// Waits for every thread of the block. Returns how many of them passed a true `predicate`.
  int barrier(const char* operation, bool predicate) {
    self_->state = status::at_barrier;
    self_->operation = operation;
    barrier_votes_ += predicate ? 1 : 0;
    if (++barrier_arrivals_ == size_) {
      barrier_arrivals_ = 0;
      barrier_result_ = std::exchange(barrier_votes_, 0);
      for (int rank = 0; rank < size_; ++rank) wake(thread(rank));
    }
    self_->stack.suspend();
    return barrier_result_;
  }

  /// Waits until the lanes in `mask` all make this call, and returns the value that each brought.
  const lane_values& warp_gather(const char* operation, unsigned mask, std::uint64_t value) {
    if ((mask >> lane() & 1U) == 0) fail(std::string(operation) + ": the mask omits the caller");
    warp& team = warps_[static_cast<std::size_t>(self_->rank / warpSize)];
    self_->state = status::at_warp_operation;
    self_->operation = operation;
    self_->mask = mask & existing_lanes();
    team.values[static_cast<std::size_t>(lane())] = value;
    team.waiting |= 1U << lane();
    if ((team.waiting & self_->mask) == self_->mask && all_at_same_operation()) {
      team.waiting &= ~self_->mask;
      for_each_partner([&](gpu_thread& partner) {
        partner.received = team.values;
        wake(partner);
      });
    }
    self_->stack.suspend();
    return self_->received;
  }

  /// Lets the other threads run after an operation that may be one turn of a spin loop. A block
  /// that only ever repeats such operations, on the same `address` and `operand`, is stuck.
  void poll(std::uint64_t address, std::uint64_t operand) {
    const std::array<std::uint64_t, 2> key{address, operand};
    if (std::exchange(self_->last_poll, key) != key) note_progress();
    if (++idle_polls_ > max_idle_polls) fail("spins on memory that no resident block changes");
    yields_ = idle_polls_ % polls_per_turn == 0;
    wake(*self_);
    self_->stack.suspend();
  }

  void note_progress() { idle_polls_ = 0; }

  /// Blocks meet through atomics, so after its first a block lets others overtake it.
  void note_atomic() {
    if (std::exchange(has_met_others_, true)) return;
    yields_ = true;
    wake(*self_);
    self_->stack.suspend();
  }

  /// Ends the launch with an error.
  [[noreturn]] void fail(std::string reason) {
    record_fault(std::move(reason));
    for (;;) self_->stack.suspend();
  }

 private:
  struct warp {
    lane_values values;
    unsigned waiting;
  };

  static constexpr int max_idle_polls = 1 << 23;
  static constexpr int polls_per_turn = 1 << 10;

  static void thread_main() {
    block& owner = current();
    gpu_thread& me = *owner.self_;
    me.stack.entered();
    for (;;) {
      try {
        owner.call_.invoke(owner.call_.closure);
      } catch (const std::exception& thrown) {
        owner.record_fault(thrown.what());
      } catch (...) {
        owner.record_fault("threw an exception");
      }
      me.state = status::exited;
      ++owner.exited_;
      owner.note_progress();
      me.stack.suspend();
    }
  }

  // Frees the argument's memory, since the frame that passed it may never be unwound.
  void record_fault(std::string&& reason) {
    fault_ = std::move(reason.insert(0, "thread " + to_string(self_->index) + ": "));
  }

  void give_way(other_blocks& others) {
    const other_blocks::news news = others.let_run();
    if (news == other_blocks::news::some_finished) note_progress();
    if (news == other_blocks::news::launch_failed) fault_ = "another block failed";
  }

  gpu_thread& thread(int rank) { return threads_[static_cast<std::size_t>(rank)]; }

  void start_threads() {
    size_ = static_cast<int>(blockDim.x * blockDim.y * blockDim.z);
    for (auto rank = static_cast<int>(threads_.size()); rank < size_; ++rank) {
      threads_.emplace_back(rank).stack.restart(thread_main);
    }
    exited_ = barrier_arrivals_ = barrier_votes_ = idle_polls_ = 0;
    ready_first_ = ready_count_ = 0;
    has_met_others_ = false;
    for (warp& team : warps_) team.waiting = 0;
    int rank = 0;
    for (unsigned z = 0; z < blockDim.z; ++z) {
      for (unsigned y = 0; y < blockDim.y; ++y) {
        for (unsigned x = 0; x < blockDim.x; ++x) {
          gpu_thread& next = thread(rank++);
          next.index = {x, y, z};
          next.copies.clear();
          next.copy_groups = 0;
          wake(next);
        }
      }
    }
  }

  void abandon_threads() {
    for (int rank = 0; rank < size_; ++rank) thread(rank).stack.restart(thread_main);
  }

  void wake(gpu_thread& sleeper) {
    sleeper.state = status::running;
    ready_[(ready_first_ + ready_count_++) % ready_.size()] = &sleeper;
  }

  gpu_thread* next_ready() {
    --ready_count_;
    return ready_[ready_first_++ % ready_.size()];
  }

  template <class F>
  void for_each_partner(F visit) {
    const int first = self_->rank - lane();
    for (unsigned rest = self_->mask; rest != 0; rest &= rest - 1) {
      visit(thread(first + __builtin_ctz(rest)));
    }
  }

  bool all_at_same_operation() {
    bool same = true;
    for_each_partner([&](const gpu_thread& partner) {
      same = same && partner.mask == self_->mask &&
             (partner.operation == self_->operation ||
              std::strcmp(partner.operation, self_->operation) == 0);
    });
    return same;
  }

  // One line for each run of consecutive threads that are doing the same thing.
  std::string census() {
    constexpr int max_lines = 12;
    std::string text;
    for (int first = 0, lines = 0; first < size_; ++lines) {
      if (lines == max_lines) return text + "\n  ...";
      const std::string activity = thread(first).activity();
      int last = first;
      while (last + 1 < size_ && thread(last + 1).activity() == activity) ++last;
      text += last == first ? "\n  thread " : "\n  threads " + std::to_string(first) + "-";
      text += std::to_string(last) + ": " + activity;
      first = last + 1;
    }
    return text;
  }

  std::deque<gpu_thread> threads_;
  std::array<warp, max_block_threads / warpSize> warps_{};
  std::array<gpu_thread*, max_block_threads> ready_{};
  std::size_t ready_first_ = 0;
  std::size_t ready_count_ = 0;
  gpu_thread* self_ = nullptr;
  kernel_call call_{};
  void* dynamic_shared_ = nullptr;
  std::string fault_;
  int size_ = 0;
  int exited_ = 0;
  int barrier_arrivals_ = 0;
  int barrier_votes_ = 0;
  int barrier_result_ = 0;
  int idle_polls_ = 0;
  bool has_met_others_ = false;
  bool yields_ = false;
};

}  // namespace gridstride::detail::emulator
