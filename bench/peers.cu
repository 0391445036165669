#include "peers.hpp"

#include <gridstride/runtime/device_buffer.hpp>

#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/reduce.h>
#include <thrust/transform.h>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>

#include <cstddef>
#include <memory>

namespace bench {
namespace {

namespace gs = gridstride;

/// Makes `call(scratch, bytes)` into one that needs no more set-up.
template <class Call>
peer_call with_scratch(Call call) {
  std::size_t bytes = 0;
  gs::check(call(nullptr, bytes));
  const auto scratch = std::make_shared<gs::device_buffer<std::byte>>(bytes);
  return [=]() mutable { gs::check(call(scratch->data(), bytes)); };
}

template <class Call>
range_call with_scratch_for_ranges(Call call) {
  std::size_t bytes = 0;
  gs::check(call(nullptr, bytes, nullptr, nullptr));
  const auto scratch = std::make_shared<gs::device_buffer<std::byte>>(bytes);
  return [=](const float* in, float* out) mutable {
    gs::check(call(scratch->data(), bytes, in, out));
  };
}

template <class T>
peer_call sum_of(const T* in, T* out, int n) {
  return with_scratch([=](void* scratch, std::size_t& bytes) {
    return cub::DeviceReduce::Sum(scratch, bytes, in, out, n);
  });
}

struct row_start {
  __host__ __device__ int operator()(int row) const { return row * cols; }
  int cols;
};

struct scale_and_add {
  __device__ float operator()(float x, float y) const { return fmaf(alpha, x, y); }
  float alpha;
};

}  // namespace

std::string cub_version() {
  return gs::detail::message(CUB_MAJOR_VERSION, ".", CUB_MINOR_VERSION, ".", CUB_SUBMINOR_VERSION);
}

peer_call cub_sum(const float* in, float* out, int n) { return sum_of(in, out, n); }
peer_call cub_sum(const std::uint32_t* in, std::uint32_t* out, int n) { return sum_of(in, out, n); }

peer_call cub_argmax(const float* in, gs::indexed<float>* out, int n) {
  return with_scratch([=](void* scratch, std::size_t& bytes) {
    return cub::DeviceReduce::ArgMax(scratch, bytes, in, &out->value, &out->index, n);
  });
}

peer_call cub_scan(const float* in, float* out, int n) {
  return with_scratch([=](void* scratch, std::size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, in, out, n);
  });
}

range_call cub_sum(int n, cudaStream_t stream) {
  return with_scratch_for_ranges(
      [=](void* scratch, std::size_t& bytes, const float* in, float* out) {
        return cub::DeviceReduce::Sum(scratch, bytes, in, out, n, stream);
      });
}

range_call cub_scan(int n, cudaStream_t stream) {
  return with_scratch_for_ranges(
      [=](void* scratch, std::size_t& bytes, const float* in, float* out) {
        return cub::DeviceScan::InclusiveSum(scratch, bytes, in, out, n, stream);
      });
}

peer_call cub_sort(const std::uint32_t* in, std::uint32_t* out, int n) {
  return with_scratch([=](void* scratch, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, in, out, n);
  });
}

peer_call cub_row_sums(const float* in, float* out, int rows, int cols) {
  const auto starts =
      thrust::make_transform_iterator(thrust::counting_iterator(0), row_start{cols});
  return with_scratch([=](void* scratch, std::size_t& bytes) {
    return cub::DeviceSegmentedReduce::Sum(scratch, bytes, in, out, rows, starts, starts + 1);
  });
}

peer_call thrust_axpy(float alpha, const float* x, float* y, gs::index_t n) {
  return [=] { thrust::transform(thrust::cuda::par_nosync, x, x + n, y, y, scale_and_add{alpha}); };
}

peer_call thrust_sum(const float* in, float* total, int n) {
  return [=] { *total = thrust::reduce(thrust::device, in, in + n); };
}

}  // namespace bench
