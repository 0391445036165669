// The CUDA runtime's calls that are older or longer forms of those in the emulator's headers.
#include <gridstride/emulator/detail/call.hpp>
#include <gridstride/emulator/detail/work.hpp>

namespace gridstride::detail::emulator {
extern "C" {

/// Unlike cudaLaunchHostFunc, it cannot be captured.
cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback,
                                  void* userData, unsigned flags) {
  return serve(__func__, [&] {
    if (callback == nullptr) misuse("the callback is null");
    if (flags != 0) misuse("the flags must be zero");
    if (capture* const open = state_of(stream).capturing()) invalidate(*open);
    submit(stream, [=] {
      const acting_as role(observer::actor::host_function);
      callback(stream, cudaSuccess, userData);
    });
  });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  if (flags == cudaEventRecordDefault) return ::cudaEventRecord(event, stream);
  return serve(__func__, [] {
    misuse("the emulator does not support cudaEventRecordExternal", cudaErrorNotSupported);
  });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* pGraphExec, cudaGraph_t graph,
                                          unsigned long long flags) {
  return ::cudaGraphInstantiate(pGraphExec, graph, flags);
}

#if CUDART_VERSION < 13000
cudaError_t cudaThreadSynchronize() { return ::cudaDeviceSynchronize(); }

cudaError_t cudaThreadExit() { return ::cudaDeviceReset(); }

cudaError_t cudaMemAdvise_v2(const void* devPtr, size_t count, cudaMemoryAdvise advice,
                             cudaMemLocation location) {
  return ::cudaMemAdvise(devPtr, count, advice, location.id);
}

cudaError_t cudaMemPrefetchAsync_v2(const void* devPtr, size_t count, cudaMemLocation location,
                                    unsigned /*flags*/, cudaStream_t stream) {
  return ::cudaMemPrefetchAsync(devPtr, count, location.id, stream);
}
#endif

}  // extern "C"
}  // namespace gridstride::detail::emulator
