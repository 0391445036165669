// Runs the threads of one block in turn, and decides when each may go on.
#pragma once

#include <gridstride/emulator/detail/gpu_thread.hpp>
#include <gridstride/emulator/detail/machine_state.hpp>
#include <gridstride/emulator/detail/races.hpp>
#include <gridstride/emulator/schedule.hpp>

#include <array>
#include <cstdint>
#include <cstdlib>
#include <deque>
#include <exception>
#include <string>
#include <utility>

namespace gridstride::detail::emulator {

/// A kernel bound to its arguments.
struct kernel_call {
  void (*invoke)(const void* closure);
  const void* closure;
};

/// Why a launch ended early.
struct fault {
  explicit operator bool() const { return code != cudaSuccess; }

  cudaError_t code = cudaSuccess;
  std::string reason;
};

/// A launch, as one of its blocks sees it.
class launch_view {
 public:
  enum class progress { none, some_finished, launch_failed };

  /// Returns when it is the calling block's turn again.
  virtual progress let_others_run() = 0;

  kernel_call call{};
  schedule_cursor choice;
  sync_point started;

 protected:
  ~launch_view() = default;
};

class block;

/// The block that this host thread is running, if any.
GRIDSTRIDE_DETAIL_PER_THREAD block* running_block = nullptr;

/// Its fibers are kept from one launch to the next.
class block {
  using status = gpu_thread::status;

 public:
  static block& current() {
    if (running_block == nullptr) {
      say("host code called a built-in that only a kernel may use");
      std::abort();
    }
    return *running_block;
  }

  /// Runs the block that `blockIdx` and `blockDim` describe. The caller is unobserved.
  fault run(launch_view& launch, void* dynamic_shared) {
    launch_ = &launch;
    dynamic_shared_ = dynamic_shared;
    start_threads();
    races_.begin_block(size_, launch.started, [&](int rank) { return name_of(thread(rank)); });
    running_block = this;
    while (!fault_ && (!ready_.empty() || wake_yielded())) {
      self_ = &thread(ready_.take(launch.choice));
      threadIdx = self_->index;
      races_.run_as(self_->rank, [stack = &self_->stack] { stack->resume(); });
      if (std::exchange(yields_, false)) yield_to_other_blocks();
    }
    running_block = nullptr;
    races_.end_block();

    if (!fault_ && exited_ < size_) {
      fault_ = {cudaErrorLaunchFailure, "block " + to_string(blockIdx) +
                                            ": deadlock at a barrier or warp operation that not "
                                            "all of its threads reach" +
                                            describe_threads()};
    }
    if (fault_) abandon_threads();
    return std::exchange(fault_, {});
  }

  /// Orders the caller after the blocks that have run here.
  void join() { races_.join(); }

  static std::string name_of(const gpu_thread& one) {
    return "block " + to_string(blockIdx) + ", thread " + to_string(one.index);
  }

  // The rest is called by GPU threads.

  [[nodiscard]] gpu_thread& self() const { return *self_; }
  [[nodiscard]] int lane() const { return self_->rank % warpSize; }
  [[nodiscard]] void* dynamic_shared() const { return dynamic_shared_; }

  /// Waits until every thread of the block is at this line. Returns how many of them passed a true
  /// `predicate`.
  int barrier(const char* operation, bool predicate, site where) {
    const unobserved inside;
    sync_point& point = barrier_.now();
    point.arrive();
    wait_at(status::at_barrier, operation, where);
    if (barrier_arrivals_ == 0) barrier_site_ = where;
    barrier_votes_ += predicate ? 1 : 0;
    if (where == barrier_site_ && ++barrier_arrivals_ == size_) {
      barrier_arrivals_ = 0;
      barrier_result_ = std::exchange(barrier_votes_, 0);
      barrier_.next_phase();
      for (int rank = 0; rank < size_; ++rank) wake(thread(rank));
    }
    self_->stack.suspend();
    point.leave();
    return barrier_result_;
  }

