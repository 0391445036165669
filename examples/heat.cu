// Heats a unit cube whose faces are held at zero: du/dt = laplacian(u) + s, from u = 0, where the
// source is s = sin(pi x) sin(pi y) sin(pi z). Then u = s (1 - exp(-3 pi^2 t)) / (3 pi^2), against
// which forward Euler steps of the seven-point stencil are checked on two grids.
#include <gridstride/gridstride.cuh>

#include <cmath>
#include <cstdio>
#include <exception>
#include <numbers>
#include <utility>

namespace gs = gridstride;
using gs::index_t;

namespace {

constexpr double pi = std::numbers::pi;
constexpr double decay = 3 * pi * pi;
constexpr double duration = 0.02;

/// The largest error on a grid of `cells` along each edge, relative to the peak temperature.
double solve(index_t cells) {
  const index_t n = cells - 1;  // interior points
  const double h = 1.0 / static_cast<double>(cells);
  const double steps = std::ceil(duration / (h * h / 8));  // the stability limit is h^2 / 6
  const double dt = duration / steps;

  gs::device_buffer<double> sines(n, gs::uninitialized);
  gs::copy(gs::computed<double>(
               n, [=] __device__(index_t i) { return sin(pi * h * static_cast<double>(i + 1)); }),
           sines);
  const double* const wave = sines.data();

  gs::device_buffer<double> u(n * n * n);
  gs::device_buffer<double> next(n * n * n, gs::uninitialized);
  for (int step = 0; step < steps; ++step) {
    gs::stencil<1>(u, next, gs::extents{n, n, n}, gs::boundary::constant(0),
                   [=] __device__(gs::neighbors<double, 3> at, index_t z, index_t y, index_t x) {
                     const double around = at(-1, 0, 0) + at(1, 0, 0) + at(0, -1, 0) + at(0, 1, 0) +
                                           at(0, 0, -1) + at(0, 0, 1);
                     return at(0, 0, 0) + dt / (h * h) * (around - 6 * at(0, 0, 0)) +
                            dt * wave[z] * wave[y] * wave[x];
                   });
    std::swap(u, next);
  }

  const double hottest = (1 - std::exp(-decay * duration)) / decay;
  const double* const got = u.data();
  const double error = gs::max_value(gs::computed<double>(u.size(), [=] __device__(index_t i) {
    return fabs(got[i] / hottest - wave[i / n / n] * wave[i / n % n] * wave[i % n]);
  }));
  std::printf("%3lld^3 cells, %4.0f steps: error %.2e\n", static_cast<long long>(cells), steps,
              error);
  return error;
}

}  // namespace

int main() try {
  constexpr index_t cells = gs::emulated ? 10 : 100;
  const double coarse = solve(cells);
  const double fine = solve(2 * cells);

  // The method is of second order, so half the spacing leaves a quarter of the error.
  std::printf("the error fell %.2f times\n", coarse / fine);
  return coarse < 2.0 / (cells * cells) && std::fabs(coarse / fine - 4) < 0.5 ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "heat: %s\n", failure.what());
  return 1;
}
