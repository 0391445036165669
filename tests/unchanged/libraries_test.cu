// The toolkit's own CUB, cuRAND and Thrust.
#include "managed.hpp"

#include <cub/cub.cuh>
#if __has_include(<curand_kernel.h>)
#include <curand_kernel.h>
#endif
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>

#include <numeric>
#include <type_traits>
#include <vector>

using test::managed;
using ints = std::vector<int>;

namespace libraries {

static_assert(std::is_base_of_v<std::exception, thrust::system_error>);

__global__ void sort_and_scan(int* keys, int* sums) {
  using sort = cub::BlockRadixSort<int, 64, 2>;
  using scan = cub::BlockScan<int, 64>;
  using reduce = cub::WarpReduce<int>;
  __shared__ union {
    sort::TempStorage of_sort;
    scan::TempStorage of_scan;
  } storage;
  __shared__ reduce::TempStorage of_warp[2];

  const int rank = static_cast<int>(threadIdx.x);
  int mine[2];
  cub::LoadDirectBlocked(rank, keys, mine);
  sort(storage.of_sort).Sort(mine);
  cub::StoreDirectBlocked(rank, keys, mine);
  __syncthreads();
  int before = 0;
  scan(storage.of_scan).ExclusiveSum(1, before);
  const int total = reduce(of_warp[rank / 32]).Sum(before);
  if (rank % 32 == 0) sums[rank / 32] = total;
}

__global__ void negate(int* values) { values[threadIdx.x] *= -1; }

#if __has_include(<curand_kernel.h>)
__global__ void draw(uint4* out) {
  curandStatePhilox4_32_10_t state;
  curand_init(0, 0, 0, &state);
  *out = curand4(&state);
}
#endif

}  // namespace libraries

TEST_CASE("CUB's block and warp primitives run as they are") {
  ints sorted(128);
  std::iota(sorted.begin(), sorted.end(), -64);
  ints shuffled;
  for (std::size_t i = 0; i < 128; ++i) shuffled.push_back(sorted[i * 37 % 128]);
  const managed<int> keys(shuffled);
  const managed<int> sums(2);
  libraries::sort_and_scan<<<1, 64>>>(keys.data(), sums.data());
  CHECK(keys.read() == sorted);
  CHECK(sums.read() == ints{496, 496 + 32 * 32});
}

TEST_CASE("Kernels, copies and Thrust share a device_vector") {
  thrust::device_vector<int> values(ints{1, 3, 2});
  int* const raw = thrust::raw_pointer_cast(values.data());
  libraries::negate<<<1, 3>>>(raw);
  thrust::sort(values.begin(), values.end());
  ints copied(3);
  REQUIRE(cudaMemcpy(copied.data(), raw, 3 * sizeof(int), cudaMemcpyDeviceToHost) == cudaSuccess);
  CHECK(copied == ints{-3, -2, -1});
  CHECK(thrust::reduce(values.begin(), values.end()) == -6);
}

TEST_CASE("cuRAND's Philox gives the published values for a key and counter of zero") {
#if __has_include(<curand_kernel.h>)
  const managed<uint4> out(1);
  libraries::draw<<<1, 1>>>(out.data());
  const uint4 drawn = out.read()[0];
  CHECK(std::vector{drawn.x, drawn.y, drawn.z, drawn.w} ==
        std::vector<unsigned>{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
#else
  SKIP("this toolkit has no cuRAND");
#endif
}
