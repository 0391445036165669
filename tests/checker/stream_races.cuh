// Races between streams, and between a stream and the host.
#pragma once

#include "launch.cuh"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace planted {

/// Two streams, an event and some memory.
struct bench {
  explicit bench(unsigned flags = cudaStreamNonBlocking) {
    succeeds(cudaStreamCreateWithFlags(&first, flags));
    succeeds(cudaStreamCreateWithFlags(&second, flags));
    succeeds(cudaEventCreate(&event));
  }
  bench(const bench&) = delete;
  bench& operator=(const bench&) = delete;
  ~bench() {
    succeeds(cudaEventDestroy(event));
    succeeds(cudaStreamDestroy(first));
    succeeds(cudaStreamDestroy(second));
  }

  void produce(cudaStream_t on) const { launch(fill, {.block = 4, .stream = on}, data.data(), 7); }
  void consume(cudaStream_t on) const {
    launch(copy, {.block = 4, .stream = on}, data.data(), out.data());
  }
  void order(cudaStream_t before, cudaStream_t after) const {
    succeeds(cudaEventRecord(event, before));
    succeeds(cudaStreamWaitEvent(after, event));
  }

  cudaStream_t first{};
  cudaStream_t second{};
  cudaEvent_t event{};
  ints data{4};
  ints out{4};
  ints pinned{4, kind::pinned};
};

inline void missing_event(bool bug) {
  const bench b;
  b.produce(b.first);
  if (!bug) b.order(b.first, b.second);
  b.consume(b.second);
}

inline void early_event(bool bug) {
  const bench b;
  if (bug) b.order(b.first, b.second);
  b.produce(b.first);
  if (!bug) b.order(b.first, b.second);
  b.consume(b.second);
}

inline void overwrite_in_another_stream(bool bug) {
  const bench b;
  b.consume(b.first);
  if (!bug) succeeds(cudaStreamSynchronize(b.first));
  succeeds(cudaMemsetAsync(b.data.data(), 1, 16, b.second));  // @memset_async
}

inline void non_blocking_stream(bool bug) {
  const bench b(bug ? cudaStreamNonBlocking : cudaStreamDefault);
  b.produce(b.first);
  b.consume(nullptr);
  b.produce(b.second);
}

inline void two_blocking_streams(bool bug) {
  const bench b(cudaStreamDefault);
  b.produce(b.first);
  b.consume(bug ? b.second : b.first);
}

inline void per_thread_streams(bool bug) {
  const bench b;
  std::thread([&] { b.produce(bug ? cudaStreamPerThread : cudaStreamLegacy); }).join();
  b.consume(cudaStreamPerThread);
}

// Unlike cudaMemcpy from the host, cudaMemset may return before it has run.
inline void memset_does_not_wait(bool bug) {
  const bench b;
  const int zeros[4] = {};
  succeeds(bug ? cudaMemset(b.data.data(), 0, 16)
               : cudaMemcpy(b.data.data(), zeros, 16, cudaMemcpyHostToDevice));
  b.consume(b.first);
}

inline void early_host_read(bool bug) {
  const bench b;
  int pageable[4] = {1};
  int* const to = bug ? b.pinned.data() : pageable;  // CUDA waits for a copy to pageable memory
  succeeds(cudaMemcpyAsync(to, b.data.data(), 16, cudaMemcpyDefault, b.first));  // @download
  expect(to[0] == 0);                                                            // @early_read
}

inline void early_host_write(bool bug) {
  const bench b;
  succeeds(cudaMemcpyAsync(b.data.data(), b.pinned.data(), 16, cudaMemcpyDefault, b.first));
  succeeds(cudaEventRecord(b.event, bug ? b.second : b.first));
  succeeds(cudaEventSynchronize(b.event));
  b.pinned.data()[3] = 1;  // @early_write
}

// The checker keeps a long copy as a range, until something may race with it.

inline constexpr unsigned long_count = 1024;
inline constexpr std::size_t long_bytes = long_count * sizeof(int);

inline void early_host_write_to_a_long_copy(bool bug) {
  const bench b;
  const ints from(long_count, kind::pinned);
  const ints to(long_count);
  succeeds(cudaMemcpyAsync(to.data(), from.data(), long_bytes, cudaMemcpyDefault, b.first));
  succeeds(cudaStreamSynchronize(bug ? b.second : b.first));
  from.data()[long_count - 1] = 1;
}

/// Sets `count` runs of ints in one stream, and reads the first in another.
inline void read_beside_memsets(unsigned count, bool bug) {
  const bench b;
  const ints runs(count * long_count);
  for (unsigned i = 0; i < count; ++i)
    succeeds(cudaMemsetAsync(runs.data() + i * long_count, 1, long_bytes, b.first));
  if (!bug) b.order(b.first, b.second);
  launch(copy, {.block = 4, .stream = b.second}, runs.data(), b.out.data());
}

inline void kernel_beside_a_long_copy(bool bug) { read_beside_memsets(1, bug); }
inline void kernel_beside_many_copies(bool bug) { read_beside_memsets(100, bug); }

inline void two_long_copies(bool bug) {
  const bench b;
  const ints from(2 * long_count);
  const ints to(long_count);
  succeeds(cudaMemsetAsync(from.data(), 1, long_bytes, b.first));
  const int* const first = from.data() + (bug ? long_count / 2 : long_count);
  succeeds(cudaMemcpyAsync(to.data(), first, long_bytes, cudaMemcpyDefault, b.second));
}

inline void early_managed_read(bool bug) {
  const ints managed(4, kind::managed);
  launch(fill, {.block = 4}, managed.data(), 7);
  if (!bug) succeeds(cudaDeviceSynchronize());
  expect(managed.data()[1] == 7);
}

