// Ties the life of device memory to that of a graph, through a CUDA user object.
#pragma once

#include <gridstride/core/error.hpp>

namespace gridstride::detail::arch {

/// Gives `block.memory` to the graph that `captured` is recording. Once the last launch of its last
/// copy has ended, or at once if this throws, `Retire(block)` is called; it may make no CUDA call.
/// The emulator frees the memory instead.
template <auto Retire, class Block>
void give_to_graph(const Block& block, cudaStream_t captured) {
#ifdef GRIDSTRIDE_EMULATE
  emulator::give_to_graph(block.memory, captured);
#else
  const auto destructor = [](void* object) {
    Retire(*static_cast<Block*>(object));
    delete static_cast<Block*>(object);
  };
  cudaUserObject_t owner = nullptr;
  auto* const object = new Block(block);
  cudaError_t status =
      cudaUserObjectCreate(&owner, object, destructor, 1, cudaUserObjectNoDestructorSync);
  if (status != cudaSuccess) destructor(object);
  check_in(status, "cudaUserObjectCreate");

  cudaStreamCaptureStatus capture{};
  cudaGraph_t graph = nullptr;
  status = cudaStreamGetCaptureInfo(captured, &capture, nullptr, &graph);
  if (status == cudaSuccess && capture != cudaStreamCaptureStatusActive)
    status = cudaErrorStreamCaptureInvalidated;
  if (status == cudaSuccess)
    status = cudaGraphRetainUserObject(graph, owner, 1, cudaGraphUserObjectMove);
  if (status != cudaSuccess) discard(cudaUserObjectRelease(owner));
  check_in(status, "cudaGraphRetainUserObject");
#endif
}

}  // namespace gridstride::detail::arch
