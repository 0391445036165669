// The CUDA runtime's calls that describe a kernel.
#pragma once

#include <gridstride/emulator/detail/launch.hpp>

#include <cstddef>

namespace gridstride::detail::emulator {

// A host compiler records neither launch bounds nor static shared memory.
GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attr,
                                                                const void* func) {
  return serve(__func__, [&] {
    result(attr) = {};
    attr->maxThreadsPerBlock = max_block_threads;
    attr->maxDynamicSharedSizeBytes = the<shared_permits>().of(func);
    attr->ptxVersion = attr->binaryVersion = compute_capability * 10;
  });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaFuncSetAttribute(const void* func,
                                                               cudaFuncAttribute attr, int value) {
  return serve(__func__, [&] {
    if (attr == cudaFuncAttributeMaxDynamicSharedMemorySize)
      the<shared_permits>().grant(func, value);
  });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    int* numBlocks, const void* /*func*/, int blockSize, size_t dynamicSMemSize,
    unsigned /*flags*/) {
  return serve(__func__,
               [&] { result(numBlocks) = blocks_per_multiprocessor(blockSize, dynamicSMemSize); });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(
    int* numBlocks, const void* func, int blockSize, size_t dynamicSMemSize) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(numBlocks, func, blockSize,
                                                                dynamicSMemSize, 0);
}

}  // namespace gridstride::detail::emulator
