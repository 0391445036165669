// Products of 16-bit floats. Shapes are M, N, K.
#include "cublas_lt.hpp"
#include "product.cuh"

namespace bench {
namespace {

timing worst_of(const std::vector<shape>& shapes) {
  std::vector<timing> all(shapes.size());
  std::transform(shapes.begin(), shapes.end(), all.begin(), multiply<bf16>);
  return worst(all);
}

/// Twenty calls in a graph, so that the host's time does not count.
timing replayed(shape s) {
  constexpr int calls = 20;
  product<bf16> p(s);
  const gs::stream stream;
  gs::device_buffer<std::byte> workspace(cublas_workspace_bytes);
  check(cublasSetStream(p.handle(), stream));
  check(cublasSetWorkspace(p.handle(), workspace.data(), workspace.size_bytes()));
  const timing whole =
      p.measure(captured([&] { gs::gemm(p.a(), p.b(), p.c(), stream); }, calls, stream),
                captured([&] { p.peer(); }, calls, stream));
  return {
      whole.ours / calls, whole.peer / calls,
      gs::detail::message(s.m, "x", s.n, "x", s.k, " ", gs::gemm_kernel_name(p.a(), p.b(), p.c()))};
}

timing layouts() {
  using enum gs::layout;
  return worst({multiply<bf16, bf16, row_major, row_major>(cube(4096)),
                multiply<bf16, bf16, row_major, col_major>(cube(4096)),
                multiply<bf16, bf16, col_major, row_major>(cube(4096)),
                multiply<bf16, bf16, col_major, col_major>(cube(4096))});
}

/// The tanh form, as in the peer.
__device__ float gelu(float x) {
  const float u = x * (0.7978846F + 0.0356774F * x * x);
#if CUDART_VERSION >= 12080
  const float t = __tanhf(u);
#else
  const float t = tanhf(u);
#endif
  return fmaf(0.5F * x, t, 0.5F * x);
}

timing bias_gelu() {
  constexpr int side = 4096;
  product<bf16> p(cube(side));
  const auto biases = random_reals<bf16>(side, 3);
  const bf16* const bias = biases.data();
  const gs::epilogue last([=] __device__(float v, gs::index_t /*row*/, gs::index_t col) {
    return gelu(v + __bfloat162float(bias[col]));
  });
  fused_bias_gelu peer(side, bias);
  return p.measure([&] { gs::gemm(p.a(), p.b(), p.c(), last); },
                   [&] { peer(p.a().first().data(), p.b().first().data(), p.c().first().data()); });
}

timing batch_invariant() {
  product<bf16> p(cube(4096));
  return p.measure([&] { gs::gemm(p.a(), p.b(), p.c(), {.batch_invariant = true}); });
}

timing portable() {
  product<bf16> p(cube(4096));
  return p.measure([&] {
    portable_subject().run(
        {p.sizes(), p.a().first().data(), p.b().first().data(), p.c().first().data()}, nullptr);
  });
}

}  // namespace

std::vector<test_case> gemm_16_bit_cases() {
  return {{"bf16_large", [] { return worst_of({cube(4096), cube(8192)}); }},
          {"bf16_medium", [] { return worst({replayed(cube(1024)), replayed(cube(2048))}); }},
          {"bf16_layouts", layouts},
          {"f16_large", [] { return multiply<__half>(cube(4096)); }},
          {"bf16_odd", [] { return multiply<bf16>({4095, 4097, 4093}); }},
          {"bf16_skinny",
           [] {
             return worst_of(
                 {{8192, 128, 8192}, {16, 8192, 8192}, {128, 128, 262144}, {16384, 16384, 64}});
           }},
          {"bf16_batched", [] { return multiply<bf16>({512, 512, 512, 256}); }},
          {"bf16_bias_gelu", bias_gelu},
          {"bf16_portable", portable},
          {"batch_invariant", batch_invariant},
          // No tuning has looked at these.
          {"bf16_untuned", [] {
             return worst_of({{3000, 5000, 7000},
                              {512, 14336, 4096},
                              {12288, 768, 3072},
                              {1000, 1000, 50257},
                              {200, 328, 1096, 48}});
           }}};
}

}  // namespace bench
