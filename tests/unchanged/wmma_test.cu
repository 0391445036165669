#include "managed.hpp"

#include <mma.h>

#include <climits>
#include <type_traits>
#include <vector>

namespace {

namespace wmma = nvcuda::wmma;
using test::managed;
using wmma::col_major;
using wmma::row_major;

constexpr unsigned ld = 48;

template <class Use, int m, int n, int k, class T>
constexpr int elements = wmma::fragment<Use, m, n, k, T, row_major>::num_elements;
static_assert(elements<wmma::matrix_a, 8, 32, 16, half> == 16);
static_assert(elements<wmma::matrix_a, 8, 32, 16, nv_bfloat16> == 4);
static_assert(elements<wmma::matrix_b, 8, 32, 16, signed char> == 16);
static_assert(elements<wmma::matrix_b, 16, 16, 8, wmma::precision::tf32> == 4);
static_assert(wmma::fragment<wmma::accumulator, 32, 8, 16, half>::num_elements == 8);
static_assert(wmma::fragment<wmma::accumulator, 8, 8, 4, double>::num_elements == 2);

/// d = a b + 2 c, where c is row-major and d is column-major.
template <int m, int n, int k, class Element, class LayoutA, class LayoutB, class In, class Out>
__global__ void multiply(const In* a, const In* b, const Out* c, Out* d) {
  wmma::fragment<wmma::matrix_a, m, n, k, Element, LayoutA> of_a;
  wmma::fragment<wmma::matrix_b, m, n, k, Element, LayoutB> of_b;
  wmma::fragment<wmma::accumulator, m, n, k, Out> sums;
  wmma::load_matrix_sync(of_a, a, ld);
  wmma::load_matrix_sync(of_b, b, ld);
  wmma::load_matrix_sync(sums, c, ld, wmma::mem_row_major);
  for (int i = 0; i < sums.num_elements; ++i) sums.x[i] = sums.x[i] + sums.x[i];
  wmma::mma_sync(sums, of_a, of_b, sums);
  wmma::store_matrix_sync(d, sums, ld, wmma::mem_col_major);
}

template <class T>
std::vector<T> pattern(unsigned period, float least) {
  std::vector<T> values(ld * ld);
  for (unsigned i = 0; i < values.size(); ++i)
    values[i] = static_cast<T>(static_cast<float>(i * i / 3 % period) + least);
  return values;
}

template <int m, int n, int k, class Element, class Out, class LayoutA, class LayoutB,
          class In = Element>
bool multiplies_exactly() {
  const float least = std::is_unsigned_v<In> ? 200 : -3;
  const std::vector<float> a = pattern<float>(7, least);
  const std::vector<float> b = pattern<float>(11, least);
  const std::vector<float> c = pattern<float>(13, 0);
  std::vector<float> expected(ld * ld);
  for (unsigned i = 0; i < m; ++i) {
    for (unsigned j = 0; j < n; ++j) {
      float& sum = expected[i + j * ld] = 2 * c[i * ld + j];
      for (unsigned p = 0; p < k; ++p) {
        sum += a[std::is_same_v<LayoutA, row_major> ? i * ld + p : i + p * ld] *
               b[std::is_same_v<LayoutB, row_major> ? p * ld + j : p + j * ld];
      }
    }
  }
  const managed<In> on_a(pattern<In>(7, least));
  const managed<In> on_b(pattern<In>(11, least));
  const managed<Out> on_c(pattern<Out>(13, 0));
  const managed<Out> on_d(pattern<Out>(1, 0));
  multiply<m, n, k, Element, LayoutA, LayoutB>
      <<<1, 32>>>(on_a.data(), on_b.data(), on_c.data(), on_d.data());
  const std::vector<Out> d = on_d.read();
  return std::equal(d.begin(), d.end(), expected.begin(),
                    [](Out x, float y) { return static_cast<float>(x) == y; });
}

template <class Element, class In, class Out>
__global__ void multiply_constants(In a, In b, Out c, [[maybe_unused]] bool saturate, Out* d) {
  constexpr int k = std::is_same_v<In, float> ? 8 : 16;
  wmma::fragment<wmma::matrix_a, 16, 16, k, Element, row_major> of_a;
  wmma::fragment<wmma::matrix_b, 16, 16, k, Element, col_major> of_b;
  wmma::fragment<wmma::accumulator, 16, 16, k, Out> sums;
  wmma::fill_fragment(of_a, a);
  wmma::fill_fragment(of_b, b);
  wmma::fill_fragment(sums, c);
  if constexpr (std::is_integral_v<Out>) wmma::mma_sync(sums, of_a, of_b, sums, saturate);
  else wmma::mma_sync(sums, of_a, of_b, sums);
  if (threadIdx.x == 5) *d = sums.x[3];
}

template <class Element, class In, class Out>
Out constant_product(In a, In b, Out c, bool saturate = false) {
  const managed<Out> d(1);
  multiply_constants<Element><<<1, 32>>>(a, b, c, saturate, d.data());
  return d.read()[0];
}

__global__ void round_to_tf32(float* x) { x[threadIdx.x] = wmma::__float_to_tf32(x[threadIdx.x]); }

/// Each warp transposes its own tile in place, through shared memory.
__global__ void transpose(float* tiles) {
  __shared__ __align__(32) float staged[2][256];
  const unsigned warp = threadIdx.y;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> tile;
  wmma::load_matrix_sync(tile, tiles + 256 * warp, 16, wmma::mem_row_major);
  wmma::store_matrix_sync(staged[warp], tile, 16, wmma::mem_col_major);
  __syncwarp();
  for (unsigned i = threadIdx.x; i < 256; i += 32) tiles[256 * warp + i] = staged[warp][i];
}

__global__ void load(const float* memory, unsigned ldm, unsigned lane_step) {
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> tile;
  wmma::load_matrix_sync(tile, memory + threadIdx.x * lane_step, ldm, wmma::mem_row_major);
}

}  // namespace

