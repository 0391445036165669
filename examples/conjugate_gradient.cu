// conjugate_gradient [--jacobi] [MATRIX.mtx]
//
// Solves A x = b, where b = A 1, from x = 0 to a relative residual of 1e-8. Conjugate gradient,
// with a Jacobi (diagonal) preconditioner, needs A symmetric and positive definite; Jacobi
// iteration needs diagonal dominance. With no file it makes a matrix that suits both.
//
// Every scalar stays on the device. The host enqueues a batch of iterations without waiting, and
// those that come after convergence change nothing.
#include "matrix_market.hpp"

#include <gridstride/gridstride.cuh>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace gs = gridstride;
using gs::index_t;

namespace {

using matrix = gs::row_major_view<const double>;
using vector = gs::span<double>;

constexpr double tolerance = 1e-8;

struct progress {
  /// True for a NaN residual too, so that a breakdown stops the iteration.
  [[nodiscard]] __host__ __device__ bool finished() const {
    return !(residual > tolerance * initial_residual);
  }

  double initial_residual;
  double residual;
  int iterations;
};

/// Repeats `iteration(state)` while the norm of `r`, which starts as b, is too large.
template <class Iteration>
int iterate(vector r, Iteration iteration) {
  constexpr int batch = 20;
  const index_t most = 1000 + 10 * r.size();
  gs::device_buffer<progress> memory(1);
  progress* const state = memory.data();
  gs::norm2_into(r, &state->initial_residual);
  gs::norm2_into(r, &state->residual);

  progress seen{};
  do {
    for (int i = 0; i < batch; ++i) {
      iteration(state);
      gs::norm2_into(r, &state->residual);
    }
    seen = memory.to_host()[0];
  } while (!seen.finished() && seen.iterations < most);
  return seen.iterations;
}

void precondition(matrix a, vector r, vector z) {
  gs::for_each_index(r.size(), [=] __device__(index_t i) { z[i] = r[i] / a(i, i); });
}

/// `x += alpha p` and `r -= alpha q`, where `q = a p` and `alpha = *numerator / *denominator`.
void update_solution(progress* state, const double* numerator, const double* denominator, vector p,
                     vector q, vector x, vector r) {
  gs::for_each_index(x.size(), [=] __device__(index_t i) {
    if (state->finished()) return;
    const double alpha = *numerator / *denominator;
    x[i] += alpha * p[i];
    r[i] -= alpha * q[i];
    if (i == 0) ++state->iterations;
  });
}

/// `p = z + beta p`, where `beta = *numerator / *denominator`.
void update_direction(const double* numerator, const double* denominator, vector z, vector p) {
  gs::transform(z, p, p, [=] __device__(double preconditioned, double old) {
    return preconditioned + *numerator / *denominator * old;
  });
}

int conjugate_gradient(matrix a, vector x, vector r) {
  gs::device_buffer<double> z(x.size());
  gs::device_buffer<double> p(x.size());
  gs::device_buffer<double> q(x.size());
  gs::device_buffer<double> scalars(3);
  double* rz = scalars.data();
  double* next_rz = rz + 1;
  double* const pq = rz + 2;

  precondition(a, r, p);
  gs::dot_into(r, p, rz);
  return iterate(r, [&](progress* state) {
    gs::gemv(a, p, q);
    gs::dot_into(p, q, pq);
    update_solution(state, rz, pq, p, q, x, r);
    precondition(a, r, z);
    gs::dot_into(r, z, next_rz);
    update_direction(next_rz, rz, z, p);
    std::swap(rz, next_rz);
  });
}

int jacobi(matrix a, vector x, vector r) {
  gs::device_buffer<double> p(x.size());
  gs::device_buffer<double> q(x.size());
  const gs::device_buffer<double> one(1, 1.0);
  return iterate(r, [&](progress* state) {
    precondition(a, r, p);
    gs::gemv(a, p, q);
    update_solution(state, one.data(), one.data(), p, q, x, r);
  });
}

/// The five-point Laplacian with a larger diagonal, which is symmetric and diagonally dominant.
matrix_market::matrix shifted_laplacian() {
  constexpr index_t side = 10;
  matrix_market::matrix m{side * side, side * side, {}};
  for (index_t i = 0; i < m.rows; ++i) {
    m.entries.push_back({i, i, static_cast<double>(5 + i % 7)});
    if (i % side > 0) m.entries.insert(m.entries.end(), {{i, i - 1, -1}, {i - 1, i, -1}});
    if (i >= side) m.entries.insert(m.entries.end(), {{i, i - side, -1}, {i - side, i, -1}});
  }
  return m;
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::string> paths(argv + 1, argv + argc);
  const bool use_jacobi = std::erase(paths, "--jacobi") > 0;
  if (paths.size() > 1 || (!paths.empty() && paths[0].starts_with("--")))
    throw std::runtime_error("usage: conjugate_gradient [--jacobi] [MATRIX.mtx]");
  const matrix_market::matrix given =
      paths.empty()
          ? shifted_laplacian()
          : matrix_market::read_square(paths[0], {.per_element = {sizeof(double), sizeof(double)}});
  const index_t n = given.rows;
  const gs::device_buffer values(given.dense());
  const matrix a = gs::row_major(values, n, n);
  const auto [least, row] =
      gs::argmin(gs::computed<double>(n, [=] __device__(index_t i) { return fabs(a(i, i)); }));
  if (least == 0)
    throw std::runtime_error("the diagonal is zero in row " + std::to_string(row + 1));

  gs::device_buffer<double> b(n);
  gs::device_buffer<double> x(n, 1.0);
  gs::gemv(a, x, b);
  gs::fill(x, 0);
  gs::device_buffer<double> r = b.clone();
  const int iterations = use_jacobi ? jacobi(a, x, r) : conjugate_gradient(a, x, r);

  // The recurrence for the residual drifts, so the true residual is computed from x.
  const double size = gs::norm2(b);
  gs::gemv(a, x, b, {.alpha = -1, .beta = 1});
  const double residual = size == 0 ? 0 : gs::norm2(b) / size;
  std::printf("%s: %d iterations, relative residual %.3g\n",
              use_jacobi ? "Jacobi" : "conjugate gradient", iterations, residual);
  if (!(residual <= 2 * tolerance)) {
    throw std::runtime_error(
        use_jacobi ? "it did not converge; is the diagonal dominant?"
                   : "it did not converge; is the matrix symmetric and positive definite?");
  }
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "conjugate_gradient: %s\n", failure.what());
  return 1;
}