inline void early_host_function(bool bug) {
  const bench b;
  launch(fill, {.block = 4, .stream = b.first}, b.pinned.data(), 7);
  const cudaHostFn_t check = [](void* value) { expect(*static_cast<int*>(value) == 7); };
  succeeds(cudaLaunchHostFunc(bug ? b.second : b.first, check, b.pinned.data()));
}

/// A host function calls `signal`, and the host reads a kernel's result after `wait`. With the bug,
/// the host function is enqueued before the kernel.
template <class Signal, class Wait>
void read_after_signal(bool bug, Signal signal, Wait wait) {
  const bench b;
  const cudaHostFn_t call = [](void* function) { (*static_cast<Signal*>(function))(); };
  if (bug) succeeds(cudaLaunchHostFunc(b.first, call, &signal));
  launch(fill, {.block = 4, .stream = b.first}, b.pinned.data(), 7);
  if (!bug) succeeds(cudaLaunchHostFunc(b.first, call, &signal));
  wait();
  expect(b.pinned.data()[0] == 7);  // @signalled_read
}

inline void early_thread(bool bug) {
  std::thread started;  // the emulator runs a host function before its launch returns
  read_after_signal(bug, [&] { started = std::thread([] {}); }, [&] { started.join(); });
}

inline void early_condition(bool bug) {
  std::mutex mutex;
  std::condition_variable changed;
  bool is_done = false;
  const auto signal = [&] {
    const std::lock_guard lock(mutex);
    is_done = true;
    changed.notify_one();
  };
  read_after_signal(bug, signal, [&] {
    std::unique_lock lock(mutex);
    changed.wait(lock, [&] { return is_done; });
  });
}

inline void early_semaphore(bool bug) {
  sem_t done;
  sem_init(&done, 0, 0);
  read_after_signal(bug, [&] { sem_post(&done); }, [&] { sem_wait(&done); });
  sem_destroy(&done);
}

inline void early_flag(bool bug) {
  std::atomic<bool> is_done = false;
  read_after_signal(
      bug, [&] { is_done = true; },
      [&] {
        while (!is_done) std::this_thread::yield();
      });
}

inline void early_pipe(bool bug) {
  int ends[2] = {};
  expect(pipe(ends) == 0);
  char byte = 0;
  read_after_signal(
      bug, [&] { expect(write(ends[1], "!", 1) == 1); },
      [&] { expect(read(ends[0], &byte, 1) == 1); });
  for (const int end : ends) close(end);
}

// A host function that signals nothing is no wait.
inline void silent_host_function(bool bug) {
  read_after_signal(
      false, [] {},
      [&] {
        if (!bug) succeeds(cudaDeviceSynchronize());
      });
}

inline void early_free(bool bug) {
  const bench b;
  int* memory = nullptr;
  succeeds(cudaMallocAsync(&memory, 16, b.first));
  launch(fill, {.block = 4, .stream = b.first}, memory, 7);
  if (!bug) b.order(b.first, b.second);
  succeeds(cudaFreeAsync(memory, b.second));  // @early_free
}

/// Allocates in the first stream, and uses the memory and frees it in the second.
template <class Use>
void allocate_beside(const bench& b, bool bug, Use use) {
  int* memory = nullptr;
  if (bug) b.order(b.first, b.second);
  succeeds(cudaMallocAsync(&memory, 16, b.first));  // @allocation
  if (!bug) b.order(b.first, b.second);
  use(memory);
  succeeds(cudaFreeAsync(memory, b.second));
}

inline void kernel_before_allocation(bool bug) {
  const bench b;
  allocate_beside(b, bug, [&](int* memory) { launch(fill, {.stream = b.second}, memory, 7); });
}

inline void memset_before_allocation(bool bug) {
  const bench b;
  allocate_beside(b, bug, [&](int* memory) { succeeds(cudaMemsetAsync(memory, 0, 16, b.second)); });
}

inline void free_before_allocation(bool bug) {
  allocate_beside(bench(), bug, [](int* /*memory*/) {});
}

/// Captures `work` on the first stream, launches it there twice, and then calls `after`.
template <class Work, class After>
void replay(const bench& b, Work work, After after) {
  cudaGraph_t graph{};
  cudaGraphExec_t ready{};
  succeeds(cudaStreamBeginCapture(b.first, cudaStreamCaptureModeGlobal));
  work();
  succeeds(cudaStreamEndCapture(b.first, &graph));
  succeeds(cudaGraphInstantiate(&ready, graph, 0));
  succeeds(cudaGraphLaunch(ready, b.first));
  succeeds(cudaGraphLaunch(ready, b.first));
  after();
  succeeds(cudaGraphExecDestroy(ready));
  succeeds(cudaGraphDestroy(graph));
}

inline void branch_before_allocation(bool bug) {
  const bench b;
  const auto work = [&] {
    allocate_beside(b, bug, [&](int* memory) { launch(fill, {.stream = b.second}, memory, 7); });
    b.order(b.second, b.first);
  };
  replay(b, work, [] {});
}

inline void graph_branches(bool bug) {
  const bench b;
  const auto work = [&] {
    if (bug) b.order(b.first, b.second);
    b.produce(b.first);
    if (!bug) b.order(b.first, b.second);
    b.consume(b.second);
    b.order(b.second, b.first);
  };
  replay(b, work, [] {});
}

inline void after_a_graph(bool bug) {
  const bench b;
  replay(b, [&] { b.produce(b.first); }, [&] { b.consume(bug ? b.second : b.first); });
}

}  // namespace planted
