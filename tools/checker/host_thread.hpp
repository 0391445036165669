// What the hooks know of the host thread that calls them.
#pragma once

#include <checker/access.hpp>

namespace gridstride::detail::checker {

class resident_block;

struct host_thread {
  actor running = actor::host;
  const char* call = "";  // the latest runtime call
  access last_poll{};     // the host's latest atomic read since that call, or of no bytes
  resident_block* block = nullptr;
  // The local memory of the GPU thread that is running.
  std::uintptr_t stack = 0;
  std::size_t stack_bytes = 0;
};

// `malloc` reads it, so finding it must not allocate.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local host_thread self;

/// Turns the hooks off for a scope. The checker is not instrumented, but the linker may give it the
/// program's copies of the standard library's templates, and those are.
class inside_checker {
 public:
  inside_checker() : before_(self.running) { self.running = actor::checker; }
  inside_checker(const inside_checker&) = delete;
  inside_checker& operator=(const inside_checker&) = delete;
  ~inside_checker() { self.running = before_; }

 private:
  actor before_;
};

/// Never destroyed, since the destructors of the program's static objects are checked too.
template <class State>
State& the() {
  static State& state = *new State;
  return state;
}

}  // namespace gridstride::detail::checker
