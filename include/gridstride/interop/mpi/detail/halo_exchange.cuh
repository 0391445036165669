// A stencil across ranks. The layers within the radius of a piece's ends need halos from other
// ranks. Their inputs are gathered into scratch while the interior of the piece is computed in
// place.
#pragma once

#include <gridstride/algorithm/copy.cuh>
#include <gridstride/algorithm/stencil.cuh>
#include <gridstride/interop/mpi/detail/collective.hpp>

#include <vector>

namespace gridstride::detail {

/// A run of layers that can be computed from the same run with `radius` more at each end.
struct layer_range {
  [[nodiscard]] bool empty() const { return first >= last; }

  index_t first;
  index_t last;
};

/// How one rank's piece is cut: into an inside that needs only the piece, and its two ends.
struct cut_piece {
  cut_piece(mpi::piece mine, index_t total, int radius, bool skips_edges) {
    const index_t margin = skips_edges ? radius : 0;
    const index_t first = greater(mine.first, margin);
    const index_t last = lesser(mine.first + mine.size, total - margin);
    inside = {mine.first + radius, mine.first + mine.size - radius};
    if (inside.empty()) inside = {last, last};
    for (const layer_range end :
         {layer_range{first, inside.first}, layer_range{inside.last, last}}) {
      if (!end.empty()) ends.push_back(end);
    }
  }

  layer_range inside{};
  std::vector<layer_range> ends;
};

/// Consecutive layers of one rank, or of the boundary's constant if `owner` is -1.
struct layer_run {
  int owner;
  index_t first;
  index_t count;
};

/// Where the inputs of `ends` come from, one range after the other.
template <class T>
std::vector<layer_run> sources_of(const std::vector<layer_range>& ends, int radius,
                                  const partition& layers, const any_boundary<T>& edges) {
  std::vector<layer_run> runs;
  for (const layer_range end : ends) {
    for (index_t i = end.first - radius; i < end.last + radius; ++i) {
      const index_t source = edges.source(i, layers.total());
      const int owner = source < 0 ? -1 : layers.owner(source);
      const bool goes_on = !runs.empty() && runs.back().owner == owner &&
                           (owner < 0 || runs.back().first + runs.back().count == source);
      if (goes_on) ++runs.back().count;
      else runs.push_back({owner, source, 1});
    }
  }
  return runs;
}

/// The output of a range of layers, indexed as its input is.
template <class Out>
struct shifted_output {
  using value_type = typename Out::value_type;
  __device__ decltype(auto) operator[](index_t i) const { return piece[i + shift]; }

  Out piece;
  index_t shift;
};

/// Gives `f` its place in the whole array.
template <class F>
struct in_whole_array {
  template <class T, int Rank, class... Rest>
  __device__ auto operator()(neighbors<T, Rank> at, index_t layer, Rest... rest) {
    if constexpr (requires { f(at); }) return f(at);
    else return call(f, at, layer + shift, rest...);
  }

  F f;
  index_t shift;
};

namespace GRIDSTRIDE_DETAIL_PER_TU {

template <int Radius, int Rank, class T, class Out, class F>
void stencil_across_ranks(const mpi::communicator& comm, span<const T> in, const Out& out,
                          const extents<Rank>& shape, bool is_packed, const any_boundary<T>& edges,
                          const F& f, const exec& on) {
  constexpr const char* call = "mpi::stencil";
  const collective all(call, comm, on);
  const auto with_layers = [&](index_t count) {
    if constexpr (Rank == 3) return extents{count, shape[1], shape[2]};
    else if constexpr (Rank == 2) return extents{1, count, shape[1]};
    else return extents{1, 1, count};
  };
  const index_t layer = with_layers(1).size();

  device_buffer<T> gathered;
  const partition layers =
      all.agree(message(type_name<T>(), " in ", Rank, " dimensions, layers of ", with_layers(1),
                        ", radius ", Radius, ", boundary ", edges.name()),
                {shape[0]}, [&] {
                  require(is_packed, call,
                          "the matrices must have one shape, and no gaps between their rows");
                  require_shaped_output(call, out, in, shape);
                  gathered = all.scratch<T>(with_layers(in.empty() ? 0 : 6 * Radius).size());
                })[0];
  if (layer == 0) return;

  const auto cut_of = [&](int rank) {
    return cut_piece(layers[rank], layers.total(), Radius, edges.rule == boundary::skip);
  };
  const mpi::piece mine = layers[all.rank()];
  const auto compute = [&](layer_range part, span<const T> inputs) {
    const index_t first_input = part.first - Radius;
    const extents<3> size = with_layers(part.last - part.first + 2 * Radius);
    using problem =
        stencil_problem<Radius, Rank, false, span<const T>, shifted_output<Out>, in_whole_array<F>>;
    run_stencil(problem{.in = inputs.subspan(0, size.size()),
                        .out = {out, (first_input - mine.first) * layer},
                        .shape = size,
                        .edges = edges,
                        .f = {f, first_input},
                        .skips_outer_layers = true},
                on);
    return inputs.subspan(size.size());
  };

  transfer_list halos;
  for (int rank = 0; rank < all.size(); ++rank) {
    span<T> room = gathered;
    for (const layer_run& run : sources_of(cut_of(rank).ends, Radius, layers, edges)) {
      const index_t count = run.count * layer;
      if (run.owner == all.rank())
        halos.send(rank, in.subspan((run.first - mine.first) * layer, count));
      if (rank != all.rank()) continue;
      if (run.owner < 0) gridstride::fill(room.subspan(0, count), edges.fill, on);
      else halos.receive(run.owner, room.subspan(0, count));
      room = room.subspan(count);
    }
  }

  const cut_piece cut = cut_of(all.rank());
  all.exchange(halos, [&] {
    if (!cut.inside.empty()) compute(cut.inside, in);
  });
  span<const T> inputs = gathered.span();
  for (const layer_range end : cut.ends) inputs = compute(end, inputs);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU

}  // namespace gridstride::detail
