// What a stencil sees around a point, and past the edges of its input.
#pragma once

#include <gridstride/arch/memory.cuh>
#include <gridstride/core/element.hpp>
#include <gridstride/core/number.hpp>

#include <cstddef>
#include <cstdint>

namespace gridstride {
namespace detail {

/// A point's offsets from a corner that it shares with the other points of its thread. They are
/// constants, so the compiler can tell when two points read the same element.
struct patch_point {
  int z = 0;
  int y = 0;
  int x = 0;
};

/// Offsets in bytes, in shared memory.
struct offset_table {
  [[nodiscard]] __device__ __forceinline__ int operator[](index_t i) const {
    const auto nth = static_cast<unsigned>(i);
    if (!has_pairs) return entries[nth];
    return static_cast<int>(reinterpret_cast<const std::uint64_t*>(entries)[nth / 2] >>
                            nth % 2 * 32);
  }

  const int* entries = nullptr;
  bool has_pairs = false;  // that are aligned, so that two entries take one load
};

enum class window_layout {
  strided,

  // These are in shared memory.
  ring,            // the planes from number `unwrapped` on lie `jump` further
  tabled_rows,     // tables take the place of the strides of planes and rows
  tabled_columns,  // or of planes and columns
};

/// A copy of some of the input, in which the boundary rule has been applied. Distances are in
/// bytes, which saves an instruction for each row.
struct stencil_window {
  /// Past any place in shared memory. A column that holds the boundary's constant has this offset.
  static constexpr int beyond = 1 << 28;

  /// In shared memory, a thread has an address for each row or column, and its warp an offset for
  /// the rest. Without `opaque_in_shared`, the compiler would mix their terms, and spend several
  /// instructions on each sum.
  [[nodiscard]] __device__ __forceinline__ const std::byte* at(index_t z, index_t y,
                                                               index_t x) const {
    switch (layout) {
      case window_layout::strided: return corner + z * strides[0] + y * strides[1] + x * strides[2];
      case window_layout::ring: {
        const auto plane = static_cast<int>(z);
        const int offset = plane * static_cast<int>(strides[0]) + (plane >= unwrapped ? jump : 0);
        return arch::opaque_in_shared(corner + y * strides[1]) + offset + x * strides[2];
      }
      case window_layout::tabled_rows:
        return arch::opaque_in_shared(corner + others[y]) + planes[z] + x * strides[2];
      default:
        return arch::opaque_in_shared(corner + lesser(start + others[x], x < radius
                                                                             ? left_constant
                                                                             : right_constant)) +
               (planes[z] + arch::opaque(static_cast<int>(y) * static_cast<int>(strides[1])));
    }
  }

  const std::byte* corner;
  index_t strides[3];
  window_layout layout = window_layout::strided;
  int unwrapped = 0;
  int jump = 0;
  offset_table planes = {};
  offset_table others = {};

  // With tabled columns: the offsets of the first row, and of the constants on each side of it.
  int start = 0;
  int left_constant = 0;
  int right_constant = 0;
  int radius = 0;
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
    return *reinterpret_cast<const T*>(window_.at(along[0], along[1], along[2]));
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
