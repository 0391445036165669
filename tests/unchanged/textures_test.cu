#include "managed.hpp"

#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

namespace {

using floats = std::vector<float>;
using test::check_fault;
using test::check_refused;

/// An array that holds `values`, and the objects made on it.
struct image {
  template <class T>
  image(const std::vector<T>& values, cudaExtent extent, unsigned flags = 0,
        cudaChannelFormatDesc format = cudaCreateChannelDesc<T>()) {
    resource.resType = cudaResourceTypeArray;
    REQUIRE(cudaMalloc3DArray(&resource.res.array.array, &format, extent, flags) == cudaSuccess);
    cudaMemcpy3DParms copy{};
    copy.extent = {extent.width, std::max<size_t>(extent.height, 1),
                   std::max<size_t>(extent.depth, 1)};
    copy.srcPtr = {const_cast<T*>(values.data()), extent.width * sizeof(T), extent.width,
                   copy.extent.height};
    copy.dstArray = resource.res.array.array;
    copy.kind = cudaMemcpyHostToDevice;
    REQUIRE(cudaMemcpy3D(&copy) == cudaSuccess);
  }
  image(const image&) = delete;
  image& operator=(const image&) = delete;
  ~image() {
    for (const cudaTextureObject_t made : textures) cudaDestroyTextureObject(made);
    cudaFreeArray(resource.res.array.array);
  }

  cudaTextureObject_t texture(const cudaTextureDesc& desc = {}) {
    REQUIRE(cudaCreateTextureObject(&textures.emplace_back(), &resource, &desc, nullptr) ==
            cudaSuccess);
    return textures.back();
  }

  cudaResourceDesc resource{};
  std::vector<cudaTextureObject_t> textures;
};

cudaTextureDesc modes(cudaTextureAddressMode address,
                      cudaTextureFilterMode filter = cudaFilterModePoint, bool normalized = false) {
  cudaTextureDesc desc{};
  desc.addressMode[0] = desc.addressMode[1] = desc.addressMode[2] = address;
  desc.filterMode = filter;
  desc.normalizedCoords = normalized;
  return desc;
}

floats counting(size_t count) {
  floats values(count);
  std::iota(values.begin(), values.end(), 0.0F);
  return values;
}

enum class call { fetch, in_1d, in_2d, in_3d, layered_1d, layered_2d, cubemap, cubemaps, gather };

template <class T>
__global__ void read_texture(T* out, cudaTextureObject_t texture, call how, const float4* at) {
  const auto [x, y, z, w] = at[threadIdx.x];
  out += threadIdx.x;
  switch (how) {
    case call::fetch: *out = tex1Dfetch<T>(texture, static_cast<int>(x)); break;
    case call::in_1d: tex1D(out, texture, x); break;
    case call::in_2d: *out = tex2D<T>(texture, x, y); break;
    case call::in_3d: *out = tex3D<T>(texture, x, y, z); break;
    case call::layered_1d: *out = tex1DLayered<T>(texture, x, static_cast<int>(y)); break;
    case call::layered_2d: *out = tex2DLayered<T>(texture, x, y, static_cast<int>(z)); break;
    case call::cubemap: *out = texCubemap<T>(texture, x, y, z); break;
    case call::cubemaps: *out = texCubemapLayered<T>(texture, x, y, z, static_cast<int>(w)); break;
    case call::gather: *out = tex2Dgather<T>(texture, x, y, static_cast<int>(z)); break;
  }
}

/// Coordinates, of which those left out are zero.
struct point : float4 {
  point(double a, double b = 0, double c = 0, double d = 0)
      : float4{static_cast<float>(a), static_cast<float>(b), static_cast<float>(c),
               static_cast<float>(d)} {}
};

template <class T = float>
std::vector<T> read(cudaTextureObject_t texture, call how, const std::vector<point>& points) {
  const test::managed<float4> at(std::vector<float4>(points.begin(), points.end()));
  const test::managed<T> out(points.size());
  read_texture<<<1, static_cast<unsigned>(points.size())>>>(out.data(), texture, how, at.data());
  return out.read();
}

void check_read_faults(cudaTextureObject_t texture, call how, const char* words) {
  const test::managed<float4> at(1);
  const test::managed<float> out(1);
  read_texture<<<1, 1>>>(out.data(), texture, how, at.data());
  check_fault(cudaErrorIllegalAddress, words);
}

__global__ void add_texels(cudaSurfaceObject_t surface, int from, int to,
                           cudaSurfaceBoundaryMode mode) {
  int old = 100;
  surf2Dread(&old, surface, to, 1, cudaBoundaryModeZero);
  surf2Dwrite(old + surf2Dread<int>(surface, from, 0, mode), surface, to, 1, mode);
}

}  // namespace

