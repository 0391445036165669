// The products as PyTorch operators, on PyTorch's current stream and its caching allocator.
// run.py builds and checks this file.
#include <ATen/core/Tensor.h>
#include <ATen/dlpack.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

#include "products.cuh"

#include <cstddef>
#include <cstdint>
#include <vector>

namespace gs = gridstride;

namespace {

/// Scratch memory from PyTorch's caching allocator, whose blocks are ordered on a stream and
/// aligned to 512 bytes. Under `torch.cuda.graph` they come from the graph's own pool.
struct caching_allocator final : gs::memory_resource {
  void* allocate(std::size_t bytes, std::size_t /*alignment*/, cudaStream_t stream) override {
    try {
      return c10::cuda::CUDACachingAllocator::raw_alloc_with_stream(bytes, stream);
    } catch (const c10::OutOfMemoryError& failure) {
      // On this exception `gemm` falls back to a kernel that needs no scratch.
      throw gs::out_of_memory(failure.what_without_backtrace());
    }
  }

  void deallocate(void* pointer, std::size_t /*bytes*/, std::size_t /*alignment*/,
                  cudaStream_t /*stream*/) noexcept override {
    c10::cuda::CUDACachingAllocator::raw_delete(pointer);
  }
};

gs::exec current_exec() {
  static caching_allocator scratch;
  return {c10::cuda::getCurrentCUDAStream(), scratch};
}

DLDataTypeCode kind_of(at::ScalarType type) {
  if (type == at::kBFloat16) return kDLBfloat;
  if (at::isFloatingType(type)) return kDLFloat;
  if (at::isComplexType(type)) return kDLComplex;
  return at::isSignedType(type) ? kDLInt : kDLUInt;
}

/// Valid while `t` is. <ATen/DLConvertor.h> can do this too, but brings in every ATen operator.
DLTensor borrow(const at::Tensor& t) {
  DLTensor tensor{};
  tensor.data = t.data_ptr();
  tensor.device.device_type = t.is_cuda() ? kDLCUDA : kDLCPU;
  tensor.device.device_id = t.is_cuda() ? t.device().index() : 0;
  tensor.ndim = static_cast<std::int32_t>(t.dim());
  tensor.dtype.code = static_cast<std::uint8_t>(kind_of(t.scalar_type()));
  tensor.dtype.bits = static_cast<std::uint8_t>(8 * t.element_size());
  tensor.dtype.lanes = 1;
  tensor.shape = const_cast<std::int64_t*>(t.sizes().data());
  tensor.strides = const_cast<std::int64_t*>(t.strides().data());
  return tensor;
}

// These check only what the output's shape and device depend on. The library checks the rest, and
// its exceptions reach Python as RuntimeError.

at::Tensor linear_gelu(const at::Tensor& x, const at::Tensor& weight, const at::Tensor& bias) {
  TORCH_CHECK(x.is_cuda(), "linear_gelu: x must be on a CUDA device");
  TORCH_CHECK(x.dim() >= 2 && weight.dim() == 2, "linear_gelu: x and weight must be matrices");
  const c10::cuda::CUDAGuard device(x.device());
  std::vector<std::int64_t> shape = x.sizes().vec();
  shape.back() = weight.size(0);
  at::Tensor y = x.new_empty(shape);
  products::linear_gelu(borrow(x), borrow(weight), borrow(bias), borrow(y), current_exec());
  return y;
}

at::Tensor min_plus(const at::Tensor& a, const at::Tensor& b) {
  TORCH_CHECK(a.is_cuda(), "min_plus: a must be on a CUDA device");
  TORCH_CHECK(a.dim() == 2 && b.dim() == 2, "min_plus: a and b must be matrices");
  const c10::cuda::CUDAGuard device(a.device());
  at::Tensor c = a.new_empty({a.size(0), b.size(1)});
  products::min_plus(borrow(a), borrow(b), borrow(c), current_exec());
  return c;
}

}  // namespace

TORCH_LIBRARY(gridstride_example, library) {
  library.def("linear_gelu(Tensor x, Tensor weight, Tensor bias) -> Tensor");
  library.def("min_plus(Tensor a, Tensor b) -> Tensor");
}

TORCH_LIBRARY_IMPL(gridstride_example, CUDA, library) {
  library.impl("linear_gelu", &linear_gelu);
  library.impl("min_plus", &min_plus);
}
