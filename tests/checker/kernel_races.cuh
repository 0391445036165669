// Races between the threads of one launch.
#pragma once

#include "launch.cuh"

#include <cuda/atomic>

namespace planted {

/// Runs `Kernel(memory, bug)`, on some zeros.
template <void (*Kernel)(int*, bool), unsigned Blocks, unsigned Threads>
void on_grid(bool bug) {
  const ints memory(4096);
  launch(Kernel, {.grid = Blocks, .block = Threads}, memory.data(), bug);
}

#define PLANTED_KERNEL(name, blocks, threads) \
  (planted::test_case{#name, planted::on_grid<name, blocks, threads>})

// ThreadSanitizer may take threads 113 apart for one.
__global__ inline void missing_barrier(int* out, bool bug) {
  __shared__ int value;
  if (threadIdx.x == 0) value = 7;  // @barrier_write
  if (!bug) __syncthreads();
  if (threadIdx.x == 113) *out = value;  // @barrier_read
}

__global__ inline void missing_loop_barrier(int* out, bool bug) {
  __shared__ int tile[64];
  for (int step = 1; step <= 3; ++step) {
    tile[threadIdx.x] = step;  // @loop_write
    __syncthreads();
    out[threadIdx.x] += tile[threadIdx.x ^ 32];  // @loop_read
    if (!bug) __syncthreads();
  }
}

// A shuffle brings the lanes together, but orders no memory.
__global__ inline void missing_warp_barrier(int* out, bool bug) {
  __shared__ int tile[64];
  tile[threadIdx.x] = 7;
  if (bug) __shfl_sync(~0U, 0, 0);
  else __syncwarp();
  out[threadIdx.x] = tile[threadIdx.x ^ 1];
}

__global__ inline void beyond_the_warp(int* out, bool bug) {
  __shared__ int tile[64];
  tile[threadIdx.x] = 7;
  __syncwarp();
  __syncwarp();
  if (threadIdx.x >= 32) out[threadIdx.x] = tile[threadIdx.x ^ (bug ? 32 : 31)];
}

__global__ inline void beyond_the_mask(int* out, bool bug) {
  __shared__ int tile[32];
  tile[threadIdx.x] = 7;
  __syncwarp(threadIdx.x < 16 ? 0xffffU : 0xffff0000U);
  if (threadIdx.x >= 16) out[threadIdx.x] = tile[threadIdx.x ^ (bug ? 16 : 15)];
}

__global__ inline void beyond_the_named_barrier(int* out, bool bug) {
  __shared__ int tile[128];
  tile[threadIdx.x] = 7;
  gridstride::detail::emulator::this_thread::barrier("bar.sync", false, {},
                                                     {threadIdx.x < 64 ? 1 : 2, 64});
  if (threadIdx.x >= 64) out[threadIdx.x] = tile[threadIdx.x ^ (bug ? 64 : 32)];
}

// An arrival publishes only what came before it, though its thread goes straight on.
__global__ inline void late_for_the_arrival(int* out, bool bug) {
  namespace this_thread = gridstride::detail::emulator::this_thread;
  if (threadIdx.x < 32) {
    this_thread::barrier("bar.sync", false, {}, {1, 64});
    out[100 + threadIdx.x] = out[bug ? 1 : 0];
    return;
  }
  for (int step = 0; step < (bug ? 2 : 1); ++step) {
    if (threadIdx.x == 63) out[step] = 7;
    if (step == 0) this_thread::arrive({1, 64}, {});
  }
}

// Threads may share a word, but not a byte.
__global__ inline void shared_byte(int* out, bool bug) {
  reinterpret_cast<char*>(out)[bug ? threadIdx.x / 2 : threadIdx.x] =
      static_cast<char>(threadIdx.x);
}

// One stamp stands for all the bytes of a word that a loop has written.
__global__ inline void bytes_of_one_thread(int* out, bool bug) {
  char* const bytes = reinterpret_cast<char*>(out);
  if (threadIdx.x == 0) {
    for (unsigned i = 0; i <= blockDim.x; ++i) bytes[i] = 1;
  } else {
    bytes[bug ? 0 : 3] = 2;
  }
}

// Many threads may raise a flag, if they all store the same value.
__global__ inline void different_values(int* out, bool bug) {
  *out = bug ? static_cast<int>(blockIdx.x) + 1 : 1;  // @different_values
}

// ThreadSanitizer compares only odd blocks with even ones.
__global__ inline void distant_blocks(int* out, bool bug) {
  if (blockIdx.x != 2 && blockIdx.x != 98) return;
  if (bug) ++*out;  // @distant_blocks
  else atomicAdd(out, 1);
}

__global__ inline void write_after_reads(int* out, bool bug) {
  out[1 + global_index()] = out[0];
  __syncthreads();
  if (global_index() == 127) out[bug ? 0 : 200] = 1;
}

__global__ inline void atomic_and_plain(int* out, bool bug) {
  atomicAdd(out, 1);  // @atomic_add
  if (!bug) __syncthreads();
  if (threadIdx.x == 63) out[1] = out[0];
}

// The loop of the Programming Guide, which starts from a plain load, and may never swap.
[[gnu::always_inline]] __device__ inline void atomic_maximum(int* word, int value) {
  for (int old = *word; old < value;) {
    const int assumed = old;
    __threadfence_block();
    old = atomicCAS(word, assumed, value);
    if (old == assumed) break;
  }
}

// That excuses only the loop's own load, wherever it is inlined.
__global__ inline void load_beside_swaps(int* out, bool bug) {
  atomic_maximum(out, static_cast<int>(threadIdx.x % 7));
  atomic_maximum(out, 0);
  if (!bug) __syncthreads();
  if (threadIdx.x == 63) out[1] = out[0];  // @beside_swaps
}

__global__ inline void store_beside_swaps(int* out, bool bug) {
  if (threadIdx.x == 0) *out = 100;
  if (!bug) __syncthreads();
  if (threadIdx.x != 0) atomic_maximum(out, 1);
}

__global__ inline void narrow_atomic(int* out, bool bug) {
  atomicAdd_block(out + (bug ? 0 : blockIdx.x), 1);
}

enum class fencing { none, block, early, right, other_thread };

/// The last block to take a ticket adds up what every thread of the grid wrote.
__device__ inline void sum_in_last_block(int* memory, fencing how) {
  __shared__ bool is_last;
  int* const parts = memory + 2;
  if (how == fencing::early) __threadfence();
  parts[global_index()] = 1;  // @part_write
  if (how == fencing::block) __threadfence_block();
  if (how == fencing::right) __threadfence();
  if (how == fencing::other_thread && threadIdx.x == 0) __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) is_last = atomicAdd(memory, 1) == static_cast<int>(gridDim.x) - 1;
  __syncthreads();
  for (unsigned i = threadIdx.x; is_last && i < gridDim.x * blockDim.x; i += blockDim.x)
    atomicAdd(memory + 1, parts[i]);  // @part_read
}

__global__ inline void missing_fence(int* out, bool bug) {
  sum_in_last_block(out, bug ? fencing::none : fencing::right);
}

__global__ inline void narrow_fence(int* out, bool bug) {
  sum_in_last_block(out, bug ? fencing::block : fencing::right);
}

__global__ inline void early_fence(int* out, bool bug) {
  sum_in_last_block(out, bug ? fencing::early : fencing::right);
}

__global__ inline void fence_in_another_thread(int* out, bool bug) {
  sum_in_last_block(out, bug ? fencing::other_thread : fencing::right);
}

// Only the block that takes the last ticket knows that no other will use the counter again.
__global__ inline void early_reset(int* counter, bool bug) {
  __shared__ int ticket;
  if (threadIdx.x == 0) ticket = atomicAdd(counter, 1);  // @ticket
  __syncthreads();
  const int resetter = static_cast<int>(gridDim.x) - (bug ? 2 : 1);
  if (threadIdx.x == 33 && ticket == resetter) *counter = 0;  // @reset
}

// A ticket orders only its own thread's store. With the bug, a thread that took none resets it.
__global__ inline void reset_without_a_ticket(int* counter, bool bug) {
  const bool is_last = threadIdx.x < 63 && atomicAdd(counter, 1) == 62;
  if (bug ? threadIdx.x == 63 : is_last) *counter = 0;
}

// Seeing the last ticket taken is as good as taking it. With the bug, the thread looked too soon.
__global__ inline void reset_after_a_stale_look(int* counter, bool bug) {
  const volatile int* const count = counter;
  if (threadIdx.x == 0) {
    do {
      if (*count == 63) break;
      __nanosleep(1);
    } while (!bug);
    *counter = *counter - 63;  // @stale_reset
  } else {
    atomicAdd(counter, 1);
  }
}

// Each tile waits for the volatile flag of the one before. The last also reads the first's value,
// which only the whole chain orders.
__global__ inline void unfenced_look_back(int* memory, bool bug) {
  volatile int* const flags = memory + 1;
  int* const values = memory + 100;
  const int tile = atomicAdd(memory, 1);
  while (tile > 0 && flags[tile - 1] == 0) __nanosleep(1);
  values[tile] = tile > 0 ? values[tile - 1] + values[0] : 1;
  if (!bug || tile != 5) __threadfence();
  flags[tile] = 1;
}

__global__ inline void unfenced_lock(int* memory, bool bug) {
  while (atomicCAS(memory, 0, 1) != 0) {
  }
  __threadfence();
  ++memory[1];
  if (!bug) __threadfence();
  atomicExch(memory, 0);
}

// Each thread but the last waits for the one after it, in its own block or the next. The bug turns
// the condition round, so that the last waits for ever.
__global__ inline void atomic_ref_spin(int* flags, bool bug) {
  using flag = cuda::atomic_ref<int, cuda::thread_scope_device>;
  const unsigned me = global_index();
  const bool waits = (me + 1 < gridDim.x * blockDim.x) != bug;
  while (waits && flag(flags[me + 1]).load(cuda::memory_order_acquire) == 0) {
  }
  flag(flags[me]).store(1, cuda::memory_order_release);
}

__global__ inline void volatile_spin(int* memory, bool bug) {
  volatile int* const flags = memory;
  const unsigned me = global_index();
  const bool waits = (me + 1 < gridDim.x * blockDim.x) != bug;
  while (waits && flags[me + 1] == 0) {
  }
  flags[me] = 1;
}

inline __device__ int device_variable;

__global__ inline void race_on_variable(int* /*unused*/, bool bug) {
  if (bug) ++device_variable;
  else atomicAdd(&device_variable, 1);
}

}  // namespace planted
