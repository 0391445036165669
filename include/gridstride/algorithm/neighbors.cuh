// What a stencil sees around a point, and past the edges of its input.
#pragma once

#include <gridstride/arch/memory.cuh>
#include <gridstride/core/element.hpp>
#include <gridstride/core/number.hpp>

namespace gridstride {

/// `at(dy, dx)` is the element that far from the point, slowest dimension first. Each offset must
/// be within the stencil's radius.
template <element T, int Rank>
  requires(Rank >= 1 && Rank <= 3)
class neighbors {
 public:
  using value_type = T;

  /// Dimensions that `Rank` lacks come first, and their strides are not used.
  __device__ neighbors(const T* center, index_t z_stride, index_t y_stride, index_t x_stride)
      : center_(center), z_stride_(z_stride), y_stride_(y_stride), x_stride_(x_stride) {}

  template <detail::integer... Ints>
    requires(sizeof...(Ints) == Rank)
  __device__ __forceinline__ const T& operator()(Ints... offsets) const {
    const index_t strides[] = {z_stride_, y_stride_, x_stride_};
    int dimension = 3 - Rank;
    index_t place = 0;
    ((place += static_cast<index_t>(offsets) * strides[dimension++]), ...);
    return center_[place];
  }

 private:
  const T* center_;
  index_t z_stride_;
  index_t y_stride_;
  index_t x_stride_;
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
