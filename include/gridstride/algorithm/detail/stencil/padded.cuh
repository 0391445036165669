// A stencil whose radius shared memory cannot hold.
#pragma once

#include <gridstride/algorithm/detail/stencil/tuning.cuh>
#include <gridstride/device/grid_stride.cuh>
#include <gridstride/runtime/detail/allocation.hpp>
#include <gridstride/runtime/launch.cuh>

#include <cstddef>
#include <initializer_list>

namespace gridstride::detail {
namespace GRIDSTRIDE_DETAIL_PER_TU {

/// The first pass copies the input with its boundary around it, and the second reads neighbours
/// from that.
template <class Problem>
__global__ void padded_stencil_kernel(Problem p, typename Problem::input* const copy,
                                      const extents<3> padded, const bool first_pass) {
  constexpr stencil_radius r = Problem::radius();
  begin_kernel();
  for (const auto [k, j, i] : grid_stride(padded)) {
    auto* const here = copy + (k * padded[1] + j) * padded[2] + i;
    if (first_pass) {
      const index_t z = p.edges.source(k - r.z, p.shape[0]);
      const index_t y = p.edges.source(j - r.y, p.shape[1]);
      const index_t x = p.edges.source(i - r.x, p.shape[2]);
      *here = (z | y | x) < 0 ? p.edges.fill : p.element(p.in, z, y, x);
    } else if (p.is_output(k - r.z, 0, r.z) && p.is_output(j - r.y, 1, r.y) &&
               p.is_output(i - r.x, 2, r.x)) {
      constexpr index_t size = sizeof *here;
      const stencil_window window{reinterpret_cast<const std::byte*>(here),
                                  {padded[1] * padded[2] * size, padded[2] * size, size}};
      p.element(p.out, k - r.z, j - r.y, i - r.x) =
          p.compute(window, {}, k - r.z, j - r.y, i - r.x);
    }
  }
}

template <class Problem>
void run_padded_stencil(const Problem& p, const exec& on) {
  using T = typename Problem::input;
  constexpr int threads = stencil_tuning<Problem>::threads;
  constexpr stencil_radius r = Problem::radius();
  const extents padded{p.shape[0] + 2 * r.z, p.shape[1] + 2 * r.y, p.shape[2] + 2 * r.x};
  const allocation copy = scratch(bytes_of<T>(checked_size<T>("stencil", padded.size())), on);
  for (const bool first_pass : {true, false}) {
    enqueue("stencil", padded_stencil_kernel<stub::arg<Problem>>, ceil_div(padded.size(), threads),
            threads, 0, on, p, static_cast<T*>(copy.data()), padded, first_pass);
  }
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
