// Stands for another library's kernel that follows ours on a stream.
#pragma once

#include "support/check.hpp"

#include <gridstride/arch/launch.cuh>
#include <gridstride/runtime/device_buffer.hpp>
#include <gridstride/runtime/graph.hpp>

#include <vector>

namespace test {

/// Keeps a kernel running for long enough that a neighbour which starts early finishes first.
__device__ inline void dawdle(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

template <class T>
__global__ void copy_without_waiting(const volatile T* from, T* to, int n) {
  for (int i = static_cast<int>(threadIdx.x); i < n; i += static_cast<int>(blockDim.x))
    to[i] = from[i];
}

/// Runs `write(stream)`, and then a kernel that reads `written`. That kernel asks for a
/// programmatic dependent launch and never waits, as CUB 3.0's merge sort does when it is built for
/// an older GPU. It must see `expected`, both when it is launched directly and in a graph.
template <class T, class Write>
void check_neighbor_sees(gs::device_buffer<T>& written, const std::vector<T>& expected,
                         const Write& write) {
  const gs::stream stream;
  gs::device_buffer<T> seen(written.size());
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{dim3(1), dim3(256), 0, stream, &early, 1};
  const auto both = [&] {
    gs::check(cudaMemsetAsync(written.data(), 0, written.size_bytes(), stream));
    write(stream);
    const volatile T* const from = written.data();
    gs::check(gs::detail::arch::start_kernel(config, copy_without_waiting<T>, from, seen.data(),
                                             static_cast<int>(seen.size())));
  };

  const gs::graph graph = gs::graph::capture(stream, both);
  for (const bool is_captured : {false, true}) {
    int wrong = 0;
    for (int run = 0; run < 10; ++run) {
      if (is_captured) graph.launch(stream);
      else both();
      wrong += seen.to_host() == expected ? 0 : 1;
    }
    CAPTURE(is_captured);
    CHECK(wrong == 0);
  }
}

/// Skips the test unless this GPU has programmatic dependent launch.
inline void skip_unless_launches_overlap() {
  SKIP_UNLESS_GPU();
  if (gs::detail::device_attribute(cudaDevAttrComputeCapabilityMajor) < 9)
    SKIP("needs compute capability 9.0");
}

}  // namespace test
