// Runs the blocks of one launch. Up to four are resident, each on a host thread of its own, which
// is what keeps their `__shared__` variables apart. Only one runs at a time, and the turns are the
// same on every run.
#pragma once

#include <gridstride/emulator/block.hpp>
#include <gridstride/emulator/device.hpp>

#include <pthread.h>

#include <array>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <mutex>
#include <new>
#include <string>
#include <thread>
#include <utility>

namespace gridstride::detail::emulator {

class grid final : other_blocks {
 public:
  /// Never destroyed, since its threads wait on it for as long as the program lives.
  static grid& instance() {
    static grid* only = [] {
      // A child process has none of those threads.
      if (pthread_atfork(nullptr, nullptr, [] { only = new grid; }) != 0) throw std::bad_alloc();
      return new grid;
    }();
    return *only;
  }

  /// Returns the first fault, which ends the launch, or nothing. Two host threads may launch on one
  /// stream and expect its order, so launches take turns too.
  std::string run(const cudaLaunchConfig_t& config, kernel_call call) {
    const std::lock_guard launching(launch_mutex_);
    config_ = config;
    call_ = call;
    blocks_ = std::uint64_t{config.gridDim.x} * config.gridDim.y * config.gridDim.z;
    started_ = finished_ = dice_ = 0;
    run_blocks(0);
    give_turn(0, another_seat(0));
    return std::exchange(fault_, {});
  }

 private:
  struct seat {
    bool has_thread = false;
    bool has_block = false;
    std::condition_variable called;
  };

  static constexpr std::size_t seat_count = 4;  // the first is the launching thread's

  grid() = default;

  news let_run() override {
    const std::uint64_t finished_before = finished_;
    give_turn(turn_, another_seat(turn_));
    return !fault_.empty()                ? news::launch_failed
           : finished_ != finished_before ? news::some_finished
                                          : news::none;
  }

  [[nodiscard]] bool blocks_remain() const { return started_ < blocks_ && fault_.empty(); }

  void run_blocks(std::size_t mine) {
    // Exactly the size asked for, so that AddressSanitizer sees an overflow.
    constexpr std::align_val_t alignment{1024};
    const auto release = [](void* p) { ::operator delete(p, alignment); };
    const std::unique_ptr<void, decltype(release)> shared(
        ::operator new(config_.dynamicSmemBytes, alignment), release);

    gridDim = config_.gridDim;
    blockDim = config_.blockDim;
    seats_[mine].has_block = true;
    while (blocks_remain()) {
      const std::uint64_t i = model.reverse_blocks ? blocks_ - ++started_ : started_++;
      blockIdx = {static_cast<unsigned>(i % gridDim.x),
                  static_cast<unsigned>(i / gridDim.x % gridDim.y),
                  static_cast<unsigned>(i / gridDim.x / gridDim.y)};
      std::memset(shared.get(), poison, config_.dynamicSmemBytes);
      const std::string fault = block::current().run(call_, shared.get(), *this);
      if (!fault.empty() && fault_.empty())
        fault_ = "in block " + to_string(blockIdx) + ", " + fault;
      ++finished_;
    }
    seats_[mine].has_block = false;
  }

  /// A seat at random that has a block or could start one; failing that, the first if `mine` has
  /// nothing to do.
  std::size_t another_seat(std::size_t mine) {
    dice_ = dice_ * 6364136223846793005U + 1442695040888963407U;
    for (std::size_t i = 0; i < seat_count; ++i) {
      const std::size_t other = ((dice_ >> 40) + i) % seat_count;
      if (other != mine && (seats_[other].has_block || (other != 0 && blocks_remain())))
        return other;
    }
    return seats_[mine].has_block ? mine : 0;
  }

  /// Returns when it is the turn of `mine` again.
  void give_turn(std::size_t mine, std::size_t next) {
    std::unique_lock lock(turn_mutex_);
    turn_ = next;
    if (next != 0 && !std::exchange(seats_[next].has_thread, true))
      std::thread(&grid::serve, this, next).detach();
    seats_[next].called.notify_one();
    seats_[mine].called.wait(lock, [&] { return turn_ == mine; });
  }

  [[noreturn]] void serve(std::size_t mine) {
    for (;;) {
      run_blocks(mine);
      give_turn(mine, another_seat(mine));
    }
  }

  std::mutex launch_mutex_;
  std::mutex turn_mutex_;
  std::array<seat, seat_count> seats_;
  std::size_t turn_ = 0;

  cudaLaunchConfig_t config_{};
  kernel_call call_{};
  std::uint64_t blocks_ = 0;
  std::uint64_t started_ = 0;
  std::uint64_t finished_ = 0;
  std::uint64_t dice_ = 0;
  std::string fault_;
};

}  // namespace gridstride::detail::emulator
