// half_gemm [KERNEL]: checks one product on a Hopper GPU, and that its kernel's name starts so.
#include <gridstride/gridstride.cuh>

#include <cuda_fp16.h>

#include <cstdio>
#include <string>
#include <vector>

namespace gs = gridstride;

int main(int argc, char** argv) try {
  constexpr int skipped = 77;
  if (gs::detail::device_attribute(cudaDevAttrComputeCapabilityMajor) != 9) return skipped;

  constexpr std::size_t n = 256;
  const auto value = [](std::size_t i) { return static_cast<float>(i * i % 7 % 3) - 1; };
  std::vector<__half> values(n * n);
  for (std::size_t i = 0; i < n * n; ++i) values[i] = __float2half(value(i));
  const gs::device_buffer in(values);
  gs::device_buffer<__half> out(n * n);
  const auto a = gs::row_major(in, n, n);
  const auto c = gs::row_major(out, n, n);
  gs::gemm(a, a, c);

  const std::vector<__half> got = out.to_host();
  int wrong = 0;
  for (std::size_t i = 0; i < n * n; ++i) {
    float sum = 0;
    for (std::size_t k = 0; k < n; ++k) sum += value(i / n * n + k) * value(k * n + i % n);
    wrong += __half2float(got[i]) != sum ? 1 : 0;
  }
  const std::string kernel = gs::gemm_kernel_name(a, a, c);
  std::printf("%s: %d wrong\n", kernel.c_str(), wrong);
  return wrong == 0 && (argc < 2 || kernel.starts_with(argv[1])) ? 0 : 1;
} catch (const gs::error& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
