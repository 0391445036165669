// Ranges that share out indices among threads or blocks, for a range-based `for`.
#pragma once

#include <gridstride/core/index.hpp>
#include <gridstride/device/rank.cuh>

#include <cstdint>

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

namespace detail {

struct linear_space {
  __device__ index_t operator()(index_t i) const { return i; }
};

template <int Rank>
struct shaped_space {
  __device__ coordinates<Rank> operator()(index_t i) const {
    if constexpr (Rank == 1) {
      return {i};
    } else {
      const index_t line = i / shape[Rank - 1];
      const index_t x = i - line * shape[Rank - 1];
      if constexpr (Rank == 2) return {line, x};
      else return {line / shape[1], line % shape[1], x};
    }
  }

  extents<Rank> shape;
};

/// The points of `Space` numbered `first`, `first + step` and so on, below `count`.
template <class Space = linear_space>
class stride_range {
 public:
  struct sentinel {
    std::uint64_t count;
  };

  // Counts in unsigned, so that the step past the largest `index_t` does not overflow.
  struct iterator {
    __device__ auto operator*() const { return space(static_cast<index_t>(at)); }
    __device__ bool operator==(sentinel end) const { return at >= end.count; }
    __device__ iterator& operator++() {
      at += step;
      return *this;
    }

    std::uint64_t at;
    std::uint64_t step;
    Space space;
  };

  __device__ stride_range(index_t first, index_t step, index_t count, Space space = {})
      : begin_{static_cast<std::uint64_t>(first), static_cast<std::uint64_t>(step), space},
        end_{static_cast<std::uint64_t>(greater(count, 0))} {}

  [[nodiscard]] __device__ iterator begin() const { return begin_; }
  [[nodiscard]] __device__ sentinel end() const { return end_; }

 private:
  iterator begin_;
  sentinel end_;
};

template <class Space>
__device__ stride_range<Space> across_grid(index_t count, Space space) {
  return {block_rank() * block_size() + thread_rank(), grid_size() * block_size(), count, space};
}

/// The point of `shape` for this block, in a grid that has a block for each.
template <int Rank>
__device__ coordinates<Rank> this_block(extents<Rank> shape) {
  return shaped_space<Rank>{shape}(blockIdx.x);
}

}  // namespace detail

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
