// GEMM on the CUDA cores for an output too small to fill the GPU: blocks take pieces of K.
#pragma once

#include <gridstride/device/block_gemm.cuh>
#include <gridstride/device/grid_stride.cuh>
#include <gridstride/linalg/detail/problem.cuh>
#include <gridstride/linalg/detail/split_k.cuh>
#include <gridstride/runtime/launch.cuh>

#include <cstddef>
#include <string>

namespace gridstride::detail {

struct deep_tuning {
  static constexpr int side = 64;
  static constexpr int depth = 16;
  static constexpr int blocks_per_sm = 4;

  // A shorter sum would not repay the second kernel, nor a shorter piece its own stores.
  static constexpr index_t least_k = 1024;
  static constexpr index_t least_piece = 128;
};

/// Finishes element `i` of the output, counting along its rows.
template <class Problem>
struct gemm_finisher {
  using accumulator = typename Problem::accumulator;

  struct one_sum {
    template <class Visit>
    __device__ void for_each(Visit visit) {
      visit(value, row, col);
    }

    accumulator value;
    index_t row;
    index_t col;
  };

  __device__ void operator()(const accumulator& sum, index_t i) const {
    one_sum sums{sum, i / p.n() % p.m(), i % p.n()};
    p.write(sums, i / p.n() / p.m());
  }

  Problem p;
};

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// A block takes one of `tiles` in one piece, and `out` has a row of sums for each piece.
template <class Tiling, class Algebra, class A, class B, class Acc>
__global__ void __launch_bounds__(Tiling::threads, 2)
    gemm_pieces_kernel(const A a, const B b, const row_major_view<Acc> out, const index_t length,
                       const extents<3> tiles) {
  const index_t first = blockIdx.y * length;
  const index_t k = lesser(length, a.cols() - first);
  begin_kernel();
  const auto [batch, row, col] = this_block(tiles);
  const product_tile<Acc, Tiling> product(
      a[batch].block(0, first, a.rows(), k), b[batch].block(first, 0, k, b.cols()), Algebra{},
      row * deep_tuning::side, col * deep_tuning::side, thread_x(), dynamic_shared<Acc>());
  const index_t first_row = batch * a.rows();  // clang 14 cannot capture `batch`
  product.template drain<true>([&](auto& sums) {
    sums.for_each([&](const Acc& sum, index_t r, index_t c) {
      out(blockIdx.y, (first_row + r) * b.cols() + c) = sum;
    });
  });
}

template <class Problem>
class deep_gemm {
  using accumulator = typename Problem::accumulator;
  using tiling =
      gemm_tiling<accumulator, tile<deep_tuning::side, deep_tuning::side, deep_tuning::depth>>;

 public:
  explicit deep_gemm(const Problem& p)
      : p_(p),
        tiles_{p.batches(), ceil_div(p.m(), deep_tuning::side),
               ceil_div(p.n(), deep_tuning::side)} {
    if (p.c.empty() || p.k() < deep_tuning::least_k) return;
    const index_t sms = device_attribute(cudaDevAttrMultiProcessorCount);
    if (tiles_.size() > sms) return;
    const index_t wanted = deep_tuning::blocks_per_sm * sms / tiles_.size();
    length_ =
        round_up(greater(ceil_div(p.k(), wanted), deep_tuning::least_piece), deep_tuning::depth);
    pieces_ = ceil_div(p.k(), length_);
  }

  [[nodiscard]] bool splits() const { return pieces_ > 1; }
  [[nodiscard]] std::size_t scratch_bytes() const {
    return bytes_of<accumulator>(pieces_ * outputs());
  }

  [[nodiscard]] std::string name() const {
    return message("cuda_cores_", deep_tuning::side, "x", deep_tuning::side, "x",
                   deep_tuning::depth, "_split", pieces_);
  }

  void run(void* scratch, const exec& on) const {
    const auto sums = row_major(static_cast<accumulator*>(scratch), pieces_, outputs());
    const dim3 grid(static_cast<unsigned>(tiles_.size()), static_cast<unsigned>(pieces_));
    checked_launch("gemm", {},
                   gemm_pieces_kernel<tiling, decltype(p_.algebra), decltype(p_.a), decltype(p_.b),
                                      accumulator>,
                   {grid, tiling::threads, tiling::shared_bytes, on.stream()}, p_.a, p_.b, sums,
                   length_, tiles_);
    join_pieces("gemm", sums, gemm_finisher<Problem>{p_}, on);
  }

 private:
  [[nodiscard]] index_t outputs() const { return p_.batches() * p_.m() * p_.n(); }

  const Problem& p_;
  extents<3> tiles_;
  index_t length_ = 0;
  index_t pieces_ = 1;
};

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
