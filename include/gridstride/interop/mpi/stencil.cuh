// A stencil over an array that the ranks hold in layers, cut across its slowest dimension.
#pragma once

#include <gridstride/interop/mpi/detail/halo_exchange.cuh>

#include <type_traits>

namespace gridstride::mpi {
inline namespace GRIDSTRIDE_DETAIL_PER_TU {

/// `gridstride::stencil` of the whole array, of which this rank has a contiguous piece of `shape`.
/// Pieces differ only in their first size, which may be under the radius, or 0. `f` gets
/// coordinates in the whole array, and `edges` applies at its edges.
template <int Radius, detail::range_argument In, detail::range_argument Out, int Rank,
          device_callable F>
  requires(Radius >= 0 && Rank <= 3) && detail::contiguous_range<In>
void stencil(const communicator& comm, In&& in, Out&& out, const extents<Rank>& shape,
             const detail::any_boundary<range_value_t<In>>& edges, F f, const exec& on = {}) {
  detail::stencil_across_ranks<Radius, Rank, range_value_t<In>>(comm, view_of(in), view_of(out),
                                                                shape, true, edges, f, on);
}

/// The same over this rank's rows of two matrices, which have no gaps between their rows.
template <int Radius, class T, class U, device_callable F>
  requires(Radius >= 0)
void stencil(const communicator& comm, row_major_view<T> in, row_major_view<U> out,
             const detail::any_boundary<std::remove_const_t<T>>& edges, F f, const exec& on = {}) {
  const bool are_packed = in.shape() == out.shape() &&
                          (in.rows() == 0 || (detail::is_packed(in) && detail::is_packed(out)));
  detail::stencil_across_ranks<Radius, 2, std::remove_const_t<T>>(
      comm, span(in.data(), in.size()), span(out.data(), out.size()), in.shape(), are_packed, edges,
      f, on);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::mpi
