// The transpose of a matrix that the ranks hold by rows.
#pragma once

#include <gridstride/algorithm/copy.cuh>
#include <gridstride/algorithm/transpose.cuh>
#include <gridstride/interop/mpi/detail/collective.hpp>

#include <concepts>

namespace gridstride::mpi {
inline namespace GRIDSTRIDE_DETAIL_PER_TU {

/// `a` is this rank's rows of an M x N matrix, and `b` its rows of the N x M transpose; the two may
/// be split differently. Every rank sends each other one block, already transposed. Scratch is at
/// most the size of `a` and `b`.
template <stored_matrix A, stored_matrix B>
  requires std::same_as<typename A::value_type, typename B::value_type>
void transpose(const communicator& comm, const A& a, const B& b, const exec& on = {}) {
  using T = typename A::value_type;
  constexpr const char* call = "mpi::transpose";
  const detail::collective all(call, comm, on);
  device_buffer<T> outgoing;
  device_buffer<T> incoming;
  const auto splits = all.agree(
      detail::message(detail::type_name<T>(), ", from ", a.cols(), " columns to ", b.cols()),
      {a.rows(), b.rows()}, [&] {
        detail::require_writable<B>();
        detail::require_disjoint(call, a, b);
        outgoing = all.scratch<T>(a.rows() * detail::greater(a.cols() - b.rows(), 0));
        incoming = all.scratch<T>(b.rows() * detail::greater(b.cols() - a.rows(), 0));
      });
  const detail::partition& of_a = splits[0];
  const detail::partition& of_b = splits[1];
  detail::require(of_a.total() == b.cols() && of_b.total() == a.cols(), call, "the pieces make ",
                  of_a.total(), "x", a.cols(), " and ", of_b.total(), "x", b.cols());

  const auto block_for = [&](int rank) {
    return a.block(0, of_b[rank].first, a.rows(), of_b[rank].size);
  };
  const auto block_from = [&](int rank) {
    return b.block(0, of_a[rank].first, b.rows(), of_a[rank].size);
  };
  // Scratch holds the other ranks' blocks one after another.
  const auto packed = [&](device_buffer<T>& scratch, const detail::partition& split, int rank,
                          index_t across) {
    const index_t skipped = rank > all.rank() ? split[all.rank()].size : 0;
    return scratch.span().subspan((split[rank].first - skipped) * across,
                                  split[rank].size * across);
  };

  detail::transfer_list blocks;
  for (int rank = 0; rank < all.size(); ++rank) {
    if (rank == all.rank()) continue;
    const span<T> theirs = packed(outgoing, of_b, rank, a.rows());
    gridstride::transpose(block_for(rank), row_major(theirs, of_b[rank].size, a.rows()), on);
    blocks.send(rank, theirs);
    blocks.receive(rank, packed(incoming, of_a, rank, b.rows()));
  }
  all.exchange(blocks,
               [&] { gridstride::transpose(block_for(all.rank()), block_from(all.rank()), on); });
  for (int rank = 0; rank < all.size(); ++rank) {
    if (rank == all.rank()) continue;
    gridstride::copy(row_major(packed(incoming, of_a, rank, b.rows()), b.rows(), of_a[rank].size),
                     block_from(rank), on);
  }
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::mpi
