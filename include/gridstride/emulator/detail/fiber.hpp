// A coroutine with its own stack: what a GPU thread runs on.
#pragma once

#include <gridstride/emulator/detail/context.hpp>
#include <gridstride/emulator/detail/sanitizers.hpp>

#include <sys/mman.h>

#include <cstddef>
#include <new>

namespace gridstride::detail::emulator {

class fiber {
 public:
  /// `index` staggers the tops of the stacks, which would otherwise all share one cache set.
  explicit fiber(int index)
      : stack_bytes_(usable_bytes - static_cast<std::size_t>(index % 64) * 320) {
    void* mapping = mmap(nullptr, guard_bytes + usable_bytes, PROT_NONE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED) throw std::bad_alloc();
    stack_ = static_cast<std::byte*>(mapping) + guard_bytes;
    if (mprotect(stack_, usable_bytes, PROT_READ | PROT_WRITE) != 0) {
      munmap(mapping, guard_bytes + usable_bytes);
      throw std::bad_alloc();
    }
  }

  fiber(const fiber&) = delete;
  fiber& operator=(const fiber&) = delete;

  ~fiber() {
    forget_frames();
    munmap(stack_ - guard_bytes, guard_bytes + usable_bytes);
  }

  /// Abandons whatever the fiber was doing; the next `resume` calls `entry`. That must call
  /// `entered` first, and never return.
  void restart(void (*entry)()) {
    forget_frames();
    self_.prepare(stack_, stack_bytes_, entry);
  }

  /// Runs the fiber until it, or one that it has passed to, calls `suspend`. The calling flow of
  /// control waits in `caller`.
  void resume(context& caller) {
    caller_ = &caller;
    void* fake_stack = nullptr;
    if (has_asan()) __sanitizer_start_switch_fiber(&fake_stack, stack_, stack_bytes_);
    caller.switch_to(self_);
    if (has_asan()) __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
  }

  void suspend() {
    if (has_asan()) __sanitizer_start_switch_fiber(&fake_stack_, caller_stack_, caller_bytes_);
    self_.switch_to(*caller_);
    entered();
  }

  /// Runs another fiber in place of this one. It tells no sanitizer.
  void pass_to(fiber& next) {
    next.caller_ = caller_;
    self_.switch_to(next.self_);
  }

  [[nodiscard]] bool holds(const void* pointer) const {
    return pointer >= stack_ && pointer < stack_ + stack_bytes_;
  }

  [[nodiscard]] const void* lowest() const { return stack_; }
  [[nodiscard]] std::size_t bytes() const { return stack_bytes_; }

  void entered() {
    if (has_asan()) __sanitizer_finish_switch_fiber(fake_stack_, &caller_stack_, &caller_bytes_);
  }

 private:
  // A GPU thread may have 512 KiB of local memory. Only the pages touched cost anything.
  static constexpr std::size_t usable_bytes = 1 << 20;
  static constexpr std::size_t guard_bytes = 1 << 16;

  // Frames that never returned have left their red zones poisoned.
  void forget_frames() {
    if (has_asan() && caller_stack_ != nullptr) __asan_unpoison_memory_region(stack_, stack_bytes_);
  }

  context self_;
  context* caller_ = nullptr;
  std::byte* stack_ = nullptr;
  std::size_t stack_bytes_;
  void* fake_stack_ = nullptr;
  const void* caller_stack_ = nullptr;
  std::size_t caller_bytes_ = 0;
};

}  // namespace gridstride::detail::emulator
