// The CUDA runtime's calls that allocate, set and copy arrays and pitched 3D memory.
#include "array.hpp"

#include <gridstride/emulator/detail/copy.hpp>
#include <gridstride/emulator/detail/device_description.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>

namespace gridstride::detail::emulator {
namespace {

std::string to_text(cudaExtent extent) {
  return std::to_string(extent.width) + " x " + std::to_string(extent.height) + " x " +
         std::to_string(extent.depth);
}

bool is_empty(cudaExtent extent) {
  return extent.width == 0 || extent.height == 0 || extent.depth == 0;
}

/// Whether `count` things from `first` stay within `size`.
bool fits(size_t first, size_t count, size_t size) {
  return first <= size && count <= size - first;
}

/// On overflow, a size that nothing has.
size_t saturated_product(size_t a, size_t b) {
  return __builtin_mul_overflow(a, b, &a) ? SIZE_MAX : a;
}

void require_possible(cudaExtent extent, unsigned flags) {
  constexpr unsigned supported =
      cudaArrayLayered | cudaArraySurfaceLoadStore | cudaArrayCubemap | cudaArrayTextureGather;
  if ((flags & ~supported) != 0) {
    misuse("the emulator does not support the array flags " + std::to_string(flags & ~supported),
           cudaErrorNotSupported);
  }
  const bool layered = (flags & cudaArrayLayered) != 0;
  const cudaDeviceProp gpu = device_description(current_device).properties();
  const auto within = [&](int width, int height, int depth) {
    return extent.width <= static_cast<size_t>(width) &&
           extent.height <= static_cast<size_t>(height) &&
           extent.depth <= static_cast<size_t>(depth);
  };
  const auto within_3 = [&](const int(&most)[3]) { return within(most[0], most[1], most[2]); };

  bool possible = false;
  if ((flags & cudaArrayCubemap) != 0) {
    possible = extent.width == extent.height && extent.depth != 0 && extent.depth % 6 == 0 &&
               within(gpu.maxTextureCubemap, gpu.maxTextureCubemap,
                      layered ? 6 * gpu.maxTextureCubemapLayered[1] : 6);
  } else if (layered) {
    possible = extent.depth != 0 && within_3(gpu.maxTexture2DLayered);
  } else if (extent.depth != 0) {
    possible = extent.height != 0 && (within_3(gpu.maxTexture3D) || within_3(gpu.maxTexture3DAlt));
  } else {
    possible = within(gpu.maxTexture2D[0], gpu.maxTexture2D[1], 0);
  }
  if (!possible || extent.width == 0)
    misuse("an array of this kind cannot have " + to_text(extent) + " texels");
}

cudaError_t allocate_array(const char* name, cudaArray_t* array, const cudaChannelFormatDesc* desc,
                           cudaExtent extent, unsigned flags) {
  return serve<role::allocates>(name, [&] {
    require_no_capture();
    result(array) = nullptr;
    if (desc == nullptr) misuse("the channel format is null");
    const texel_format format(*desc);
    require_possible(extent, flags);
    image texels{.format = format,
                 .data = nullptr,
                 .pitch = extent.width * format.bytes(),
                 .width = extent.width,
                 .height = std::max<size_t>(extent.height, 1),
                 .depth = std::max<size_t>(extent.depth, 1),
                 .flags = flags};
    texels.data = static_cast<std::byte*>(the<ledger>().allocate(
        {resource::device_memory, name, texels.pitch * texels.height * texels.depth}));
    *array = make_handle(name, cudaArray{texels, *desc, extent});
    mark_as_cache(*array);  // so that a leak is reported once, with its size
  });
}

/// The first byte of a box in an array or in pitched memory, and how to step through it.
struct box {
  [[nodiscard]] std::byte* plane(size_t z) const { return first + z * plane_rows * pitch; }

