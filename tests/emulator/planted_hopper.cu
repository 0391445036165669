// Kernels that break one rule each of clusters, cooperative launches, mbarriers, TMA and wgmma.
// They are run as those of planted_bugs.cu are, but as emulated sm_90a.
#include "support/plant.hpp"

#include <gridstride/arch/wgmma.cuh>
#include <gridstride/device/cluster.cuh>
#include <gridstride/device/detail/tensor_core/tma_map.cuh>
#include <gridstride/runtime/launch.cuh>

#include <cstdint>
#include <vector>

namespace {

namespace arch = gs::detail::arch;

enum class mistake {
  none,
  // Of blocks that work together
  missing_first_cluster_sync,
  missing_cluster_sync,
  missing_last_cluster_sync,
  late_mapping,
  late_remote_write,
  late_remote_arrival,
  mapped_global,
  mapped_past_the_cluster,
  skipped_cluster_sync,
  missing_grid_sync,
  skipped_grid_sync,
  uncooperative_launch,
  // Of mbarriers and TMA
  uninitialized_barrier,
  unpublished_barrier,
  missing_arrival,
  extra_arrival,
  too_many_bytes,
  busy_barrier,
  unawaited_load,
  misaligned_box,
  misaligned_origin,
  oversized_box,
  early_read,
  early_refill,
  missing_store_fence,
  missing_store_wait,
  early_store_reuse,
  // Of wgmma
  missing_full_wait,
  early_release,
  missing_operand_fence,
  missing_wgmma_fence,
  missing_second_fence,
  missing_wgmma_commit,
  missing_wgmma_wait,
  early_accumulator_write,
  diverged_lanes,
  idle_warp,
  oversized_operand,
  missing_named_barrier,
  skipped_named_barrier,
};
using enum mistake;

/// Each of two blocks gets 7 from the other.
__global__ void swap_in_cluster(int* out, mistake made) {
  __shared__ int value;
  __shared__ arch::mbarrier done;
  const int other = 1 - gs::cluster_rank();
  int* const theirs = gs::map_shared_rank(made == mapped_global ? out : &value,
                                          made == mapped_past_the_cluster ? 2 : other);
  if (threadIdx.x == 0) done.initialize(1);
  gs::cluster_sync();
  if (threadIdx.x == 0) value = 7;
  if (made == skipped_cluster_sync && other == 0 && threadIdx.x >= 32) __syncthreads();
  if (made != missing_cluster_sync) gs::cluster_sync();
  out[blockIdx.x * blockDim.x + threadIdx.x] = *theirs;
  if (made == missing_last_cluster_sync) return;
  gs::cluster_sync();

  // One block exits, and so lets the other past this barrier.
  if (other == 0) return;
  gs::cluster_sync();
  if (made == late_mapping) gs::map_shared_rank(&value, other);
  if (made == late_remote_write) *theirs = 0;
  done.arrive_in(other, made == late_remote_arrival);
}

/// The same by a store, which races with nothing but the other block's start.
__global__ void push_in_cluster(int* out, mistake made) {
  __shared__ int value;
  int* const theirs = gs::map_shared_rank(&value, 1 - gs::cluster_rank());
  if (made == missing_first_cluster_sync) __syncthreads();
  else gs::cluster_sync();
  if (threadIdx.x == 0) *theirs = 7;
  gs::cluster_sync();
  out[blockIdx.x * blockDim.x + threadIdx.x] = value;
  gs::cluster_sync();
}

__global__ void swap_in_grid(int* out, mistake made) {
  const unsigned me = blockIdx.x * blockDim.x + threadIdx.x;
  out[me ^ blockDim.x] = 3;
  if (made == skipped_grid_sync && blockIdx.x == 1) return;
  if (made != missing_grid_sync) gs::grid_sync();
  out[me] += 4;
}

void check_two_blocks(void (*kernel)(int*, mistake), mistake made) {
  gs::device_buffer<int> out(128);
  gs::launch(kernel,
             {.grid = 2,
              .block = 64,
              .cluster = kernel == swap_in_grid ? 1 : 2,
              .cooperative = kernel == swap_in_grid && made != uncooperative_launch},
             out.data(), made);
  CHECK_THAT(out, test::equals(std::vector(128, 7)));
}

constexpr int steps = 3;
constexpr int row_bytes = 128;

/// One stage, which a producer fills `steps` times with a tile of `Rows`.
template <int Rows>
struct stage {
  __device__ void prepare(int consumers, mistake made) {
    if (threadIdx.x == 0) {
      full.initialize(1);
      if (made != uninitialized_barrier) empty.initialize(made == missing_arrival ? 99 : consumers);
      arch::mbarrier::publish_initialization();
    }
    if (made != unpublished_barrier) __syncthreads();
  }

