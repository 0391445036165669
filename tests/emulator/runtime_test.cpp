#include "support/check.hpp"

#include <gridstride/runtime/device_buffer.hpp>

#include <cerrno>
#include <stdexcept>

#ifdef GRIDSTRIDE_EMULATE

namespace {

/// The code and the explanation of a call that has failed.
std::string failure_of(cudaError_t status) {
  return test::message_of<gs::cuda_error>([&] { gs::check(status); });
}

}  // namespace

TEST_CASE("Emulated memory starts dirty and is freed once") {
  const gs::emulator::audit audit;
  int* memory = nullptr;
  REQUIRE(cudaMalloc(&memory, 8) == cudaSuccess);
  CHECK(*memory != 0);
  CHECK(audit.report() == "leak of 8 bytes from cudaMalloc on device 0\n");
  test::check_mentions(failure_of(cudaFreeHost(memory)), {"the wrong call"});
  test::check_mentions(failure_of(cudaFree(memory + 1)), {"not the start"});
  CHECK(cudaFree(memory) == cudaSuccess);

  const gs::device_buffer<int> successor(2);
  CHECK(cudaFree(memory) == cudaErrorInvalidValue);
  CHECK(cudaGetLastError() == cudaErrorInvalidValue);
  CHECK(cudaGetLastError() == cudaSuccess);
  test::check_mentions(failure_of(cudaMemset(memory, 0, 4)), {"has been freed"});
  test::check_mentions(audit.report(), {"cudaFree: double free of 8 bytes"});
}

TEST_CASE("An emulated copy must stay in its allocations, and go the way it says") {
  gs::device_buffer<char> device(100);
  std::vector<char> host(200);
  char* const d = device.data();
  char* const h = host.data();
  CHECK(cudaMemcpy2D(h, 20, d + 3, 30, 7, 4, cudaMemcpyDeviceToHost) == cudaSuccess);
  test::check_mentions(failure_of(cudaMemcpy2D(h, 20, d + 4, 30, 7, 4, cudaMemcpyDefault)),
                       {"source is out of range: 97 bytes at offset 4 of 100"});
  test::check_mentions(failure_of(cudaMemset(d + 1, 0, 100)), {"out of range"});
  test::check_mentions(failure_of(cudaMemcpy(d, h, 1, cudaMemcpyDeviceToHost)),
                       {"destination should be on the host"});
  test::check_mentions(failure_of(cudaMemcpy(d, d + 1, 1, cudaMemcpyHostToDevice)),
                       {"source should be on the host"});
}

TEST_CASE("An emulated stream or event cannot be used once it is destroyed") {
  cudaStream_t stream = nullptr;
  cudaEvent_t event = nullptr;
  gs::check(cudaStreamCreate(&stream));
  gs::check(cudaEventCreate(&event));
  gs::check(cudaStreamDestroy(stream));
  test::check_mentions(failure_of(cudaEventRecord(event, stream)), {"stream", "destroyed"});
  gs::check(cudaEventDestroy(event));
  test::check_mentions(failure_of(cudaEventQuery(event)), {"event", "destroyed"});
}

// Only AddressSanitizer can fail this.
TEST_CASE("The red zones round shared memory leave the C library's thread-local storage alone") {
  gs::detail::emulator::guard_shared_variables();
  errno = ERANGE;
  CHECK(errno == ERANGE);
}

TEST_CASE("A test chooses the emulated devices") {
  const auto properties = [](int device) {
    cudaDeviceProp found{};
    gs::check(cudaGetDeviceProperties(&found, device));
    return found;
  };
  {
    const gs::emulator::use_devices unequal(std::vector<gs::emulator::device>{
        {.multiprocessors = 132},
        {.shared_bytes = 1024, .memory_bytes = 100, .memory_pools = false}});
    CHECK(properties(0).multiProcessorCount == 132);
    CHECK(properties(1).sharedMemPerBlock == 1024);
    CHECK(properties(1).memoryPoolsSupported == 0);
    gs::check(cudaSetDevice(1));
    const gs::device_buffer<char> all(100);
    CHECK_THROWS_AS(gs::device_buffer<char>(1), gs::out_of_memory);
  }
  CHECK(gs::device_buffer<char>(101).device() == 0);
  CHECK_THROWS_AS(properties(1), gs::cuda_error);
  CHECK_THROWS_AS(gs::emulator::use_devices({.multiprocessors = 0}), std::invalid_argument);

  const gs::emulator::use_devices none({}, 0);
  test::check_mentions(
      test::message_of<gs::cuda_error>([] { const gs::device_buffer<int> first(1); }),
      {"no usable GPU", "emulator"});
}

TEST_CASE("An emulated device answers for every attribute, as its properties do") {
  const auto attribute = [](int which) {
    int value = 0;
    gs::check(cudaDeviceGetAttribute(&value, static_cast<cudaDeviceAttr>(which), 0));
    return value;
  };
  for (int which = 1; which < cudaDevAttrMax; ++which) CHECK_NOTHROW(attribute(which));
  test::check_mentions(test::message_of<gs::cuda_error>([&] { attribute(cudaDevAttrMax); }),
                       {"cudaErrorInvalidValue", "there is no attribute"});

  cudaDeviceProp gpu{};
  gs::check(cudaGetDeviceProperties(&gpu, 0));
  CHECK(gpu.major * 10 + gpu.minor == 80);
  CHECK(gpu.cooperativeLaunch == 1);
  CHECK(gpu.clusterLaunch == 0);
  CHECK(gpu.regsPerBlock == attribute(cudaDevAttrMaxRegistersPerBlock));
  CHECK(gpu.regsPerBlock >= 32 * gpu.maxThreadsPerBlock);
  CHECK(gpu.l2CacheSize == attribute(cudaDevAttrL2CacheSize));
  CHECK(gpu.l2CacheSize > gpu.persistingL2CacheMaxSize);
  CHECK(gpu.maxTexture2D[1] == attribute(cudaDevAttrMaxTexture2DHeight));
  CHECK(gpu.memPitch == static_cast<std::size_t>(attribute(cudaDevAttrMaxPitch)));
  CHECK(gpu.sharedMemPerBlockOptin + gpu.reservedSharedMemPerBlock <=
        gpu.sharedMemPerMultiprocessor);
  CHECK(attribute(cudaDevAttrClockRate) > 0);
}

TEST_CASE("The emulator names the errors that programs test for") {
  CHECK(std::string(cudaGetErrorName(cudaErrorInvalidSymbol)) == "cudaErrorInvalidSymbol");
  CHECK(std::string(cudaGetErrorString(cudaErrorCooperativeLaunchTooLarge)) ==
        "cudaErrorCooperativeLaunchTooLarge");
}

TEST_CASE("A test makes the n-th call fail") {
  void* memory = nullptr;
  int device = 0;
  {
    const gs::emulator::fail_call second(2);
    CHECK(cudaGetDevice(&device) == cudaSuccess);
    CHECK(second.failed().empty());
    CHECK(cudaMalloc(&memory, 1) == cudaErrorMemoryAllocation);
    CHECK(second.failed() == "cudaMalloc");
    CHECK(cudaGetDevice(&device) == cudaSuccess);
  }
  { const gs::emulator::fail_call never(1); }
  CHECK(cudaGetDevice(&device) == cudaSuccess);
  const gs::emulator::fail_call first(1);
  test::check_mentions(failure_of(cudaGetDevice(&device)), {"cudaErrorUnknown", "cudaGetDevice"});
  CHECK_THROWS_AS(gs::emulator::fail_call(0), std::invalid_argument);
}

#endif
