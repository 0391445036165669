// Runs the blocks of one launch. Each resident block has a host thread of its own, which is what
// keeps their `__shared__` variables apart. Only one runs at a time, and the turns are the same on
// every run.
#pragma once

#include <gridstride/emulator/detail/block.hpp>
#include <gridstride/emulator/detail/machine_state.hpp>
#include <gridstride/emulator/detail/shared_guards.hpp>

#include <pthread.h>

#include <array>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <deque>
#include <mutex>
#include <new>
#include <string>
#include <thread>
#include <utility>

namespace gridstride::detail::emulator {

/// Bytes with no slack after them, so that AddressSanitizer sees an overflow.
class aligned_bytes {
 public:
  explicit aligned_bytes(std::size_t size) : data_(::operator new(size, alignment)) {}
  aligned_bytes(const aligned_bytes&) = delete;
  aligned_bytes& operator=(const aligned_bytes&) = delete;
  ~aligned_bytes() { ::operator delete(data_, alignment); }

  [[nodiscard]] void* data() const { return data_; }

 private:
  static constexpr std::align_val_t alignment{1024};
  void* data_;
};

/// How a launch runs, besides its configuration.
struct launch_rules {
  barrier_rule barriers = barrier_rule::strict;
  /// Four blocks are resident at first. While all of them spin, more start, up to this many.
  std::size_t max_resident = 0;
  bool is_cooperative = false;
};

class grid final : launch_view {
 public:
  /// Never destroyed, since its threads wait on it for as long as the program lives.
  static grid& instance() {
    static grid* only = [] {
      // A child process has none of those threads.
      if (pthread_atfork(nullptr, nullptr, [] { only = new grid(only); }) != 0)
        throw std::bad_alloc();
      if (has_asan()) __sanitizer_set_death_callback(locate_report);
      return new grid(nullptr);
    }();
    return *only;
  }

  /// Returns the first fault, which ends the launch. One launch runs at a time.
  fault run(const cudaLaunchConfig_t& config, kernel_call kernel, schedule plan,
            launch_rules rules) {
    const unobserved inside;
    config_ = config;
    call = kernel;
    barriers = rules.barriers;
    max_resident_ = rules.max_resident;
    resident_ = first_resident;
    idle_turns_ = 0;
    grid_barrier_ = {sizeof grid_barrier_, 0};
    workspace = rules.is_cooperative ? &grid_barrier_ : nullptr;
    choice = schedule_cursor(plan);
    blocks_ = std::uint64_t{config.gridDim.x} * config.gridDim.y * config.gridDim.z;
    started_ = finished_ = 0;
    started.arrive();
    if (is_checked()) {
      observer::begin_grid({config.gridDim.x, config.gridDim.y, config.gridDim.z},
                           {config.blockDim.x, config.blockDim.y, config.blockDim.z}, poll);
    }
    run_blocks(0);
    give_turn(0, another_slot(0));
    for (slot& each : slots_) each.threads.join();
    return std::exchange(fault_, {});
  }

 private:
  /// Holds one resident block.
  struct slot {
    block threads;
    bool has_thread = false;
    bool has_block = false;
    std::condition_variable called;
  };

  static constexpr std::size_t first_resident = 4;

  explicit grid(const grid* parents) : parents_(parents) {}

#ifdef GRIDSTRIDE_DETAIL_LINKED_RUNTIME
  static constexpr observer::poll_function poll = nullptr;  // gridstride-nvcc has made loops yield
#else
  static void poll(std::uint64_t address, std::uint64_t value) {
    block::current().poll(address, value);
  }
#endif

  /// A sanitizer's report gives the line; this adds the block and the thread.
  static void locate_report() {
    if (running_block == nullptr) return;
    say("the error above is in " + block::name_of(running_block->self()) +
        describe_shared_overflow(__asan_get_report_address()));
  }

