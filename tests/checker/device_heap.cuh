// Errors in the memory that kernels get from `malloc` and `new`.
#pragma once

#include "launch.cuh"

#include <cstdlib>

namespace planted {

__global__ inline void allocate_ints(int** out, int count) {
  *out = new int[static_cast<std::size_t>(count)];
}
__global__ inline void fill_allocated(int* const* block) {
  (*block)[threadIdx.x] = 7;  // @fill_allocated
}
__global__ inline void add_allocated(int* const* block) {
  atomicAdd(*block, (*block)[threadIdx.x + 1]);
}
__global__ inline void number_allocated(int* const* block, bool bug) {
  (*block)[bug ? 0 : blockIdx.x] = static_cast<int>(blockIdx.x);
}
__global__ inline void free_allocated(int* const* block) { delete[] *block; }

/// Four ints on the device's heap, whose address is in managed memory.
class heap_ints {
 public:
  heap_ints() { launch(allocate_ints, {}, address(), 4); }
  [[nodiscard]] int** address() const { return reinterpret_cast<int**>(address_.data()); }
  void free() const { launch(free_allocated, {}, address()); }

 private:
  ints address_{2, kind::managed};
};

inline void past_the_device_heap(bool bug) {
  const heap_ints block;
  launch(fill_allocated, {.block = bug ? 5U : 4U}, block.address());
  block.free();
}

inline void unwritten_device_heap(bool bug) {
  const heap_ints block;
  launch(fill_allocated, {.block = bug ? 3U : 4U}, block.address());
  launch(add_allocated, {.block = 3}, block.address());
  block.free();
}

inline void race_on_the_device_heap(bool bug) {
  const heap_ints block;
  launch(number_allocated, {.grid = 4}, block.address(), bug);
  block.free();
}

inline void freed_device_heap(bool bug) {
  const heap_ints block;
  if (bug) block.free();
  launch(fill_allocated, {.block = 4}, block.address());
  if (!bug) block.free();
}

inline void device_heap_freed_twice(bool bug) {
  const heap_ints block;
  block.free();
  if (bug) block.free();
}

inline void device_heap_on_host(bool bug) {
  const heap_ints block;
  launch(fill_allocated, {.block = 4}, block.address());
  succeeds(cudaDeviceSynchronize());
  if (bug) expect(**block.address() == 7);
  block.free();
}

/// Frees so many blocks that their addresses are reused, by this block and by others.
__global__ inline void share_allocations(int* out, bool bug) {
  __shared__ int* block;
  for (unsigned round = 0; round < 3000; ++round) {
    if (threadIdx.x == 0) block = static_cast<int*>(malloc((2 + round % 7 * 5) * sizeof(int)));
    __syncthreads();
    int* const mine = block;
    mine[threadIdx.x] = 1;
    __syncthreads();
    atomicAdd(out, mine[1 - threadIdx.x]);
    if (!bug || round < 2999) __syncthreads();
    if (threadIdx.x == 1) free(mine);
  }
}

inline void device_heap_freed_early(bool bug) {
  const ints total(1, kind::managed);
  total.data()[0] = 0;
  launch(share_allocations, {.grid = 4, .block = 2}, total.data(), bug);
  succeeds(cudaDeviceSynchronize());
  expect(total.data()[0] == 4 * 2 * 3000);
}

}  // namespace planted