  std::byte* first;
  size_t pitch;
  size_t plane_rows;
};

// In these two, `at.x` and `size.width` are in bytes.

box box_in(cudaArray_const_t array, cudaPos at, cudaExtent size) {
  const image& texels = live(array, "array").texels;
  if (!fits(at.x, size.width, texels.pitch) || !fits(at.y, size.height, texels.height) ||
      !fits(at.z, size.depth, texels.depth)) {
    misuse("out of range: " + to_text(size) + " bytes at " + to_text({at.x, at.y, at.z}) +
           " in an array of " + to_text({texels.pitch, texels.height, texels.depth}));
  }
  return {texels.data + (at.z * texels.height + at.y) * texels.pitch + at.x, texels.pitch,
          texels.height};
}

box box_in(const char* noun, const cudaPitchedPtr& memory, cudaPos at, cudaExtent size) {
  if (!fits(at.x, size.width, memory.pitch))
    misuse(std::string("the ") + noun + " has a pitch under the width", cudaErrorInvalidPitchValue);
  // A box in the first plane does not depend on how many rows a plane has.
  const bool in_first_plane = at.z == 0 && size.depth == 1;
  if (!fits(at.y, size.height, in_first_plane ? SIZE_MAX : memory.ysize))
    misuse(std::string("the ") + noun + " has a ysize under the height");
  const size_t rows_before = saturated_product(at.z + size.depth - 1, memory.ysize);
  if (!fits(at.z, size.depth, SIZE_MAX) || !fits(rows_before, at.y + size.height, SIZE_MAX))
    misuse(std::string("the ") + noun + " is out of range");
  require_usable(noun, memory.ptr, memory.pitch,
                 {at.x + size.width, rows_before + at.y + size.height}, side::either);
  return {static_cast<std::byte*>(memory.ptr) + (at.z * memory.ysize + at.y) * memory.pitch + at.x,
          memory.pitch, memory.ysize};
}

/// If an array takes part, the extent and the position in it are in texels.
template <class Parameters>
void copy_3d(const Parameters& p, cudaMemcpyKind kind, cudaStream_t stream) {
  if ((p.srcArray == nullptr) == (p.srcPtr.ptr == nullptr) ||
      (p.dstArray == nullptr) == (p.dstPtr.ptr == nullptr))
    misuse("the source and the destination must each be either an array or a pointer");
  const auto texel_bytes = [](cudaArray_const_t array) -> size_t {
    return array != nullptr ? live(array, "array").texels.format.bytes() : 0;
  };
  const size_t unit = std::max({texel_bytes(p.srcArray), texel_bytes(p.dstArray), size_t{1}});
  if (is_empty(p.extent)) return;

  const cudaExtent size{saturated_product(p.extent.width, unit), p.extent.height, p.extent.depth};
  const auto locate = [&](const char* noun, cudaArray_t array, cudaPitchedPtr memory, cudaPos at) {
    if (array == nullptr) return box_in(noun, memory, at, size);
    if (texel_bytes(array) != unit) misuse("the arrays have texels of different sizes");
    return box_in(array, {saturated_product(at.x, unit), at.y, at.z}, size);
  };
  const box to = locate("destination", p.dstArray, p.dstPtr, p.dstPos);
  const box from = locate("source", p.srcArray, p.srcPtr, p.srcPos);
  for (size_t z = 0; z < size.depth; ++z)
    copy(to.plane(z), to.pitch, from.plane(z), from.pitch, {size.width, size.height}, kind, stream);
}

template <class Parameters>
const Parameters& given(const Parameters* p) {
  if (p == nullptr) misuse("the parameters are null");
  return *p;
}

cudaError_t set_3d(const char* name, const cudaPitchedPtr& memory, int value, cudaExtent size,
                   cudaStream_t stream) {
  return serve(name, [&] {
    if (is_empty(size)) return;
    const box to = box_in("destination", memory, {}, size);
    require_usable("destination", to.first, to.pitch, {size.width}, side::device);
    submit(stream, [=] {
      for (size_t z = 0; z < size.depth; ++z) {
        for (size_t y = 0; y < size.height; ++y)
          std::memset(to.plane(z) + y * to.pitch, value, size.width);
      }
    });
  });
}

cudaError_t copy_to_array(const char* name, cudaArray_t array, cudaPos at, const void* from,
                          size_t pitch, area size, cudaMemcpyKind kind, cudaStream_t stream) {
  return serve(name, [&] {
    const box to = box_in(array, at, {size.width, size.height, 1});
    copy(to.first, to.pitch, from, pitch, size, kind, stream);
  });
}

cudaError_t copy_from_array(const char* name, void* to, size_t pitch, cudaArray_const_t array,
                            cudaPos at, area size, cudaMemcpyKind kind, cudaStream_t stream) {
  return serve(name, [&] {
    const box from = box_in(array, at, {size.width, size.height, 1});
    copy(to, pitch, from.first, from.pitch, size, kind, stream);
  });
}

/// Where a run of bytes starts. It may go on into the following rows.
std::byte* byte_of(cudaArray_const_t array, size_t x, size_t y) {
  return box_in(array, {x, y, 0}, {1, 1, 1}).first;
}

}  // namespace

extern "C" {

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind f) {
  return {x, y, z, w, f};
}

cudaError_t cudaMallocArray(cudaArray_t* array, const cudaChannelFormatDesc* desc, size_t width,
                            size_t height, unsigned flags) {
  return allocate_array(__func__, array, desc, {width, height, 0}, flags);
}

cudaError_t cudaMalloc3DArray(cudaArray_t* array, const cudaChannelFormatDesc* desc,
                              cudaExtent extent, unsigned flags) {
  return allocate_array(__func__, array, desc, extent, flags);
}

cudaError_t cudaFreeArray(cudaArray_t array) {
  return serve<role::releases>(__func__, [&] {
    if (array == nullptr) return;
    require_no_capture();
    const image& texels = live(array, "array").texels;
    *texels.is_freed = true;
    the<ledger>().release(texels.data, false);
    destroy_handle(array, "array");
  });
}

cudaError_t cudaGetChannelDesc(cudaChannelFormatDesc* desc, cudaArray_const_t array) {
  return serve(__func__, [&] { result(desc) = live(array, "array").desc; });
}

cudaError_t cudaArrayGetInfo(cudaChannelFormatDesc* desc, cudaExtent* extent, unsigned* flags,
                             cudaArray_t array) {
  return serve(__func__, [&] {
    const cudaArray& found = live(array, "array");
    if (desc != nullptr) *desc = found.desc;
    if (extent != nullptr) *extent = found.extent;
    if (flags != nullptr) *flags = found.texels.flags;
  });
}

cudaError_t cudaMalloc3D(cudaPitchedPtr* pitchedDevPtr, cudaExtent extent) {
  return serve<role::allocates>(__func__, [&] {
    require_no_capture();
    const size_t pitch = saturated_product(extent.width / 512 + (extent.width % 512 != 0), 512);
    const size_t bytes = saturated_product(saturated_product(pitch, extent.height), extent.depth);
    result(pitchedDevPtr) = {nullptr, pitch, extent.width, extent.height};
    pitchedDevPtr->ptr = the<ledger>().allocate({resource::device_memory, "cudaMalloc3D", bytes});
  });
}

cudaError_t cudaMemset3D(cudaPitchedPtr pitchedDevPtr, int value, cudaExtent extent) {
  return set_3d(__func__, pitchedDevPtr, value, extent, nullptr);
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr pitchedDevPtr, int value, cudaExtent extent,
                              cudaStream_t stream) {
  return set_3d(__func__, pitchedDevPtr, value, extent, stream);
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms* p) {
  return serve(__func__, [&] { copy_3d(given(p), given(p).kind, nullptr); });
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms* p, cudaStream_t stream) {
  return serve(__func__, [&] { copy_3d(given(p), given(p).kind, stream); });
}

cudaError_t cudaMemcpy3DPeer(const cudaMemcpy3DPeerParms* p) {
  return serve(__func__, [&] { copy_3d(given(p), cudaMemcpyDeviceToDevice, nullptr); });
}

cudaError_t cudaMemcpy2DToArray(cudaArray_t dst, size_t wOffset, size_t hOffset, const void* src,
                                size_t spitch, size_t width, size_t height, cudaMemcpyKind kind) {
  return copy_to_array(__func__, dst, {wOffset, hOffset, 0}, src, spitch, {width, height}, kind,
                       nullptr);
}

cudaError_t cudaMemcpy2DToArrayAsync(cudaArray_t dst, size_t wOffset, size_t hOffset,
                                     const void* src, size_t spitch, size_t width, size_t height,
                                     cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_to_array(__func__, dst, {wOffset, hOffset, 0}, src, spitch, {width, height}, kind,
                       stream);
}

cudaError_t cudaMemcpy2DFromArray(void* dst, size_t dpitch, cudaArray_const_t src, size_t wOffset,
                                  size_t hOffset, size_t width, size_t height,
                                  cudaMemcpyKind kind) {
  return copy_from_array(__func__, dst, dpitch, src, {wOffset, hOffset, 0}, {width, height}, kind,
                         nullptr);
}

cudaError_t cudaMemcpy2DFromArrayAsync(void* dst, size_t dpitch, cudaArray_const_t src,
                                       size_t wOffset, size_t hOffset, size_t width, size_t height,
                                       cudaMemcpyKind kind, cudaStream_t stream) {
  return copy_from_array(__func__, dst, dpitch, src, {wOffset, hOffset, 0}, {width, height}, kind,
                         stream);
}

cudaError_t cudaMemcpy2DArrayToArray(cudaArray_t dst, size_t wOffsetDst, size_t hOffsetDst,
                                     cudaArray_const_t src, size_t wOffsetSrc, size_t hOffsetSrc,
                                     size_t width, size_t height, cudaMemcpyKind kind) {
  return serve(__func__, [&] {
    const box to = box_in(dst, {wOffsetDst, hOffsetDst, 0}, {width, height, 1});
    const box from = box_in(src, {wOffsetSrc, hOffsetSrc, 0}, {width, height, 1});
    copy(to.first, to.pitch, from.first, from.pitch, {width, height}, kind, nullptr);
  });
}

cudaError_t cudaMemcpyToArray(cudaArray_t dst, size_t wOffset, size_t hOffset, const void* src,
                              size_t count, cudaMemcpyKind kind) {
  return serve(__func__, [&] {
    copy(byte_of(dst, wOffset, hOffset), count, src, count, {count}, kind, nullptr);
  });
}

cudaError_t cudaMemcpyFromArray(void* dst, cudaArray_const_t src, size_t wOffset, size_t hOffset,
                                size_t count, cudaMemcpyKind kind) {
  return serve(__func__, [&] {
    copy(dst, count, byte_of(src, wOffset, hOffset), count, {count}, kind, nullptr);
  });
}

}  // extern "C"
}  // namespace gridstride::detail::emulator
