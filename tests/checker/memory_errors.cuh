// The wrong memory space, and misaligned, out-of-bounds and uninitialized accesses.
#pragma once

#include "launch.cuh"

#include <array>
#include <cstring>
#include <vector>

namespace planted {

inline void heap_in_kernel(bool bug) {
  std::vector<int> host(4);
  if (!bug) succeeds(cudaHostRegister(host.data(), 16, 0));
  launch(fill, {.block = 4}, host.data(), 7);
  succeeds(cudaDeviceSynchronize());
  if (!bug) succeeds(cudaHostUnregister(host.data()));
}

inline void stack_in_kernel(bool bug) {
  int local = 0;
  const ints device(1);
  launch(fill, {}, bug ? &local : device.data(), 7);
}

inline void null_in_kernel(bool bug) {
  const ints device(1);
  launch(fill, {}, bug ? nullptr : device.data(), 7);
}

inline void device_on_host(bool bug) {
  const ints memory(4, bug ? kind::zeroed : kind::managed);
  expect(memory.data()[2] == 0);  // @device_on_host
}

inline void device_in_memcpy(bool bug) {
  const ints memory(4, bug ? kind::zeroed : kind::pinned);
  std::array<int, 4> host{};
  std::memcpy(host.data(), memory.data(), sizeof host);  // @device_in_memcpy
}

inline void use_after_free(bool bug) {
  int* memory = nullptr;
  succeeds(cudaMalloc(&memory, 16));
  if (bug) succeeds(cudaFree(memory));
  launch(fill, {.block = 4}, memory, 7);
  if (!bug) succeeds(cudaFree(memory));
}

inline void freed_on_host(bool bug) {
  int* memory = nullptr;
  succeeds(cudaMallocManaged(&memory, 16));
  if (bug) succeeds(cudaFree(memory));
  memory[1] = 7;
  if (!bug) succeeds(cudaFree(memory));
}

inline void past_the_end(bool bug) {
  const ints out(bug ? 511 : 512);
  launch(fill, {.grid = 2, .block = 256}, out.data(), 7);
}

inline void before_the_start(bool bug) {
  const ints out(4);
  launch(fill, {.block = 4}, out.data() - (bug ? 1 : 0), 7);
}

__global__ inline void write_static_tile(int* out, unsigned last) {
  __shared__ int tile[64];
  tile[threadIdx.x == 63 ? last : threadIdx.x] = 1;  // @static_tile
  __syncthreads();
  out[threadIdx.x] = tile[63 - threadIdx.x];
}

inline void past_static_shared(bool bug) {
  const ints out(64);
  launch(write_static_tile, {.block = 64}, out.data(), bug ? 64 : 63);
}

__global__ inline void reverse_in_dynamic(int* out, unsigned writers) {
  if (threadIdx.x < writers) dynamic_shared()[threadIdx.x] = 1;  // @dynamic_write
  __syncthreads();
  out[threadIdx.x] = dynamic_shared()[63 - threadIdx.x];  // @dynamic_read
}

inline void past_dynamic_shared(bool bug) {
  const ints out(64);
  launch(reverse_in_dynamic, {.block = 64, .shared_bytes = bug ? 252U : 256U}, out.data(), 64);
}

__global__ inline void sum_vector(const int* in, int* out) {
  const int4 four = *reinterpret_cast<const int4*>(in);  // @sum_vector
  *out = four.x + four.y + four.z + four.w;
}

inline void misaligned_global(bool bug) {
  const ints memory(16);
  launch(sum_vector, {}, memory.data() + (bug ? 2 : 4), memory.data());
}

__global__ inline void store_shared_vector(int offset) {
  *reinterpret_cast<int2*>(dynamic_shared() + offset) = {1, 2};  // @shared_vector
}

inline void misaligned_shared(bool bug) {
  launch(store_shared_vector, {.shared_bytes = 64}, bug ? 3 : 2);
}

struct alignas(32) wide {
  int values[8];
};

__global__ inline void store_in_wide(int* out) { reinterpret_cast<wide*>(out)->values[1] = 1; }

// No access is wider than 16 bytes.
inline void misaligned_wide_type(bool bug) {
  const ints memory(16);
  launch(store_in_wide, {}, memory.data() + (bug ? 2 : 4));
}

inline void unwritten_global(bool bug) {
  const ints in(8, kind::unwritten);
  const ints out(8);
  succeeds(cudaMemset(in.data(), 0xdb, bug ? 28 : 32));  // even the emulator's own poison counts
  launch(copy, {.block = 8}, in.data(), out.data());
}

// These are long enough for the checker to keep them as ranges.
inline void gap_between_copies(bool bug) {
  const ints in(2049, kind::unwritten);
  const ints out(2049);
  succeeds(cudaMemset(in.data() + 1025, 0xdb, 4096));
  succeeds(cudaMemset(in.data(), 0xdb, bug ? 4096 : 4100));
  launch(copy, {.grid = 3, .block = 683}, in.data(), out.data());
}

inline void unwritten_dynamic_shared(bool bug) {
  const ints out(64);
  launch(reverse_in_dynamic, {.block = 64, .shared_bytes = 256}, out.data(), bug ? 63 : 64);
}

struct triple {
  int x, y, z;
};

[[gnu::noinline]] __device__ inline triple count_from(int first) {
  return {first, first + 1, first + 2};
}

// g++ does not instrument the store of a struct that a call returns.
__global__ inline void share_triples(int* out, bool bug) {
  __shared__ triple triples[64];
  if (!bug || blockIdx.x == 0 || threadIdx.x != 63) triples[threadIdx.x] = count_from(7);
  __syncthreads();
  out[global_index()] = triples[63 - threadIdx.x].y;
}

inline void unwritten_struct(bool bug) {
  const ints out(640);
  launch(share_triples, {.grid = 10, .block = 64}, out.data(), bug);
}

__global__ inline void read_byte(const unsigned char* in, int* out) { *out = *in; }

// As a library would, the kernel writes with no instrumentation.
__attribute__((no_sanitize("thread"))) __global__ inline void write_unseen(int* out, int value) {
  *out = value;
}

inline void unwritten_byte(bool bug) {
  const ints in(1, kind::unwritten);
  const ints out(1);
  if (!bug) launch(write_unseen, {}, in.data(), 0xdb);
  launch(read_byte, {}, reinterpret_cast<const unsigned char*>(in.data()), out.data());
}

// With the bug only the first block clears it, and a later one finds what that left.
__global__ inline void count_threads(int* out, bool bug) {
  __shared__ int count;
  if (threadIdx.x == 0 && (!bug || blockIdx.x == 0)) atomicExch(&count, 0);
  __syncthreads();
  atomicAdd(&count, 1);  // @count
  __syncthreads();
  if (threadIdx.x == 0) out[blockIdx.x] = count;
}

inline void uncleared_counter(bool bug) {
  const ints out(2);
  launch(count_threads, {.grid = 2, .block = 64}, out.data(), bug);
  expect(out.fetch(1) == 64);
}

}  // namespace planted
