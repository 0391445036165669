// Kernels whose sectors per request and bank conflicts are known.
#pragma once

#include "launch.cuh"

#include <gridstride/emulator/profile.hpp>

#include <string>
#include <vector>

namespace planted {

using gridstride::emulator::access_profile;
using gridstride::emulator::line_profile;

inline constexpr unsigned side = 256;

__global__ inline void naive_transpose(const int* in, int* out) {
  const unsigned x = blockIdx.x * 32 + threadIdx.x;
  const unsigned y = blockIdx.y * 32 + threadIdx.y;
  out[x * side + y] = in[y * side + x];  // @naive
}

template <unsigned Padding>
__global__ void tiled_transpose(const int* in, int* out) {
  __shared__ int tile[32][32 + Padding];
  const unsigned x = threadIdx.x;
  const unsigned y = threadIdx.y;
  tile[y][x] = in[(blockIdx.y * 32 + y) * side + blockIdx.x * 32 + x];
  __syncthreads();
  out[(blockIdx.x * 32 + y) * side + blockIdx.y * 32 + x] = tile[x][y];  // @tiled
}

/// Fails as a user's test would.
inline void require_efficient(void (*transpose)(const int*, int*)) {
  const ints in(side * side);
  const ints out(side * side);
  const access_profile profile;
  launch(transpose, {.grid = {side / 32, side / 32}, .block = {32, 32}}, in.data(), out.data());
  const std::string problems = profile.uncoalesced() + profile.bank_conflicts();
  std::fputs(problems.c_str(), stderr);
  expect(problems.empty() && !profile.lines().empty());
}

inline void uncoalesced_transpose(bool bug) {
  require_efficient(bug ? naive_transpose : tiled_transpose<1>);
}

inline void conflicting_transpose(bool bug) {
  require_efficient(bug ? tiled_transpose<0> : tiled_transpose<1>);
}

template <class T>
__global__ void gather(const int* in, int* out, unsigned first, unsigned stride) {
  reinterpret_cast<T*>(dynamic_shared())[stride == 0 ? threadIdx.x : threadIdx.x * stride] =
      reinterpret_cast<const T*>(in)[first + threadIdx.x * stride];
  __syncthreads();
  if (threadIdx.x == 0) *out = 1;
}

/// One warp loads a `T` from global memory, and stores it to shared memory, at the same stride.
template <class T>
void expect_costs(unsigned first, unsigned stride, double sectors, double ways, bool is_coalesced,
                  int line = __builtin_LINE()) {
  const ints memory(4096);
  const access_profile profile;
  launch(gather<T>, {.block = 32, .shared_bytes = 16384}, memory.data() + 8, memory.data(), first,
         stride);
  int found = 0;
  for (const line_profile& one : profile.lines()) {
    if (one.is_shared) expect(one.conflict_ways() == ways, line);
    else if (!one.is_store) expect(one.sectors_per_request() == sectors, line);
    found += one.requests == 1 ? 1 : 0;
  }
  expect(found == 3 && profile.uncoalesced().empty() == is_coalesced, line);
}

inline void known_costs(bool /*bug*/) {
  expect_costs<int>(0, 1, 4, 1, true);
  expect_costs<int>(1, 1, 5, 1, true);
  expect_costs<int>(0, 0, 1, 1, true);
  expect_costs<int>(0, 2, 8, 2, false);
  expect_costs<int>(0, 33, 32, 1, false);
  expect_costs<char>(0, 1, 1, 1, true);
  expect_costs<double>(0, 1, 8, 1, true);
  expect_costs<double>(0, 2, 16, 2, false);
  expect_costs<int4>(0, 1, 16, 1, true);
  expect_costs<int4>(0, 8, 32, 8, false);
}

}  // namespace planted
