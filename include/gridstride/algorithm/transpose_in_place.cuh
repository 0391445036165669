// Transposing a square matrix over itself.
#pragma once

#include <gridstride/algorithm/detail/transpose/in_place.cuh>
#include <gridstride/core/detail/output_checks.hpp>

namespace gridstride {

inline namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Exchanges `m(r, c)` with `m(c, r)`, in a square matrix or each of a batch. It uses no scratch.
/// Throws `argument_error` if it is not square, or the matrices overlap.
template <tile_shape Tile = default_tile, matrix_or_batch M>
void transpose_in_place(const M& m, const exec& on = {}) {
  constexpr const char* call = "transpose_in_place";
  detail::require(m.rows() == m.cols(), call, "the matrix is ", m.shape(), "; it must be square");
  const auto all = detail::as_stored(detail::as_batch(m));
  detail::require_output(call, all);
  detail::run_transpose_in_place<Tile>(call, all, on);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride
