// Reductions of each row of a matrix.
#pragma once

#include <gridstride/algorithm/reduce_kernel.cuh>
#include <gridstride/algorithm/reductions.cuh>
#include <gridstride/core/matrix.hpp>
#include <gridstride/device/shared_tile.cuh>

#include <concepts>

namespace gridstride {
namespace detail {

struct reduce_rows_tuning {
  static constexpr int threads = 256;

  // A row gets one thread, one warp or one block: the most that it can keep busy, unless there are
  // enough rows to fill a GPU with smaller teams, which exchange less.
  static constexpr index_t min_items_per_thread = 4;
  static constexpr index_t threads_to_fill = 1 << 17;

  static int team_for(index_t rows, index_t cols, bool rows_are_contiguous) {
    // Across a column-major matrix it is neighbouring rows that coalesce.
    if (cols < warp_size || (!rows_are_contiguous && rows >= threads_to_fill / 8)) return 1;
    return cols < threads * min_items_per_thread || rows >= threads_to_fill / warp_size ? warp_size
                                                                                        : threads;
  }
};

template <class Out, class M>
concept holds_indexed =
    range_argument<Out> && std::same_as<range_value_t<Out>, indexed<typename M::value_type>>;

inline namespace GRIDSTRIDE_TARGET {

/// `Team` threads reduce each row, which has at least one element for each lane of a warp in it.
template <int Team, class Reduction, class M, class Out>
__global__ void __launch_bounds__(reduce_rows_tuning::threads)
    reduce_rows_kernel(Reduction r, M m, Out out) {
  static_assert(Reduction::commutative);
  constexpr int threads = reduce_rows_tuning::threads;
  constexpr int items = 2 * packet_width<4, typename M::value_type>;
  const int rank = thread_x() % Team;
  begin_kernel();
  for (const index_t group : each_block(ceil_div(m.rows(), threads / Team))) {
    const index_t row = group * (threads / Team) + thread_x() / Team;
    if (row >= m.rows()) break;
    if constexpr (Team == threads) {
      const auto total = reduce_chunk<Team, items>(r, 0, m.cols(), m.row(row));
      if (rank == 0) out[row] = r.finish(total);
      __syncthreads();
    } else {
      const auto mine = fold_interleaved<Team, items>(r, rank, 0, m.cols(), m.row(row));
      const auto total = warp_group(thread_x(), threads).reduce<Team>(mine, Team, r);
      if (rank == 0) out[row] = r.finish(total);
    }
  }
}

template <bool Largest, class M, class Out>
void arg_extreme_rows(const char* call, const M& m, const Out& out, const exec& on) {
  using tuning = reduce_rows_tuning;
  using reduction = arg_extreme_reduction<typename M::value_type, Largest>;
  require_writable<Out>();
  require(out.size() == m.rows(), call, "the matrix is ", m.shape(), " and the output has ",
          out.size(), " elements");
  if (out.empty()) return;
  require(m.cols() > 0, call, "the rows of a ", m.shape(), " matrix are empty");
  require_distinct_elements(call, out);
  require_disjoint(call, m, out);

  const int team = tuning::team_for(m.rows(), m.cols(), runs_along_rows<M>);
  const auto kernel = team == 1           ? reduce_rows_kernel<1, reduction, M, Out>
                      : team == warp_size ? reduce_rows_kernel<warp_size, reduction, M, Out>
                                          : reduce_rows_kernel<tuning::threads, reduction, M, Out>;
  enqueue(call, kernel, ceil_div(m.rows(), tuning::threads / team), tuning::threads, 0, on,
          reduction{}, m, out);
}

}  // namespace GRIDSTRIDE_TARGET
}  // namespace detail

inline namespace GRIDSTRIDE_TARGET {

/// Sets `out[r]` to the `argmin` of row `r`: its first least element or first NaN, and that one's
/// column. Throws `argument_error` if `out` has the wrong size or overlaps `m`, or the rows are
/// empty.
template <matrix M, detail::holds_indexed<M> Out>
void argmin_rows(const M& m, Out&& out, const exec& on = {}) {
  detail::arg_extreme_rows<false>("argmin_rows", m, view_of(out), on);
}

/// The same with `argmax`.
template <matrix M, detail::holds_indexed<M> Out>
void argmax_rows(const M& m, Out&& out, const exec& on = {}) {
  detail::arg_extreme_rows<true>("argmax_rows", m, view_of(out), on);
}

}  // namespace GRIDSTRIDE_TARGET
}  // namespace gridstride
