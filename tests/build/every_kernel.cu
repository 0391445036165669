// One use of every kernel and device function. CI compiles this for each architecture, and fails on
// a warning or a register spill.
#include <gridstride/gridstride.cuh>

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda/std/complex>

namespace gs = gridstride;

struct keep_last {
  __device__ float operator()(float /*a*/, float b) const { return b; }
};

__global__ void device_functions(gs::row_major_view<float> m) {
  __shared__ gs::shared_tile<float, 32, 32> t;
  gs::load_tile(t, m, 0, 0, 0);
  const float v = gs::warp_exclusive_scan(gs::warp_reduce(t(0, 0), gs::plus{}), 0, gs::plus{});
  t(1, 1) = gs::block_exclusive_scan(
      gs::block_inclusive_scan(gs::block_reduce(v, gs::maximum{}), gs::plus{}), 0, gs::plus{});
  gs::store_tile(t, m, 0, 0);
  gs::block_gemm<gs::tile<64, 64, 8>>(
      m, m, 0, 0, [&](float sum, gs::index_t r, gs::index_t c) { m(r, c) = sum; });
}

__global__ void blocks_together(float* sums) {
  __shared__ float mine;
  mine = gs::cluster_reduce(sums[threadIdx.x], gs::plus{});
  gs::grid_sync();
  sums[blockIdx.x] = *gs::map_shared_rank(&mine, gs::cluster_size() - 1 - gs::cluster_rank());
  gs::cluster_sync();
}

void launch_together(float* sums) {
  gs::launch_config config{.block = 128, .cluster = 2, .cooperative = true};
  config.grid = gs::max_resident_blocks(blocks_together, config);
  gs::launch(blocks_together, config, sums);
}

using left_tile = gs::operand_tile<__nv_bfloat16, 64, 64>;

__global__ void tiles(const __grid_constant__ gs::tile_source<left_tile> source,
                      gs::row_major_view<std::int8_t> bytes, gs::row_major_view<float> m) {
  using ring = gs::pipeline<2, left_tile>;
  gs::register_tile<float, 64, 64, 128> acc;
  gs::for_each_stage<128>(
      *gs::dynamic_shared<ring>(), 9,
      [&](int k) -> ring::origins { return {source.at(0, 64 * k)}; },
      [&](int /*k*/, const left_tile& t) {
        gs::mma(acc, t.transposed(), t);
        gs::mma(acc, gs::register_tile<__nv_bfloat16, 64, 64, 128>(acc), t.transposed());
      });

  __shared__ gs::operand_tile<float, 64, 64> floats;
  gs::load_tile<128>(floats, m, 0, 0);
  gs::register_tile<float, 64, 64, 128> twice;
  gs::mma(twice, acc, floats.transposed());
  gs::store_tile(twice, m, 0, 0);

  __shared__ gs::operand_tile<std::int8_t, 64, 128> small;
  gs::load_tile<128>(small, bytes, 0, 0);
  gs::register_tile<std::int32_t, 64, 64, 128> sums;
  gs::mma(sums, small, small.transposed());
  gs::store_tile(sums, bytes, 0, 0);
}

__global__ void vectors_and_groups(gs::span<const __half> in, gs::span<__nv_bfloat16> out) {
  const gs::vec<__half, 8> x = gs::load<8>(in, 8 * threadIdx.x);
  gs::vec<float, 8> y{};
  y[0] = gs::warp_reduce<4>(__half2float(x[0]), gs::plus{});
  y[1] = gs::warp_inclusive_scan<8>(__half2float(x[3]), keep_last{});
  y[2] = gs::warp_exclusive_scan<16>(__half2float(x[6]), 0, gs::maximum{});
  gs::store(out, 8 * threadIdx.x, y);
}

void row_operations(gs::row_major_view<__nv_bfloat16> a, gs::row_major_view<float> b,
                    gs::row_major_view<double> wide) {
  gs::softmax_rows(a, a);
  gs::log_softmax_rows(wide, wide);
  gs::layer_norm_rows(b, b.row(0), b.row(1), b, 0);
  gs::rms_norm_rows(a, b.row(0), a, 0);
  gs::transform_rows(
      b.transposed(), b.transposed(),
      [] __device__(float x, gs::index_t, gs::index_t) { return x; }, keep_last{},
      [] __device__(float x, float last, gs::index_t, gs::index_t) { return x - last; });
}

void ranges(gs::span<float> x, gs::span<float> y, gs::indexed<float>* place) {
  gs::fill(x, 1);
  gs::swap_ranges(x, y);
  gs::axpy(2, x, y);
  gs::for_each_index(x.size(), [=] __device__(gs::index_t i) { x[i] = 0; });
  gs::sum_into(x, y.data());
  gs::reduce_into(x, y.data(), 0, keep_last{});
  gs::norm2_into(x, y.data());
  gs::argmax_into(x, place);
}

struct large_element {
  char bytes[300];
};

void matrices(gs::row_major_view<float> a, gs::col_major_view<float> b,
              gs::span<gs::indexed<float>> places, gs::row_major_view<large_element> large,
              gs::row_major_view<double> wide) {
  gs::copy(a, a);
  gs::transpose(a, a);
  gs::transpose(gs::batched(a, 2, 0), gs::batched(b, 2, 0));
  gs::transpose(large, large);
  gs::argmin_rows(a, places);
  gs::gemm(a, a, a);
  gs::gemm(b, b, b);
  gs::gemm(wide, wide, wide);
  gs::solve_triangular(b, b, gs::triangle::lower);
  gs::solve_triangular(wide, wide, gs::triangle::upper);
}