TEST_CASE("WMMA multiplies each type, shape and layout") {
  CHECK(multiplies_exactly<16, 16, 16, half, float, row_major, col_major>());
  CHECK(multiplies_exactly<32, 8, 16, half, half, col_major, row_major>());
  CHECK(multiplies_exactly<8, 32, 16, half, float, row_major, row_major>());
  CHECK(multiplies_exactly<32, 8, 16, nv_bfloat16, float, col_major, col_major>());
  CHECK(multiplies_exactly<8, 32, 16, signed char, int, row_major, col_major>());
  CHECK(multiplies_exactly<16, 16, 16, unsigned char, int, col_major, row_major>());
  CHECK(multiplies_exactly<16, 16, 8, wmma::precision::tf32, float, row_major, col_major, float>());
  CHECK(multiplies_exactly<8, 8, 4, double, double, row_major, row_major>());
}

TEST_CASE("WMMA truncates to tf32, and saturates integers if asked") {
  CHECK(constant_product<wmma::precision::tf32>(1 + 0x1.8p-10F, 1.0F, 0.0F) == 8 + 0x1p-7F);
  const managed<float> x(std::vector{1 + 0x1p-11F, -1 - 0x1p-11F, 1 + 0x1p-12F});
  round_to_tf32<<<1, 3>>>(x.data());
  CHECK(x.read() == std::vector{1 + 0x1p-10F, -1 - 0x1p-10F, 1.0F});

  const signed char one = 1;
  CHECK(constant_product<signed char>(one, one, INT_MAX, true) == INT_MAX);
  CHECK(constant_product<signed char>(one, one, INT_MAX, false) == INT_MIN + 15);
}

TEST_CASE("Each warp has its own fragments") {
  std::vector<float> tiles(512);
  std::vector<float> expected(512);
  for (unsigned i = 0; i < 512; ++i)
    tiles[i] = expected[i / 256 * 256 + i % 16 * 16 + i / 16 % 16] = static_cast<float>(i);
  const managed<float> on_device(tiles);
  transpose<<<1, dim3(32, 2)>>>(on_device.data());
  CHECK(on_device.read() == expected);
}

TEST_CASE("A misused WMMA load is a fault") {
  const managed<float> memory(1024);
  load<<<1, 32>>>(memory.data(), 17, 0);
  test::check_fault(cudaErrorMisalignedAddress, "load_matrix_sync: ldm must be a multiple");
  load<<<1, 32>>>(memory.data() + 1, 16, 0);
  test::check_fault(cudaErrorMisalignedAddress, "the pointer is not aligned");
  load<<<1, 32>>>(memory.data(), 16, 8);
  test::check_fault(cudaErrorLaunchFailure, "different pointers");
  load<<<1, 16>>>(memory.data(), 16, 0);
  test::check_fault(cudaErrorLaunchFailure, "all 32 lanes");
}
