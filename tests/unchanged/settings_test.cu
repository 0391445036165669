#include "managed.hpp"

#include <cuda_profiler_api.h>

#include <cstdint>
#include <string>

using test::check_refused;

TEST_CASE("A device's settings read back as they were set") {
  size_t heap = 0;
  REQUIRE(cudaDeviceGetLimit(&heap, cudaLimitMallocHeapSize) == cudaSuccess);
  CHECK(heap == 8 << 20);
  CHECK(cudaDeviceSetLimit(cudaLimitStackSize, 4096) == cudaSuccess);
  size_t limit = 0;
  CHECK(cudaDeviceGetLimit(&limit, cudaLimitStackSize) == cudaSuccess);
  CHECK(limit == 4096);
  check_refused(cudaDeviceSetLimit(static_cast<cudaLimit>(7), 1), cudaErrorUnsupportedLimit,
                "no limit 7");

  cudaDeviceProp gpu{};
  REQUIRE(cudaGetDeviceProperties(&gpu, 0) == cudaSuccess);
  CHECK(cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, SIZE_MAX) == cudaSuccess);
  CHECK(cudaDeviceGetLimit(&limit, cudaLimitPersistingL2CacheSize) == cudaSuccess);
  CHECK(limit == static_cast<size_t>(gpu.persistingL2CacheMaxSize));
  CHECK(cudaCtxResetPersistingL2Cache() == cudaSuccess);

  cudaFuncCache cache = cudaFuncCachePreferNone;
  CHECK(cudaDeviceSetCacheConfig(cudaFuncCachePreferL1) == cudaSuccess);
  CHECK(cudaDeviceGetCacheConfig(&cache) == cudaSuccess);
  CHECK(cache == cudaFuncCachePreferL1);

  unsigned flags = 0;
  CHECK(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync) == cudaSuccess);
  check_refused(cudaSetDeviceFlags(cudaDeviceScheduleSpin | cudaDeviceScheduleYield),
                cudaErrorInvalidValue, "more than one");
  CHECK(cudaGetDeviceFlags(&flags) == cudaSuccess);
  CHECK(flags == (cudaDeviceScheduleBlockingSync | cudaDeviceMapHost));
}

TEST_CASE("A program can choose, name and profile a device, which has no peers") {
  const cudaDeviceProp wanted{};
  int device = -1;
  CHECK(cudaChooseDevice(&device, &wanted) == cudaSuccess);
  CHECK(device == 0);
  char bus[16] = "";
  CHECK(cudaDeviceGetPCIBusId(bus, sizeof bus, 0) == cudaSuccess);
  CHECK(std::string(bus) == "0000:01:00.0");
  CHECK(cudaProfilerStart() == cudaSuccess);
  CHECK(cudaProfilerStop() == cudaSuccess);
  check_refused(cudaDeviceEnablePeerAccess(0, 0), cudaErrorInvalidDevice, "its own peer");
  check_refused(cudaDeviceEnablePeerAccess(1, 0), cudaErrorInvalidDevice, "no device 1");
  check_refused(cudaDeviceDisablePeerAccess(0), cudaErrorPeerAccessNotEnabled, "no peer access");
}

TEST_CASE("A stream keeps its attributes, and runs callbacks in order") {
  cudaStream_t stream = nullptr;
  REQUIRE(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, -3) == cudaSuccess);
  int priority = 1;
  CHECK(cudaStreamGetPriority(stream, &priority) == cudaSuccess);
  CHECK(priority == 0);

  cudaStreamAttrValue value{};
  value.accessPolicyWindow.num_bytes = 512;
  CHECK(cudaStreamSetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &value) ==
        cudaSuccess);
  CHECK(cudaStreamGetAttribute(nullptr, cudaStreamAttributeAccessPolicyWindow, &value) ==
        cudaSuccess);
  CHECK(value.accessPolicyWindow.num_bytes == 0);
  CHECK(cudaStreamGetAttribute(stream, cudaStreamAttributeAccessPolicyWindow, &value) ==
        cudaSuccess);
  CHECK(value.accessPolicyWindow.num_bytes == 512);
  check_refused(cudaStreamSetAttribute(stream, cudaLaunchAttributeCooperative, &value),
                cudaErrorInvalidValue, "no attribute");

  const test::managed<char> byte(1);
  const cudaStreamCallback_t increment = [](cudaStream_t, cudaError_t status, void* data) {
    if (status == cudaSuccess) ++*static_cast<char*>(data);
  };
  CHECK(cudaMemsetAsync(byte.data(), 7, 1, stream) == cudaSuccess);
  CHECK(cudaStreamAddCallback(stream, increment, byte.data(), 0) == cudaSuccess);
  CHECK(byte.read()[0] == 8);

  REQUIRE(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == cudaSuccess);
  check_refused(cudaStreamAddCallback(stream, increment, byte.data(), 0),
                cudaErrorStreamCaptureUnsupported, "captured");
  cudaGraph_t graph = nullptr;
  check_refused(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated, "earlier");

  cudaEvent_t event = nullptr;
  REQUIRE(cudaEventCreate(&event) == cudaSuccess);
  CHECK(cudaEventRecordWithFlags(event, stream, cudaEventRecordDefault) == cudaSuccess);
  float ms = -1;
  CHECK(cudaEventElapsedTime(&ms, event, event) == cudaSuccess);
  CHECK(cudaEventDestroy(event) == cudaSuccess);
  CHECK(cudaStreamDestroy(stream) == cudaSuccess);
}

TEST_CASE("A device has a default memory pool, and goes back to it") {
  cudaMemPool_t original = nullptr;
  REQUIRE(cudaDeviceGetDefaultMemPool(&original, 0) == cudaSuccess);
  std::uint64_t threshold = UINT64_MAX;
  CHECK(cudaMemPoolSetAttribute(original, cudaMemPoolAttrReleaseThreshold, &threshold) ==
        cudaSuccess);
  void* memory = nullptr;
  CHECK(cudaMallocFromPoolAsync(&memory, 8, original, nullptr) == cudaSuccess);
  CHECK(cudaFreeAsync(memory, nullptr) == cudaSuccess);
  check_refused(cudaMemPoolDestroy(original), cudaErrorInvalidValue, "default pool");

  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, 0};
  cudaMemPool_t made = nullptr;
  cudaMemPool_t current = nullptr;
  REQUIRE(cudaMemPoolCreate(&made, &properties) == cudaSuccess);
  CHECK(cudaDeviceSetMemPool(0, made) == cudaSuccess);
  CHECK(cudaDeviceGetMemPool(&current, 0) == cudaSuccess);
  CHECK(current == made);

  cudaMemAccessDesc access{properties.location, cudaMemAccessFlagsProtNone};
  check_refused(cudaMemPoolSetAccess(made, &access, 1), cudaErrorInvalidDevice, "its own device");
  CHECK(cudaMemPoolGetAccess(&access.flags, made, &access.location) == cudaSuccess);
  CHECK(access.flags == cudaMemAccessFlagsProtReadWrite);
  CHECK(cudaMemPoolSetAccess(made, &access, 1) == cudaSuccess);

  CHECK(cudaMemPoolDestroy(made) == cudaSuccess);
  CHECK(cudaDeviceGetMemPool(&current, 0) == cudaSuccess);
  CHECK(current == original);
}
