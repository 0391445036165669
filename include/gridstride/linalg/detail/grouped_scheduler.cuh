// Deals out the tiles of ragged groups of rows, whose sizes only the device knows.
#pragma once

#include <gridstride/linalg/detail/scheduler.cuh>
#include <gridstride/runtime/detail/enqueue.cuh>

#include <cstdint>

namespace gridstride::detail {

/// Jobs are numbered group by group, and a job's `batch` is its group. Each thread walks the
/// offsets for itself, once to count the jobs and once as it takes them. An offset is clamped
/// between the one before and the last row, so whatever they hold, the groups are apart and inside
/// the matrix. The blocks of a multicast cluster lie side by side, so they have the same rows.
template <class Offsets>
class grouped_scheduler {
 public:
  using index_type = int;
  static constexpr bool is_ragged = true;

  /// A block's jobs, which it takes in rising order.
  class assignment : public job_range<int> {
   public:
    __device__ __forceinline__ explicit assignment(const grouped_scheduler& all)
        : job_range<int>{all.place().quotient, all.workers_, 0},
          all_(all),
          end_row_(all.row_at(0, 0)) {
      int row = end_row_;
      GRIDSTRIDE_UNROLL_BY(4)
      for (int group = 1; group <= all.groups_; ++group) {
        const int next = all.row_at(group, row);
        end += all.tiles_down(next - row) * all.across_;
        row = next;
      }
    }

    /// Runs down bands of a group's tiles, so that neighbouring blocks share B in L2. The
    /// tiles share the rows evenly, in whole steps.
    [[nodiscard]] __device__ __forceinline__ gemm_job<int> job(int i) {
      while (i - first_job_ >= all_.tiles_down(end_row_ - row_) * all_.across_) {
        first_job_ += all_.tiles_down(end_row_ - row_) * all_.across_;
        row_ = end_row_;
        end_row_ = all_.row_at(++group_ + 1, row_);
      }
      const auto [above, in_band] = all_.per_band_.divide(i - first_job_);
      const int down = all_.tiles_down(end_row_ - row_);
      const int height = lesser(down - above * band, band);
      const int rows = round_up(ceil_div(end_row_ - row_, down), all_.row_step_);
      const int row = row_ + (above * band + in_band % height) * rows;
      const int col = (in_band / height * all_.multicast() + all_.rank_n()) * all_.tile_n_;
      return {{group_, row, col, lesser(end_row_ - row, rows), lesser(all_.n_ - col, all_.tile_n_)},
              0,
              0,
              all_.k_tiles_};
    }

   private:
    const grouped_scheduler& all_;
    int end_row_;
    int row_ = end_row_;
    int group_ = -1;
    int first_job_ = 0;
  };

  template <class Problem>
  grouped_scheduler(const Problem& p, const gemm_choice& choice, index_t most_blocks)
      : offsets_(p.groups.offsets),
        groups_(static_cast<int>(p.batches())),
        m_(static_cast<int>(p.m())),
        n_(static_cast<int>(p.n())),
        tile_m_(choice.config.tile_m),
        row_step_(choice.config.row_step == 0 ? tile_m_.value() : choice.config.row_step),
        tile_n_(choice.config.tile_n),
        multicast_(choice.config.multicast_n),
        across_(ceil_div(n_, tile_n_ * multicast())),
        per_band_(band * across_),
        k_tiles_(static_cast<int>(ceil_div(p.k(), choice.config.tile_k))),
        workers_(
            static_cast<int>(lesser(most_group_tiles(p.m(), p.batches(), tile_m_.value()) * across_,
                                    most_blocks / multicast()))) {}

  [[nodiscard]] index_t blocks() const { return index_t{workers_} * multicast(); }

  __host__ __device__ static constexpr int multicast_m() { return 1; }
  [[nodiscard]] __host__ __device__ int multicast_n() const { return multicast(); }
  [[nodiscard]] __host__ __device__ int multicast() const { return multicast_.value(); }
  __device__ static constexpr int rank_m() { return 0; }
  [[nodiscard]] __device__ int rank_n() const { return place().remainder; }

  /// The kernel before may have written the offsets.
  [[nodiscard]] __device__ __forceinline__ assignment my_jobs() const {
    begin_kernel();
    return assignment(*this);
  }

  /// For a grid with a block for every job that there may be. A block with none gets no rows.
  [[nodiscard]] __device__ __forceinline__ gemm_job<int> only_job() const {
    assignment mine = my_jobs();
    return mine.first < mine.end ? mine.job(mine.first) : gemm_job<int>{};
  }

 private:
  static constexpr int band = 16;

  /// This block's worker, and its rank there.
  [[nodiscard]] __device__ quotient_remainder<int> place() const {
    return multicast_.divide(static_cast<int>(blockIdx.x));
  }

  [[nodiscard]] __device__ __forceinline__ int row_at(int group, int least) const {
    const typename Offsets::value_type offset = offsets_[group];
    if (offset <= 0) return least;
    return greater(static_cast<int>(
                       lesser(static_cast<std::uint64_t>(offset), static_cast<std::uint64_t>(m_))),
                   least);
  }

  [[nodiscard]] __device__ __forceinline__ int tiles_down(int rows) const {
    return tile_m_.divide(rows + tile_m_.value() - 1).quotient;
  }

  Offsets offsets_;
  int groups_;
  int m_;
  int n_;
  fast_divisor<int> tile_m_;
  int row_step_;
  int tile_n_;
  fast_divisor<int> multicast_;
  int across_;  // in workers
  fast_divisor<int> per_band_;
  int k_tiles_;
  int workers_;
};

/// Makes a problem's batches groups of the rows of one A and one C.
template <class Offsets>
struct row_groups {
  template <class Index>
  using scheduler = grouped_scheduler<Offsets>;

  Offsets offsets;
};

}  // namespace gridstride::detail
