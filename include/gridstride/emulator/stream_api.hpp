// The CUDA runtime's calls for streams and events.
#pragma once

#include <gridstride/emulator/detail/ledger.hpp>
#include <gridstride/emulator/detail/work.hpp>

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

struct CUevent_st {
  int device;
  bool timed;
  std::optional<std::chrono::steady_clock::time_point> time = std::nullopt;
  std::shared_ptr<gridstride::detail::emulator::capture> captured_in = nullptr;
  gridstride::detail::emulator::capture_order::clock place_in_capture = {};
};

namespace gridstride::detail::emulator {

inline cudaError_t create_stream(const char* name, cudaStream_t* stream, unsigned flags) {
  return serve<role::allocates>(name, [&] {
    cudaStream_t& made = result(stream);
    made = make_handle(name, CUstream_st{new_stream_id(), current_device, flags});
  });
}

/// There is never anything to wait for, but a captured stream may not be asked.
inline cudaError_t await_stream(const char* name, cudaStream_t stream) {
  return serve(name, [&] {
    if (capture* const open = state_of(stream).capturing()) invalidate(*open);
    require_no_capture();
    if (is_checked()) observer::host_waits_for_stream(queue_of(stream));
  });
}

inline void require_current(const char* noun, int ordinal, int wanted = current_device) {
  if (ordinal == wanted) return;
  misuse(std::string("the ") + noun + " belongs to device " + std::to_string(ordinal) +
             ", not to device " + std::to_string(wanted),
         cudaErrorInvalidResourceHandle);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaStreamCreate(cudaStream_t* pStream) {
  return create_stream(__func__, pStream, cudaStreamDefault);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaStreamCreateWithFlags(cudaStream_t* pStream,
                                                                    unsigned flags) {
  return create_stream(__func__, pStream, flags);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaStreamCreateWithPriority(cudaStream_t* pStream,
                                                                       unsigned flags,
                                                                       int /*priority*/) {
  return create_stream(__func__, pStream, flags);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaDeviceGetStreamPriorityRange(int* leastPriority,
                                                                           int* greatestPriority) {
  return serve(__func__, [&] {
    if (leastPriority != nullptr) *leastPriority = 0;
    if (greatestPriority != nullptr) *greatestPriority = 0;
  });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return serve<role::releases>(__func__, [&] { destroy_handle(stream, "stream"); });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaStreamGetId(cudaStream_t hStream,
                                                          unsigned long long* streamId) {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM  // the toolkit then gives this function another name
  if (hStream == nullptr) hStream = cudaStreamPerThread;
#endif
  return serve(__func__, [&] { result(streamId) = state_of(hStream).id; });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaStreamGetFlags(cudaStream_t hStream,
                                                             unsigned* flags) {
  return serve(__func__, [&] { result(flags) = state_of(hStream).flags; });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return await_stream(__func__, stream);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return await_stream(__func__, stream);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t fn,
                                                             void* userData) {
  return serve(__func__, [&] {
    submit(stream, [=] {
      const acting_as role(observer::actor::host_function);
      fn(userData);
    });
  });
}

inline cudaError_t create_event(const char* name, cudaEvent_t* event, unsigned flags) {
  return serve<role::allocates>(name, [&] {
    cudaEvent_t& made = result(event);
    made = make_handle(name, CUevent_st{current_device, (flags & cudaEventDisableTiming) == 0});
  });
}

/// A copy, since another host thread may be recording it.
inline CUevent_st state_of(cudaEvent_t event) {
  const std::lock_guard lock(the<open_captures>().mutex);
  return live(event, "event");
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return create_event(__func__, event, cudaEventDefault);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event,
                                                                   unsigned flags) {
  return create_event(__func__, event, flags);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return serve<role::releases>(__func__, [&] { destroy_handle(event, "event"); });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return serve(__func__, [&] {
    const CUstream_st on = state_of(stream);
    const std::lock_guard lock(the<open_captures>().mutex);
    require_current("event", live(event, "event").device, on.device);
    event->captured_in = on.capturing() != nullptr ? on.joined : nullptr;
    if (event->captured_in != nullptr) event->place_in_capture = on.joined->order.now(on.id);
    event->time = std::chrono::steady_clock::now();
    note_event(observer::record, event, stream);
  });
}

/// Waiting for a captured event draws the stream into the capture.
GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaStreamWaitEvent(cudaStream_t stream,
                                                              cudaEvent_t event,
                                                              unsigned /*flags*/) {
  return serve(__func__, [&] {
    state_of(stream);
    const CUevent_st awaited = state_of(event);
    const std::shared_ptr<capture>& open = awaited.captured_in;
    if (open != nullptr && open->graph != nullptr) {
      if (is_default(stream)) invalidate(*open);
      const std::lock_guard lock(the<open_captures>().mutex);
      join(*stream, open);
      open->order.wait(stream->id, awaited.place_in_capture);
    }
    note_event(observer::stream_waits, event, stream);
    if (is_checked() && running_block != nullptr) observer::children_wait();
  });
}

inline cudaError_t await_event(const char* name, cudaEvent_t event) {
  return serve(name, [&] {
    const std::shared_ptr<capture> open = state_of(event).captured_in;
    if (open != nullptr && open->graph != nullptr && checks_all())
      invalidate(*open, "the event was recorded in a capture", cudaErrorCapturedEvent);
    if (is_checked()) observer::host_waits_for_event(event);
  });
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return await_event(__func__, event);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaEventQuery(cudaEvent_t event) {
  return await_event(__func__, event);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start,
                                                               cudaEvent_t end) {
  return serve(__func__, [&] {
    const auto time_of = [](const CUevent_st& event) {
      if (event.timed && event.time) return *event.time;
      throw failure{cudaErrorInvalidResourceHandle, "an event has no time on record"};
    };
    const auto elapsed = time_of(state_of(end)) - time_of(state_of(start));
    result(ms) = std::chrono::duration<float, std::milli>(elapsed).count();
  });
}

}  // namespace gridstride::detail::emulator
