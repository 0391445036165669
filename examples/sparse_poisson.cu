// Solves Poisson's equation on a square grid by conjugate gradient, with the matrix in compressed
// sparse row (CSR) form. The SpMV is a `reduce_segments` of products that are never stored. An
// iteration is several short kernels, so a batch of iterations is captured once as a CUDA graph.
#include <gridstride/gridstride.cuh>

#include <cmath>
#include <cstdio>
#include <exception>
#include <utility>
#include <vector>

namespace gs = gridstride;
using gs::index_t;

namespace {

using vector = gs::span<double>;

struct csr_matrix {
  gs::device_buffer<int> row_offsets;
  gs::device_buffer<int> cols;
  gs::device_buffer<double> values;
};

/// The five-point Laplacian, with zero Dirichlet boundaries.
csr_matrix laplacian(int side) {
  std::vector<int> row_offsets{0};
  std::vector<int> cols;
  std::vector<double> values;
  for (int i = 0; i < side * side; ++i) {
    const auto add = [&](bool exists, int col, double value) {
      if (!exists) return;
      cols.push_back(col);
      values.push_back(value);
    };
    add(i >= side, i - side, -1);
    add(i % side > 0, i - 1, -1);
    add(true, i, 4);
    add(i % side < side - 1, i + 1, -1);
    add(i < side * (side - 1), i + side, -1);
    row_offsets.push_back(static_cast<int>(cols.size()));
  }
  return {gs::device_buffer(row_offsets), gs::device_buffer(cols), gs::device_buffer(values)};
}

void spmv(const csr_matrix& a, vector x, vector y, const gs::exec& on) {
  const auto cols = a.cols.span();
  const auto values = a.values.span();
  const auto products = gs::computed<double>(
      values.size(), [=] __device__(index_t i) { return values[i] * x[cols[i]]; });
  gs::reduce_segments(products, a.row_offsets, y, 0, gs::plus{}, on);
}

/// Gives zero instead of NaN once the residual has vanished.
__device__ double quotient(const double* numerator, const double* denominator) {
  return *denominator == 0 ? 0 : *numerator / *denominator;
}

void update_solution(const double* rr, const double* pq, vector p, vector q, vector x, vector r,
                     const gs::exec& on) {
  const auto move = [=] __device__(index_t i) {
    x[i] += quotient(rr, pq) * p[i];
    r[i] -= quotient(rr, pq) * q[i];
  };
  gs::for_each_index(x.size(), move, on);
}

void update_direction(const double* next_rr, const double* rr, vector r, vector p,
                      const gs::exec& on) {
  const auto mix = [=]
      __device__(double residual, double old) { return residual + quotient(next_rr, rr) * old; };
  gs::transform(r, p, p, mix, on);
}

/// Takes `x` from zero to the solution, with `r` starting as the right-hand side. Returns the
/// number of iterations.
int solve(const csr_matrix& a, vector x, vector r, const gs::stream& stream) {
  // `rr` and `next_rr` swap in each iteration. An even count leaves them ready for the next replay.
  constexpr int batch = 20;
  gs::device_buffer<double> p(x.size(), stream);
  gs::device_buffer<double> q(x.size(), stream);
  gs::device_buffer<double> scalars(3, stream);
  double* rr = scalars.data();
  double* next_rr = rr + 1;
  double* const pq = rr + 2;
  gs::copy(r, p, stream);
  gs::dot_into(r, r, rr, stream);

  const gs::graph iterations = gs::graph::capture(stream, [&] {
    for (int i = 0; i < batch; ++i) {
      spmv(a, p, q, stream);
      gs::dot_into(p, q, pq, stream);
      update_solution(rr, pq, p, q, x, r, stream);
      gs::dot_into(r, r, next_rr, stream);
      update_direction(next_rr, rr, r, p, stream);
      std::swap(rr, next_rr);
    }
  });

  const double small_enough = 1e-24 * scalars.to_host()[0];
  int count = 0;
  for (; scalars.to_host()[0] > small_enough && count < x.size(); count += batch)
    iterations.launch(stream);
  return count;
}

/// The largest error of the solution for a right-hand side whose answer is known.
double error_on_grid(int side) {
  const gs::stream stream;
  const csr_matrix a = laplacian(side);
  const auto answer = gs::computed<double>(
      side * side, [] __device__(index_t i) { return sin(static_cast<double>(i * i % 1009)); });
  gs::device_buffer<double> x(answer.size(), stream);
  gs::device_buffer<double> b(answer.size(), stream);
  gs::copy(answer, x, stream);
  spmv(a, x, b, stream);
  gs::fill(x, 0, stream);

  const int iterations = solve(a, x, b, stream);
  gs::transform(x, answer, x, [] __device__(double u, double v) { return fabs(u - v); }, stream);
  const double error = gs::max_value(x, stream);
  std::printf("%dx%d grid: %d iterations, largest error %.1e\n", side, side, iterations, error);
  return error;
}

}  // namespace

int main() try {
  return error_on_grid(gs::emulated ? 24 : 1000) < 1e-6 ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "sparse_poisson: %s\n", failure.what());
  return 1;
}
