// Bugs in CUDA's own syntax, which gridstride-nvcc builds with per-thread default streams.
// `planted_cuda NAME` must be reported, and `planted_cuda NAME fixed` must pass.
#include "../planted.hpp"

#include <cooperative_groups.h>

#include <thread>

using namespace planted;

namespace {

__global__ void load_in_ptx(const int* in, int* out) {
  asm volatile("ld.global.b32 %0, [%1];" : "=r"(*out) : "l"(in));  // @ptx_load
}

void inline_ptx(bool bug) {
  const ints memory(4);
  load_in_ptx<<<1, 1>>>(memory.data() + (bug ? 4 : 3), memory.data());  // @ptx_launch
}

__global__ void pass_message(int* memory, bool bug) {
  int seen = 0;
  if (blockIdx.x == 1) {
    memory[1] = 7;
    if (bug) asm volatile("st.release.cta.b32 [%0], 1;" ::"l"(memory) : "memory");
    else asm volatile("st.release.gpu.b32 [%0], 1;" ::"l"(memory) : "memory");
    return;
  }
  while (seen == 0)
    asm volatile("ld.acquire.gpu.b32 %0, [%1];" : "=r"(seen) : "l"(memory) : "memory");
  memory[2] = memory[1];
}

void narrow_release(bool bug) {
  const ints memory(4);
  pass_message<<<2, 1>>>(memory.data(), bug);
}

// A plain load may start a compare-and-swap, but not an addition.
__global__ void count_in_ptx(int* counter, bool bug) {
  int seen = *counter;
  counter[1 + blockIdx.x * 2 + threadIdx.x] = seen;
  if (bug) asm volatile("atom.add.s32 %0, [%1], 1;" : "=r"(seen) : "l"(counter) : "memory");
  else asm volatile("atom.cas.b32 %0, [%1], %0, 1;" : "+r"(seen) : "l"(counter) : "memory");
}

void load_before_ptx_atomic(bool bug) {
  const ints memory(5);
  count_in_ptx<<<2, 2>>>(memory.data(), bug);
}

__global__ void rotate(int* memory, bool bug) {
  const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  memory[grid.thread_rank()] = 1;
  if (bug) __syncthreads();
  else grid.sync();
  memory[grid.size() + grid.thread_rank()] = memory[(grid.thread_rank() + 64) % grid.size()];
}

void missing_grid_sync(bool bug) {
  const ints memory(2 * 6 * 64);
  int* data = memory.data();
  void* arguments[] = {&data, &bug};
  succeeds(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(rotate), 6, 64, arguments));
}

__managed__ int counter;

__global__ void increment() { ++counter; }

void default_streams_of_two_threads(bool bug) {
  std::thread([=] {
    increment<<<1, 1>>>();
    if (!bug) succeeds(cudaStreamSynchronize(nullptr));
  }).join();
  increment<<<1, 1>>>();
}

__device__ int on_device[2] = {1, 2};
__managed__ alignas(16) int on_both[2];

__global__ void clear(int* first, const int* last) {
  while (first != last) *first++ = 0;
}

void variable_as_argument(bool bug) {
  void* address = on_device;
  if (!bug) succeeds(cudaGetSymbolAddress(&address, on_device));
  clear<<<1, 1>>>(on_both, on_both + 2);
  clear<<<1, 1>>>(static_cast<int*>(address), static_cast<int*>(address) + 2);
}

}  // namespace

int main(int count, char** arguments) {
  return run(count, arguments,
             {PLANTED(inline_ptx), PLANTED(narrow_release), PLANTED(load_before_ptx_atomic),
              PLANTED(missing_grid_sync), PLANTED(default_streams_of_two_threads),
              PLANTED(variable_as_argument)});
}
