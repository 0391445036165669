// An all-pairs gravitational N-body simulation, tiled through shared memory. It integrates with
// kick-drift-kick leapfrog, and checks that the energy is conserved.
#include <gridstride/gridstride.cuh>

#include <cmath>
#include <cstdio>
#include <exception>
#include <random>
#include <vector>

namespace gs = gridstride;
using gs::index_t;

namespace {

struct vec {
  [[nodiscard]] __device__ vec plus(float scale, vec v) const {
    return {x + scale * v.x, y + scale * v.y, z + scale * v.z};
  }
  [[nodiscard]] __device__ float squared() const { return x * x + y * y + z * z; }
  float x;
  float y;
  float z;
};

struct alignas(16) body {
  vec position;
  float mass;
};

struct field {
  vec acceleration;
  float potential;
};

constexpr int threads = 128;
constexpr float softening = 0.1F;

/// One thread for each body. The block stages a tile of bodies in shared memory, and every thread
/// accumulates its interactions with the whole tile.
__global__ void find_fields(gs::span<const body> bodies, gs::span<field> fields) {
  __shared__ body tile[threads];
  const index_t me = index_t{blockIdx.x} * threads + threadIdx.x;
  const body mine = bodies[me < bodies.size() ? me : 0];
  field sum{{0, 0, 0}, mine.mass / softening};  // cancels the self-interaction below

  for (index_t first = 0; first < bodies.size(); first += threads) {
    __syncthreads();
    tile[threadIdx.x] = first + threadIdx.x < bodies.size() ? bodies[first + threadIdx.x] : body{};
    __syncthreads();
    for (const body& other : tile) {
      const vec offset = other.position.plus(-1, mine.position);
      const float inverse_r = rsqrtf(offset.squared() + softening * softening);
      sum.acceleration =
          sum.acceleration.plus(other.mass * inverse_r * inverse_r * inverse_r, offset);
      sum.potential -= other.mass * inverse_r;
    }
  }
  if (me < bodies.size()) fields[me] = sum;
}

struct cloud {
  void update_fields() const {
    gs::launch(find_fields, {.grid = (bodies.size() + threads - 1) / threads, .block = threads},
               bodies, fields);
  }

  gs::span<body> bodies;
  gs::span<vec> velocities;
  gs::span<field> fields;
};

void leapfrog(cloud c, float dt) {
  const auto kick = [=] __device__(vec v, field f) { return v.plus(dt / 2, f.acceleration); };
  gs::transform(c.velocities, c.fields, c.velocities, kick);
  gs::transform(c.bodies, c.velocities, c.bodies, [=] __device__(body b, vec velocity) {
    return body{b.position.plus(dt, velocity), b.mass};
  });
  c.update_fields();
  gs::transform(c.velocities, c.fields, c.velocities, kick);
}

struct energy {
  double kinetic;
  double potential;
};

energy energy_of(cloud c) {
  const index_t n = c.bodies.size();
  const auto kinetic = gs::computed<double>(
      n, [=] __device__(index_t i) { return c.bodies[i].mass * c.velocities[i].squared() / 2; });
  const auto potential = gs::computed<double>(
      n, [=] __device__(index_t i) { return c.bodies[i].mass * c.fields[i].potential / 2; });
  return {gs::sum(kinetic), gs::sum(potential)};
}

}  // namespace

int main() try {
  constexpr std::size_t n = gs::emulated ? 200 : 20000;
  std::mt19937 random(1);
  std::uniform_real_distribution<float> within(-1, 1);
  std::vector<body> start(n);
  for (body& b : start) b = {{within(random), within(random), within(random)}, 1.0F / n};

  gs::device_buffer bodies(start);
  gs::device_buffer<vec> velocities(n);
  gs::device_buffer<field> fields(n, gs::uninitialized);
  const cloud c{bodies, velocities, fields};
  c.update_fields();
  const energy before = energy_of(c);
  for (int step = 0; step < 100; ++step) leapfrog(c, 0.01F);
  const energy after = energy_of(c);

  const double drift = std::fabs((after.kinetic + after.potential) / before.potential - 1);
  std::printf(
      "%zu bodies\npotential energy %.6f became %.6f, and kinetic energy %.6f\nthe total changed "
      "by %.1e of itself\n",
      n, before.potential, after.potential, after.kinetic, drift);
  return after.kinetic > 0.05 && drift < 1e-3 ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "nbody: %s\n", failure.what());
  return 1;
}
