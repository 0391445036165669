// Stands in front of the C library's functions by which one thread lets another go on. Those of
// condition variables are not among them, since their state is passed on by a mutex.
#include <checker/host_signals.hpp>
#include <checker/host_thread.hpp>
#include <checker/timeline.hpp>

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

namespace gridstride::detail::checker {
namespace {

void* in_c_library(const char* name) {
  const inside_checker hidden;  // `dlsym` may allocate, and noting that would unlock a mutex
  return dlsym(RTLD_NEXT, name);
}

bool is_output(int file) { return file == STDOUT_FILENO || file == STDERR_FILENO; }

}  // namespace

void note_host_signal() {
  if (self.running != actor::host_function) return;
  const inside_checker hidden;
  the<timeline>().host_waits_for_current_work();
}

extern "C" {

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*start)(void*),
                   void* argument) noexcept {
  using function = int(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*);
  static void* const create = in_c_library("pthread_create");
  note_host_signal();
  return reinterpret_cast<function*>(create)(thread, attributes, start, argument);
}

int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  using function = int(pthread_mutex_t*);
  static void* const unlock = in_c_library("pthread_mutex_unlock");
  note_host_signal();
  return reinterpret_cast<function*>(unlock)(mutex);
}

int sem_post(sem_t* semaphore) noexcept {
  using function = int(sem_t*);
  static void* const post = in_c_library("sem_post");
  note_host_signal();
  return reinterpret_cast<function*>(post)(semaphore);
}

ssize_t write(int file, const void* from, std::size_t bytes) {
  using function = ssize_t(int, const void*, std::size_t);
  static void* const real_write = in_c_library("write");
  if (!is_output(file)) note_host_signal();
  return reinterpret_cast<function*>(real_write)(file, from, bytes);
}

}  // extern "C"
}  // namespace gridstride::detail::checker
