// A little device memory that belongs to a graph. Nodes that allocated and zeroed it on every
// launch would take longer than a short kernel does.
#pragma once

#include <gridstride/arch/graph_ownership.hpp>
#include <gridstride/runtime/detail/device_pools.hpp>
#include <gridstride/runtime/detail/shared_stream.hpp>
#include <gridstride/runtime/exec.hpp>

#include <cstddef>

namespace gridstride::detail {

class graph_memory {
 public:
  /// Whether work on `on` can take such memory.
  static bool serves(const exec& on) {
    return !on.names_resource() && is_capturing(on.stream()) &&
           device_attribute(cudaDevAttrMemoryPoolsSupported) != 0;
  }

  /// Memory that lasts as long as the graph that `on` is recording, and all its copies. The first
  /// `zeroed` of its `bytes` are zero when the graph first runs.
  static void* allocate(std::size_t bytes, std::size_t zeroed, const exec& on) {
    const int device = current_device();
    const relaxed_capture_mode permit;
    const shared_stream owned = shared_stream::create(high_priority{}.priority);
    cudaStream_t aside = owned.get();
    device_pools::free_retired(aside);
    void* const memory = device_pools::allocate(bytes, aside);
    cudaError_t status = zeroed == 0 ? cudaSuccess : cudaMemsetAsync(memory, 0, zeroed, aside);
    if (status == cudaSuccess) status = cudaStreamSynchronize(aside);
    if (status != cudaSuccess) device_pools::deallocate(memory, aside);
    check_in(status, "graph capture", ", preparing its scratch");
    arch::give_to_graph<device_pools::retire>(device_pools::retired{memory, device},
                                              explicit_stream(on.stream()));
    return memory;
  }

  /// Scratch for work on `on`, or null if that must come from its resource.
  static void* try_scratch(std::size_t bytes, const exec& on) {
    try {
      return bytes != 0 && bytes <= most_scratch_bytes && serves(on) ? allocate(bytes, 0, on)
                                                                     : nullptr;
    } catch (const out_of_memory&) {
      return nullptr;
    }
  }

 private:
  // Each call keeps its own, so larger scratch takes nodes, which share their memory.
  static constexpr std::size_t most_scratch_bytes = 64 << 10;
};

}  // namespace gridstride::detail