  __device__ void fill(const arch::tensor_map& map, int step, mistake made) {
    if (made != early_refill) empty.wait((step + 1) % 2);
    else if (step > 0) full.wait((step + 1) % 2);
    full.arrive_expecting(made == too_many_bytes ? sizeof tile + 128 : sizeof tile);
    if (made == extra_arrival) full.arrive();
    const int offset = made == misaligned_box ? 16 : made == oversized_box ? 2048 : 0;
    arch::tma_load(tile + offset, map, {made == misaligned_origin ? 8 : 0, step * Rows, 0}, full);
    if (made == busy_barrier) full.invalidate();
  }

  alignas(1024) std::int8_t tile[static_cast<std::size_t>(Rows * row_bytes)];
  arch::mbarrier full;
  arch::mbarrier empty;
};

/// A warp adds one to each tile, and stores it by TMA. The next warp's first thread produces.
__global__ void increment_tiles(const arch::tensor_map in, const arch::tensor_map out,
                                mistake made) {
  __shared__ stage<8> ring;
  alignas(1024) __shared__ std::int8_t result[sizeof ring.tile];
  ring.prepare(warpSize, made);
  if (threadIdx.x >= warpSize) {
    for (int step = 0; step < steps + (made == unawaited_load ? 1 : 0); ++step)
      ring.fill(in, step, made);
    return;
  }
  for (int step = 0; step < steps; ++step) {
    if (made != early_store_reuse) arch::tma_store_wait<0>();
    __syncwarp();
    if (made != early_read || step == 0) ring.full.wait(step % 2);
    for (std::size_t i = threadIdx.x; i < sizeof result; i += warpSize)
      result[i] = static_cast<std::int8_t>(ring.tile[i] + 1);
    if (made == early_read) ring.full.wait(step % 2);
    ring.empty.arrive();
    if (made != missing_store_fence) arch::fence_proxy_async();
    __syncwarp();
    if (arch::elect_one()) arch::tma_store(out, {0, step * 8, 0}, result);
    arch::tma_store_commit();
  }
  if (made != missing_store_wait) arch::tma_store_wait<0>();
}

/// Tile `i` holds `first + i`.
std::vector<std::int8_t> numbered_tiles(int rows, int first) {
  std::vector<std::int8_t> values;
  for (int step = 0; step < steps; ++step)
    values.insert(values.end(), test::at(rows * row_bytes), static_cast<std::int8_t>(first + step));
  return values;
}

arch::tensor_map map_of(gs::device_buffer<std::int8_t>& tiles, int rows) {
  return gs::detail::make_tensor_map(
      "test", gs::batched(gs::row_major(tiles, steps * rows, row_bytes), 1, 0), rows);
}

void check_increment(mistake made) {
  gs::device_buffer in(numbered_tiles(8, 1));
  gs::device_buffer<std::int8_t> out(in.size());
  gs::launch(increment_tiles, {.block = warpSize + 1}, map_of(in, 8), map_of(out, 8), made);
  CHECK_THAT(out, test::equals(numbered_tiles(8, 2)));
}

/// A warpgroup multiplies each tile by ones, and doubles the sum before each step. The next warp
/// produces, and writes the ones.
__global__ void multiply_tiles(const arch::tensor_map in, std::uint32_t* out, mistake made) {
  constexpr int threads = arch::warpgroup_size + warpSize;
  __shared__ stage<64> ring;
  alignas(1024) __shared__ std::int8_t ones[16 * row_bytes];
  ring.prepare(arch::warpgroup_size, made);
  if (threadIdx.x == arch::warpgroup_size) ring.fill(in, 0, made);
  __syncthreads();
  if (threadIdx.x >= arch::warpgroup_size) {
    for (std::size_t i = threadIdx.x % warpSize; i < sizeof ones; i += warpSize) ones[i] = 1;
    if (made != missing_operand_fence) arch::fence_proxy_async();
    if (made != skipped_named_barrier && made != missing_named_barrier)
      arch::barrier_arrive<threads>(1);
    for (int step = 1; threadIdx.x == arch::warpgroup_size && step < steps; ++step)
      ring.fill(in, step, made);
    return;
  }

  if (made != missing_named_barrier) arch::barrier_sync<threads>(1);
  const std::uint64_t a = arch::wgmma_descriptor<true>(ring.tile);
  const std::uint64_t b =
      arch::wgmma_descriptor<true>(ones + (made == oversized_operand ? 1024 : 0));
  std::uint32_t d[8] = {};
  for (int step = 0; step < steps; ++step) {
    if (made != missing_full_wait) ring.full.wait(step % 2);
    for (std::uint32_t& sum : d) sum *= 2;
    if (made != missing_wgmma_fence && (made != missing_second_fence || step == 0))
      arch::wgmma_fence();
    if (made != idle_warp || threadIdx.x >= warpSize)
      arch::wgmma<std::int8_t, 16, true, true>(d, a, b, made != diverged_lanes || threadIdx.x != 5);
    if (made != missing_wgmma_commit) arch::wgmma_commit();
    if (made == early_release) ring.empty.arrive();
    if (made == early_accumulator_write) ++d[3];
    if (made != missing_wgmma_wait) arch::wgmma_wait<0>();
    if (made != early_release) ring.empty.arrive();
  }
  out[threadIdx.x] = d[7];
}

void check_multiply(mistake made) {
  gs::device_buffer in(numbered_tiles(64, 1));
  gs::device_buffer<std::uint32_t> out(arch::warpgroup_size);
  gs::launch(multiply_tiles, {.block = arch::warpgroup_size + warpSize}, map_of(in, 64), out.data(),
             made);
  CHECK_THAT(out, test::equals(std::vector(arch::warpgroup_size, 32 * (4 * 1 + 2 * 2 + 3))));
}

}  // namespace

