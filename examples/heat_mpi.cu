// mpirun -n RANKS heat_mpi N STEPS
//
// The problem of heat.cu on N^3 interior points, with a slab decomposition and a halo exchange in
// each step. It checks the result against the exact solution of the difference equation, and prints
// a hash of the field's bits, which is the same for any number of ranks.
#include "memory_limit.hpp"

#include <gridstride/gridstride.cuh>
#include <gridstride/interop/mpi.cuh>

#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <numbers>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gs = gridstride;
using gs::index_t;

namespace {

constexpr double pi = std::numbers::pi;
constexpr double rate = 1.0 / 8;  // dt / h^2, which is stable up to 1 / 6

/// sin(pi x) sin(pi y) sin(pi z)
struct source {
  __device__ double operator()(index_t z, index_t y, index_t x) const {
    return wave[z] * wave[y] * wave[x];
  }
  const double* wave;
};

/// Each FMA is explicit, so that the compiler cannot contract interior and halo points differently.
struct heat_step {
  __device__ double operator()(gs::neighbors<double, 3> at, index_t z, index_t y, index_t x) const {
    const double around =
        at(-1, 0, 0) + at(1, 0, 0) + at(0, -1, 0) + at(0, 1, 0) + at(0, 0, -1) + at(0, 0, 1);
    return fma(dt, heating(z, y, x), fma(rate, fma(-6.0, at(0, 0, 0), around), at(0, 0, 0)));
  }
  source heating;
  double dt;
};

/// Depends on every bit of a value and on its index, and can be summed in any order.
__device__ std::uint64_t hash(double value, index_t index) {
  auto x = static_cast<std::uint64_t>(__double_as_longlong(value)) +
           static_cast<std::uint64_t>(index + 1) * 0x9e3779b97f4a7c15U;
  for (int round = 0; round < 2; ++round) x = (x ^ x >> 32) * 0xd6e8feb86659fd93U;
  return x ^ x >> 32;
}

std::uint64_t solve(const gs::mpi::communicator& comm, index_t n, index_t steps) {
  const double h = 1.0 / static_cast<double>(n + 1);
  std::vector<double> sines;
  for (index_t i = 1; i <= n; ++i) sines.push_back(std::sin(pi * h * static_cast<double>(i)));
  const gs::device_buffer wave(sines);
  const heat_step step{{wave.data()}, rate * h * h};

  const gs::mpi::piece slab = comm.piece_of(n);
  const gs::extents mine{slab.size, n, n};
  memory_limit::require("this rank's slab of a grid of side " + std::to_string(n),
                        {.device = 2 * sizeof(double) * static_cast<double>(mine.size())});
  gs::device_buffer<double> u(mine.size());
  gs::device_buffer<double> next(mine.size(), gs::uninitialized);
  for (index_t i = 0; i < steps; ++i) {
    gs::mpi::stencil<1>(comm, u, next, mine, gs::boundary::constant(0), step);
    std::swap(u, next);
  }

  // The source is an eigenvector of the step, so the field stays a multiple of it.
  const double loss = 12 * rate * std::pow(std::sin(pi * h / 2), 2);
  const double height =
      -step.dt * std::expm1(static_cast<double>(steps) * std::log1p(-loss)) / loss;
  const double* const field = u.data();
  const index_t before = slab.first * n * n;
  const auto errors = gs::computed<double>(u.size(), [=] __device__(index_t i) {
    return fabs(field[i] - height * step.heating((before + i) / n / n, i / n % n, i % n));
  });
  if (!(gs::mpi::reduce(comm, errors, 0, gs::maximum{}) <= 1e-9 * height))
    throw gs::argument_error("the field is not the exact solution");

  return gs::mpi::sum(comm, gs::computed<std::uint64_t>(u.size(), [=] __device__(index_t i) {
                        return hash(field[i], before + i);
                      }));
}

index_t whole_number(std::string_view text, const std::string& name, index_t least, index_t most) {
  index_t value = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (problem == std::errc() && end == text.data() + text.size() && value >= least && value <= most)
    return value;
  throw gs::argument_error(name + " is '" + std::string(text) +
                           "'; it must be a whole number from " + std::to_string(least) + " to " +
                           std::to_string(most));
}

/// All ranks throw an `argument_error` together, so they can exit normally. Any other exception may
/// come from one rank alone. That rank must abort, because freeing the communicator is collective
/// and would wait for the others for ever.
int run(int argc, char** argv, int rank) {
  std::optional<gs::mpi::communicator> comm;
  try {
    if (argc != 3) throw gs::argument_error("usage: heat_mpi N STEPS");
    const index_t n = whole_number(argv[1], "N", 1, 1 << 20);
    const index_t steps = whole_number(argv[2], "STEPS", 0, INT64_MAX);
    const std::uint64_t checksum = solve(comm.emplace(MPI_COMM_WORLD), n, steps);
    if (rank == 0) std::printf("checksum %016llx\n", static_cast<unsigned long long>(checksum));
    return 0;
  } catch (const gs::argument_error& refusal) {
    if (rank == 0) std::fprintf(stderr, "heat_mpi: %s\n", refusal.what());
    return 1;
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "heat_mpi: rank %d: %s\n", rank, failure.what());
    return MPI_Abort(MPI_COMM_WORLD, 1);
  }
}

}  // namespace

int main(int argc, char** argv) {
  int rank = 0;
  if (MPI_Init(&argc, &argv) != MPI_SUCCESS || MPI_Comm_rank(MPI_COMM_WORLD, &rank) != MPI_SUCCESS)
    return 1;
  const int status = run(argc, argv, rank);
  return MPI_Finalize() == MPI_SUCCESS ? status : 1;
}
