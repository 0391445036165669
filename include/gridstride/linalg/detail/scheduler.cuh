// Which block does which job. A job is one tile of the output, for one split of K.
#pragma once

#include <gridstride/core/detail/fast_divisor.hpp>
#include <gridstride/linalg/detail/accumulation.cuh>
#include <gridstride/linalg/detail/candidate.hpp>
#include <gridstride/linalg/detail/tile_order.cuh>

namespace gridstride::detail {

struct scheduler_tuning {
  // Rows of the output in a band of tiles: a wave of the largest tiles is then about square. A B
  // that stays in L2 needs only pairs of tiles, and long rows of the output are quicker to write.
  static constexpr int band_rows = 2048;
  static constexpr double cached_bytes = 8 << 20;

  // A new round of blocks idles each SM for about 2 µs, so a round lasts 150 µs or more.
  static constexpr double nanoseconds_per_round = 150e3;

  // Blocks drift apart during a round. If K is short, their stores then scatter over DRAM, and the
  // half of a sector that one has stored may leave L2 before its neighbour stores the other. So a
  // product that is bound by its stores has short rounds, unless it ends before they drift far.
  static constexpr int store_bound_k_tiles = 2;
  static constexpr int store_bound_k_tiles_if_sharing_sectors = 4;
  static constexpr double nanoseconds_per_store_bound_round = 20e3;
  static constexpr double nanoseconds_to_drift = 50e3;

  static double rounds(const gemm_choice& choice) {
    return choice.config.is_store_bound
               ? (choice.nanoseconds - nanoseconds_to_drift) / nanoseconds_per_store_bound_round
               : choice.nanoseconds / nanoseconds_per_round;
  }
};

template <class Index>
struct gemm_job {
  output_window<Index> tile;
  int split;
  Index first_k_tile;
  Index k_tiles;
};

/// The jobs `first`, `first + step` and so on, below `end`.
template <class Index>
struct job_range {
  Index first;
  Index step;
  Index end;
};

/// The most tiles that `groups` can have down their `rows` in all.
inline index_t most_group_tiles(index_t rows, index_t groups, int tile_m) {
  return rows / tile_m + lesser(groups, rows);
}

/// Whether 32 bits can index the rows, columns and tiles of a product. A grouped one is refused if
/// they cannot.
inline bool fits_32_bits(const gemm_request& r, int tile_m, int tile_n) {
  constexpr index_t longest = 1 << 30;
  constexpr index_t most_tiles = longest / 2;  // multicast adds some past the edges
  return r.m <= longest && r.n <= longest && r.k <= longest &&
         (r.is_grouped ||
          fits(ceil_div(r.m, tile_m) * ceil_div(r.n, tile_n), r.batches, 0, most_tiles));
}

/// A worker is a block, or the blocks of a multicast cluster, whose tiles are neighbours. Workers
/// are persistent: each takes one job of every wave in its round.
///
/// A long product has several rounds of workers, and the GPU starts a worker wherever an SM comes
/// free. That balances the load with no counter in memory: if another kernel holds some SMs, the
/// rest take over their work.
template <class Index>
class tile_scheduler {
 public:
  using index_type = Index;
  static constexpr bool is_ragged = false;  // whether a tile may stop short of the matrix's edge

  /// A block's jobs.
  struct assignment : job_range<Index> {
    [[nodiscard]] __device__ gemm_job<Index> job(Index i) const { return all.job(i); }
    const tile_scheduler& all;
  };

  /// At most `most_blocks` run in each round.
  template <class Problem>
  tile_scheduler(const Problem& p, const gemm_choice& choice, index_t most_blocks)
      : tile_scheduler(p.m(), p.n(), p.k(), p.batches(), sizeof(typename Problem::input), choice,
                       most_blocks) {}

  [[nodiscard]] index_t blocks() const {
    const index_t whole_rounds = (jobs_ - 1) / round_jobs_;
    return (whole_rounds * workers_.value() +
            lesser<index_t>(jobs_ - whole_rounds * round_jobs_, workers_.value())) *
           multicast();
  }

