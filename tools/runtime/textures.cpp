// Texture and surface objects: the runtime calls that make them, and a kernel's use of them.
#include "array.hpp"
#include "sampler.hpp"

#include <gridstride/emulator/detail/copy.hpp>
#include <gridstride/emulator/detail/device_description.hpp>
#include <gridstride/emulator/detail/this_thread.hpp>
#include <gridstride_nvcc/textures.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <mutex>
#include <string>
#include <utility>

namespace gridstride::detail::emulator::textures {
namespace {

/// A texture object or a surface object.
struct view {
  bool is_surface;
  image texels;
  cudaResourceDesc resource;
  cudaTextureDesc desc{};
};

// A handle is an index here, so that a kernel can check one without taking a lock. Zero is not
// used.
constexpr std::size_t max_objects = 1 << 20;
view* objects[max_objects];

view* find(unsigned long long handle, bool is_surface) {
  view* const found = handle < max_objects ? objects[handle] : nullptr;
  return found != nullptr && found->is_surface == is_surface ? found : nullptr;
}

struct object_slots {
  std::mutex mutex;
  std::size_t last = 0;
};

/// Takes the slots in turn, so that a stale handle stays invalid for as long as possible.
unsigned long long add(const char* origin, const view& made) {
  auto& slots = the<object_slots>();
  const std::lock_guard lock(slots.mutex);
  for (std::size_t tries = 1; tries < max_objects; ++tries) {
    slots.last = slots.last % (max_objects - 1) + 1;
    if (objects[slots.last] != nullptr) continue;
    objects[slots.last] = make_handle(origin, made);
    return slots.last;
  }
  throw failure{cudaErrorMemoryAllocation, "there are too many texture and surface objects"};
}

const view& live_object(unsigned long long handle, bool is_surface) {
  const view* const found = find(handle, is_surface);
  if (found == nullptr) misuse("the object was never made, or has been destroyed");
  return *found;
}

cudaError_t destroy(const char* name, unsigned long long handle, bool is_surface) {
  return serve<role::releases>(name, [&] {
    if (handle == 0) return;
    const std::lock_guard lock(the<object_slots>().mutex);
    live_object(handle, is_surface);
    destroy_handle(std::exchange(objects[handle], nullptr), "object");
  });
}

image linear_image(const cudaResourceDesc& resource) {
  const device_description gpu(current_device);
  const auto require_at_most = [&](const char* noun, std::size_t size, cudaDeviceAttr limit) {
    if (size > static_cast<std::size_t>(gpu.attribute(limit)))
      misuse(std::string("the ") + noun + " is over " + std::to_string(gpu.attribute(limit)));
  };
  const auto require_multiple = [&](const char* noun, std::size_t size, cudaDeviceAttr unit) {
    if (size % static_cast<std::size_t>(gpu.attribute(unit)) != 0) {
      misuse(std::string("the ") + noun + " is not a multiple of " +
             std::to_string(gpu.attribute(unit)) + " bytes");
    }
  };
  const auto checked = [&](const image& texels) {
    require_multiple("address", reinterpret_cast<std::uintptr_t>(texels.data),
                     cudaDevAttrTextureAlignment);
    if (texels.width == 0 || texels.height == 0) misuse("the texture has no texels");
    require_usable("texture's memory", texels.data, texels.pitch,
                   {texels.width * texels.format.bytes(), texels.height}, side::device);
    return texels;
  };

  if (resource.resType == cudaResourceTypeLinear) {
    const auto& [memory, desc, bytes] = resource.res.linear;
    const texel_format format(desc);
    require_at_most("number of texels", bytes / format.bytes(), cudaDevAttrMaxTexture1DLinearWidth);
    return checked({format, static_cast<std::byte*>(memory), bytes, bytes / format.bytes()});
  }
  const auto& [memory, desc, width, height, pitch] = resource.res.pitch2D;
  require_at_most("width", width, cudaDevAttrMaxTexture2DLinearWidth);
  require_at_most("height", height, cudaDevAttrMaxTexture2DLinearHeight);
  require_at_most("pitch", pitch, cudaDevAttrMaxTexture2DLinearPitch);
  require_multiple("pitch", pitch, cudaDevAttrTexturePitchAlignment);
  return checked({texel_format(desc), static_cast<std::byte*>(memory), pitch, width, height});
}

image image_of(const cudaResourceDesc& resource) {
  if (resource.resType == cudaResourceTypeArray)
    return live(resource.res.array.array, "array").texels;
  if (resource.resType == cudaResourceTypeMipmappedArray)
    misuse("the emulator does not support mipmapped arrays", cudaErrorNotSupported);
  return linear_image(resource);
}

// What follows runs in a GPU thread. A fault never returns to it, so no local may own memory.

[[noreturn]] void fault(const char* function, const char* reason,
                        cudaError_t code = cudaErrorIllegalAddress) {
  char text[200];
  std::snprintf(text, sizeof text, "%s: %s", function, reason);
  this_thread::fail(text, code);
}

const view& usable(const char* function, unsigned long long handle, bool is_surface,
                   unsigned kind) {
  const view* const found = find(handle, is_surface);
  if (found == nullptr) fault(function, "the object was never made, or has been destroyed");
  if (*found->texels.is_freed) fault(function, "the object's array has been freed");
  if ((found->texels.flags & (cudaArrayLayered | cudaArrayCubemap)) != kind)
    fault(function, "it does not match the array's cudaArrayLayered and cudaArrayCubemap flags");
  return *found;
}

const view& samplable(const char* function, cudaTextureObject_t handle, unsigned kind) {
  const view& texture = usable(function, handle, false, kind);
  if (texture.resource.resType == cudaResourceTypeLinear)
    fault(function, "a texture on linear memory is read with tex1Dfetch");
  return texture;
}

}  // namespace

/// The address mode does not apply to linear memory. Outside it, a fetch gives zeros.
texel fetch(const char* function, cudaTextureObject_t object, int x) {
  const view& texture = usable(function, object, false, 0);
  if (texture.resource.resType != cudaResourceTypeLinear)
    fault(function, "the texture is not on linear memory");
  if (static_cast<std::size_t>(x) >= texture.texels.width) return {};
  return sampler(texture.texels, texture.desc).read(x, 0, 0);
}

texel sample(const char* function, cudaTextureObject_t object, unsigned kind, int dimensions,
             float3 at, int layer) {
  const view& texture = samplable(function, object, kind);
  const sampler unit(texture.texels, texture.desc);
  const bool is_cubemap = (kind & cudaArrayCubemap) != 0;
  const int layers = static_cast<int>(texture.texels.depth) / (is_cubemap ? 6 : 1);
  layer = std::clamp(layer, 0, layers - 1);
  return is_cubemap ? unit.sample_cubemap(at, layer) : unit.sample(dimensions, at, layer);
}

texel gather(const char* function, cudaTextureObject_t object, float x, float y, int channel) {
  const view& texture = samplable(function, object, 0);
  if (channel < 0 || channel > 3) fault(function, "the component must be 0, 1, 2 or 3");
  return sampler(texture.texels, texture.desc).gather({x, y}, channel);
}

void* locate(const char* function, cudaSurfaceObject_t object, unsigned kind, std::size_t bytes,
             int3 at, cudaSurfaceBoundaryMode mode) {
  const image& texels = usable(function, object, true, kind).texels;
  if (at.x % static_cast<int>(bytes) != 0) {
    fault(function, "x counts bytes, and must be a multiple of the size of the value",
          cudaErrorMisalignedAddress);
  }
  const std::size_t sizes[3] = {texels.pitch / bytes, texels.height, texels.depth};
  const int wanted[3] = {at.x / static_cast<int>(bytes), at.y, at.z};
  std::size_t index[3];
  for (int axis = 0; axis < 3; ++axis) {
    index[axis] = static_cast<std::size_t>(wanted[axis]);
    if (index[axis] < sizes[axis]) continue;
    if (mode == cudaBoundaryModeZero) return nullptr;
    if (mode != cudaBoundaryModeClamp || sizes[axis] == 0)
      fault(function, "the coordinates are outside the surface");
    index[axis] = wanted[axis] < 0 ? 0 : sizes[axis] - 1;
  }
  return texels.data + (index[2] * texels.height + index[1]) * texels.pitch + index[0] * bytes;
}

extern "C" {

cudaError_t cudaCreateTextureObject(cudaTextureObject_t* pTexObject,
                                    const cudaResourceDesc* pResDesc,
                                    const cudaTextureDesc* pTexDesc,
                                    const cudaResourceViewDesc* pResViewDesc) {
  return serve<role::allocates>(__func__, [&] {
    result(pTexObject) = 0;
    if (pResDesc == nullptr || pTexDesc == nullptr) misuse("a description is null");
    if (pResViewDesc != nullptr)
      misuse("the emulator does not support resource views", cudaErrorNotSupported);
    if (pTexDesc->sRGB != 0) misuse("the emulator does not support sRGB", cudaErrorNotSupported);
    if (pTexDesc->seamlessCubemap != 0)
      misuse("the emulator does not support seamless cubemaps", cudaErrorNotSupported);
    const view texture{false, image_of(*pResDesc), *pResDesc, *pTexDesc};
    if (pTexDesc->filterMode == cudaFilterModeLinear &&
        pResDesc->resType != cudaResourceTypeLinear &&
        !sampler(texture.texels, texture.desc).gives_floats())
      misuse("linear filtering needs a texture that gives floats", cudaErrorInvalidFilterSetting);
    *pTexObject = add("cudaCreateTextureObject", texture);
  });
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t* pSurfObject,
                                    const cudaResourceDesc* pResDesc) {
  return serve<role::allocates>(__func__, [&] {
    result(pSurfObject) = 0;
    if (pResDesc == nullptr) misuse("the description is null");
    const view surface{true, image_of(*pResDesc), *pResDesc};
    if ((surface.texels.flags & cudaArraySurfaceLoadStore) == 0)
      misuse("a surface needs an array that was made with cudaArraySurfaceLoadStore");
    *pSurfObject = add("cudaCreateSurfaceObject", surface);
  });
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t texObject) {
  return destroy(__func__, texObject, false);
}

cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t surfObject) {
  return destroy(__func__, surfObject, true);
}

cudaError_t cudaGetTextureObjectResourceDesc(cudaResourceDesc* pResDesc,
                                             cudaTextureObject_t texObject) {
  return serve(__func__, [&] { result(pResDesc) = live_object(texObject, false).resource; });
}

cudaError_t cudaGetTextureObjectTextureDesc(cudaTextureDesc* pTexDesc,
                                            cudaTextureObject_t texObject) {
  return serve(__func__, [&] { result(pTexDesc) = live_object(texObject, false).desc; });
}

cudaError_t cudaGetSurfaceObjectResourceDesc(cudaResourceDesc* pResDesc,
                                             cudaSurfaceObject_t surfObject) {
  return serve(__func__, [&] { result(pResDesc) = live_object(surfObject, true).resource; });
}

}  // extern "C"
}  // namespace gridstride::detail::emulator::textures
