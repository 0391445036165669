// Global variables and constants that a kernel uses by a wrong address. Each corrected twin gets
// its pointer in a way that works on a GPU.
#pragma once

#include "launch.cuh"

namespace planted {

inline int host_array[4] = {1, 2, 3, 4};
inline constexpr int host_table[4] = {1, 2, 3, 4};
__device__ inline int device_array[4] = {1, 2, 3, 4};
__managed__ inline int managed_array[4];

inline void global_in_kernel(bool bug) {
  launch(fill, {.block = 2}, (bug ? host_array : managed_array) + 2, 7);
}

inline void table_in_kernel(bool bug) {
  const ints in(4);
  const ints out(4);
  launch(copy, {.block = 4}, bug ? host_table : in.data(), out.data());
}

// The kernel finds the constant itself, so the host never passes its address.
__global__ inline void overwrite(int* out, bool bug) {
  static constexpr int table[4] = {1, 2, 3, 4};
  int* volatile const target = bug ? const_cast<int*>(table) : out;
  target[1] = table[threadIdx.x];
}

inline void write_to_a_constant(bool bug) {
  const ints out(4);
  launch(overwrite, {}, out.data(), bug);
}

inline void unpinned_global(bool bug) {
  succeeds(cudaHostRegister(host_array, sizeof host_array, 0));
  if (bug) succeeds(cudaHostUnregister(host_array));
  launch(fill, {.block = 4}, host_array, 7);
  succeeds(cudaDeviceSynchronize());
  if (!bug) succeeds(cudaHostUnregister(host_array));
}

// A copy to the variable tells the host nothing of its address.
inline void symbol_by_host_address(bool bug) {
  void* address = device_array;
  succeeds(cudaMemcpyToSymbol(device_array, host_table, sizeof host_table));
  if (!bug) succeeds(cudaGetSymbolAddress(&address, device_array));
  launch(fill, {.block = 4}, static_cast<int*>(address), 7);
}

__global__ inline void tell_address(int* out) { *reinterpret_cast<int**>(out) = device_array; }

inline void address_without_a_copy(bool bug) {
  const ints told(2);
  int* address = device_array;
  launch(tell_address, {}, told.data());
  if (!bug)
    succeeds(
        cudaMemcpy(static_cast<void*>(&address), told.data(), sizeof address, cudaMemcpyDefault));
  launch(fill, {.block = 4}, address, 7);
}

inline void address_left_in_managed_memory(bool bug) {
  const ints told(2, kind::managed);
  launch(tell_address, {}, told.data());
  succeeds(cudaDeviceSynchronize());
  int* address = device_array;
  if (!bug) address = *reinterpret_cast<int**>(told.data());
  launch(fill, {.block = 4}, address, 7);
}

__global__ inline void fill_unless_told_not_to(int* out, bool writes) {
  if (writes) *out = device_array[0];
}

// Only the access is an error.
inline void unused_host_address(bool bug) { launch(fill_unless_told_not_to, {}, host_array, bug); }

}  // namespace planted