  /// The blocks of a worker, and this one's row and column among them. They are ranked down first.
  [[nodiscard]] __host__ __device__ int multicast_m() const { return multicast_m_.value(); }
  [[nodiscard]] __host__ __device__ int multicast_n() const { return multicast_n_; }
  [[nodiscard]] __host__ __device__ int multicast() const { return multicast_.value(); }
  [[nodiscard]] __device__ int rank_m() const { return place_in_worker().remainder; }
  [[nodiscard]] __device__ int rank_n() const { return place_in_worker().quotient; }

  [[nodiscard]] __device__ assignment my_jobs() const {
    const auto [round, worker] = workers_.divide(multicast_.divide(block()).quotient);
    const Index first = round * round_jobs_;
    return {{first + worker, workers_.value(), first + lesser(jobs_ - first, round_jobs_)}, *this};
  }

  /// For a grid with a block for every job.
  [[nodiscard]] __device__ gemm_job<Index> only_job() const { return job(block()); }

  /// This block's part of job `i`. The splits of a tile are consecutive jobs.
  [[nodiscard]] __device__ gemm_job<Index> job(Index i) const {
    const auto [tile, split] = splits_.divide(i);
    const auto [batch, down, across] = order_[tile];
    const Index row = (down * multicast_m() + rank_m()) * tile_m_;
    const Index col = (across * multicast_n() + rank_n()) * tile_n_;
    const auto [each, longer] = k_tiles_;
    return {{batch, row, col, static_cast<int>(lesser<Index>(m_ - row, tile_m_)),
             static_cast<int>(lesser<Index>(n_ - col, tile_n_))},
            static_cast<int>(split),
            split * each + lesser(split, longer),
            each + (split < longer ? 1 : 0)};
  }

 private:
  tile_scheduler(index_t m, index_t n, index_t k, index_t batches, index_t input_bytes,
                 const gemm_choice& choice, index_t most_blocks)
      : tile_m_(choice.config.tile_m),
        tile_n_(choice.config.tile_n),
        multicast_m_(choice.config.multicast_m),
        multicast_n_(choice.config.multicast_n),
        multicast_(choice.config.multicast()),
        m_(static_cast<Index>(m)),
        n_(static_cast<Index>(n)),
        order_(tile_rows(), tile_cols(), band(as_real(n * k) * as_real(input_bytes))),
        splits_(choice.config.splits),
        k_tiles_(splits_.divide(static_cast<Index>(ceil_div(k, choice.config.tile_k)))),
        jobs_(static_cast<Index>(batches) * tile_rows() * tile_cols() * splits_.value()),
        workers_(static_cast<Index>(lesser<index_t>(jobs_, most_blocks / multicast()))) {
    const Index waves = ceil_div(jobs_, workers_.value());
    const double rounds = lesser(scheduler_tuning::rounds(choice), as_real(most_rounds()));
    round_jobs_ = ceil_div(waves, greater(static_cast<Index>(rounds), 1)) * workers_.value();
  }

  __device__ static int block() { return static_cast<int>(blockIdx.x); }
  [[nodiscard]] __device__ quotient_remainder<int> place_in_worker() const {
    return multicast_m_.divide(multicast_.divide(block()).remainder);
  }

  [[nodiscard]] index_t most_rounds() const { return INT32_MAX / multicast() / workers_.value(); }
  [[nodiscard]] Index tile_rows() const { return ceil_div(m_, tile_m_ * multicast_m()); }
  [[nodiscard]] Index tile_cols() const { return ceil_div(n_, tile_n_ * multicast_n()); }

  [[nodiscard]] Index band(double b_bytes) const {
    const int tiles =
        b_bytes <= scheduler_tuning::cached_bytes ? 2 : scheduler_tuning::band_rows / tile_m_;
    return lesser<Index>(greater(tiles / multicast_m(), 1), tile_rows());
  }

  int tile_m_;
  int tile_n_;
  fast_divisor<int> multicast_m_;
  int multicast_n_;
  fast_divisor<int> multicast_;
  Index m_;
  Index n_;
  tile_order<Index> order_;
  fast_divisor<Index> splits_;
  quotient_remainder<Index> k_tiles_;  // in each split, and the splits that have one more
  Index jobs_;
  fast_divisor<Index> workers_;
  Index round_jobs_;
};

/// Each batch of a problem is a product of its own.
struct no_groups {
  template <class Index>
  using scheduler = tile_scheduler<Index>;
};

template <class Problem, class Index = int>
using scheduler_for = typename decltype(Problem::groups)::template scheduler<Index>;

}  // namespace gridstride::detail
