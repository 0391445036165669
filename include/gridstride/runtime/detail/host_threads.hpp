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

/// Calls `work(i)` concurrently for each `i` below `count`, waits for all of them, and rethrows the
/// exception with the lowest `i`. The calling thread runs `work(0)`, and also any call for which a
/// thread could not be created.
template <class Work>
void run_on_host_threads(int count, const Work& work) {
  struct worker {
    static void* run(void* argument) {
      auto& self = *static_cast<worker*>(argument);
      try {
        (*self.task)(self.index);
      } catch (...) {
        self.thrown = std::current_exception();
      }
      return nullptr;
    }

    const Work* task;
    int index;
    std::exception_ptr thrown = nullptr;
    pthread_t thread = {};
    bool has_thread = false;
  };

  std::vector<worker> workers;
  workers.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) {
    worker& next = workers.emplace_back(worker{&work, i});
    next.has_thread = i > 0 && pthread_create(&next.thread, nullptr, worker::run, &next) == 0;
  }
  for (worker& one : workers) {
    if (one.has_thread) pthread_join(one.thread, nullptr);
    else worker::run(&one);
  }
  for (const worker& one : workers) {
    if (one.thrown) std::rethrow_exception(one.thrown);
  }
}

}  // namespace gridstride::detail
