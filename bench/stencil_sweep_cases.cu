// Star stencils of radius 1 to 4, in two and three dimensions, of any shape and boundary rule.
#include "memory_sweep.cuh"

namespace bench {
namespace sweeps {

/// A quarter of the sum of the centre and its neighbours along each axis. `at` takes three offsets.
template <class T, class At>
__device__ __forceinline__ T star_of(int radius, int rank, At at) {
  auto total = +at(0, 0, 0);
  GRIDSTRIDE_UNROLL
  for (int d = 1; d <= radius; ++d) {
    total += at(0, 0, -d) + at(0, 0, d) + at(0, -d, 0) + at(0, d, 0);
    if (rank == 3) total += at(-d, 0, 0) + at(d, 0, 0);
  }
  return static_cast<T>(total / 4);
}

template <class T, int Radius>
struct star {
  __device__ T operator()(gs::neighbors<T, 2> at) const {
    return star_of<T>(Radius, 2, [&](int /*dz*/, int dy, int dx) { return at(dy, dx); });
  }
  __device__ T operator()(gs::neighbors<T, 3> at) const { return star_of<T>(Radius, 3, at); }
};

/// Rule 4 is a constant 0.
template <class T>
struct star_check {
  __device__ bool operator()(index_t i) const {
    const index_t point[] = {i / sides[2] / sides[1], i / sides[2] % sides[1], i % sides[2]};
    bool is_skipped = false;
    const T expected = star_of<T>(radius, rank, [&](int dz, int dy, int dx) {
      const int offsets[] = {dz, dy, dx};
      index_t place = 0;
      for (int a = 0; a < 3; ++a) {
        const index_t n = sides[a];
        index_t q = point[a] + offsets[a];
        if (q < 0 || q >= n) {
          is_skipped = rule == 3;
          if (rule >= 3) return T{0};
          q = rule == 0   ? (q < 0 ? 0 : n - 1)
              : rule == 1 ? (q + n) % n
              : q < 0     ? -q
                          : 2 * n - 2 - q;
        }
        place = place * n + q;
      }
      return in[place];
    });
    return is_skipped || out[i] == expected;
  }

  const T* in;
  const T* out;
  index_t sides[3];
  int rank;
  int radius;
  int rule;
};

/// In a tenth, the last side is under 64.
struct stencils {
  template <class T>
  static void run(memory_sweep& sweep, int /*turn*/) {
    shape_source& source = sweep.source;
    const int rank = 2 + source.below(2);
    const int radius = 1 + source.below(4);
    const int rule = source.below(5);
    const index_t x =
        source.below(10) == 0 ? source.size(9, 63) : source.size(64, rank == 2 ? 100000 : 2000);
    const index_t rest = swept_bytes / index_t{sizeof(T)} / x;
    const index_t y =
        rank == 2 ? rest : source.size(64, static_cast<int>(std::min<index_t>(rest / 32, 2000)));
    const index_t n = rest / y * y * x;
    const gs::span in(sweep.input<T>(n, [] __device__(index_t i) { return small_number(i); }), n);
    const gs::span out(sweep.output<T>(), n);

    using boundary = gs::detail::any_boundary<T>;
    const boundary edges = rule == 4 ? boundary(gs::boundary::constant(0))
                                     : boundary(static_cast<gs::boundary::rule>(rule));
    const auto call_with = [&]<int Radius>() {
      if (radius != Radius) return;
      if (rank == 2)
        gs::stencil<Radius>(in, out, gs::extents{y, x}, edges, star<T, Radius>{}, sweep.stream);
      else
        gs::stencil<Radius>(in, out, gs::extents{rest / y, y, x}, edges, star<T, Radius>{},
                            sweep.stream);
    };
    const auto call = [&] {
      call_with.template operator()<1>();
      call_with.template operator()<2>();
      call_with.template operator()<3>();
      call_with.template operator()<4>();
    };
    sweep.measure(message(type_name<T>, " ", rank == 3 ? message(rest / y, "x") : "", y, "x", x,
                          " radius ", radius, " ", edges.name()),
                  2 * n * index_t{sizeof(T)}, call, n,
                  star_check<T>{in.data(), out.data(), {rest / y, y, x}, rank, radius, rule});
  }
};

}  // namespace sweeps

std::vector<test_case> stencil_sweep_cases() {
  return {{"any_stencil",
           [] { return sweep_types<sweeps::stencils, std::uint8_t, float, double>(21); }}};
}

}  // namespace bench
