// The CUDA runtime's calls that capture a stream and replay it.
#pragma once

#include <gridstride/emulator/detail/ledger.hpp>
#include <gridstride/emulator/detail/work.hpp>

#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

struct CUgraph_st {
  std::shared_ptr<const gridstride::detail::emulator::recording> work;
};

struct CUgraphExec_st : CUgraph_st {
  bool frees_on_launch = false;
  bool was_launched = false;
};

namespace gridstride::detail::emulator {

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaStreamBeginCapture(cudaStream_t stream,
                                                                 cudaStreamCaptureMode mode) {
  return serve(__func__, [&] {
    if (stream == cudaStreamPerThread)
      throw failure{cudaErrorNotSupported, "the emulator cannot capture cudaStreamPerThread"};
    if (is_default(stream))
      misuse("a default stream cannot be captured", cudaErrorStreamCaptureUnsupported);
    if (state_of(stream).capturing() != nullptr)
      misuse("the stream is already being captured", cudaErrorIllegalState);
    const std::lock_guard lock(the<open_captures>().mutex);
    join(*stream, std::make_shared<capture>());
    stream->joined->origin = stream;
    stream->joined->mode = mode;
    the<open_captures>().all.push_back(stream->joined);
  });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaStreamEndCapture(cudaStream_t stream,
                                                               cudaGraph_t* pGraph) {
  std::shared_ptr<const recording> work;
  const cudaError_t status = serve<role::releases>(__func__, [&] {
    result(pGraph) = nullptr;
    capture* const open = state_of(stream).capturing();
    if (open == nullptr || open->origin != stream)
      misuse("no capture began on this stream", cudaErrorIllegalState);
    const std::lock_guard lock(the<open_captures>().mutex);
    std::erase(the<open_captures>().all, stream->joined);
    work = std::move(open->graph);
    if (open->is_invalidated)
      throw failure{cudaErrorStreamCaptureInvalidated, "an earlier error invalidated the capture"};
    if (checks_all() && !open->order.is_joined(stream->id)) {
      misuse("the capture has work on a stream that its first stream has not waited for",
             cudaErrorStreamCaptureUnjoined);
    }
  });
  if (status == cudaSuccess) *pGraph = make_handle(__func__, CUgraph_st{work});
  return status;
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t
cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* pCaptureStatus) {
  return serve(__func__, [&] {
    const capture* const open = state_of(stream).capturing();
    result(pCaptureStatus) = open == nullptr        ? cudaStreamCaptureStatusNone
                             : open->is_invalidated ? cudaStreamCaptureStatusInvalidated
                                                    : cudaStreamCaptureStatusActive;
  });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t
cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  return serve(__func__, [&] { std::swap(result(mode), capture_mode); });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaGraphInstantiate(cudaGraphExec_t* pGraphExec,
                                                               cudaGraph_t graph,
                                                               unsigned long long flags) {
  return serve<role::allocates>(__func__, [&] {
    cudaGraphExec_t& made = result(pGraphExec);
    made = make_handle("cudaGraphInstantiate",
                       CUgraphExec_st{live(graph, "graph"),
                                      (flags & cudaGraphInstantiateFlagAutoFreeOnLaunch) != 0});
  });
}

/// Stands for a user object, whose destructor frees `memory`, in the graph that `stream` captures.
inline void give_to_graph(void* memory, cudaStream_t stream) {
  const inside_runtime hidden(__func__);
  const std::lock_guard lock(the<open_captures>().mutex);
  stream->capturing()->graph->temporaries.push_back(memory);
}

/// A graph allocates at the same addresses on every launch.
inline void require_memory_freed(CUgraphExec_st& graph) {
  if (graph.work->allocations.empty() || graph.frees_on_launch || !checks_all()) return;
  if (!std::exchange(graph.was_launched, true)) return;
  for (const void* memory : graph.work->allocations) {
    if (const std::optional<resource> found = the<ledger>().find(memory); found && !found->is_freed)
      misuse("the graph cannot run again until its " + found->describe() + " are freed");
  }
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec,
                                                          cudaStream_t stream) {
  return serve(__func__, [&] {
    require_memory_freed(live(graphExec, "graph"));
    note_event(observer::stream_waits, graphExec, stream);  // its launches do not overlap
    submit(stream, [work = graphExec->work] {
      for (const auto& step : work->steps) step();
    });
    note_event(observer::record, graphExec, stream);
  });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
  return serve<role::releases>(__func__, [&] { destroy_handle(graphExec, "graph"); });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return serve<role::releases>(__func__, [&] { destroy_handle(graph, "graph"); });
}

}  // namespace gridstride::detail::emulator
