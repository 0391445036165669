// CUDA's device functions for texture and surface objects. It is C++17, and the work is done in the
// linked runtime.
#pragma once

#include <gridstride/emulator/qualifiers.hpp>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

// The toolkit's own versions call into nvcc.
#define __TEXTURE_INDIRECT_FUNCTIONS_H__
#define __SURFACE_INDIRECT_FUNCTIONS_H__

namespace gridstride::detail::emulator::textures {

/// What the texture unit returns: four floats or integers, whatever type the kernel asked for.
struct texel {
  std::uint32_t channel[4];
};

// Each ends the launch, naming `function`, if the object does not suit it. `kind` is the array's
// cudaArrayLayered and cudaArrayCubemap flags.

texel fetch(const char* function, cudaTextureObject_t object, int x);
texel sample(const char* function, cudaTextureObject_t object, unsigned kind, int dimensions,
             float3 at, int layer = 0);
texel gather(const char* function, cudaTextureObject_t object, float x, float y, int channel);
/// Where to access `bytes` bytes, or null if the access is to be ignored. `at.x` is in bytes. The
/// caller makes the access, so that sanitizers see it.
void* locate(const char* function, cudaSurfaceObject_t object, unsigned kind, std::size_t bytes,
             int3 at, cudaSurfaceBoundaryMode mode);

template <class Value, class = void>
struct channel_of {
  using type = Value;
};

template <class Value>
struct channel_of<Value, std::void_t<decltype(Value::x)>> {
  using type = decltype(Value::x);
};

/// As on a GPU, the bits are reinterpreted or truncated, and never converted.
template <class Value>
Value value_of(const texel& found) {
  using channel = typename channel_of<Value>::type;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a scalar is its own one channel
  constexpr std::size_t count = sizeof(Value) / sizeof(channel);
  static_assert(std::is_arithmetic_v<channel> && sizeof(channel) <= 4 && count <= 4 && count != 3,
                "a texture gives 1, 2 or 4 floats, or integers of at most 32 bits");
  channel channels[count];
  for (std::size_t i = 0; i < count; ++i) {
    if constexpr (std::is_integral_v<channel>) channels[i] = static_cast<channel>(found.channel[i]);
    else channels[i] = __builtin_bit_cast(float, found.channel[i]);
  }
  return __builtin_bit_cast(Value, channels);
}

template <class Value>
Value load(const void* address) {
  Value value{};
  if (address != nullptr) std::memcpy(&value, address, sizeof value);
  return value;
}

template <class Value>
void store(void* address, const Value& value) {
  if (address != nullptr) std::memcpy(address, &value, sizeof value);
}

}  // namespace gridstride::detail::emulator::textures

#define GRIDSTRIDE_DETAIL_LIST(...) __VA_ARGS__