  /// Waits until the lanes in `mask` all make this call, and returns the value that each passed.
  /// As on a GPU, that orders no accesses to memory.
  const lane_values& warp_gather(const char* operation, unsigned mask, std::uint64_t value,
                                 site where = {}) {
    require_lane(operation, mask);
    const unobserved inside;
    synchronize_lanes(operation, mask, value, where);
    return self_->received;
  }

  void warp_barrier(unsigned mask, site where) {
    require_lane("__syncwarp", mask);
    const unobserved inside;
    phased_barrier& place = thread(self_->rank - lane() + __builtin_ctz(mask)).warp_barrier;
    sync_point& point = place.now();
    point.arrive();
    synchronize_lanes("__syncwarp", mask, 0, where, &place);
    point.leave();
  }

  /// The lanes that get to this line before the warp can go no further.
  unsigned active_mask(site where) {
    const unobserved inside;
    wait_at(status::at_active_mask, "__activemask", where);
    self_->stack.suspend();
    return self_->mask;
  }

  /// Lets the other threads run after an operation that may be one turn of a spin loop. A block
  /// that only ever repeats such operations, on the same `address` and `operand`, is stuck.
  void poll(std::uint64_t address, std::uint64_t operand) {
    if (idle_polls_ > max_idle_polls) fail("spins on memory that no resident block changes");
    const unobserved inside;
    const std::array<std::uint64_t, 2> key{address, operand};
    idle_polls_ = std::exchange(self_->last_poll, key) == key ? idle_polls_ + 1 : 1;
    yields_ = idle_polls_ % polls_per_turn == 0;
    yielded_.insert(self_->warp(), self_->lane_bit());
    self_->stack.suspend();
  }

  /// Blocks communicate through atomics, so a block yields to the others after its first one.
  void note_atomic(bool changed_memory) {
    const unobserved inside;
    if (changed_memory) idle_polls_ = 0;
    yields_ = !std::exchange(has_used_atomics_, true);
    if (!yields_ && !launch_->choice.is_seeded()) return;
    wake(*self_);
    self_->stack.suspend();
  }

  void note_fence() {
    const unobserved inside;
    has_fenced_ = true;
  }

  [[nodiscard]] bool has_fenced() const { return has_fenced_; }

