// A few host threads for the length of one call. (`<thread>` would be slow to compile.)
#pragma once

#include <gridstride/core/index.hpp>

#include <pthread.h>
#include <sched.h>

#include <cstddef>
#include <exception>
#include <vector>

namespace gridstride::detail {

/// The processors on which this thread may run.
inline int processor_count() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
}

/// Calls `work(i)` at once for each `i` below `count`, waits for them all, and throws what the
/// first threw. Any for which there is no thread, and the first, run on the caller's.
template <class Work>
void run_on_host_threads(int count, const Work& work) {
  struct member {
    static void* run(void* self) {
      auto& me = *static_cast<member*>(self);
      try {
        (*me.task)(me.index);
      } catch (...) {
        me.thrown = std::current_exception();
      }
      return nullptr;
    }

    const Work* task;
    int index;
    std::exception_ptr thrown = nullptr;
    pthread_t thread = {};
    bool has_thread = false;
  };

  std::vector<member> crew;
  crew.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) {
    member& next = crew.emplace_back(member{&work, i});
    next.has_thread = i > 0 && pthread_create(&next.thread, nullptr, member::run, &next) == 0;
  }
  for (member& one : crew) {
    if (one.has_thread) pthread_join(one.thread, nullptr);
    else member::run(&one);
  }
  for (const member& one : crew) {
    if (one.thrown) std::rethrow_exception(one.thrown);
  }
}

}  // namespace gridstride::detail
