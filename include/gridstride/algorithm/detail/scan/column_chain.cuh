// A chained scan down the columns of a wide matrix.
//
// Each tile waits for the fold of all the rows above it, and replaces that with the fold to its own
// end. A band of tiles takes longer to copy than a link of that chain takes, so tiles seldom wait,
// and a column needs only one status. If even those would take too much scratch, the matrix is
// scanned in panels of strips, which use the same statuses one after another.
//
// With no scratch at all, one block takes the whole of each strip, which gives the same bits.
#pragma once

#include <gridstride/algorithm/detail/scan/look_back.cuh>
#include <gridstride/core/detail/fast_divisor.hpp>

#include <cstddef>
#include <cstdint>

namespace gridstride::detail {

/// If blocks take whole strips, there are no statuses and no counter, and `tiles_down` is 1.
template <class Acc>
struct column_links {
  unsigned* started;
  tile_status<Acc>* first;
  int cols;                      // of a strip
  fast_divisor<int> strips;      // of a panel
  fast_divisor<int> tiles_down;  // the matrix
};

/// One block's part. Every thread of the block calls each function.
template <class Acc>
class column_chain {
  using aggregate = scan_aggregate<Acc>;

 public:
  __device__ column_chain(const column_links<Acc>& all, int ticket)
      : all_(all),
        band_(all.strips.divide(ticket).quotient),
        nth_(ticket - band_ * all.strips.value()),
        place_(all.tiles_down.divide(band_)) {}

  [[nodiscard]] __device__ int down() const { return place_.remainder; }

  /// In the last panel, it may be past the matrix's edge.
  [[nodiscard]] __device__ index_t strip() const {
    return index_t{place_.quotient} * all_.strips.value() + nth_;
  }

  /// Returns the fold of the tile's column `col` over the tiles before. `total` is the tile's own,
  /// or empty for a thread that has no column, and `fold` is shared memory for the column.
  template <class Op>
  __device__ __forceinline__ aggregate operator()(int col, const aggregate& total, int group,
                                                  Acc* fold, Op& op) {
    if (all_.first == nullptr) {
      const aggregate before = carry_;
      carry_ = before.then(total, op);
      return before;
    }
    if (group == 0) {
      tile_status<Acc>& status = all_.first[nth_ * all_.cols + col];
      // A panel's first band waits only for the status to be free.
      if (band_ > 0) *fold = status.await(static_cast<std::uint32_t>(band_));
      status.write(down() == 0 ? total.value : combine(op, *fold, total.value),
                   static_cast<std::uint32_t>(band_ + 1));
    }
    __syncthreads();
    if (down() == 0 || total.state == aggregate::kind::empty) return aggregate::none();
    return {*fold, aggregate::kind::open};
  }

 private:
  const column_links<Acc>& all_;
  int band_;                       // counting on through the panels
  int nth_;                        // in the band
  quotient_remainder<int> place_;  // the panel, and the tile down it
  aggregate carry_ = aggregate::none();
};

}  // namespace gridstride::detail