TEST_CASE("A texture addresses what lies outside it by its mode") {
  image row(floats{1, 2, 3, 4}, {4, 0, 0});
  const auto around = [&](cudaTextureAddressMode mode) {
    cudaTextureDesc desc = modes(mode, cudaFilterModePoint, true);
    desc.borderColor[0] = 9;
    return read(row.texture(desc), call::in_1d, {-0.375, -0.125, 0.25, 1.0, 1.375, 2.125});
  };
  CHECK(around(cudaAddressModeClamp) == floats{1, 1, 2, 4, 4, 4});
  CHECK(around(cudaAddressModeWrap) == floats{3, 4, 2, 1, 2, 1});
  CHECK(around(cudaAddressModeMirror) == floats{2, 1, 2, 4, 3, 1});
  CHECK(around(cudaAddressModeBorder) == floats{9, 9, 2, 9, 9, 9});
  // Only normalized coordinates wrap.
  CHECK(read(row.texture(modes(cudaAddressModeWrap)), call::in_1d, {-1, 1.99, 4, INFINITY, NAN}) ==
        floats{1, 2, 4, 4, 1});
}

TEST_CASE("Linear filtering has weights of 8 bits") {
  image row(floats{0, 256, 512, 1024}, {4, 0, 0});
  CHECK(read(row.texture(modes(cudaAddressModeClamp, cudaFilterModeLinear)), call::in_1d,
             {0, 0.5, 0.501, 0.6, 1.499, 3, 9}) == floats{0, 0, 0, 26, 256, 768, 1024});
  CHECK(read(row.texture(modes(cudaAddressModeWrap, cudaFilterModeLinear, true)), call::in_1d,
             {0}) == floats{512});
  CHECK(read(row.texture(modes(cudaAddressModeBorder, cudaFilterModeLinear)), call::in_1d,
             {3.75}) == floats{768});

  image cube(counting(24), {2, 3, 4});  // x + 2 y + 6 z, which filtering keeps
  CHECK(read(cube.texture(modes(cudaAddressModeClamp, cudaFilterModeLinear)), call::in_3d,
             {{0.75, 2, 3.25}}) == floats{0.25 + 2 * 1.5 + 6 * 2.75});
  CHECK(read(cube.texture(), call::in_3d, {{1, 2, 3}, {0, 1, 2}}) == floats{23, 14});
}

TEST_CASE("A texture converts its channels by its read mode") {
  cudaTextureDesc normalized{};
  normalized.readMode = cudaReadModeNormalizedFloat;
  image bytes(std::vector<uchar4>{{0, 51, 128, 255}}, {1, 0, 0});
  const uchar4 raw = read<uchar4>(bytes.texture(), call::in_1d, {0})[0];
  CHECK((raw.x == 0 && raw.y == 51 && raw.z == 128 && raw.w == 255));
  const float4 unit = read<float4>(bytes.texture(normalized), call::in_1d, {0})[0];
  CHECK((unit.x == 0 && unit.y == 0.2F && unit.w == 1));

  image shorts(std::vector<short>{-32768, -32767, 32767}, {3, 0, 0});
  CHECK(read<int>(shorts.texture(), call::in_1d, {0, 2}) == std::vector{-32768, 32767});
  CHECK(read(shorts.texture(normalized), call::in_1d, {0, 1, 2}) == floats{-1, -1, 1});

  image halves(std::vector<std::uint16_t>{0x3e00, 0x8001, 0xfc00}, {3, 0, 0}, 0,
               cudaCreateChannelDescHalf());
  CHECK(read(halves.texture(), call::in_1d, {0, 1, 2}) == floats{1.5, -0x1p-24F, -INFINITY});

  cudaTextureObject_t refused = 0;
  const cudaTextureDesc linear = modes(cudaAddressModeClamp, cudaFilterModeLinear);
  check_refused(cudaCreateTextureObject(&refused, &shorts.resource, &linear, nullptr),
                cudaErrorInvalidFilterSetting, "gives floats");
  normalized.sRGB = 1;
  check_refused(cudaCreateTextureObject(&refused, &bytes.resource, &normalized, nullptr),
                cudaErrorNotSupported, "sRGB");
}

TEST_CASE("Layers, faces and gathered texels are chosen as CUDA documents") {
  image rows(counting(6), {2, 0, 3}, cudaArrayLayered);
  CHECK(read(rows.texture(), call::layered_1d, {{1, 1}, {0, 7}}) == floats{3, 4});
  image planes(counting(12), {2, 2, 3}, cudaArrayLayered);
  CHECK(read(planes.texture(modes(cudaAddressModeClamp, cudaFilterModeLinear)), call::layered_2d,
             {{1, 1, 2}}) == floats{9.5});

  image cube(counting(24), {2, 2, 6}, cudaArrayCubemap);
  CHECK(read(cube.texture(), call::cubemap,
             {{2, 1, -1}, {-2, 1, -1}, {1, 2, -1}, {1, -2, -1}, {1, -1, 2}, {1, -1, -2}}) ==
        floats{1, 4, 9, 15, 19, 22});
  image cubes(counting(12), {1, 1, 12}, cudaArrayCubemap | cudaArrayLayered);
  CHECK(read(cubes.texture(), call::cubemaps, {{0, -1, 0, 1}}) == floats{9});

  image square(std::vector<float2>{{0, 1}, {0, 2}, {0, 3}, {0, 4}}, {2, 2, 0},
               cudaArrayTextureGather);
  const float4 four = read<float4>(square.texture(), call::gather, {{1, 1, 1}})[0];
  CHECK(floats{four.x, four.y, four.z, four.w} == floats{3, 4, 2, 1});
}