void scans_and_stencils(gs::span<float> x, gs::span<double> wide, gs::span<int> offsets,
                        gs::row_major_view<float> a, gs::row_major_view<std::uint8_t> bytes) {
  gs::inclusive_scan(x, x, gs::plus{});
  gs::exclusive_scan(wide, wide, 0, gs::plus{});
  gs::inclusive_scan_cols(a, a, gs::plus{});
  gs::reduce_segments(x, offsets, x, 0, gs::plus{});
  gs::reduce_rows(a, x, 0, gs::plus{});
  gs::reduce_cols(a, x, 0, keep_last{});
  gs::transpose(bytes, bytes);
  gs::transpose_in_place(a);
  gs::permute(x, x, gs::extents{2, 3, 4}, {2, 0, 1});
  gs::stencil<1>(x, x, gs::extents{2, 3, 4}, gs::boundary::wrap,
                 [] __device__(gs::neighbors<float, 3> at) {
                   return at(1, 0, 0) + at(-1, 0, 0) + at(0, 1, 1) - at(0, 0, 0);
                 });
  gs::stencil<1>(bytes, bytes, gs::boundary::clamp,
                 [] __device__(gs::neighbors<std::uint8_t, 2> at) { return at(1, 0) + at(0, -1); });
  const gs::span volume(bytes.data(), 24);
  gs::stencil<2>(
      volume, volume, gs::extents{2, 3, 4}, gs::boundary::mirror,
      [] __device__(gs::neighbors<std::uint8_t, 3> at) { return at(2, 0, 1) + at(0, -2, 0); });
  gs::stencil<2>(
      a, a.transposed(), gs::boundary::constant(0),
      [] __device__(gs::neighbors<float, 2> at, gs::index_t, gs::index_t) { return at(2, -2); });
}

void selection(gs::row_major_view<float> a, gs::row_major_view<int> indices, gs::span<double> wide,
               gs::span<int> keys, gs::row_major_view<__nv_bfloat16> narrow) {
  gs::top_k_rows(a, a, indices);
  gs::top_k(wide, wide, keys, gs::smallest);
  gs::gather_rows(narrow, keys, narrow);
  gs::sum_rows_by_key(narrow, keys, a);
  gs::transform(a, gs::broadcast_rows(a.row(0), 2), gs::broadcast_cols(a.row(0), 2), a,
                [] __device__(float x, float scale, float shift) { return x * scale + shift; });
  gs::copy(gs::batched(a, 2, 0), gs::batched(narrow, 2, 0));
  gs::sum_into(a, a.data());
}

void tensor_cores(gs::row_major_view<__nv_bfloat16> a, gs::col_major_view<__half> b,
                  gs::row_major_view<float> c, gs::row_major_view<std::int8_t> bytes,
                  gs::row_major_view<std::int32_t> sums) {
  gs::gemm(a, a, a);
  gs::gemm(b, b, c, gs::epilogue([=] __device__(float v, gs::index_t row, gs::index_t col) {
             return tanhf(v) + c(row, col);
           }));
  gs::gemm(c, c, c, {.precision = gs::precision::tf32});
  gs::gemm(c, c, c, {.precision = gs::precision::split});
  gs::gemm(bytes, bytes, sums);
}

struct keep_sum {
  __device__ float operator()(float sum, gs::index_t /*row*/, gs::index_t /*col*/) const {
    return sum;
  }
};

void other_products(gs::row_major_view<__nv_bfloat16> m, gs::row_major_view<__nv_fp8_e4m3> a,
                    gs::col_major_view<__nv_fp8_e5m2> b, gs::row_major_view<float> scales,
                    gs::span<int> offsets) {
  gs::gemm(a, b, m);
  gs::gemm(gs::block_scaled(a, scales, {1, 128}), b, m);
  gs::grouped_gemm<gs::tile<128, 256, 64>>(m, gs::batched(m, 2, 0), m, offsets);
  gs::gemm_reduce_rows(m, m.transposed(), scales.row(0), 0, keep_sum{}, gs::plus{});
}

void other_algebras(gs::row_major_view<cuda::std::complex<float>> z,
                    gs::col_major_view<cuda::std::complex<double>> wide,
                    gs::row_major_view<float> lengths, gs::row_major_view<int> hops) {
  gs::gemm(z, gs::conjugated(z), z);
  gs::gemm(gs::conjugated(wide).transposed(), wide, wide);
  // Only the kernels of the diagonal blocks, since a whole solve would compile two more GEMMs.
  gs::launch(gs::detail::substitution_kernel<cuda::std::complex<float>, gs::layout::row_major,
                                             gs::layout::row_major>,
             {}, z, z, gs::detail::triangular_form{});
  gs::launch(gs::detail::substitution_kernel<cuda::std::complex<double>, gs::layout::col_major,
                                             gs::layout::col_major>,
             {}, wide, wide, gs::detail::triangular_form{});
  gs::gemm(lengths, lengths, lengths, gs::min_plus{});
  gs::gemm(hops, hops, hops, {.accumulate = true}, gs::max_plus{});
  gs::gemv(lengths, lengths.col(0), lengths.row(0));
}
