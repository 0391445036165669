// The CUDA runtime's calls for streams and events. Work runs when it is enqueued, which is one of
// the orders that streams allow.
#pragma once

#include <gridstride/emulator/device_api.hpp>

#include <atomic>
#include <chrono>

struct CUstream_st {
  unsigned long long id;
};

struct CUevent_st {
  bool timed;
  bool recorded;
  std::chrono::steady_clock::time_point time;
};

namespace gridstride::detail::emulator {

inline bool is_default(cudaStream_t stream) {
  return stream == nullptr || stream == cudaStreamLegacy || stream == cudaStreamPerThread;
}

inline unsigned long long new_stream_id() {
  static std::atomic<unsigned long long> count = 0;
  return ++count;
}

}  // namespace gridstride::detail::emulator

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaStreamCreate(cudaStream_t* pStream) {
  using namespace gridstride::detail::emulator;
  if (pStream == nullptr) return failure(cudaErrorInvalidValue);
  *pStream = new CUstream_st{new_stream_id()};
  return cudaSuccess;
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaStreamCreateWithFlags(cudaStream_t* pStream,
                                                                    unsigned /*flags*/) {
  return cudaStreamCreate(pStream);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  using namespace gridstride::detail::emulator;
  if (is_default(stream)) return failure(cudaErrorInvalidResourceHandle);
  delete stream;
  return cudaSuccess;
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaStreamGetId(cudaStream_t hStream,
                                                          unsigned long long* streamId) {
  using namespace gridstride::detail::emulator;
  return answer(streamId, is_default(hStream) ? 0 : hStream->id);
}

// Reads the stream, so that AddressSanitizer reports a wait on a destroyed one.
GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  using namespace gridstride::detail::emulator;
  return is_default(stream) || stream->id != 0 ? cudaSuccess
                                               : failure(cudaErrorInvalidResourceHandle);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return cudaStreamSynchronize(stream);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t
cudaStreamIsCapturing(cudaStream_t /*stream*/, cudaStreamCaptureStatus* pCaptureStatus) {
  return gridstride::detail::emulator::answer(pCaptureStatus, cudaStreamCaptureStatusNone);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t
cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  thread_local cudaStreamCaptureMode current = cudaStreamCaptureModeGlobal;
  if (mode == nullptr) return gridstride::detail::emulator::failure(cudaErrorInvalidValue);
  std::swap(*mode, current);
  return cudaSuccess;
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event,
                                                                   unsigned flags) {
  if (event == nullptr) return gridstride::detail::emulator::failure(cudaErrorInvalidValue);
  *event = new CUevent_st{(flags & cudaEventDisableTiming) == 0, false, {}};
  return cudaSuccess;
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return cudaEventCreateWithFlags(event, cudaEventDefault);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return event != nullptr ? cudaSuccess
                          : gridstride::detail::emulator::failure(cudaErrorInvalidResourceHandle);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaEventQuery(cudaEvent_t event) {
  return cudaEventSynchronize(event);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaStreamWaitEvent(cudaStream_t /*stream*/,
                                                              cudaEvent_t event,
                                                              unsigned /*flags*/) {
  return cudaEventSynchronize(event);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaEventDestroy(cudaEvent_t event) {
  const cudaError_t status = cudaEventSynchronize(event);
  delete event;
  return status;
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaEventRecord(cudaEvent_t event,
                                                          cudaStream_t /*stream*/) {
  if (event == nullptr)
    return gridstride::detail::emulator::failure(cudaErrorInvalidResourceHandle);
  event->recorded = true;
  event->time = std::chrono::steady_clock::now();
  return cudaSuccess;
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start,
                                                               cudaEvent_t end) {
  using namespace gridstride::detail::emulator;
  const auto usable = [](cudaEvent_t event) {
    return event != nullptr && event->timed && event->recorded;
  };
  if (!usable(start) || !usable(end)) return failure(cudaErrorInvalidResourceHandle);
  return answer(ms, std::chrono::duration<float, std::milli>(end->time - start->time).count());
}

// Graphs are not emulated. Code that uses them links, and is told so when it runs.

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaStreamBeginCapture(cudaStream_t /*stream*/,
                                                                 cudaStreamCaptureMode /*mode*/) {
  return gridstride::detail::emulator::failure(cudaErrorNotSupported);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaStreamEndCapture(cudaStream_t /*stream*/,
                                                               cudaGraph_t* /*pGraph*/) {
  return gridstride::detail::emulator::failure(cudaErrorNotSupported);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaGraphInstantiate(cudaGraphExec_t* /*pGraphExec*/,
                                                               cudaGraph_t /*graph*/,
                                                               unsigned long long /*flags*/) {
  return gridstride::detail::emulator::failure(cudaErrorNotSupported);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaGraphLaunch(cudaGraphExec_t /*graphExec*/,
                                                          cudaStream_t /*stream*/) {
  return gridstride::detail::emulator::failure(cudaErrorNotSupported);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaGraphExecDestroy(cudaGraphExec_t /*graphExec*/) {
  return gridstride::detail::emulator::failure(cudaErrorNotSupported);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaGraphDestroy(cudaGraph_t /*graph*/) {
  return gridstride::detail::emulator::failure(cudaErrorNotSupported);
}
