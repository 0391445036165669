// Hopper's clusters of blocks, and its barriers in shared memory. These have no software model.
#pragma once

#include <gridstride/arch/memory.cuh>
#include <gridstride/arch/target.cuh>

#include <cstdint>

namespace gridstride::detail::arch {

/// This block's place in its cluster. A launch that asks for no clusters has one for each block.
__device__ __forceinline__ int cluster_rank() {
  int rank = 0;
  GRIDSTRIDE_DETAIL_HOPPER_ASM("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  return rank;
}

__device__ __forceinline__ int cluster_index() {
  int index = 0;
  GRIDSTRIDE_DETAIL_HOPPER_ASM("mov.u32 %0, %%clusterid.x;" : "=r"(index));
  return index;
}

__device__ __forceinline__ int cluster_count() {
  int count = 0;
  GRIDSTRIDE_DETAIL_HOPPER_ASM("mov.u32 %0, %%nclusterid.x;" : "=r"(count));
  return count;
}

/// True in one lane of the warp, always the same. ptxas then knows that what follows is uniform.
__device__ __forceinline__ bool elect_one() {
  int elected = 0;
  GRIDSTRIDE_DETAIL_HOPPER_ASM("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p; }"
                               : "=r"(elected));
  return elected != 0;
}

/// Waits for every thread of the cluster. It publishes only what a fence has.
__device__ __forceinline__ void cluster_sync() {
  GRIDSTRIDE_DETAIL_HOPPER_ASM("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::
                                   : "memory");
}

/// A barrier that counts threads and bytes. A phase ends when the expected number of each has
/// arrived.
class mbarrier {
 public:
  /// `publish_initialization` and a `cluster_sync` must follow.
  __device__ __forceinline__ void initialize([[maybe_unused]] int arrivals) {
    GRIDSTRIDE_DETAIL_HOPPER_ASM(
        "mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals)
        : "memory");
  }

  __device__ __forceinline__ static void publish_initialization() {
    GRIDSTRIDE_DETAIL_HOPPER_ASM("fence.mbarrier_init.release.cluster;" ::: "memory");
  }

  /// Arrives, and makes this phase wait for `bytes` of TMA loads too.
  __device__ __forceinline__ void arrive_expecting([[maybe_unused]] int bytes) {
    GRIDSTRIDE_DETAIL_HOPPER_ASM(
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)),
        "r"(bytes)
        : "memory");
  }

  /// If `wanted`, arrives at this barrier's twin in block `rank` of the cluster.
  __device__ __forceinline__ void arrive_in([[maybe_unused]] int rank,
                                            [[maybe_unused]] bool wanted) {
    GRIDSTRIDE_DETAIL_HOPPER_ASM(
        "{ .reg .pred p; .reg .b32 twin; setp.ne.b32 p, %2, 0;"
        "  @p mapa.shared::cluster.u32 twin, %0, %1;"
        "  @p mbarrier.arrive.shared::cluster.b64 _, [twin]; }" ::"r"(shared_address(this)),
        "r"(rank), "r"(int{wanted})
        : "memory");
  }

  /// Waits until the phase with this `parity` has ended. A new barrier has ended phase 1.
  __device__ __forceinline__ void wait([[maybe_unused]] int parity) {
    GRIDSTRIDE_DETAIL_HOPPER_ASM(
        "{ .reg .pred done;"
        "  again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
        "  @!done bra again; }" ::"r"(shared_address(this)),
        "r"(parity)
        : "memory");
  }

 private:
  [[maybe_unused]] std::uint64_t state_;
};

}  // namespace gridstride::detail::arch
