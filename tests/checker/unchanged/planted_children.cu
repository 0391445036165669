// Races between grids that kernels launch. `planted_children NAME` must be reported, and
// `planted_children NAME fixed` must pass.
#include "../planted.hpp"

using namespace planted;

namespace {

__global__ void produce(int* memory) {
  memory[0] = 7;  // @child_write
}

__global__ void consume(int* memory) {
  memory[1] = memory[0];  // @child_read
}

__global__ void produce_in_a_grandchild(int* memory) {
  produce<<<1, 1, 0, cudaStreamFireAndForget>>>(memory);
}

__global__ void consume_in_a_tail(int* memory) {
  consume<<<1, 1, 0, cudaStreamTailLaunch>>>(memory);
}

__global__ void launch_before_the_barrier(int* memory, bool bug) {
  if (threadIdx.x == 0) memory[0] = 7;  // @parent_write
  if (!bug) __syncthreads();
  if (threadIdx.x == 40) consume<<<1, 1>>>(memory);
}

__global__ void launch_before_the_warp_meets(int* memory, bool bug) {
  if (threadIdx.x == 0) memory[0] = 7;
  if (!bug) __syncwarp();
  if (threadIdx.x == 1) consume<<<1, 1>>>(memory);
}

__global__ void write_after_the_launch(int* memory, bool bug) {
  if (!bug) memory[0] = 7;
  consume<<<1, 1>>>(memory);
  if (bug) memory[0] = 7;
}

__global__ void launch_by_an_unfenced_ticket(int* memory, bool bug) {
  if (blockIdx.x == 0) memory[0] = 7;
  if (!bug) __threadfence();
  if (atomicAdd(memory + 2, 1) == 1) consume<<<1, 1>>>(memory);
}

__global__ void parent_reads_the_result(int* memory, bool bug) {
  produce<<<1, 1>>>(memory);
  if (bug) memory[1] = memory[0];
  else consume<<<1, 1, 0, cudaStreamTailLaunch>>>(memory);
}

__global__ void children_of_two_blocks(int* memory, bool bug) {
  if (blockIdx.x == 0) produce<<<1, 1>>>(memory);
  if (blockIdx.x == (bug ? 1 : 0)) consume<<<1, 1>>>(memory);
}

__global__ void forgotten_children(int* memory, bool bug) {
  cudaStream_t stream = bug ? cudaStreamFireAndForget : nullptr;
  produce_in_a_grandchild<<<1, 1, 0, stream>>>(memory);
  consume<<<1, 1, 0, stream>>>(memory);
}

// A tail launch waits for its own parent, and not for its parent's.
__global__ void tail_of_a_child(int* memory, bool bug) {
  consume_in_a_tail<<<1, 1, 0, bug ? nullptr : cudaStreamTailLaunch>>>(memory);
  memory[0] = 7;
}

__global__ void children_in_two_streams(int* memory, bool bug) {
  cudaStream_t streams[2];
  cudaEvent_t event;
  for (cudaStream_t& one : streams)
    succeeds(cudaStreamCreateWithFlags(&one, cudaStreamNonBlocking));
  succeeds(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  produce<<<1, 1, 0, streams[0]>>>(memory);
  succeeds(cudaEventRecord(event, streams[0]));
  if (!bug) succeeds(cudaStreamWaitEvent(streams[1], event, 0));
  consume<<<1, 1, 0, streams[1]>>>(memory);
  succeeds(cudaEventDestroy(event));
  for (cudaStream_t one : streams) succeeds(cudaStreamDestroy(one));
}

__global__ void consume_if_flagged(int* memory) {
  if (atomicAdd(memory + 2, 0) != 0) memory[1] = memory[0];
}

__global__ void unfenced_flag_for_a_child(int* memory, bool bug) {
  consume_if_flagged<<<1, 1>>>(memory);
  memory[0] = 7;
  if (!bug) __threadfence();
  atomicExch(memory + 2, 1);
}

template <void (*Kernel)(int*, bool), int Blocks, int Threads>
void run_parent(bool bug) {
  const ints memory(3);
  Kernel<<<Blocks, Threads>>>(memory.data(), bug);
  expect(memory.fetch(1) == 7);
}

}  // namespace

#define PARENT(name, blocks, threads) (test_case{#name, run_parent<name, blocks, threads>})

int main(int count, char** arguments) {
  return run(count, arguments,
             {PARENT(launch_before_the_barrier, 1, 64), PARENT(launch_before_the_warp_meets, 1, 32),
              PARENT(write_after_the_launch, 1, 1), PARENT(launch_by_an_unfenced_ticket, 2, 1),
              PARENT(parent_reads_the_result, 1, 1), PARENT(children_of_two_blocks, 2, 1),
              PARENT(forgotten_children, 1, 1), PARENT(tail_of_a_child, 1, 1),
              PARENT(children_in_two_streams, 1, 1), PARENT(unfenced_flag_for_a_child, 1, 1)});
}