// Defines the form that returns the value, and the form that stores it through a pointer.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are lists and names
#define GRIDSTRIDE_DETAIL_TEXTURE(name, parameters, operation, ...)                         \
  template <class Value>                                                                    \
  Value name(cudaTextureObject_t object, GRIDSTRIDE_DETAIL_LIST parameters) {               \
    namespace textures = ::gridstride::detail::emulator::textures;                          \
    return textures::value_of<Value>(textures::operation(#name, object, __VA_ARGS__));      \
  }                                                                                         \
  template <class Value>                                                                    \
  void name(Value* result, cudaTextureObject_t object, GRIDSTRIDE_DETAIL_LIST parameters) { \
    namespace textures = ::gridstride::detail::emulator::textures;                          \
    *result = textures::value_of<Value>(textures::operation(#name, object, __VA_ARGS__));   \
  }

// Defines both forms of read, and write.
#define GRIDSTRIDE_DETAIL_SURFACE(name, parameters, kind, ...)                                   \
  template <class Value>                                                                         \
  Value name##read(cudaSurfaceObject_t object, GRIDSTRIDE_DETAIL_LIST parameters,                \
                   cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {                        \
    namespace textures = ::gridstride::detail::emulator::textures;                               \
    return textures::load<Value>(                                                                \
        textures::locate(#name "read", object, kind, sizeof(Value), __VA_ARGS__, mode));         \
  }                                                                                              \
  template <class Value>                                                                         \
  void name##read(Value* result, cudaSurfaceObject_t object, GRIDSTRIDE_DETAIL_LIST parameters,  \
                  cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {                         \
    namespace textures = ::gridstride::detail::emulator::textures;                               \
    *result = textures::load<Value>(                                                             \
        textures::locate(#name "read", object, kind, sizeof(Value), __VA_ARGS__, mode));         \
  }                                                                                              \
  template <class Value>                                                                         \
  void name##write(Value value, cudaSurfaceObject_t object, GRIDSTRIDE_DETAIL_LIST parameters,   \
                   cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) {                        \
    namespace textures = ::gridstride::detail::emulator::textures;                               \
    textures::store(                                                                             \
        textures::locate(#name "write", object, kind, sizeof(Value), __VA_ARGS__, mode), value); \
  }
// NOLINTEND(bugprone-macro-parentheses)

GRIDSTRIDE_DETAIL_TEXTURE(tex1Dfetch, (int x), fetch, x)
GRIDSTRIDE_DETAIL_TEXTURE(tex1D, (float x), sample, 0, 1, {x, 0, 0})
GRIDSTRIDE_DETAIL_TEXTURE(tex2D, (float x, float y), sample, 0, 2, {x, y, 0})
GRIDSTRIDE_DETAIL_TEXTURE(tex3D, (float x, float y, float z), sample, 0, 3, {x, y, z})
GRIDSTRIDE_DETAIL_TEXTURE(tex1DLayered, (float x, int layer), sample, cudaArrayLayered, 1,
                          {x, 0, 0}, layer)
GRIDSTRIDE_DETAIL_TEXTURE(tex2DLayered, (float x, float y, int layer), sample, cudaArrayLayered, 2,
                          {x, y, 0}, layer)
GRIDSTRIDE_DETAIL_TEXTURE(texCubemap, (float x, float y, float z), sample, cudaArrayCubemap, 2,
                          {x, y, z})
GRIDSTRIDE_DETAIL_TEXTURE(texCubemapLayered, (float x, float y, float z, int layer), sample,
                          cudaArrayCubemap | cudaArrayLayered, 2, {x, y, z}, layer)
GRIDSTRIDE_DETAIL_TEXTURE(tex2Dgather, (float x, float y, int channel = 0), gather, x, y, channel)

// There are no mipmapped arrays, so every level of detail is the first.
GRIDSTRIDE_DETAIL_TEXTURE(tex1DLod, (float x, float /*level*/), sample, 0, 1, {x, 0, 0})
GRIDSTRIDE_DETAIL_TEXTURE(tex2DLod, (float x, float y, float /*level*/), sample, 0, 2, {x, y, 0})
GRIDSTRIDE_DETAIL_TEXTURE(tex3DLod, (float x, float y, float z, float /*level*/), sample, 0, 3,
                          {x, y, z})

GRIDSTRIDE_DETAIL_SURFACE(surf1D, (int x), 0, {x, 0, 0})
GRIDSTRIDE_DETAIL_SURFACE(surf2D, (int x, int y), 0, {x, y, 0})
GRIDSTRIDE_DETAIL_SURFACE(surf3D, (int x, int y, int z), 0, {x, y, z})
GRIDSTRIDE_DETAIL_SURFACE(surf1DLayered, (int x, int layer), cudaArrayLayered, {x, 0, layer})
GRIDSTRIDE_DETAIL_SURFACE(surf2DLayered, (int x, int y, int layer), cudaArrayLayered, {x, y, layer})
GRIDSTRIDE_DETAIL_SURFACE(surfCubemap, (int x, int y, int face), cudaArrayCubemap, {x, y, face})
GRIDSTRIDE_DETAIL_SURFACE(surfCubemapLayered, (int x, int y, int face),
                          cudaArrayCubemap | cudaArrayLayered, {x, y, face})

#undef GRIDSTRIDE_DETAIL_SURFACE
#undef GRIDSTRIDE_DETAIL_TEXTURE
#undef GRIDSTRIDE_DETAIL_LIST
