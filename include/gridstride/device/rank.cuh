// Where a thread stands in its warp, block and grid, whatever their shape.
#pragma once

#include <gridstride/arch/memory.cuh>
#include <gridstride/core/index.hpp>

namespace gridstride {

inline constexpr int warp_size = 32;

namespace detail {

inline constexpr int max_block_threads = 1024;

/// A block size that is not known at compile time.
inline constexpr int any_block_size = 0;

template <int Threads = any_block_size>
__device__ __forceinline__ int block_size() {
  static_assert(Threads >= 0 && Threads <= max_block_threads,
                "gridstride: a block has 1 to 1024 threads");
  if constexpr (Threads != any_block_size) return Threads;
  else return static_cast<int>(blockDim.x * blockDim.y * blockDim.z);
}

/// Ends the kernel if the block does not have the `Threads` that its caller promised. The emulator
/// says why; a GPU can only trap.
template <int Threads>
__device__ __forceinline__ void require_block_size([[maybe_unused]] const char* call) {
  if constexpr (Threads != any_block_size) {
    require(block_size() == Threads, call, "the block has ", block_size(), " threads, not the ",
            Threads, " given as the template argument");
    if (block_size() != Threads) __trap();
  }
}

__device__ __forceinline__ int thread_rank() {
  return static_cast<int>((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x);
}

/// The same for the library's own kernels, whose blocks are one-dimensional.
__device__ __forceinline__ int thread_x() { return static_cast<int>(threadIdx.x); }

__device__ __forceinline__ index_t grid_size() {
  return index_t{gridDim.x} * gridDim.y * gridDim.z;
}

__device__ __forceinline__ index_t block_rank() {
  return (index_t{blockIdx.z} * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

}  // namespace detail
}  // namespace gridstride
