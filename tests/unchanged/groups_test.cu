// The toolkit's own cooperative groups, and libcu++'s atomics, barriers and pipelines.
#include "managed.hpp"

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>

#include <numeric>
#include <vector>

namespace cg = cooperative_groups;
using test::managed;
using ints = std::vector<int>;

namespace groups {

__global__ void partitions(int* out) {
  const cg::thread_block block = cg::this_thread_block();
  const auto tile = cg::tiled_partition<8>(block);
  const int rank = static_cast<int>(block.thread_rank());
  const int sum = cg::reduce(tile, rank, cg::plus<int>());
  const int before = cg::exclusive_scan(tile, 2);
  if (rank == 13) out[0] = sum, out[1] = before;
  if (rank % 3 == 0) {
    const cg::coalesced_group active = cg::coalesced_threads();
    if (rank == 0) out[2] = static_cast<int>(active.size());
  }
}

__global__ void reverse_blocks(int* values) {
  const cg::grid_group grid = cg::this_grid();
  if (threadIdx.x == 0) values[blockIdx.x] = static_cast<int>(blockIdx.x);
  grid.sync();
  const int opposite = values[gridDim.x - 1 - blockIdx.x];
  grid.sync();
  if (threadIdx.x == 0) values[blockIdx.x] = opposite;
}

__global__ void hand_over(int* out) {
  cuda::atomic_ref<int, cuda::thread_scope_device> flag(out[0]);
  if (blockIdx.x == 1) {
    out[1] = 8;
    flag.store(1, cuda::memory_order_release);
  } else {
    for (int seen = 0; seen == 0; seen = flag.load(cuda::memory_order_acquire)) {
    }
    out[2] = out[1] + flag.fetch_add(2);
  }
}

__global__ void staged(const int* in, int* out) {
  using barrier = cuda::barrier<cuda::thread_scope_block>;
  __shared__ int first[64];
  __shared__ int second[64];
  __shared__ barrier arrived;
  const cg::thread_block block = cg::this_thread_block();
  if (threadIdx.x == 0) init(&arrived, block.size());
  block.sync();
  cuda::memcpy_async(block, first, in, sizeof first, arrived);
  arrived.arrive_and_wait();

  cuda::pipeline<cuda::thread_scope_thread> pipeline = cuda::make_pipeline();
  pipeline.producer_acquire();
  cuda::memcpy_async(&second[threadIdx.x], &in[threadIdx.x], sizeof(int), pipeline);
  pipeline.producer_commit();
  pipeline.consumer_wait();
  out[threadIdx.x] = first[63 - threadIdx.x] + second[threadIdx.x];
  pipeline.consumer_release();
}

}  // namespace groups

TEST_CASE("Cooperative groups partition, reduce and scan") {
  const managed<int> out(3);
  groups::partitions<<<1, 64>>>(out.data());
  CHECK(out.read() == ints{8 + 9 + 10 + 11 + 12 + 13 + 14 + 15, 10, 11});
}

TEST_CASE("A cooperative grid synchronizes, if the device can hold it") {
  const managed<int> out(6);
  int* values = out.data();
  void* arguments[] = {&values};
  REQUIRE(cudaLaunchCooperativeKernel(groups::reverse_blocks, 6, 40, arguments) == cudaSuccess);
  CHECK(out.read() == ints{5, 4, 3, 2, 1, 0});
  test::check_refused(cudaLaunchCooperativeKernel(groups::reverse_blocks, 1 << 20, 40, arguments),
                      cudaErrorCooperativeLaunchTooLarge, "at once");
}

TEST_CASE("A block may spin on a cuda::atomic_ref") {
  const managed<int> out(3);
  groups::hand_over<<<2, 1>>>(out.data());
  CHECK(out.read() == ints{3, 8, 9});
}

TEST_CASE("Asynchronous copies complete at a cuda::barrier and in a cuda::pipeline") {
  ints values(64);
  std::iota(values.begin(), values.end(), 0);
  const managed<int> in(values);
  const managed<int> out(64);
  groups::staged<<<1, 64>>>(in.data(), out.data());
  CHECK(out.read() == ints(64, 63));
}
