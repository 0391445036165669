// What a stencil sees around a point, and past the edges of its input.
#pragma once

#include <gridstride/arch/memory.cuh>
#include <gridstride/core/element.hpp>
#include <gridstride/core/number.hpp>

#include <cstddef>

namespace gridstride {
namespace detail {

/// A point's offsets from a corner that it shares with the other points of its thread. They are
/// constants, so the compiler can tell when two points read the same element.
struct patch_point {
  int z = 0;
  int y = 0;
  int x = 0;
};

/// A copy of some of the input, in which the boundary rule has been applied. Distances are in
/// bytes, which saves an instruction for each row.
struct stencil_window {
  /// Where row `y` of plane `z` starts.
  [[nodiscard]] __device__ __forceinline__ const std::byte* row(index_t z, index_t y) const {
    if (!is_ring) return corner + z * strides[0] + y * strides[1];

    // A thread has an address for each row, and its warp an offset for each plane. The compiler
    // would otherwise mix their terms, and spend several instructions on each sum.
    const auto plane = static_cast<int>(z);
    const int offset = plane * static_cast<int>(strides[0]) + (plane >= unwrapped ? jump : 0);
    return arch::opaque_in_shared(corner + y * strides[1]) + offset;
  }

  const std::byte* corner;
  index_t strides[3];

  // In a ring in shared memory, the planes from number `unwrapped` on lie `jump` further.
  bool is_ring = false;
  int unwrapped = 0;
  int jump = 0;
};

}  // namespace detail

/// `at(dy, dx)` is the element that far from the point, slowest dimension first. Each offset must
/// be within the stencil's radius.
template <element T, int Rank>
  requires(Rank >= 1 && Rank <= 3)
class neighbors {
 public:
  using value_type = T;

  /// Dimensions that `Rank` lacks come first, and their strides are not used.
  __device__ neighbors(const T* center, index_t z_stride, index_t y_stride, index_t x_stride)
      : window_{reinterpret_cast<const std::byte*>(center),
                {z_stride * size, y_stride * size, x_stride * size}} {}

  __device__ neighbors(const detail::stencil_window& window, detail::patch_point point)
      : window_(window), point_(point) {}

  template <detail::integer... Ints>
    requires(sizeof...(Ints) == Rank)
  __device__ __forceinline__ const T& operator()(Ints... offsets) const {
    index_t along[] = {point_.z, point_.y, point_.x};
    int dimension = 3 - Rank;
    ((along[dimension++] += static_cast<index_t>(offsets)), ...);
    return *reinterpret_cast<const T*>(window_.row(along[0], along[1]) +
                                       along[2] * window_.strides[2]);
  }

 private:
  static constexpr index_t size = sizeof(T);

  detail::stencil_window window_;
  detail::patch_point point_;
};

/// What lies to the left of `a b c d`, and likewise past every other edge.
namespace boundary {

enum class rule {
  clamp,   // a a | a b c d
  wrap,    // c d | a b c d
  mirror,  // c b | a b c d
  skip,    // nothing: outputs that would need it are not written
};

inline constexpr rule clamp = rule::clamp;
inline constexpr rule wrap = rule::wrap;
inline constexpr rule mirror = rule::mirror;
inline constexpr rule skip = rule::skip;

/// v v | a b c d
template <element T>
struct constant {
  constexpr explicit constant(const T& v) : value(v) {}
  T value;
};

}  // namespace boundary

}  // namespace gridstride
