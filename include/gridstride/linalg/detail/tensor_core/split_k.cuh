// A split of K: each piece stores its partial sums, and a second kernel adds them in a fixed order.
#pragma once

#include <gridstride/device/detail/accumulators.cuh>
#include <gridstride/device/detail/fragment.cuh>
#include <gridstride/device/warp.cuh>
#include <gridstride/runtime/launch.cuh>

namespace gridstride::detail {

struct split_tuning {
  static constexpr int threads = 256;

  // Many pieces come with a small output, so several lanes share each part of it.
  static constexpr int lanes = 8;
  static constexpr int pieces_for_lanes = 16;
};

/// The sums of each piece of each product, as the tensor cores leave them: in patches of 16 rows by
/// 8 columns, of which each lane has a quad. They are few enough for 32-bit indices.
template <class Acc>
struct partial_sums {
  using patch = warp_sums<Acc, 1, 8>;
  using quad = patch;

  [[nodiscard]] __host__ __device__ int patch_rows() const { return ceil_div(m, group_rows); }
  [[nodiscard]] __host__ __device__ int patch_cols() const { return ceil_div(n, patch::cols); }
  [[nodiscard]] __host__ __device__ int piece_quads() const {
    return patch_rows() * patch_cols() * warp_size;
  }

  /// The quad of `lane` in the patch that starts at `place`.
  [[nodiscard]] __device__ quad* at(output_place place, int piece, int lane) const {
    const int patch_index = place.row / group_rows * patch_cols() + place.col / patch::cols;
    return quads +
           ((place.batch * pieces + piece) * piece_quads() + patch_index * warp_size + lane);
  }

  /// Stores a warp's sums, which start at `first`.
  template <class Sums>
  __device__ __forceinline__ void write(const Sums& sums, output_place first, int piece,
                                        int lane) const {
    GRIDSTRIDE_UNROLL
    for (int group = 0; group < Sums::groups; ++group) {
      const int row = first.row + Sums::row(group * Sums::per_group);
      if (row >= m) return;
      quad* const to = at({first.batch, row, first.col}, piece, lane);
      GRIDSTRIDE_UNROLL
      for (int i = 0; i < Sums::cols / patch::cols; ++i) {
        if (i * patch::cols >= n - first.col) break;
        store_vector<patch::count * patch::sum_words>(
            to[i * warp_size].words, sums.from(group * Sums::per_group + i * patch::count));
      }
    }
  }

  quad* quads;
  int pieces;
  int m;
  int n;
};

/// The totals of one quad, in the form that `gemm_problem::write` takes.
template <class Acc>
struct quad_totals {
  using patch = typename partial_sums<Acc>::patch;

  template <class Visit>
  __device__ __forceinline__ void for_each(Visit visit) {
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < patch::per_group; ++i) {
      if (row + patch::row(i) < m && col + patch::col(i) < n)
        visit(values[i], row + patch::row(i), col + patch::col(i));
    }
  }

  Acc values[patch::per_group];
  int row;
  int col;
  int m;
  int n;
};

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Each of `lanes` neighbouring threads adds every `lanes`-th piece of a quad, and a tree adds
/// their totals. Consecutive quads follow a row of the output.
template <class Problem>
__global__ void __launch_bounds__(split_tuning::threads)
    join_partial_sums_kernel(const Problem p,
                             const partial_sums<typename Problem::accumulator> partials,
                             const int lanes) {
  using accumulator = typename Problem::accumulator;
  using patch = typename partial_sums<accumulator>::patch;
  const int thread = static_cast<int>(blockIdx.x) * split_tuning::threads + thread_x();
  const int batch = thread / lanes / partials.piece_quads();
  if (batch >= p.batches()) return;  // whole warps

  const int quad = thread / lanes % partials.piece_quads();
  const int line = quad / (4 * partials.patch_cols());
  const int pair = quad % (4 * partials.patch_cols());
  const output_place first{batch, line / 8 * group_rows, pair / 4 * patch::cols};
  const int owner = line % 8 * 4 + pair % 4;
  quad_totals<accumulator> totals{{},
                                  first.row + patch::lane_row(owner),
                                  first.col + patch::lane_col(owner),
                                  partials.m,
                                  partials.n};
  begin_kernel();
  if (p.is_called_off()) return;

  GRIDSTRIDE_UNROLL_BY(4)
  for (int piece = thread % lanes; piece < partials.pieces; piece += lanes) {
    patch next;
    load_vector<patch::count * patch::sum_words>(next.words,
                                                 partials.at(first, piece, owner)->words);
    for (int i = 0; i < patch::per_group; ++i) totals.values[i] = add(totals.values[i], next[i]);
  }
  for (int distance = 1; distance < lanes; distance *= 2) {
    for (accumulator& sum : totals.values) sum = add(sum, from_partner(sum, distance));
  }
  if (thread % lanes == 0) p.write(totals, batch);
}

/// Finishes `p` from its partial sums.
template <class Problem>
void join_partial_sums(const Problem& p,
                       const partial_sums<typename Problem::accumulator>& partials,
                       const exec& on) {
  const int lanes = partials.pieces >= split_tuning::pieces_for_lanes ? split_tuning::lanes : 1;
  enqueue("gemm", join_partial_sums_kernel<Problem>,
          ceil_div(p.batches() * partials.piece_quads() * lanes, split_tuning::threads),
          split_tuning::threads, 0, on, p, partials, lanes);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