  /// Ends the launch with an error. It takes over the memory of `reason`, since the frame that
  /// passed that is never unwound.
  [[noreturn]] void fail(std::string&& reason, cudaError_t code = cudaErrorLaunchFailure) {
    const unobserved inside;
    record_fault(std::move(reason), code);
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
        const kernel_call call = owner.launch_->call;
        const observed kernel_code;
        call.invoke(call.closure);
      } catch (const std::exception& thrown) {
        owner.record_fault(thrown.what(), cudaErrorLaunchFailure);
      } catch (...) {
        owner.record_fault("threw an exception", cudaErrorLaunchFailure);
      }
      me.state = status::exited;
      ++owner.exited_;
      owner.idle_polls_ = 0;
      me.stack.suspend();
    }
  }

  void record_fault(std::string&& reason, cudaError_t code) {
    fault_ = {code, std::move(reason.insert(0, name_of(*self_) + ": "))};
  }

  void yield_to_other_blocks() {
    const launch_view::progress progress = launch_->let_others_run();
    if (progress == launch_view::progress::some_finished) idle_polls_ = 0;
    if (progress == launch_view::progress::launch_failed) fault_ = {cudaErrorLaunchFailure, ""};
  }

  gpu_thread& thread(int rank) { return threads_[static_cast<std::size_t>(rank)]; }

  void start_threads() {
    size_ = static_cast<int>(blockDim.x * blockDim.y * blockDim.z);
    for (auto rank = static_cast<int>(threads_.size()); rank < size_; ++rank)
      threads_.emplace_back(rank).stack.restart(thread_main);
    exited_ = barrier_arrivals_ = barrier_votes_ = idle_polls_ = 0;
    ready_ = yielded_ = {};
    has_used_atomics_ = has_fenced_ = false;
    for (warp& lanes : warps_) lanes.waiting = 0;
    int rank = 0;
    for (unsigned z = 0; z < blockDim.z; ++z) {
      for (unsigned y = 0; y < blockDim.y; ++y) {
        for (unsigned x = 0; x < blockDim.x; ++x) {
          gpu_thread& next = thread(rank++);
          next.index = {x, y, z};
          next.copies.clear();
          next.copy_groups = 0;
          next.last_poll = {};
          wake(next);
        }
      }
    }
  }

  void abandon_threads() {
    for (gpu_thread& one : threads_) one.stack.restart(thread_main);
    races_.forget_threads();
  }

  void wait_at(status state, const char* operation, site where) {
    self_->state = state;
    self_->operation = operation;
    self_->where = where;
  }

  void wake(gpu_thread& waiter) {
    waiter.state = status::running;
    ready_.insert(waiter.warp(), waiter.lane_bit());
  }

  /// Once no other thread can run, wakes the threads that are polling or in `__activemask`.
  bool wake_yielded() {
    if (exited_ == size_) return false;
    ready_ = std::exchange(yielded_, {});
    for (int rank = 0; rank < size_; ++rank) {
      const gpu_thread& first = thread(rank);
      if (first.state != status::at_active_mask) continue;
      unsigned together = 0;
      for_each_lane(first.warp(), lanes_of(first.warp()), [&](const gpu_thread& other) {
        if (other.state == first.state && other.where == first.where) together |= other.lane_bit();
      });
      for_each_lane(first.warp(), together, [&](gpu_thread& other) {
        other.mask = together;
        wake(other);
      });
    }
    return !ready_.empty();
  }

  /// The last warp of a block may be partial.
  [[nodiscard]] unsigned lanes_of(int warp_index) const {
    const int count = size_ - warp_index * warpSize;
    return count >= warpSize ? ~0U : (1U << count) - 1;
  }

  template <class F>
  void for_each_lane(int warp_index, unsigned lanes, F visit) {
    for (; lanes != 0; lanes &= lanes - 1)
      visit(thread(warp_index * warpSize + __builtin_ctz(lanes)));
  }

  void require_lane(const char* operation, unsigned mask) {
    if ((mask & self_->lane_bit()) != 0) return;
    std::string reason = operation;
    fail(std::move(reason += ": the mask omits the caller"));
  }

  void synchronize_lanes(const char* operation, unsigned mask, std::uint64_t value, site where,
                         phased_barrier* place = nullptr) {
    const int index = self_->warp();
    warp& lanes = warps_[static_cast<std::size_t>(index)];
    wait_at(status::at_warp_operation, operation, where);
    self_->mask = mask &= lanes_of(index);
    lanes.values[static_cast<std::size_t>(lane())] = value;
    lanes.waiting |= self_->lane_bit();

    bool complete = (lanes.waiting & mask) == mask;
    for_each_lane(index, complete ? mask : 0, [&](const gpu_thread& partner) {
      complete = complete && partner.mask == mask && same_text(partner.operation, operation);
    });
    if (complete) {
      lanes.waiting &= ~mask;
      if (place != nullptr) place->next_phase();
      for_each_lane(index, mask, [&](gpu_thread& partner) {
        partner.received = lanes.values;
        wake(partner);
      });
    }
    self_->stack.suspend();
  }

  // One line for each run of consecutive threads that are doing the same thing.
  std::string describe_threads() {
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
  thread_set ready_;
  thread_set yielded_;
  race_watch races_;
  gpu_thread* self_ = nullptr;
  launch_view* launch_ = nullptr;
  void* dynamic_shared_ = nullptr;
  fault fault_;
  int size_ = 0;
  int exited_ = 0;
  phased_barrier barrier_;
  site barrier_site_;
  int barrier_arrivals_ = 0;
  int barrier_votes_ = 0;
  int barrier_result_ = 0;
  int idle_polls_ = 0;
  bool has_used_atomics_ = false;
  bool has_fenced_ = false;
  bool yields_ = false;
};

/// Faults as a GPU does on a wide access that is not aligned to its size.
inline void require_aligned(const void* address, std::size_t bytes) {
  if (reinterpret_cast<std::uintptr_t>(address) % bytes == 0) return;
  std::string reason = "misaligned " + std::to_string(bytes) + "-byte access";
  block::current().fail(std::move(reason), cudaErrorMisalignedAddress);
}

}  // namespace gridstride::detail::emulator