TEST_CASE("A texture reads linear and pitched memory") {
  const test::managed<float> memory(counting(16));
  const cudaTextureDesc desc{};
  cudaTextureObject_t texture = 0;
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {memory.data(), cudaCreateChannelDesc<float>(), 40};
  REQUIRE(cudaCreateTextureObject(&texture, &resource, &desc, nullptr) == cudaSuccess);
  CHECK(read(texture, call::fetch, {-1, 3, 9, 10}) == floats{0, 3, 9, 0});
  check_read_faults(texture, call::in_2d, "tex2D: a texture on linear memory");
  CHECK(cudaDestroyTextureObject(texture) == cudaSuccess);

  const auto create = [&] { return cudaCreateTextureObject(&texture, &resource, &desc, nullptr); };
  resource.res.linear.sizeInBytes = 68;
  check_refused(create(), cudaErrorInvalidValue, "out of range");
  resource.res.linear.devPtr = memory.data() + 1;
  check_refused(create(), cudaErrorInvalidValue, "address is not a multiple");

  resource.resType = cudaResourceTypePitch2D;
  resource.res.pitch2D = {memory.data(), cudaCreateChannelDesc<float>(), 3, 2, 12};
  check_refused(create(), cudaErrorInvalidValue, "pitch is not a multiple of 32");
  resource.res.pitch2D.pitchInBytes = 32;
  REQUIRE(create() == cudaSuccess);
  CHECK(read(texture, call::in_2d, {{1, 1}, {7, 0}}) == floats{9, 2});
  CHECK(cudaDestroyTextureObject(texture) == cudaSuccess);
}

TEST_CASE("A kernel faults on a texture that is gone, or of the wrong kind") {
  image row(counting(4), {4, 0, 0});
  const cudaTextureObject_t texture = row.texture();
  check_read_faults(texture, call::fetch, "tex1Dfetch: the texture is not on linear memory");
  check_read_faults(texture, call::layered_1d, "cudaArrayLayered");
  check_read_faults(~0ULL, call::in_1d, "never made");
  CHECK(cudaFreeArray(std::exchange(row.resource.res.array.array, nullptr)) == cudaSuccess);
  check_read_faults(texture, call::in_1d, "array has been freed");
  row.textures.clear();
  CHECK(cudaDestroyTextureObject(texture) == cudaSuccess);
  check_read_faults(texture, call::in_1d, "destroyed");
  check_refused(cudaDestroyTextureObject(texture), cudaErrorInvalidValue, "destroyed");
}

TEST_CASE("A surface counts x in bytes, and treats its boundary as the call says") {
  image square(std::vector{1, 2, 30, 40}, {2, 2, 0}, cudaArraySurfaceLoadStore);
  cudaSurfaceObject_t surface = 0;
  REQUIRE(cudaCreateSurfaceObject(&surface, &square.resource) == cudaSuccess);
  const auto after = [&](int from, int to, cudaSurfaceBoundaryMode mode) {
    add_texels<<<1, 1>>>(surface, from, to, mode);
    return read<int>(square.texture(), call::in_2d, {{0, 1}, {1, 1}});
  };
  CHECK(after(4, 0, cudaBoundaryModeTrap) == std::vector{32, 40});
  CHECK(after(-4, 4, cudaBoundaryModeClamp) == std::vector{32, 41});
  CHECK(after(8, 4, cudaBoundaryModeZero) == std::vector{32, 41});
  CHECK(after(0, 8, cudaBoundaryModeZero) == std::vector{32, 41});
  CHECK(after(0, 8, cudaBoundaryModeClamp) == std::vector{32, 1});

  add_texels<<<1, 1>>>(surface, 0, 8, cudaBoundaryModeTrap);
  check_fault(cudaErrorIllegalAddress, "surf2Dwrite: the coordinates are outside");
  add_texels<<<1, 1>>>(surface, 1, 0, cudaBoundaryModeTrap);
  check_fault(cudaErrorMisalignedAddress, "x counts bytes");
  CHECK(cudaDestroySurfaceObject(surface) == cudaSuccess);

  const image read_only(counting(1), {1, 0, 0});
  check_refused(cudaCreateSurfaceObject(&surface, &read_only.resource), cudaErrorInvalidValue,
                "cudaArraySurfaceLoadStore");
}
