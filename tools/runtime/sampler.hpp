// The texture unit's arithmetic: addressing, conversion and filtering.
#pragma once

#include "array.hpp"

#include <gridstride_nvcc/textures.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace gridstride::detail::emulator::textures {

/// Reads an image in the way that a cudaTextureDesc says.
class sampler {
 public:
  sampler(const image& texels, const cudaTextureDesc& desc) : texels_(texels), desc_(desc) {}

  [[nodiscard]] bool gives_floats() const {
    return texels_.format.kind == cudaChannelFormatKindFloat || normalizes();
  }

  /// The texel at these indices. One of them is negative for the border.
  [[nodiscard]] texel read(std::int64_t x, std::int64_t y, std::int64_t z) const {
    if (x < 0 || y < 0 || z < 0) return std::bit_cast<texel>(desc_.borderColor);
    const texel_format& format = texels_.format;
    const std::size_t row =
        static_cast<std::size_t>(z) * texels_.height + static_cast<std::size_t>(y);
    const std::byte* const first =
        texels_.data + row * texels_.pitch + static_cast<std::size_t>(x) * format.bytes();
    texel found{};
    for (int i = 0; i < format.channels; ++i)
      found.channel[i] = convert(first + i * format.bits / 8);
    return found;
  }

  /// Filters along the first `dimensions` axes. `plane` is the layer or face of an image that has
  /// fewer than three.
  [[nodiscard]] texel sample(int dimensions, float3 at, std::int64_t plane) const {
    const bool linear = desc_.filterMode == cudaFilterModeLinear;
    const taps x = along(0, at.x, linear);
    const taps y = dimensions > 1 ? along(1, at.y, linear) : taps{};
    const taps z = dimensions > 2 ? along(2, at.z, linear) : taps{{plane, plane}};
    if (!linear) return read(x.index[0], y.index[0], z.index[0]);

    double sums[4]{};
    for (int corner = 0; corner < 1 << dimensions; ++corner) {
      const int i = corner & 1;
      const int j = corner >> 1 & 1;
      const int k = corner >> 2;
      const double weight = x.weight[i] * y.weight[j] * z.weight[k];
      if (weight == 0) continue;  // so that a neighbouring infinity does not give NaN
      const texel found = read(x.index[i], y.index[j], z.index[k]);
      for (int c = 0; c < 4; ++c) sums[c] += weight * std::bit_cast<float>(found.channel[c]);
    }
    texel blend{};
    for (int c = 0; c < 4; ++c) blend.channel[c] = bits_of(static_cast<float>(sums[c]));
    return blend;
  }

  /// The face is the one that the direction's longest component points at.
  [[nodiscard]] texel sample_cubemap(float3 direction, std::int64_t layer) const {
    const auto [x, y, z] = direction;
    const auto on_face = [&](int face, float length, float s, float t) {
      return sample(2, {(s / length + 1) / 2, (t / length + 1) / 2, 0}, 6 * layer + face);
    };
    if (std::abs(x) > std::abs(y) && std::abs(x) > std::abs(z))
      return x >= 0 ? on_face(0, x, -z, -y) : on_face(1, -x, z, -y);
    if (std::abs(y) > std::abs(z)) return y >= 0 ? on_face(2, y, x, z) : on_face(3, -y, x, -z);
    return z >= 0 ? on_face(4, z, x, -y) : on_face(5, -z, -x, -y);
  }

  /// One channel of each of the four texels that bilinear filtering would blend.
  [[nodiscard]] texel gather(float2 at, int channel) const {
    const taps x = along(0, at.x, true);
    const taps y = along(1, at.y, true);
    const auto corner = [&](int i, int j) {
      return read(x.index[i], y.index[j], 0).channel[channel];
    };
    return {{corner(0, 1), corner(1, 1), corner(1, 0), corner(0, 0)}};
  }

 private:
  /// The two texels along one axis that a coordinate lies between.
  struct taps {
    std::int64_t index[2] = {0, 0};
    double weight[2] = {1, 0};
  };

  static std::uint32_t bits_of(float value) { return std::bit_cast<std::uint32_t>(value); }

  static float half_to_float(std::uint32_t half) {
    const std::uint32_t sign = (half & 0x8000U) << 16;
    const std::uint32_t rest = (half & 0x7fffU) << 13;
    if ((half & 0x7c00U) == 0x7c00U) return std::bit_cast<float>(sign | 0x7f800000U | rest);
    return std::bit_cast<float>(sign | rest) * 0x1p112F;  // the difference of the exponents' biases
  }

  [[nodiscard]] bool normalizes() const {
    return desc_.readMode == cudaReadModeNormalizedFloat && texels_.format.bits < 32;
  }

  [[nodiscard]] std::uint32_t convert(const std::byte* channel) const {
    const int bits = texels_.format.bits;
    if (bits == 32) return load<std::uint32_t>(channel);
    const int raw = bits == 16 ? load<std::uint16_t>(channel) : load<std::uint8_t>(channel);
    if (texels_.format.kind == cudaChannelFormatKindFloat)
      return bits_of(half_to_float(static_cast<std::uint32_t>(raw)));
    const bool is_signed = texels_.format.kind == cudaChannelFormatKindSigned;
    const int greatest = (1 << (is_signed ? bits - 1 : bits)) - 1;
    const int value = raw > greatest ? raw - (1 << bits) : raw;
    if (!normalizes()) return static_cast<std::uint32_t>(value);
    return bits_of(std::max(static_cast<float>(value) / static_cast<float>(greatest), -1.0F));
  }

  [[nodiscard]] taps along(int axis, float coordinate, bool linear) const {
    const std::size_t sizes[3] = {texels_.width, texels_.height, texels_.depth};
    const auto size = static_cast<std::int64_t>(sizes[axis]);
    const bool normalized = desc_.normalizedCoords != 0 || (texels_.flags & cudaArrayCubemap) != 0;
    if (normalized) coordinate *= static_cast<float>(size);
    const double position = std::isnan(coordinate) ? 0 : std::clamp(coordinate, -0x1p40F, 0x1p40F);

    cudaTextureAddressMode mode = desc_.addressMode[axis];
    if (!normalized && mode != cudaAddressModeBorder) mode = cudaAddressModeClamp;
    if (!linear) return {{address(static_cast<std::int64_t>(std::floor(position)), size, mode)}};

    // A texel's centre is at its index plus a half. The weights have 8 fractional bits.
    const auto fixed = static_cast<std::int64_t>(std::floor((position - 0.5) * 256 + 0.5));
    const double weight = static_cast<double>(fixed & 255) / 256;
    return {{address(fixed >> 8, size, mode), address((fixed >> 8) + 1, size, mode)},
            {1 - weight, weight}};
  }

  /// The texel that stands for `index`, or -1 for the border.
  static std::int64_t address(std::int64_t index, std::int64_t size, cudaTextureAddressMode mode) {
    if (index >= 0 && index < size) return index;
    if (mode == cudaAddressModeBorder) return -1;
    if (mode == cudaAddressModeClamp) return index < 0 ? 0 : size - 1;
    const std::int64_t period = mode == cudaAddressModeWrap ? size : 2 * size;
    const std::int64_t phase = (index % period + period) % period;
    return phase < size ? phase : period - 1 - phase;
  }

  const image& texels_;
  const cudaTextureDesc& desc_;
};

}  // namespace gridstride::detail::emulator::textures