  progress let_others_run(bool is_spinning) override {
    idle_turns_ = is_spinning ? idle_turns_ + 1 : 0;
    if (idle_turns_ > resident_ && resident_ < max_resident_ && blocks_remain()) {
      if (++resident_ > slots_.size()) slots_.emplace_back();
    }
    const std::uint64_t finished_before = finished_;
    give_turn(turn_, another_slot(turn_));
    return fault_                         ? progress::launch_failed
           : finished_ != finished_before ? progress::some_finished
                                          : progress::none;
  }

  [[nodiscard]] bool blocks_remain() const { return started_ < blocks_ && !fault_; }

  void run_blocks(std::size_t mine) {
    gridDim = config_.gridDim;
    blockDim = config_.blockDim;
    slots_[mine].has_block = true;
    while (blocks_remain()) {
      fault found = run_block(slots_[mine].threads, choice.block(started_++, blocks_));
      if (!fault_) fault_ = std::move(found);
      ++finished_;
      idle_turns_ = 0;
      // ThreadSanitizer can see a race between blocks only if they have different slots.
      if (watches_kernels() && mine < 2 && blocks_remain()) give_turn(mine, 1 - mine);
    }
    slots_[mine].has_block = false;
  }

  fault run_block(block& threads, std::uint64_t i) try {
    guard_shared_variables();
    blockIdx = {static_cast<unsigned>(i % gridDim.x),
                static_cast<unsigned>(i / gridDim.x % gridDim.y),
                static_cast<unsigned>(i / gridDim.x / gridDim.y)};
    const aligned_bytes shared(config_.dynamicSmemBytes + red_zone_bytes());
    std::memset(shared.data(), poison, config_.dynamicSmemBytes);
    return threads.run(*this, shared.data(), config_.dynamicSmemBytes);
  } catch (const std::bad_alloc&) {
    return {cudaErrorLaunchOutOfResources, "the host has no room for the stacks of a block"};
  }

  /// Picks at random another slot that has a block or could start one. If there is none, returns
  /// `mine` while it has a block, and otherwise the launching thread's slot.
  std::size_t another_slot(std::size_t mine) {
    const std::size_t first = choice.roll();
    for (std::size_t i = 0; i < resident_; ++i) {
      const std::size_t other = (first + i) % resident_;
      if (other != mine && (slots_[other].has_block || (other != 0 && blocks_remain())))
        return other;
    }
    return slots_[mine].has_block ? mine : 0;
  }

  /// Returns when it is the turn of `mine` again.
  void give_turn(std::size_t mine, std::size_t next) {
    // A new thread runs at once, and may add to the slots.
    slot& giver = slots_[mine];
    slot& taker = slots_[next];
    std::unique_lock lock(turn_mutex_);
    turn_ = next;
    if (next != 0 && !std::exchange(taker.has_thread, true))
      std::thread(&grid::serve, this, next).detach();
    taker.called.notify_one();
    giver.called.wait(lock, [&] { return turn_ == mine; });
  }

  [[noreturn]] void serve(std::size_t mine) {
    observe(false);
    const acting_as scheduler(observer::actor::emulator);
    for (;;) {
      run_blocks(mine);
      give_turn(mine, another_slot(mine));
    }
  }

  [[maybe_unused]] const grid* parents_;  // in a child process; LeakSanitizer would miss it
  std::mutex turn_mutex_;
  std::deque<slot> slots_{first_resident};  // the first is the launching thread's
  std::size_t resident_ = 0;                // how many of them this launch uses
  std::size_t max_resident_ = 0;
  std::size_t idle_turns_ = 0;  // in a row, that blocks have spent spinning
  std::size_t turn_ = 0;

  cudaLaunchConfig_t config_{};
  std::uint64_t blocks_ = 0;
  std::uint64_t started_ = 0;
  std::uint64_t finished_ = 0;
  std::array<unsigned, 2> grid_barrier_{};  // its own size, and a counter
  fault fault_;
};

}  // namespace gridstride::detail::emulator
