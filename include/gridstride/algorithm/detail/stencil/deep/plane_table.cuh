// The planes of a march with deep patches: where each comes from, and where it lies in the ring.
#pragma once

#include <gridstride/algorithm/detail/stencil/deep/tiling.cuh>
#include <gridstride/device/shared_memory.cuh>

#include <cstddef>

namespace gridstride::detail {

template <class Item>
__device__ __forceinline__ Item* in_shared_at(int offset) {
  return reinterpret_cast<Item*>(dynamic_shared<std::byte>() + offset);
}

/// Without `computed_once`, all that follows from this would stay in registers for the whole march.
__device__ __forceinline__ int thread_x_afresh() { return arch::computed_once(thread_x()); }

/// Each plane has a place that is congruent to its source. So the boundary rule is applied once for
/// the whole march, and a plane past an edge is copied like any other.
///
/// Planes are counted from the padding before the halo. A plane of padding is never loaded. Its
/// entries repeat those of the halo's first plane, so a step may extend it harmlessly.
template <class Problem>
class plane_table {
  using T = typename Problem::input;
  using tiling = deep_tiling<Problem>;
  static constexpr int depth = tiling::patch.planes;

 public:
  /// Sets cells past an edge, each in all the planes of a step.
  class step_planes {
   public:
    __device__ __forceinline__ step_planes(const plane_table& table, int first) {
      load_vector<depth, arch::space::shared>(sources.items, table.sources() + first);
      load_vector<depth, arch::space::shared>(places.items, table.places() + first);
    }

    __device__ __forceinline__ void fill(int to, const T& value) const {
      set(to, [&](int /*d*/) { return value; });
    }

    __device__ __forceinline__ void copy(int to, int from) const {
      set(to, [&](int d) { return *in_shared_at<T>(from + places[d]); });
    }

    /// `from` is in the input's first plane.
    __device__ __forceinline__ void fetch(int to, const std::byte* from) const {
      set(to, [&](int d) { return *reinterpret_cast<const T*>(from + sources[d]); });
    }

    slots<index_t, depth> sources;
    slots<int, depth> places;

   private:
    template <class Get>
    __device__ __forceinline__ void set(int to, Get get) const {
      slots<T, depth> cells;
      GRIDSTRIDE_UNROLL
      for (int d = 0; d < depth; ++d) cells[d] = get(d);
      GRIDSTRIDE_UNROLL
      for (int d = 0; d < depth; ++d) *in_shared_at<T>(to + places[d]) = cells[d];
    }
  };

  /// A place is congruent to `skew` past its source. A barrier must follow.
  __device__ __forceinline__ plane_table(const Problem& p, const tiling& how,
                                         const stencil_tile& tile, int skew)
      : how_(how) {
    GRIDSTRIDE_UNROLL_BY(1)
    for (int i = thread_x(); i < tiling::lead + round_up(tile.planes, depth); i += how.threads) {
      const int plane = greater(i - tiling::padding_planes, 0);
      const index_t source = p.edges.source(tile.z - tiling::radius + plane, p.shape[0]) *
                             how.plane_size * tiling::size;
      sources()[i] = source;
      places()[i] = plane % tiling::ring_planes * how.plane_bytes +
                    static_cast<int>((source + skew) & (how.period - 1));
    }
  }

  // In bytes. A plane that holds the boundary's constant has a negative source.
  [[nodiscard]] __device__ index_t* sources() const {
    return in_shared_at<index_t>(how_.plane_sources_at);
  }
  [[nodiscard]] __device__ int* places() const { return in_shared_at<int>(how_.plane_places_at); }

 private:
  const tiling& how_;
};

/// Sets an aligned vector in shared memory.
template <class T>
__device__ __forceinline__ void fill_vector(std::byte* to, const T& value) {
  constexpr int width = widest_access / sizeof(T);
  slots<T, width> cells;
  GRIDSTRIDE_UNROLL
  for (int i = 0; i < width; ++i) cells[i] = value;
  store_vector<width, arch::space::shared>(reinterpret_cast<T*>(to), cells.items);
}

/// The threads that move one of a step's `Planes`. They go in quarter warps, each for a cache line.
template <int Planes>
struct plane_team {
  static constexpr int line_lanes = cache_line_bytes / widest_access;

  __device__ __forceinline__ explicit plane_team(int block_threads) {
    const auto thread = static_cast<unsigned>(thread_x_afresh());
    plane = static_cast<int>(thread / line_lanes % Planes);
    rank = static_cast<int>(thread / line_lanes / Planes * line_lanes + thread % line_lanes);
    threads = (block_threads / line_lanes - plane + Planes - 1) / Planes * line_lanes;
  }

  int plane;
  int rank;
  int threads;
};

}  // namespace gridstride::detail
