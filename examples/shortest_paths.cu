// shortest_paths [GRAPH.mtx]
//
// Finds the distance between every two nodes, by squaring the matrix of edge lengths in the
// (min, +) semiring: each squaring doubles the number of edges that a path may have. A pattern's
// edges have length 1. In an array file, which is a dense adjacency matrix, zero or infinity means
// that there is no edge. With no arguments it makes a grid graph, and checks the result.
#include "matrix_market.hpp"

#include <gridstride/gridstride.cuh>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <utility>
#include <vector>

namespace gs = gridstride;
using gs::index_t;

namespace {

std::vector<float> edge_lengths(const matrix_market::matrix& graph) {
  std::vector<float> lengths = graph.filled(INFINITY);
  const auto shorten = [&](index_t from, index_t to, double length) {
    float& known = lengths[static_cast<std::size_t>(from * graph.cols + to)];
    if (!(std::fabs(length) < 1e30))
      throw std::runtime_error("an edge is too long to be summed in float");
    if (length != 0 && std::fabs(length) < FLT_MIN)
      throw std::runtime_error("an edge is so short that float would take it for zero");
    known = std::min(known, static_cast<float>(length));
  };
  for (index_t node = 0; node < graph.rows; ++node) shorten(node, node, 0);
  for (const auto& [from, to, length] : graph.entries) shorten(from, to, length);
  return lengths;
}

gs::device_buffer<float> all_distances(const matrix_market::matrix& graph) {
  const index_t n = graph.rows;
  gs::device_buffer known(edge_lengths(graph));
  gs::device_buffer<float> next(n * n, gs::uninitialized);
  for (index_t edges = 1; edges < n; edges *= 2) {
    const auto before = gs::row_major(known, n, n);
    const auto after = gs::row_major(next, n, n);
    gs::gemm(before, before, after, gs::min_plus{});
    std::swap(known, next);
    const auto shorter = gs::computed<int>(
        n * n, [=] __device__(index_t i) { return after.data()[i] < before.data()[i] ? 1 : 0; });
    if (gs::sum(shorter) == 0) break;
  }
  if (gs::min_value(gs::strided(known.data(), n, n + 1)) < 0)
    throw std::runtime_error("the graph has a cycle of negative length");
  return known;
}

constexpr index_t grid_side = 12;

matrix_market::matrix grid_graph() {
  matrix_market::matrix grid{grid_side * grid_side, grid_side * grid_side, {}};
  for (index_t node = 0; node < grid.rows; ++node) {
    if (node % grid_side > 0)
      grid.entries.insert(grid.entries.end(), {{node, node - 1, 1}, {node - 1, node, 1}});
    if (node >= grid_side)
      grid.entries.insert(grid.entries.end(),
                          {{node, node - grid_side, 1}, {node - grid_side, node, 1}});
  }
  return grid;
}

bool are_manhattan_distances(const std::vector<float>& distances) {
  constexpr index_t n = grid_side * grid_side;
  for (index_t from = 0; from < n; ++from) {
    for (index_t to = 0; to < n; ++to) {
      const index_t blocks =
          std::abs(from / grid_side - to / grid_side) + std::abs(from % grid_side - to % grid_side);
      if (distances[static_cast<std::size_t>(from * n + to)] != static_cast<float>(blocks))
        return false;
    }
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 2) throw std::runtime_error("usage: shortest_paths [GRAPH.mtx]");
  const matrix_market::options as_graph{.per_element = {sizeof(float), 2 * sizeof(float)},
                                        .skip_infinity = true};
  const matrix_market::matrix graph =
      argc == 2 ? matrix_market::read_square(argv[1], as_graph) : grid_graph();
  const gs::device_buffer<float> distances = all_distances(graph);

  const gs::span<const float> d = distances;
  const auto finite = gs::computed<double>(
      d.size(), [=] __device__(index_t i) { return d[i] < INFINITY ? d[i] : 0; });
  const auto missing =
      gs::computed<int>(d.size(), [=] __device__(index_t i) { return d[i] < INFINITY ? 0 : 1; });
  std::printf("%lld nodes, %lld pairs with no path\ndiameter %.9g\nsum of distances %.15g\n",
              static_cast<long long>(graph.rows), static_cast<long long>(gs::sum(missing)),
              gs::max_value(finite), gs::sum(finite));
  if (argc == 1 && !are_manhattan_distances(distances.to_host()))
    throw std::runtime_error("the distances are wrong");
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "shortest_paths: %s\n", failure.what());
  return 1;
}
