// One use of each call that goes to CUB or Thrust, which the emulator's build never reaches. CI
// compiles this with nvcc.
#include <gridstride/gridstride.cuh>
#include <gridstride/interop/cub.cuh>
#include <gridstride/interop/mdspan.hpp>
#include <gridstride/interop/thrust.cuh>

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <thrust/fill.h>

namespace gs = gridstride;

void on_cub(gs::span<std::uint8_t> keys, gs::span<int> numbers, gs::span<__half> halves) {
  gs::sort(halves);
  gs::sort_by_key(keys, numbers, [] __device__(std::uint8_t a, std::uint8_t b) { return a > b; });
  gs::copy_if(numbers, numbers, [] __device__(int x) { return x > 0; });
  gs::unique(keys, keys);
  gs::reduce_by_key(keys, halves, keys, numbers, gs::plus{});
  gs::histogram(halves, numbers, 0, 1);
}

struct label {
  __host__ __device__ bool operator==(const label& other) const { return id == other.id; }
  int id;
};

void on_structs(gs::span<label> labels, gs::strided_view<label> out) { gs::unique(labels, out); }

gs::pinned_buffer<__half> ones() { return gs::pinned_buffer<__half>(4, 1); }

void with_thrust(thrust::device_vector<__nv_bfloat16>& vector, gs::strided_view<int> numbers) {
  gs::copy(gs::to_mdspan(numbers), vector);
  thrust::fill(gs::thrust_policy(), gs::thrust_begin(numbers), gs::thrust_end(numbers), 0);
}
