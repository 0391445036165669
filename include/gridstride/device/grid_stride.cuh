// Ranges that share out indices among threads or blocks, for a range-based `for`.
#pragma once

#include <gridstride/core/index.hpp>
#include <gridstride/device/detail/stride_range.cuh>
#include <gridstride/device/rank.cuh>

namespace gridstride {

/// A point of an `extents`, slowest dimension first. Take it apart with a structured binding.
template <int Rank>
struct coordinates;
template <>
struct coordinates<1> {
  index_t x;
};
template <>
struct coordinates<2> {
  index_t y, x;
};
template <>
struct coordinates<3> {
  index_t z, y, x;
};

/// The grid's threads share `[0, n)`, neighbours taking neighbouring indices. Any grid and block
/// shape visits each index once.
__device__ inline detail::stride_range<> grid_stride(detail::any_index n) {
  return detail::across_grid(n, detail::linear_space{});
}

/// The same over the `coordinates` of `shape`; the last dimension varies fastest.
template <int Rank>
  requires(Rank <= 3)
__device__ detail::stride_range<detail::shaped_space<Rank>> grid_stride(extents<Rank> shape) {
  return detail::across_grid(shape.size(), detail::shaped_space<Rank>{shape});
}

/// One block's threads share `[0, n)`.
__device__ inline detail::stride_range<> block_stride(detail::any_index n) {
  return {detail::thread_rank(), detail::block_size(), n};
}

template <int Rank>
  requires(Rank <= 3)
__device__ detail::stride_range<detail::shaped_space<Rank>> block_stride(extents<Rank> shape) {
  return {detail::thread_rank(), detail::block_size(), shape.size(), {shape}};
}

/// The grid's blocks share `[0, n)`. A block's threads all see the same indices, so the loop may
/// hold barriers and collectives.
__device__ inline detail::stride_range<> each_block(detail::any_index n) {
  return {detail::block_rank(), detail::grid_size(), n};
}

template <int Rank>
  requires(Rank <= 3)
__device__ detail::stride_range<detail::shaped_space<Rank>> each_block(extents<Rank> shape) {
  return {detail::block_rank(), detail::grid_size(), shape.size(), {shape}};
}

}  // namespace gridstride
