#include "operations.hpp"

#include "support/data.hpp"

#include <gridstride/gridstride.cuh>

#include <cuda_fp8.h>

#include <algorithm>

namespace test {
namespace {

constexpr index_t size = workbench::size;

template <class T>
void append(std::vector<double>& all, const std::vector<T>& part) {
  for (const T& value : part) all.push_back(gs::detail::convert<double>(value));
}

struct difference {
  __device__ float operator()(float a, float b) const { return a - b; }
  template <int Rank>
  __device__ float operator()(gs::neighbors<float, Rank> at) const {
    if constexpr (Rank == 1) return at(reach) - at(-reach);
    else if constexpr (Rank == 2) return at(reach, 0) - at(0, -reach);
    else return at(reach, 0, 0) - at(-reach, reach, -reach);
  }

  int reach = 1;
};

struct far_corner {
  __device__ __half operator()(gs::neighbors<__half, 3> at) const { return at(2, -2, 2); }
};

struct user_sum {
  __device__ float operator()(float a, float b) const { return a + b; }
};

struct square_of {
  __device__ float operator()(float x, index_t /*row*/, index_t /*col*/) const { return x * x; }
};

struct less_total {
  __device__ float operator()(float x, float total, index_t /*row*/, index_t /*col*/) const {
    return x - total;
  }
};

struct number_each {
  __device__ void operator()(index_t i) const { out[i] = static_cast<float>(i); }
  float* out;
};

struct scale_and_shift {
  __device__ float operator()(float x, float scale, float shift) const { return x * scale + shift; }
};

struct scattered_key {
  __device__ index_t operator()(index_t i) const { return i * 37 % 301; }
};

/// The values and the indices of top-k, side by side in `w.out`.
void select_rows(workbench& w, index_t rows, index_t cols, index_t k, const gs::exec& on) {
  gs::top_k_rows(gs::row_major(w.x, rows, cols), gs::row_major(w.out, rows, k),
                 gs::row_major(reinterpret_cast<int*>(w.out.data() + rows * k), rows, k), on);
}

/// The kernels for a k that overflows shared memory, on less than they would otherwise need.
void select_in_global_memory(workbench& w, const gs::exec& on) {
  using namespace gs::detail;
  const gs::extents shape{1, 2100};
  run_large_top_k<key_order<float, true>>(
      "top_k", as_read_only(gs::row_major(w.x, 1, 2200)),
      top_k_output<float>{
          packed_tensor(w.out.data(), shape),
          index_matrix(packed_tensor(reinterpret_cast<int*>(w.out.data() + 2100), shape))},
      on);
}

constexpr int large_shared_bytes = 60 << 10;

__global__ void reverse_in_shared(gs::span<const float> in, gs::span<float> out) {
  auto* const shared = gs::dynamic_shared<float>();
  for (const index_t i : gs::block_stride(in.size())) shared[i] = in[i];
  __syncthreads();
  for (const index_t i : gs::block_stride(in.size())) out[i] = shared[in.size() - 1 - i];
}

/// `c = a b + c`, so that a product which runs twice is wrong.
template <class Tile = gs::default_tile, class T, class Out,
          class Precision = gs::precision::ieee_t>
void multiply(const gs::device_buffer<T>& in, gs::device_buffer<Out>& out, gs::extents<3> mnk,
              const gs::exec& on, Precision precision = {}) {
  gs::gemm<Tile>(gs::row_major(in, mnk[0], mnk[2]), gs::row_major(in, mnk[2], mnk[1]),
                 gs::row_major(out, mnk[0], mnk[1]), {.beta = 1, .precision = precision}, on);
}

struct sum_less_column {
  __device__ float operator()(float sum, index_t /*row*/, index_t col) const {
    return sum - static_cast<float>(col);
  }
};

template <class Tile, class T>
void fold_product(const gs::device_buffer<T>& in, workbench& w, gs::extents<3> mnk,
                  const gs::exec& on) {
  gs::gemm_reduce_rows<Tile>(gs::row_major(in, mnk[0], mnk[2]), gs::col_major(in, mnk[2], mnk[1]),
                             part(w.out, mnk[0]), 0, sum_less_column{}, gs::maximum{}, on);
}

void multiply_block_scaled(workbench& w, const gs::exec& on) {
  gs::device_buffer<__nv_fp8_e4m3> narrow(16 * 256, gs::uninitialized, on);
  gs::copy(part(w.x, narrow.size()), narrow, on);
  const auto a = gs::row_major(narrow, 16, 256);
  gs::gemm<gs::tile<64, 64, 128>>(gs::block_scaled(a, gs::row_major(w.y, 16, 2), {1, 128}),
                                  a.transposed(), gs::row_major(w.out, 16, 16), on);
}

/// A triangle of ones, so that the solution is the differences of the rows.
void solve_for_differences(workbench& w, const gs::exec& on) {
  const gs::device_buffer<float> ones(70 * 70, 1, on);
  gs::solve_triangular(gs::row_major(ones, 70, 70), gs::row_major(w.out, 70, 9),
                       gs::triangle::upper, on);
}

/// A buffer that fails to change must be as it was.
template <class Change>
void change_buffer(workbench& w, const gs::exec& on, Change change) {
  gs::device_buffer<float> buffer(w.host, on);
  try {
    change(buffer);
  } catch (const gs::error&) {
    if (buffer.to_host() != w.host) throw std::logic_error("a failure changed the buffer");
    throw;
  }
  append(w.returned, buffer.to_host());
}

}  // namespace

workbench::workbench()
    : x(random_data(1).integers<float>(size)),
      y(random_data(2).integers<float>(size)),
      halves(random_data(3).integers<__half>(size)),
      doubles(random_data(4).integers<double>(4096)),
      offsets(std::vector<int>{0, 0, 5, 9000, 9001, size}),
      pinned(random_data(5).integers<float>(2000)),
      host(random_data(6).integers<float>(2000)),
      relay(2000),
      out(size),
      wide_out(1024),
      found(8) {
  reset();
}

void workbench::reset() {
  out.copy_from(random_data(7).integers<float>(size));
  wide_out.copy_from(std::vector<double>(1024, 1));
  found.copy_from(std::vector<gs::indexed<float>>(8));
  std::fill(relay.begin(), relay.end(), 0);
  returned.clear();
}

std::vector<double> workbench::inputs() const {
  std::vector<double> all = doubles.to_host();
  for (const auto& floats : {x.to_host(), y.to_host(), gs::to_host(pinned), host})
    append(all, floats);
  append(all, halves.to_host());
  append(all, offsets.to_host());
  return all;
}

std::vector<double> workbench::outputs() const {
  std::vector<double> all = wide_out.to_host();
  append(all, out.to_host());
  for (const auto& one : found.to_host())
    all.push_back(one.value + 10.0 * static_cast<double>(one.index));
  append(all, returned);
  return all;
}

std::vector<double> quiet_outputs(const operation& op, workbench& w) {
  w.reset();
  const std::vector<double> before = w.outputs();
  op.run(w, {});
  std::vector<double> after = w.outputs();
  REQUIRE_FALSE((after == before));
  w.reset();
  return after;
}

std::vector<operation> own_operations() {
  using gs::col_major;
  using gs::row_major;
  using gs::tile;
  constexpr static gs::plus plus;
  return {
    OPERATION("fill", enqueues, gs::fill(part(w.out, 2000), 9, on)),
        OPERATION("copy", enqueues, gs::copy(part(w.halves, 2000), part(w.out, 2000), on)),
        OPERATION("swap_ranges", enqueues,
                  gs::swap_ranges(part(w.out, 99), part(w.out, 99, 99), on)),
        OPERATION("transform", enqueues,
                  gs::transform(row_major(w.x, 40, 70), col_major(w.y, 40, 70),
                                row_major(w.out, 40, 70), difference{}, on)),
        OPERATION("copy of a block", enqueues,
                  gs::copy(row_major(w.halves, 30, 61, 63), row_major(w.out, 30, 61, 65), on)),
        OPERATION("for_each_index", enqueues,
                  gs::for_each_index(999, number_each{w.out.data()}, on)),
        OPERATION("axpy", enqueues, gs::axpy(2, part(w.x, 2000), part(w.out, 2000), on)),
        OPERATION("launch", enqueues,
                  gs::launch(reverse_in_shared,
                             gs::occupancy_config(reverse_in_shared, 1, large_shared_bytes, on),
                             part(w.x, large_shared_bytes / 4), w.out)),
        OPERATION("cooperative launch", enqueues,
                  gs::launch(reverse_in_shared,
                             {.block = 64, .shared_bytes = 256, .stream = on, .cooperative = true},
                             part(w.x, 64), w.out)),

        OPERATION("sum", waits, w.returned.push_back(gs::sum(w.x, on))),
        OPERATION("min_value", waits, w.returned.push_back(gs::min_value(part(w.x, 99), on))),
        OPERATION("max_value", waits, w.returned.push_back(gs::max_value(part(w.x, 99), on))),
        OPERATION("argmin", waits, w.returned.push_back(gs::argmin(part(w.x, 99), on).value)),
        OPERATION("norm2", waits, w.returned.push_back(gs::norm2(part(w.x, 99), on))),
        OPERATION("small sum_into", enqueues, gs::sum_into(part(w.x, 99), w.out.data(), on)),
        OPERATION("reduce_into", enqueues,
                  gs::reduce_into(w.x, w.out.data(), 0.5F, user_sum{}, on)),
        OPERATION("dot_into", enqueues, gs::dot_into(w.x, w.y, w.out.data(), on)),
        OPERATION("argmax_into", enqueues, gs::argmax_into(w.x, w.found.data(), on)),
        OPERATION("short reduce_rows", enqueues,
                  gs::reduce_rows(row_major(w.x, 300, 3), part(w.out, 300), 0, plus, on)),
        OPERATION("reduce_rows", enqueues,
                  gs::reduce_rows(row_major(w.x, 20, 300), part(w.out, 20), 0, plus, on)),
        OPERATION("long reduce_rows", enqueues,
                  gs::reduce_rows(row_major(w.x, 1, size), part(w.out, 1), 0, plus, on)),
        OPERATION("reduce_cols", enqueues,
                  gs::reduce_cols(row_major(w.x, 500, 33), part(w.out, 33), 0, plus, on)),
        OPERATION("argmin_rows", enqueues, gs::argmin_rows(row_major(w.x, 8, 70), w.found, on)),
        OPERATION("reduce_segments", enqueues,
                  gs::reduce_segments(w.x, w.offsets, part(w.out, 5), 0, plus, on)),

        OPERATION("small inclusive_scan", enqueues,
                  gs::inclusive_scan(part(w.x, 99), part(w.out, 99), plus, on)),
        OPERATION("exclusive_scan", enqueues, gs::exclusive_scan(w.x, w.out, 1, plus, on)),
        OPERATION(
            "inclusive_scan_rows", enqueues,
            gs::inclusive_scan_rows(row_major(w.x, 90, 99), row_major(w.out, 90, 99), plus, on)),
        OPERATION(
            "long inclusive_scan_rows", enqueues,
            gs::inclusive_scan_rows(row_major(w.x, 2, 5000), row_major(w.out, 2, 5000), plus, on)),
        OPERATION(
            "short inclusive_scan_cols", enqueues,
            gs::inclusive_scan_cols(row_major(w.x, 5, 300), row_major(w.out, 5, 300), plus, on)),
        OPERATION(
            "narrow inclusive_scan_cols", enqueues,
            gs::inclusive_scan_cols(row_major(w.x, 6000, 3), row_major(w.out, 6000, 3), plus, on)),
        OPERATION(
            "low inclusive_scan_cols", enqueues,
            gs::inclusive_scan_cols(row_major(w.x, 40, 300), row_major(w.out, 40, 300), plus, on)),
        OPERATION(
            "inclusive_scan_cols", enqueues,
            gs::inclusive_scan_cols(row_major(w.x, 250, 70), row_major(w.out, 250, 70), plus, on)),

        OPERATION("transform_rows", enqueues,
                  gs::transform_rows(col_major(w.x, 70, 33), row_major(w.out, 70, 33), square_of{},
                                     plus, less_total{}, on)),
        OPERATION("softmax_rows", enqueues,
                  gs::softmax_rows(row_major(w.x, 20, 301), row_major(w.out, 20, 301), on)),
        OPERATION("log_softmax_rows", enqueues,
                  gs::log_softmax_rows(row_major(w.x, 1, size), row_major(w.out, 1, size), on)),
        OPERATION("layer_norm_rows", enqueues,
                  gs::layer_norm_rows(row_major(w.x, 3, 2001), part(w.y, 2001), part(w.x, 2001),
                                      row_major(w.out, 3, 2001), 1e-5, on)),
        OPERATION("rms_norm_rows", enqueues,
                  gs::rms_norm_rows(row_major(w.halves, 200, 21), part(w.y, 21),
                                    row_major(w.out, 200, 21), 1e-5, on)),

        OPERATION("short top_k_rows", enqueues, select_rows(w, 20, 9, 3, on)),
        OPERATION("top_k_rows", enqueues, select_rows(w, 2, 1100, 140, on)),
        OPERATION("top_k", enqueues,
                  gs::top_k(w.x, part(w.out, 5), gs::strided(&w.found.data()->index, 5, 2), on)),
        OPERATION("top_k of a large k", enqueues, select_in_global_memory(w, on)),
        OPERATION("gather_rows", enqueues,
                  gs::gather_rows(row_major(w.x, 9, 70), w.offsets, row_major(w.out, 6, 70), on)),
        OPERATION(
            "sum_rows_by_key", enqueues,
            gs::sum_rows_by_key(row_major(w.x, 600, 4), gs::computed<int>(600, scattered_key{}),
                                row_major(w.out, 300, 4), on)),
        OPERATION("transform with broadcasts", enqueues,
                  gs::transform(row_major(w.x, 9, 70), gs::broadcast_rows(part(w.y, 70), 9),
                                gs::broadcast_cols(part(w.y, 9), 70), row_major(w.out, 9, 70),
                                scale_and_shift{}, on)),
        OPERATION("fill of a batch", enqueues,
                  gs::fill(gs::batched(row_major(w.out, 3, 40, 41), 4, 130), 9, on)),
        OPERATION("sum_into of a block", enqueues,
                  gs::sum_into(row_major(w.x, 90, 99, 101), w.out.data(), on)),

        OPERATION("transpose", enqueues,
                  gs::transpose(row_major(w.x, 70, 130), row_major(w.out, 130, 70), on)),
        OPERATION("skinny transpose", enqueues,
                  gs::transpose(row_major(w.x, 3000, 3), row_major(w.out, 3, 3000), on)),
        OPERATION("transpose of halves", enqueues,
                  gs::transpose(row_major(w.halves, 128, 128),
                                row_major(reinterpret_cast<__half*>(w.out.data()), 128, 128), on)),
        OPERATION("transpose_in_place", enqueues,
                  gs::transpose_in_place(row_major(w.out, 70, 70), on)),
        OPERATION("permute", enqueues,
                  gs::permute(w.x, w.out, gs::extents{6, 10, 15, 20}, {0, 3, 1, 2}, on)),
        OPERATION("stencil", enqueues,
                  gs::stencil<1>(row_major(w.x, 40, 70), row_major(w.out, 40, 70),
                                 gs::boundary::wrap, difference{}, on)),
        OPERATION("stencil in three dimensions", enqueues,
                  gs::stencil<1>(part(w.x, 7 * 9 * 35), part(w.out, 7 * 9 * 35),
                                 gs::extents{7, 9, 35}, gs::boundary::mirror, difference{}, on)),
        OPERATION("stencil of halves", enqueues,
                  gs::stencil<2>(part(w.halves, 7 * 9 * 35),
                                 gs::span(reinterpret_cast<__half*>(w.out.data()), 7 * 9 * 35),
                                 gs::extents{7, 9, 35}, gs::boundary::wrap, far_corner{}, on)),
        OPERATION("wide stencil", enqueues,
                  gs::stencil<9000>(part(w.x, 500), part(w.out, 500), gs::extents{500},
                                    gs::boundary::wrap, difference{8999}, on)),

        OPERATION(
            "gemv", enqueues,
            gs::gemv(col_major(w.x, 70, 33), part(w.y, 33), part(w.out, 70), {.beta = 1}, on)),
        OPERATION("long gemv", enqueues,
                  gs::gemv(row_major(w.x, 1, size), w.y, part(w.out, 1), {.beta = 1}, on)),
        OPERATION("float gemm", enqueues, multiply(w.x, w.out, {70, 33, 20}, on)),
        OPERATION("tiled float gemm", enqueues, multiply(w.x, w.out, {70, 40, 200}, on)),
        OPERATION("deep float gemm", enqueues, multiply(w.x, w.out, {5, 6, 2051}, on)),
        OPERATION("split gemm", enqueues,
                  multiply<tile<64, 64, 32>>(w.x, w.out, {9, 10, 257}, on, gs::precision::split)),
        OPERATION("half gemm", enqueues, multiply(w.halves, w.out, {16, 24, 264}, on)),
        OPERATION("tiled half gemm", enqueues, multiply(w.halves, w.out, {40, 48, 264}, on)),
        OPERATION("unaligned half gemm", enqueues, multiply(w.halves, w.out, {37, 39, 71}, on)),
        OPERATION("repacked half gemm", enqueues,
                  multiply<tile<64, 64, 32>>(w.halves, w.out, {17, 19, 71}, on)),
        OPERATION("deep half gemm", enqueues, multiply(w.halves, w.out, {8, 8, 2048}, on)),
        OPERATION("double gemm", enqueues,
                  multiply<tile<64, 64, 16>>(w.doubles, w.wide_out, {16, 24, 40}, on)),
        OPERATION("float gemm_reduce_rows", enqueues,
                  fold_product<tile<32, 64, 8>>(w.x, w, {33, 150, 9}, on)),
        OPERATION("half gemm_reduce_rows", enqueues,
                  fold_product<tile<64, 64, 16>>(w.halves, w, {20, 150, 72}, on)),
        OPERATION("block-scaled gemm", enqueues, multiply_block_scaled(w, on)),
        OPERATION("grouped_gemm", enqueues,
                  gs::grouped_gemm<tile<32, 32, 8>>(
                      row_major(w.x, 50, 9), gs::batched(row_major(w.y, 9, 7), 5, 63),
                      row_major(w.out, 50, 7), w.offsets, {.beta = 1}, on)),
        OPERATION("min_plus gemm", enqueues,
                  gs::gemm<tile<32, 32, 8>>(row_major(w.x, 33, 20), col_major(w.y, 20, 9),
                                            row_major(w.out, 33, 9), gs::min_plus{}, on)),
        OPERATION("solve_triangular", enqueues, solve_for_differences(w, on)),

        OPERATION("zeroed buffer", enqueues,
                  gs::copy(gs::device_buffer<float>(99, on), part(w.out, 99), on)),
        OPERATION("filled buffer", enqueues,
                  gs::copy(gs::device_buffer<float>(3000, 1.1F, on), part(w.out, 3000), on)),
        OPERATION("clone", waits, change_buffer(w, on, [](auto& b) { b = b.clone(); })),
        OPERATION("resize", waits, change_buffer(w, on, [](auto& b) { b.resize(2500); })),
        OPERATION("copy_from", waits, gs::device_buffer<float> b(2000, on); b.copy_from(w.host);
                  gs::copy(b, part(w.out, 2000), on)),
        OPERATION("copy_to", waits, std::vector<float> h(size); w.x.copy_to(h, on);
                  append(w.returned, h)),
        OPERATION("strided to_host", waits,
                  append(w.returned, gs::to_host(gs::strided(w.x.data(), 99, 3), on))),
        OPERATION(
            "copy_async", enqueues,
            gs::copy_async(row_major(w.pinned, 40, 30, 50), row_major(w.out, 40, 30, 31), on)),
        OPERATION("copy_async on the host", enqueues,
                  gs::copy_async(row_major(w.pinned, 40, 30, 50), row_major(w.relay, 40, 30), on);
                  gs::copy_async(w.relay, part(w.out, 2000), on)),
        OPERATION("copy_async of a temporary", enqueues,
                  const gs::device_buffer<float> b(99, 9, on);
                  gs::copy_async(row_major(b, 9, 11), row_major(w.out, 9, 11, 12), on)),
        OPERATION("copy_sync", waits, gs::copy_sync(w.host, part(w.out, 2000), on)),
        OPERATION("pin", waits, const auto guard = gs::pin(w.host);
                  gs::copy_async(w.host, part(w.out, 2000), on)),
        OPERATION("pinned_buffer", waits,
                  gs::copy(gs::pinned_buffer(w.host), part(w.out, 2000), on)),
        OPERATION("managed_buffer", waits, const gs::managed_buffer b(w.host); b.prefetch(on);
                  gs::copy(b, part(w.out, 2000), on)),
        OPERATION("stream and event", waits, const gs::stream side; gs::event start; gs::event stop;
                  start.record(on); side.wait(start); gs::sum_into(w.x, w.out.data(), side);
                  stop.record(side); gs::elapsed_ms(start, stop)),
        OPERATION("trim_pool", waits,
                  gs::copy(gs::device_buffer<float>(99, on), part(w.out, 99), on);
                  gs::trim_pool()),
  };
}

const std::vector<operation>& operations() {
  static const std::vector<operation> all = [] {
    std::vector<operation> joined = own_operations();
    for (const operation& op : cub_operations()) joined.push_back(op);
    return joined;
  }();
  return all;
}

}  // namespace test
