// Launching a kernel, and the CUDA runtime's calls that describe one.
#pragma once

#include <gridstride/emulator/device_api.hpp>
#include <gridstride/emulator/grid.hpp>

#include <climits>
#include <cstddef>
#include <string>

namespace gridstride::detail::emulator {

inline bool is_valid(const cudaLaunchConfig_t& config) {
  const auto within = [](unsigned long long n, int most) {
    return n >= 1 && n <= static_cast<unsigned>(most);
  };
  const dim3 blocks = config.gridDim;
  const dim3 shape = config.blockDim;
  return within(blocks.x, INT_MAX) && within(blocks.y, max_grid_y_z) &&
         within(blocks.z, max_grid_y_z) && within(1ULL * shape.x * shape.y, max_block_threads) &&
         within(shape.z, max_block_z) &&
         within(1ULL * shape.x * shape.y * shape.z, max_block_threads) &&
         config.dynamicSmemBytes <= static_cast<std::size_t>(model.max_shared_bytes);
}

/// The first fault ends the launch, and becomes the text of `cudaErrorLaunchFailure`.
inline cudaError_t run_grid(const cudaLaunchConfig_t& config, kernel_call call) {
  if (!is_valid(config)) return failure(cudaErrorInvalidConfiguration);
  const std::string fault = grid::instance().run(config, call);
  if (fault.empty()) return cudaSuccess;
  errors().kernel_fault = fault;
  return failure(cudaErrorLaunchFailure);
}

/// Calls `kernel(args...)` on every thread of the grid, each with its own copy of the arguments.
template <class... Params>
cudaError_t launch(const cudaLaunchConfig_t& config, void (*kernel)(Params...),
                   const Params&... args) {
  const auto closure = [&] { kernel(args...); };
  const auto invoke = [](const void* bound) { (*static_cast<decltype(&closure)>(bound))(); };
  return run_grid(config, {invoke, &closure});
}

}  // namespace gridstride::detail::emulator

// A host compiler records neither launch bounds nor static shared memory.
GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attr,
                                                                const void* /*func*/) {
  using namespace gridstride::detail::emulator;
  cudaFuncAttributes found{};
  found.maxThreadsPerBlock = max_block_threads;
  found.maxDynamicSharedSizeBytes = model.default_shared_bytes;
  found.ptxVersion = found.binaryVersion = compute_capability * 10;
  return answer(attr, found);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaFuncSetAttribute(const void* /*func*/,
                                                               cudaFuncAttribute attr, int value) {
  using namespace gridstride::detail::emulator;
  const bool too_large =
      attr == cudaFuncAttributeMaxDynamicSharedMemorySize && value > model.max_shared_bytes;
  return too_large ? failure(cudaErrorInvalidValue) : cudaSuccess;
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(
    int* numBlocks, const void* /*func*/, int blockSize, size_t dynamicSMemSize) {
  using namespace gridstride::detail::emulator;
  if (blockSize < 1) return failure(cudaErrorInvalidValue);
  const int by_threads = max_resident_threads / blockSize;
  const size_t by_memory =
      static_cast<size_t>(model.max_shared_bytes) / (dynamicSMemSize == 0 ? 1 : dynamicSMemSize);
  return answer(numBlocks, by_memory < static_cast<size_t>(by_threads) ? static_cast<int>(by_memory)
                                                                       : by_threads);
}
