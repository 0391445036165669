// What a cudaArray is here: rows of texels in ordinary memory, with no padding.
#pragma once

#include <gridstride/emulator/detail/call.hpp>

#include <cstddef>
#include <memory>
#include <string>

namespace gridstride::detail::emulator {

/// The channels of a texel, which are all alike.
struct texel_format {
  /// Refuses a format that CUDA or the emulator lacks.
  explicit texel_format(const cudaChannelFormatDesc& desc)
      : kind(desc.f),
        bits(desc.x),
        channels(desc.z != 0   ? 4
                 : desc.y != 0 ? 2
                               : 1) {
    if (kind > cudaChannelFormatKindNone) {
      misuse("the emulator supports only signed, unsigned and float channels, not kind " +
                 std::to_string(kind),
             cudaErrorNotSupported);
    }
    const int last_two = channels == 4 ? bits : 0;
    if (desc.y != (channels > 1 ? bits : 0) || desc.z != last_two || desc.w != last_two)
      misuse("a texel has 1, 2 or 4 channels of one size", cudaErrorInvalidChannelDescriptor);
    if (kind == cudaChannelFormatKindNone ||
        (bits != 32 && bits != 16 && (bits != 8 || kind == cudaChannelFormatKindFloat))) {
      misuse("a channel is an integer of 8, 16 or 32 bits, or a float of 16 or 32",
             cudaErrorInvalidChannelDescriptor);
    }
  }

  [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(channels * bits / 8); }

  cudaChannelFormatKind kind;
  int bits;
  int channels;
};

/// Texels in an array or in linear memory. Layers and the faces of a cubemap count as depth.
struct image {
  texel_format format;
  std::byte* data;
  std::size_t pitch;  // in bytes
  std::size_t width;
  std::size_t height = 1;
  std::size_t depth = 1;
  unsigned flags = cudaArrayDefault;
  /// Shared with the textures and surfaces on an array, which may outlive it.
  std::shared_ptr<bool> is_freed = std::make_shared<bool>(false);
};

}  // namespace gridstride::detail::emulator

struct cudaArray {
  gridstride::detail::emulator::image texels;
  cudaChannelFormatDesc desc;
  cudaExtent extent;  // as it was asked for, with zero for a dimension that it lacks
};