#define IN_CLUSTER(name) PLANT(name, check_two_blocks(swap_in_cluster, bug ? (name) : none))
#define IN_GRID(name) PLANT(name, check_two_blocks(swap_in_grid, bug ? (name) : none))
#define IN_COPY(name) PLANT(name, check_increment(bug ? (name) : none))
#define IN_PRODUCT(name) PLANT(name, check_multiply(bug ? (name) : none))

PLANT(missing_first_cluster_sync,
      check_two_blocks(push_in_cluster, bug ? missing_first_cluster_sync : none))
IN_CLUSTER(missing_cluster_sync)
IN_CLUSTER(missing_last_cluster_sync)
IN_CLUSTER(late_mapping)
IN_CLUSTER(late_remote_write)
IN_CLUSTER(late_remote_arrival)
IN_CLUSTER(mapped_global)
IN_CLUSTER(mapped_past_the_cluster)
IN_CLUSTER(skipped_cluster_sync)
IN_GRID(missing_grid_sync)
IN_GRID(skipped_grid_sync)
IN_GRID(uncooperative_launch)
IN_COPY(uninitialized_barrier)
IN_COPY(unpublished_barrier)
IN_COPY(missing_arrival)
IN_COPY(extra_arrival)
IN_COPY(too_many_bytes)
IN_COPY(busy_barrier)
IN_COPY(unawaited_load)
IN_COPY(misaligned_box)
IN_COPY(misaligned_origin)
IN_COPY(oversized_box)
IN_COPY(early_read)
IN_COPY(early_refill)
IN_COPY(missing_store_fence)
IN_COPY(missing_store_wait)
IN_COPY(early_store_reuse)
IN_PRODUCT(missing_full_wait)
IN_PRODUCT(early_release)
IN_PRODUCT(missing_operand_fence)
IN_PRODUCT(missing_wgmma_fence)
IN_PRODUCT(missing_second_fence)
IN_PRODUCT(missing_wgmma_commit)
IN_PRODUCT(missing_wgmma_wait)
IN_PRODUCT(early_accumulator_write)
IN_PRODUCT(diverged_lanes)
IN_PRODUCT(idle_warp)
IN_PRODUCT(oversized_operand)
IN_PRODUCT(missing_named_barrier)
IN_PRODUCT(skipped_named_barrier)
