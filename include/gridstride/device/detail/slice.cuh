// Which elements of a range a thread works on. A slice is `Count` vectors of up to `Width`
// consecutive elements: vector `v` starts at `start(v)`, and has `count(v)` of them. A slice whose
// first vector is empty has no elements.
#pragma once

#include <gridstride/core/index.hpp>

namespace gridstride::detail {

/// Whole vectors, `stride` elements apart. `stride` is a multiple of `Width`.
template <int Count, int Width>
struct thread_slice {
  static constexpr int vectors = Count;
  static constexpr int width = Width;
  static constexpr bool is_whole = true;

  [[nodiscard]] __device__ index_t start(int v) const { return first + v * stride; }
  [[nodiscard]] __device__ static constexpr int count(int /*v*/) { return Width; }

  index_t first;
  int stride;
};

/// The same, without the elements that lie `remaining` or more past `first`, and with at most
/// `most` in a vector.
template <int Count, int Width, class Offset = int>
struct ragged_slice {
  static constexpr int vectors = Count;
  static constexpr int width = Width;
  static constexpr bool is_whole = false;

  [[nodiscard]] __device__ index_t start(int v) const { return first + v * stride; }
  [[nodiscard]] __device__ int count(int v) const {
    return static_cast<int>(greater(lesser(remaining - v * stride, most), 0));
  }

  index_t first;
  Offset stride;
  Offset remaining;
  int most = Width;
};

/// A ragged slice that also lacks the first `skipped` elements of its first vector. The vectors of
/// a run that starts anywhere can thus lie on aligned addresses, after a short one.
template <int Count, int Width, class Offset = int>
struct clipped_slice : ragged_slice<Count, Width, Offset> {
  using ragged = ragged_slice<Count, Width, Offset>;

  [[nodiscard]] __device__ index_t start(int v) const {
    return ragged::start(v) + (v == 0 ? skipped : 0);
  }
  [[nodiscard]] __device__ int count(int v) const {
    return ragged::count(v) - (v == 0 ? skipped : 0);
  }

  int skipped;
};

/// Vectors that lie anywhere.
template <int Count, int Width>
struct gathered_slice {
  static constexpr int vectors = Count;
  static constexpr int width = Width;
  static constexpr bool is_whole = false;

  [[nodiscard]] __device__ index_t start(int v) const { return starts[v]; }
  [[nodiscard]] __device__ int count(int v) const { return counts[v]; }

  static constexpr index_t first = 0;
  index_t starts[static_cast<std::size_t>(Count)];
  int counts[static_cast<std::size_t>(Count)];
};

}  // namespace gridstride::detail
