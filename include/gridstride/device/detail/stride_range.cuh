// The range behind a grid-stride loop, and the index spaces that it walks.
#pragma once

#include <gridstride/core/index.hpp>
#include <gridstride/device/rank.cuh>

#include <cstdint>

namespace gridstride {

template <int Rank>
struct coordinates;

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
      const index_t row = i / shape[Rank - 1];
      const index_t x = i - row * shape[Rank - 1];
      if constexpr (Rank == 2) return {row, x};
      else return {row / shape[1], row % shape[1], x};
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
}  // namespace gridstride
