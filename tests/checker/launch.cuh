// Launches for the planted bugs, with none of the library's own checks in the way.
#pragma once

#include "planted.hpp"

#include <gridstride/emulator/cuda.hpp>

#include <type_traits>

namespace planted {

struct shape {
  dim3 grid = 1;
  dim3 block = 1;
  std::size_t shared_bytes = 0;
  cudaStream_t stream = nullptr;
};

template <class... Params>
void launch(void (*kernel)(Params...), shape on, std::type_identity_t<Params>... args) {
  const cudaLaunchConfig_t config{on.grid, on.block, on.shared_bytes, on.stream, nullptr, 0};
  succeeds(gridstride::detail::emulator::launch(config, kernel, args...));
}

__device__ inline int* dynamic_shared() {
  return static_cast<int*>(gridstride::detail::emulator::this_thread::dynamic_shared());
}

__device__ inline unsigned global_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ inline void fill(int* out, int value) {
  out[global_index()] = value;  // @fill
}

__global__ inline void copy(const int* in, int* out) {
  out[global_index()] = in[global_index()];  // @copy
}

}  // namespace planted
