// What a stencil sees around a point, and past the edges of its input.
#pragma once

#include <gridstride/arch/memory.cuh>
#include <gridstride/core/element.hpp>
#include <gridstride/core/number.hpp>

namespace gridstride {
namespace detail {

/// A point's plane is number `slot` of a ring of `size`. With a size of 0, planes do not wrap.
struct plane_ring {
  [[nodiscard]] __device__ __forceinline__ index_t wrapped(index_t dz) const {
    const int wanted = slot + static_cast<int>(dz);
    return dz + (dz < 0 && wanted < 0 ? size : dz > 0 && wanted >= size ? -size : 0);
  }

  int slot = 0;
  int size = 0;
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
  __device__ neighbors(const T* center, index_t z_stride, index_t y_stride, index_t x_stride,
                       detail::plane_ring ring = {})
      : center_(center),
        z_stride_(z_stride),
        y_stride_(y_stride),
        x_stride_(x_stride),
        ring_(ring) {}

  template <detail::integer... Ints>
    requires(sizeof...(Ints) == Rank)
  __device__ __forceinline__ const T& operator()(Ints... offsets) const {
    index_t along[3] = {};
    int dimension = 3 - Rank;
    ((along[dimension++] = static_cast<index_t>(offsets)), ...);
    return center_[ring_.wrapped(along[0]) * z_stride_ + along[1] * y_stride_ +
                   along[2] * x_stride_];
  }

 private:
  const T* center_;
  index_t z_stride_;
  index_t y_stride_;
  index_t x_stride_;
  detail::plane_ring ring_;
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
