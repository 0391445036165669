// A cloud of bodies falls together under gravity. Every pair is summed, through tiles in shared
// memory, and leapfrog steps are checked by how well they keep the energy.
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
  vec place;
  float mass;
};

struct field {
  vec pull;
  float potential;
};

constexpr int threads = 128;
constexpr float softening = 0.1F;

/// A block loads each tile of the bodies once, and every thread feels all of it.
__global__ void find_fields(gs::span<const body> bodies, gs::span<field> fields) {
  __shared__ body tile[threads];
  const index_t me = index_t{blockIdx.x} * threads + threadIdx.x;
  const body mine = bodies[me < bodies.size() ? me : 0];
  field sum{{0, 0, 0}, mine.mass / softening};  // which cancels its own term below

  for (index_t first = 0; first < bodies.size(); first += threads) {
    __syncthreads();
    tile[threadIdx.x] = first + threadIdx.x < bodies.size() ? bodies[first + threadIdx.x] : body{};
    __syncthreads();
    for (const body& other : tile) {
      const vec apart = other.place.plus(-1, mine.place);
      const float nearness = rsqrtf(apart.squared() + softening * softening);
      sum.pull = sum.pull.plus(other.mass * nearness * nearness * nearness, apart);
      sum.potential -= other.mass * nearness;
    }
  }
  if (me < bodies.size()) fields[me] = sum;
}

struct cloud {
  void feel() const {
    gs::launch(find_fields, {.grid = (bodies.size() + threads - 1) / threads, .block = threads},
               bodies, fields);
  }

  gs::span<body> bodies;
  gs::span<vec> speeds;
  gs::span<field> fields;
};

void leapfrog(cloud c, float dt) {
  const auto kick = [=] __device__(vec speed, field f) { return speed.plus(dt / 2, f.pull); };
  gs::transform(c.speeds, c.fields, c.speeds, kick);
  gs::transform(c.bodies, c.speeds, c.bodies, [=] __device__(body b, vec speed) {
    return body{b.place.plus(dt, speed), b.mass};
  });
  c.feel();
  gs::transform(c.speeds, c.fields, c.speeds, kick);
}

struct energy {
  double kinetic;
  double potential;
};

energy energy_of(cloud c) {
  const index_t n = c.bodies.size();
  return {
      gs::sum(gs::computed<double>(
          n, [=] __device__(index_t i) { return c.bodies[i].mass * c.speeds[i].squared() / 2; })),
      gs::sum(gs::computed<double>(
          n, [=] __device__(index_t i) { return c.bodies[i].mass * c.fields[i].potential / 2; }))};
}

}  // namespace

int main() try {
  constexpr std::size_t n = gs::emulated ? 200 : 20000;
  std::mt19937 random(1);
  std::uniform_real_distribution<float> within(-1, 1);
  std::vector<body> start(n);
  for (body& b : start) b = {{within(random), within(random), within(random)}, 1.0F / n};

  gs::device_buffer bodies(start);
  gs::device_buffer<vec> speeds(n);
  gs::device_buffer<field> fields(n, gs::uninitialized);
  const cloud c{bodies, speeds, fields};
  c.feel();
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
