// The CUDA runtime's calls that report errors.
#pragma once

#include <gridstride/emulator/detail/call.hpp>

#include <utility>

namespace gridstride::detail::emulator {

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaGetLastError() {
  return std::exchange(errors.last, cudaSuccess);
}

GRIDSTRIDE_DETAIL_RUNTIME_API cudaError_t cudaPeekAtLastError() { return errors.last; }

GRIDSTRIDE_DETAIL_RUNTIME_API const char* cudaGetErrorName(cudaError_t error) {
#define GRIDSTRIDE_DETAIL_NAMED(code) \
  case code: return #code
  switch (error) {
    GRIDSTRIDE_DETAIL_NAMED(cudaSuccess);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorAssert);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorCapturedEvent);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorContextIsDestroyed);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorCooperativeLaunchTooLarge);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorCudartUnloading);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorDeviceUninitialized);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorDevicesUnavailable);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorGraphExecUpdateFailure);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorHostMemoryAlreadyRegistered);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorHostMemoryNotRegistered);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorIllegalAddress);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorIllegalInstruction);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorIllegalState);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorInitializationError);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorInsufficientDriver);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorInvalidAddressSpace);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorInvalidChannelDescriptor);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorInvalidClusterSize);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorInvalidConfiguration);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorInvalidDevice);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorInvalidDeviceFunction);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorInvalidDevicePointer);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorInvalidFilterSetting);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorInvalidHostPointer);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorInvalidKernelImage);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorInvalidMemcpyDirection);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorInvalidNormSetting);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorInvalidPitchValue);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorInvalidPtx);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorInvalidResourceHandle);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorInvalidSurface);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorInvalidSymbol);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorInvalidTexture);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorInvalidValue);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorLaunchFailure);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorLaunchMaxDepthExceeded);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorLaunchOutOfResources);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorLaunchPendingCountExceeded);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorLaunchTimeout);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorMemoryAllocation);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorMisalignedAddress);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorMissingConfiguration);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorNoDevice);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorNoKernelImageForDevice);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorNotPermitted);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorNotReady);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorNotSupported);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorPeerAccessAlreadyEnabled);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorPeerAccessNotEnabled);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorPeerAccessUnsupported);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorSetOnActiveProcess);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorStreamCaptureImplicit);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorStreamCaptureInvalidated);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorStreamCaptureIsolation);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorStreamCaptureMerge);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorStreamCaptureUnjoined);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorStreamCaptureUnmatched);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorStreamCaptureUnsupported);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorStreamCaptureWrongThread);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorSymbolNotFound);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorTimeout);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorUnknown);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorUnsupportedLimit);
    GRIDSTRIDE_DETAIL_NAMED(cudaErrorUnsupportedPtxVersion);
    default: return "an error that the emulator does not raise";
  }
#undef GRIDSTRIDE_DETAIL_NAMED
}

/// For the code of this thread's latest failure, says what went wrong there.
GRIDSTRIDE_DETAIL_RUNTIME_API const char* cudaGetErrorString(cudaError_t error) {
  if (error == cudaSuccess) return "no error";
  return error == errors.explained ? errors.explanation : cudaGetErrorName(error);
}

}  // namespace gridstride::detail::emulator
