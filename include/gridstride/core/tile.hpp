// The optional first template argument of an algorithm.
#pragma once

#include <cstddef>

namespace gridstride {

/// How much work one block takes: `<threads, items per thread>` for ranges, `<rows, cols>` for
/// `transpose` and `<m, n, k>` for `gemm`.
template <int... Sizes>
struct tile {
  static_assert(((Sizes > 0) && ...), "gridstride: a tile's sizes must be positive");
};

/// The tuned default, which may change between releases.
using default_tile = tile<>;

namespace detail {

template <class T>
inline constexpr int tile_rank = -1;
template <int... Sizes>
inline constexpr int tile_rank<tile<Sizes...>> = static_cast<int>(sizeof...(Sizes));

template <class Tile, class Default>
struct tile_or {
  static_assert(tile_rank<Tile> == tile_rank<Default>,
                "gridstride: the tile has the wrong number of sizes: it is <threads, items> for "
                "ranges, <rows, cols> for transpose and <m, n, k> for gemm");
  using type = Tile;
};

template <class Default>
struct tile_or<default_tile, Default> {
  using type = Default;
};

template <class Tile, class Default>
using tile_or_t = typename tile_or<Tile, Default>::type;

}  // namespace detail

/// A `tile` of any sizes, or `default_tile`.
template <class T>
concept tile_shape = detail::tile_rank<T> >= 0;

}  // namespace gridstride
