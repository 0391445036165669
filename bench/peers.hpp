// The calls to CUB and Thrust. Each function sets one up, scratch included, and returns the call.
#pragma once

#include <gridstride/core/element.hpp>

#include <cstdint>
#include <functional>
#include <string>

namespace bench {

using peer_call = std::function<void()>;

std::string cub_version();

peer_call cub_sum(const float* in, float* out, int n);
peer_call cub_sum(const std::uint32_t* in, std::uint32_t* out, int n);
peer_call cub_argmax(const float* in, gridstride::indexed<float>* out, int n);

peer_call cub_scan(const float* in, float* out, int n);
peer_call cub_sort(const std::uint32_t* in, std::uint32_t* out, int n);
peer_call cub_row_sums(const float* in, float* out, int rows, int cols);

/// These take their input and output at each call.
using range_call = std::function<void(const float*, float*)>;
range_call cub_sum(int n, cudaStream_t stream);
range_call cub_scan(int n, cudaStream_t stream);

/// `y = alpha * x + y`, without waiting.
peer_call thrust_axpy(float alpha, const float* x, float* y, gridstride::index_t n);

/// `total` is on the host.
peer_call thrust_sum(const float* in, float* total, int n);

}  // namespace bench
