// What real kernels assume of the hardware's barriers, warps and resident blocks.
#include "managed.hpp"

#include <cstdlib>
#include <vector>

using test::managed;
using ints = std::vector<int>;

namespace barriers {

__global__ void leave_early(int* out) {
  if (threadIdx.x >= 40) return;
  *out = __syncthreads_count(1);
}

__global__ void meet_at_two_lines(int* out) {
  __shared__ int value;
  if (threadIdx.x < 32) {
    __syncthreads();
    *out = value;
  } else {
    value = 6;
    __syncthreads();
  }
}

__global__ void sum_in_lockstep(int* out) {
  __shared__ int memory[64];
  const unsigned lane = threadIdx.x;
  volatile int* sums = memory;
  sums[lane] = static_cast<int>(lane);
  sums[lane + 32] = 0;
  for (unsigned step = 16; step > 0; step /= 2) sums[lane] += sums[lane + step];
  if (lane == 0) *out = sums[0];
}

/// Each block waits for the next, so all must be resident.
__global__ void chain(volatile int* flags) {
  const unsigned next = blockIdx.x + 1;
  while (next < gridDim.x && flags[next] == 0) {
  }
  flags[blockIdx.x] = next < gridDim.x ? flags[next] + 1 : 1;
}

__global__ void wait_for_ever(volatile int* flag) {
  while (*flag == 0) {
  }
}

}  // namespace barriers

TEST_CASE("A barrier excuses threads that have exited, and joins warps at different lines") {
  const managed<int> out(2);
  barriers::leave_early<<<1, 96>>>(out.data());
  barriers::meet_at_two_lines<<<1, 64>>>(out.data() + 1);
  CHECK(out.read() == ints{40, 6});
}

TEST_CASE("The strict rule for barriers refuses both") {
  const managed<int> out(1);
  setenv("GRIDSTRIDE_BARRIERS", "strict", 1);
  barriers::leave_early<<<1, 96>>>(out.data());
  test::check_fault(cudaErrorLaunchFailure, "threads 40-95: returned");
  barriers::meet_at_two_lines<<<1, 64>>>(out.data());
  test::check_fault(cudaErrorLaunchFailure, "barriers_test.cu:");

  setenv("GRIDSTRIDE_BARRIERS", "lax", 1);
  barriers::leave_early<<<1, 96>>>(out.data());
  test::check_refused(cudaGetLastError(), cudaErrorInvalidValue, "hardware or strict");
  unsetenv("GRIDSTRIDE_BARRIERS");
}

TEST_CASE("The lanes of a warp keep in step over volatile memory") {
  const managed<int> out(1);
  barriers::sum_in_lockstep<<<1, 32>>>(out.data());
  CHECK(out.read() == ints{31 * 32 / 2});
}

TEST_CASE("Blocks may spin on each other, and a spin that nothing ends is a fault") {
  const managed<int> flags(7);
  barriers::wait_for_ever<<<1, 1>>>(flags.data());
  test::check_fault(cudaErrorLaunchFailure, "spins on memory");
  barriers::chain<<<7, 1>>>(flags.data());
  CHECK(flags.read() == ints{7, 6, 5, 4, 3, 2, 1});
}
