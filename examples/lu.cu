// lu [MATRIX.mtx]
//
// Factors P A = L U with partial pivoting, in place, and prints the determinant. This is the
// blocked right-looking algorithm, so nearly all the work is one `gemm` for each panel: the update
// of the trailing submatrix. The pivots stay on the device until the end. With no arguments it
// makes a random matrix. It always checks the backward error.
#include "matrix_market.hpp"

#include <gridstride/gridstride.cuh>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstdio>
#include <random>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace gs = gridstride;
using gs::index_t;

namespace {

using matrix = gs::row_major_view<double>;

/// The magnitude of a column's pivot, and its distance below the diagonal.
using pivot = gs::indexed<double>;

constexpr index_t panel_width = 32;

/// One step of the panel factorization: a pivot search, a row swap, a scaling of column `j`, and a
/// rank-1 update of the columns before `end`.
void eliminate(matrix a, index_t j, index_t end, pivot* chosen) {
  const index_t below = a.rows() - j - 1;
  gs::argmax_into(
      gs::computed<double>(below + 1, [=] __device__(index_t i) { return fabs(a(j + i, j)); }),
      chosen);
  gs::for_each_index(a.cols(), [=] __device__(index_t col) {
    const double upper = a(j, col);
    a(j, col) = a(j + chosen->index, col);
    a(j + chosen->index, col) = upper;
  });

  const matrix multipliers = a.block(j + 1, j, below, 1);
  gs::transform(multipliers, multipliers,
                [=] __device__(double v) { return v == 0 ? 0 : v / a(j, j); });
  gs::gemm(multipliers, a.block(j, j + 1, 1, end - j - 1),
           a.block(j + 1, j + 1, below, end - j - 1), {.alpha = -1, .beta = 1});
}

/// A triangular solve (TRSM): `b = inverse(l) b`, where `l` is unit lower triangular.
void substitute(matrix l, matrix b) {
  gs::for_each_index(b.cols(), [=] __device__(index_t col) {
    for (index_t row = 1; row < b.rows(); ++row) {
      for (index_t k = 0; k < row; ++k) b(row, col) -= l(row, k) * b(k, col);
    }
  });
}

std::vector<pivot> factor(matrix a) {
  const index_t n = a.rows();
  gs::device_buffer<pivot> pivots(n);
  for (index_t first = 0; first < n; first += panel_width) {
    const index_t width = std::min(panel_width, n - first);
    const index_t end = first + width;
    for (index_t j = first; j < end; ++j) eliminate(a, j, end, pivots.data() + j);

    const matrix upper = a.block(first, end, width, n - end);
    substitute(a.block(first, first, width, width), upper);
    gs::gemm(a.block(end, first, n - end, width), upper, a.block(end, end, n - end, n - end),
             {.alpha = -1, .beta = 1});
  }
  return pivots.to_host();
}

std::vector<double> random_values(std::size_t count) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> uniform(-1, 1);
  std::vector<double> values(count);
  for (double& v : values) v = uniform(random);
  return values;
}

/// The infinity norm of `P A x - L U x` for a random `x`, divided by that of `A`.
double backward_error(const std::vector<double>& a, const std::vector<double>& lu,
                      const std::vector<pivot>& pivots) {
  const std::size_t n = pivots.size();
  const std::vector<double> x = random_values(n);
  std::vector<double> ax(n);
  std::vector<double> ux(n);
  double norm = DBL_MIN;
  for (std::size_t row = 0; row < n; ++row) {
    double size = 0;
    for (std::size_t col = 0; col < n; ++col) {
      ax[row] += a[row * n + col] * x[col];
      ux[row] += col >= row ? lu[row * n + col] * x[col] : 0;
      size += std::fabs(a[row * n + col]);
    }
    norm = std::max(norm, size);
  }

  double worst = 0;
  for (std::size_t row = 0; row < n; ++row) {
    std::swap(ax[row], ax[row + static_cast<std::size_t>(pivots[row].index)]);
    double difference = ax[row] - ux[row];
    for (std::size_t col = 0; col < row; ++col) difference -= lu[row * n + col] * ux[col];
    worst = gs::maximum{}(worst, std::fabs(difference));
  }
  return worst / norm;
}

/// A determinant soon leaves the range of a double, so its power of ten is kept apart.
void print_determinant(const std::vector<double>& lu, const std::vector<pivot>& pivots) {
  long double digits = 1;
  int exponent = 0;
  for (std::size_t j = 0; j < pivots.size() && digits != 0; ++j) {
    digits *= lu[j * (pivots.size() + 1)] * (pivots[j].index == 0 ? 1 : -1);
    const int shift =
        digits == 0 ? -exponent : static_cast<int>(std::floor(std::log10(std::fabs(digits))));
    digits = digits == 0 ? 0 : digits / std::pow(10.0L, shift);
    exponent += shift;
  }
  // Rounding may carry the mantissa up to 10, so printf normalizes it and its exponent is added.
  char text[32];
  std::snprintf(text, sizeof text, "%.12Le", digits);
  const std::string rounded = text;
  const std::size_t e = rounded.find('e');
  std::printf("determinant %se%+03d\n", rounded.substr(0, e).c_str(),
              exponent + std::stoi(rounded.substr(e + 1)));
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 2) throw std::runtime_error("usage: lu [MATRIX.mtx]");
  index_t n = 101;
  std::vector<double> a = random_values(static_cast<std::size_t>(n * n));
  if (argc == 2) {
    // The host keeps both the matrix and its factors.
    const matrix_market::matrix given =
        matrix_market::read_square(argv[1], {.per_element = {2 * sizeof(double), sizeof(double)}});
    n = given.rows;
    a = given.dense();
  }

  gs::device_buffer values(a);
  const std::vector<pivot> pivots = factor(gs::row_major(values, n, n));
  const std::vector<double> lu = values.to_host();
  const double error = backward_error(a, lu, pivots);
  std::printf("%lldx%lld, backward error %.3g\n", static_cast<long long>(n),
              static_cast<long long>(n), error);
  if (!(error <= 8 * static_cast<double>(n) * DBL_EPSILON))
    throw std::runtime_error("the factors do not give back the matrix");
  print_determinant(lu, pivots);
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "lu: %s\n", failure.what());
  return 1;
}
