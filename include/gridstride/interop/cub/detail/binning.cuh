// Finding a sample's bin, for `histogram`.
#pragma once

#include <gridstride/core/error.hpp>
#include <gridstride/core/index.hpp>
#include <gridstride/core/number.hpp>

#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

namespace gridstride::detail {

// CUB keeps a copy of the bins for each block, and indexes them all with an `int`.
inline constexpr index_t max_bins = 1 << 20;

// Samples are binned here, since CUB's own rounding can put one that lies just under the upper
// bound past the last bin. It gets their bins as floats, which it need not divide.

namespace GRIDSTRIDE_DETAIL_PER_TU {
namespace for_cub {

/// Dividing last puts a sample on an edge in the bin above, as a rounded `bins / width` may not.
/// Shrinking both by a power of two is exact, and keeps the product finite.
template <class V>
struct real_bin {
  __device__ float operator()(index_t i) const {
    const auto x = convert<double>(samples[i]);
    if (!(x >= low && x < high)) return -1;
    constexpr double shrink = 1.0 / max_bins;
    const double place = (x - low) * (bins * shrink) / ((high - low) * shrink);
    return static_cast<float>(lesser(static_cast<int>(place), bins - 1));
  }

  V samples;
  double low;
  double high;
  int bins;
};

template <class V>
struct integer_bin {
  __device__ float operator()(index_t i) const {
    using T = typename V::value_type;
    const T x = samples[i];
    const std::uint64_t offset = static_cast<std::uint64_t>(x) - static_cast<std::uint64_t>(low);
    const bool is_past_indices = std::is_unsigned_v<T> && static_cast<index_t>(x) < 0;
    if (offset >= width || is_past_indices) return -1;
    return static_cast<float>(width == bins ? offset : offset * bins / width);
  }

  V samples;
  index_t low;
  std::uint64_t width;
  std::uint64_t bins;
};

}  // namespace for_cub

template <class V, class Low, class High>
auto binned(const char* call, const V& samples, index_t bins, Low low, High high) {
  if constexpr (std::integral<typename V::value_type> && std::integral<Low> &&
                std::integral<High>) {
    require(std::cmp_less(+low, +high) && std::in_range<index_t>(+high), call, "the bounds ", low,
            " and ", high, " must ascend, and fit in 63 bits");
    const auto count = static_cast<std::uint64_t>(bins);
    const auto width = static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low);
    require(width <= UINT64_MAX / count, call, bins, " bins from ", low, " to ", high,
            " overflow 64 bits; give the bounds as doubles");
    return for_cub::integer_bin<V>{samples, static_cast<index_t>(low), width, count};
  } else {
    const auto from = static_cast<double>(low);
    const auto to = static_cast<double>(high);
    const double scale = static_cast<double>(bins) / (to - from);
    require(scale > 0 && scale <= std::numeric_limits<double>::max(), call, "the bounds ", from,
            " and ", to, " must be finite, and ascend");
    return for_cub::real_bin<V>{samples, from, to, static_cast<int>(bins)};
  }
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
