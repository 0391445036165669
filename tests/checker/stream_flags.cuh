// Flags in memory, by which a stream tells another, or the host, that its results are ready.
#pragma once

#include "stream_races.cuh"

namespace planted {

__global__ inline void raise_flag(volatile int* flag) { *flag = 1; }

__global__ inline void fill_and_raise(int* out, volatile int* flag, bool fences) {
  *out = 7;  // @flagged_write
  if (fences) __threadfence_system();
  *flag = 1;
}

__global__ inline void await_flag(const volatile int* flag) {
  while (*flag == 0) __nanosleep(1);
}

__global__ inline void await_and_copy(int* flag, const int* in, int* out) {
  while (atomicAdd(flag, 0) == 0) __nanosleep(1);
  *out = *in;  // @flagged_read
}

inline void read_after_flag(const volatile int* flag, const int* result) {
  while (*flag == 0) std::this_thread::yield();
  expect(*result == 7);  // @polled_read
}

inline void unfenced_flag_for_host(bool bug) {
  const bench b;
  int* const flag = b.pinned.data() + 1;
  launch(fill_and_raise, {.stream = b.first}, b.pinned.data(), flag, !bug);
  read_after_flag(flag, b.pinned.data());
}

// A kernel needs no fence for the work before it in its stream.
inline void flag_of_another_stream(bool bug) {
  const bench b;
  int* const flag = b.pinned.data() + 1;
  launch(fill, {.stream = b.first}, b.pinned.data(), 7);
  launch(raise_flag, {.stream = bug ? b.second : b.first}, flag);
  read_after_flag(flag, b.pinned.data());
}

// A copy's bytes land in any order, so one of them says nothing of the rest.
inline void flag_within_a_copy(bool bug) {
  const bench b;
  int* const to = b.pinned.data();
  b.produce(b.first);
  succeeds(cudaMemcpyAsync(to, b.data.data(), bug ? 16 : 12, cudaMemcpyDefault, b.first));
  if (!bug) succeeds(cudaMemsetAsync(to + 3, 1, 4, b.first));
  read_after_flag(to + 3, to);
}

inline void unfenced_flag_for_kernel(bool bug) {
  const bench b;
  int* const flag = b.data.data() + 1;
  launch(fill_and_raise, {.stream = b.first}, b.data.data(), flag, !bug);
  launch(await_and_copy, {.stream = b.second}, flag, b.data.data(), b.out.data());
}

// What a kernel has waited for comes before the rest of its stream.
inline void early_copied_flag(bool bug) {
  const bench b;
  if (!bug) b.produce(b.first);
  succeeds(cudaMemsetAsync(b.pinned.data(), 1, 4, b.first));
  if (bug) b.produce(b.first);
  launch(await_flag, {.stream = b.second}, b.pinned.data());
  b.consume(b.second);
}

// A counter is no flag: nothing waits for the memset that clears it.
inline void counter_cleared_elsewhere(bool bug) {
  const bench b;
  succeeds(cudaMemsetAsync(b.data.data(), 1, 4, bug ? b.first : b.second));
  launch(await_and_copy, {.stream = b.second}, b.data.data(), b.data.data() + 1, b.out.data());
}

__global__ inline void add_one(int* total) { atomicAdd(total, 1); }

// Nor is a total that two streams add to.
inline void shared_total(bool bug) {
  const bench b;
  b.produce(b.first);
  launch(add_one, {.stream = b.first}, b.pinned.data());
  launch(add_one, {.stream = b.second}, b.pinned.data());
  if (!bug) b.order(b.first, b.second);
  b.consume(b.second);
}

inline void plain_flag_of_a_host_function(bool bug) {
  const bench b;
  const cudaHostFn_t plain = [](void* flag) { *static_cast<int*>(flag) = 1; };
  const cudaHostFn_t atomic = [](void* flag) { *static_cast<volatile int*>(flag) = 1; };
  succeeds(cudaLaunchHostFunc(b.first, bug ? plain : atomic, b.pinned.data()));
  launch(await_flag, {.stream = b.second}, b.pinned.data());
}

// The kernel runs while another host thread polls.
inline void unfenced_flag_for_a_thread(bool bug) {
  const bench b;
  int* const flag = b.pinned.data() + 1;
  for (int round = 0; round < 100; ++round) {
    *flag = 0;
    std::thread poller(read_after_flag, flag, b.pinned.data());
    launch(fill_and_raise, {.stream = b.first}, b.pinned.data(), flag, !bug);
    poller.join();
    succeeds(cudaStreamSynchronize(b.first));
  }
}

}  // namespace planted
