#include "managed.hpp"

#include <cstdint>
#include <numeric>
#include <vector>

using test::check_refused;

TEST_CASE("A box is set and copied in pitched memory") {
  cudaPitchedPtr device{};
  REQUIRE(cudaMalloc3D(&device, {5, 4, 3}) == cudaSuccess);
  CHECK(device.pitch == 512);
  CHECK(cudaMemset3D(device, '.', {5, 4, 3}) == cudaSuccess);

  std::string letters = "abcdefgh";
  cudaMemcpy3DParms in{};
  in.srcPtr = {letters.data(), 2, 2, 2};
  in.dstPtr = device;
  in.dstPos = {3, 2, 1};
  in.extent = {2, 2, 2};
  in.kind = cudaMemcpyHostToDevice;
  CHECK(cudaMemcpy3DAsync(&in) == cudaSuccess);

  std::string all(60, '?');
  cudaMemcpy3DParms out{};
  out.srcPtr = device;
  out.dstPtr = {all.data(), 5, 5, 4};
  out.extent = {5, 4, 3};
  out.kind = cudaMemcpyDeviceToHost;
  CHECK(cudaMemcpy3D(&out) == cudaSuccess);
  CHECK(all == std::string(20, '.') + ".............ab...cd.............ef...gh");

  in.dstPos = {3, 2, 2};
  check_refused(cudaMemcpy3D(&in), cudaErrorInvalidValue, "destination is out of range");
  in.dstPos = {3, 2, SIZE_MAX};
  check_refused(cudaMemcpy3D(&in), cudaErrorInvalidValue, "destination is out of range");
  in.dstPos = {3, 3, 0};
  check_refused(cudaMemcpy3D(&in), cudaErrorInvalidValue, "ysize under the height");
  in.dstPos = {511, 0, 0};
  check_refused(cudaMemcpy3D(&in), cudaErrorInvalidPitchValue, "pitch under the width");
  out.kind = cudaMemcpyHostToDevice;
  check_refused(cudaMemcpy3D(&out), cudaErrorInvalidValue, "is the direction wrong?");
  check_refused(cudaMemcpy3D(nullptr), cudaErrorInvalidValue, "null");
  check_refused(cudaMemset3D(device, 0, {5, 4, 4}), cudaErrorInvalidValue, "out of range");
  CHECK(cudaFree(device.ptr) == cudaSuccess);
  check_refused(cudaMalloc3D(&device, {SIZE_MAX, 2, 2}), cudaErrorMemoryAllocation,
                "out of memory");
}

TEST_CASE("A 3D copy counts an array in texels, and a 2D copy in bytes") {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
  cudaArray_t cube = nullptr;
  cudaArray_t square = nullptr;
  REQUIRE(cudaMalloc3DArray(&cube, &format, {3, 3, 3}) == cudaSuccess);
  REQUIRE(cudaMallocArray(&square, &format, 2, 2) == cudaSuccess);
  cudaExtent extent{};
  CHECK(cudaArrayGetInfo(nullptr, &extent, nullptr, square) == cudaSuccess);
  CHECK((extent.width == 2 && extent.height == 2 && extent.depth == 0));

  std::vector<int> numbers(27);
  std::iota(numbers.begin(), numbers.end(), 0);
  cudaMemcpy3DParms in{};
  in.srcPtr = {numbers.data(), 12, 3, 3};
  in.dstArray = cube;
  in.extent = {3, 3, 3};
  in.kind = cudaMemcpyHostToDevice;
  CHECK(cudaMemcpy3D(&in) == cudaSuccess);

  cudaMemcpy3DParms corner{};
  corner.srcArray = cube;
  corner.srcPos = {1, 1, 2};
  corner.dstArray = square;
  corner.extent = {2, 2, 1};
  corner.kind = cudaMemcpyDeviceToDevice;
  CHECK(cudaMemcpy3D(&corner) == cudaSuccess);
  std::vector<int> found(4);
  CHECK(cudaMemcpy2DFromArray(found.data(), 8, square, 0, 0, 8, 2, cudaMemcpyDefault) ==
        cudaSuccess);
  CHECK(found == std::vector{22, 23, 25, 26});

  CHECK(cudaMemcpy2DToArray(square, 4, 0, &numbers[7], 4, 4, 2, cudaMemcpyDefault) == cudaSuccess);
  CHECK(cudaMemcpy2DArrayToArray(square, 0, 1, square, 4, 0, 4, 1) == cudaSuccess);
  CHECK(cudaMemcpy2DFromArray(found.data(), 8, square, 0, 0, 8, 2, cudaMemcpyDefault) ==
        cudaSuccess);
  CHECK(found == std::vector{22, 7, 7, 8});

  corner.srcPos = {2, 1, 2};
  check_refused(cudaMemcpy3D(&corner), cudaErrorInvalidValue, "in an array of 12 x 3 x 3");
  corner.srcPtr = in.srcPtr;
  check_refused(cudaMemcpy3D(&corner), cudaErrorInvalidValue, "either an array or a pointer");
  CHECK(cudaFreeArray(cube) == cudaSuccess);
  CHECK(cudaFreeArray(square) == cudaSuccess);
  check_refused(cudaFreeArray(square), cudaErrorInvalidResourceHandle, "destroyed");
}

TEST_CASE("An array that cannot exist is refused") {
  const auto make = [](cudaChannelFormatDesc format, cudaExtent extent, unsigned flags = 0) {
    cudaArray_t array = nullptr;
    return cudaMalloc3DArray(&array, &format, extent, flags);
  };
  const cudaChannelFormatDesc good = cudaCreateChannelDesc<float>();
  check_refused(make({8, 8, 8, 0, cudaChannelFormatKindUnsigned}, {4, 0, 0}),
                cudaErrorInvalidChannelDescriptor, "1, 2 or 4 channels");
  check_refused(make(cudaCreateChannelDesc<double>(), {4, 0, 0}), cudaErrorInvalidChannelDescriptor,
                "a float of 16 or 32");
  check_refused(make({8, 8, 8, 0, cudaChannelFormatKindNV12}, {4, 4, 0}), cudaErrorNotSupported,
                "kind 4");
  check_refused(make(good, {0, 0, 0}), cudaErrorInvalidValue, "0 x 0 x 0");
  check_refused(make(good, {4, 0, 4}), cudaErrorInvalidValue, "4 x 0 x 4");
  check_refused(make(good, {1 << 20, 0, 0}), cudaErrorInvalidValue, "cannot have");
  check_refused(make(good, {4, 4, 5}, cudaArrayCubemap), cudaErrorInvalidValue, "4 x 4 x 5");
  check_refused(make(good, {4, 4, 0}, cudaArraySparse), cudaErrorNotSupported, "flags 64");
}
