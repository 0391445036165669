// Built twice; see objects.hpp.
#include "objects.hpp"

#include <gridstride/algorithm/reduce.cuh>
#include <gridstride/runtime/detail/workspace.hpp>
#include <gridstride/runtime/device_buffer.hpp>

#ifndef GRIDSTRIDE_EMULATE
#include <gridstride/linalg/gemm.cuh>

#include <cuda_fp16.h>

#include <future>
#endif

namespace gs = gridstride;

namespace {

float mean_of(float value) {
  constexpr int n = gs::emulated ? 1 << 15 : 1 << 22;
  const gs::device_buffer<float> values(n, value, cudaStream_t{});
  return gs::sum(values) / n;
}

const void* workspace_address() {
  const void* const address = gs::detail::workspace(4, 0, gs::exec()).counters();

  // The driver can hang if a thread ends while its own stream has an allocation pending.
  gs::check(cudaStreamSynchronize(gs::exec().stream()));
  return address;
}

#ifdef GRIDSTRIDE_EMULATE
constexpr std::nullptr_t multiply = nullptr;  // the emulator has only one architecture
#else
std::string multiply(bool on_new_thread) {
  constexpr int n = 2048;
  using shape = gs::tile<128, 128, 64>;  // one tile, to compile quickly
  const gs::device_buffer<__half> in(n * n, __float2half(1));
  gs::device_buffer<float> out(n * n);
  const auto a = gs::row_major(in, n, n);
  const auto c = gs::row_major(out, n, n);
  const std::string kernel = gs::gemm_kernel_name<shape>(a, a, c);
  gs::gemm<shape>(a, a, c);
  if (on_new_thread) {  // with every cache warm, so that no other call gives it a context
    gs::check(cudaDeviceSynchronize());
    std::async(std::launch::async, [&] { gs::gemm<shape>(a, a, c, {.beta = 1}); }).get();
  }
  return out.to_host() == std::vector<float>(n * n, on_new_thread ? 2 * n : n) ? kernel : "";
}
#endif

}  // namespace

mixed_object ENTRY_POINT() {
  float (*const sum)(gs::span<const float>&, const gs::exec&) = gs::sum;
  return {reinterpret_cast<void (*)()>(sum),
          [] { return gs::exec(); },
          [](const gs::exec& on) { return on.stream(); },
          workspace_address,
          mean_of,
          multiply};
}
