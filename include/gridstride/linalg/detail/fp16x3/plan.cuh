// A GEMM in `precision::split`, from start to end. Only the device learns whether the halves hold
// the operands well enough, so both products are enqueued, and one of them returns at once.
#pragma once

#include <gridstride/linalg/detail/fp16x3/operand.cuh>
#include <gridstride/linalg/detail/problem.cuh>
#include <gridstride/linalg/detail/simt/kernel.cuh>
#include <gridstride/linalg/detail/tensor_core/kernels.cuh>
#include <gridstride/runtime/detail/allocation.hpp>

#include <cstddef>
#include <string>
#include <utility>

namespace gridstride::detail {

/// A float product for the CUDA cores. If it has a `loss`, it is wanted only where that is too
/// great.
template <class Problem>
struct standby_problem : Problem {
  [[nodiscard]] __device__ bool is_called_off() const {
    return loss.units != nullptr && !loss.is_too_great();
  }

  halves_loss loss{};
};

/// Whether halves are as accurate as the CUDA cores. In a short sum the truncation shows.
template <class Problem>
bool suits_halves(const Problem& p) {
  return p.k() >= 256 && p.k() <= 1 << 28;
}

/// Whether they are faster. A thin or small product takes longer to split than to multiply.
template <class Problem>
bool repays_halves(const Problem& p) {
  return lesser(p.m(), p.n()) >= 128 && !fits(p.batches() * p.m() * p.n(), p.k(), 1, 1 << 29);
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// For a `Problem` whose output is row-major.
template <class Tile, class Problem>
class halved_gemm {
  using left = halves_operand<decltype(Problem::a)>;
  using right = halves_operand<decltype(std::declval<Problem>().b.transposed())>;
  using halved = halved_problem<repacked_problem<Problem, left, right>>;

 public:
  halved_gemm(const Problem& p, bool may_split)
      : p_(p),
        a_(p.a),
        b_(p.b.transposed()),
        kernel_(p.c, a_.depth(), may_split ? most_splits(p) : 1) {}

  [[nodiscard]] bool exists() const { return kernel_.exists(); }
  [[nodiscard]] bool splits() const { return kernel_.splits(); }
  [[nodiscard]] std::string name() const { return kernel_.name() + "_fp16x3"; }

  [[nodiscard]] std::size_t scratch_bytes() const {
    return zeroed_bytes() + a_.halves_bytes() + b_.halves_bytes() + kernel_.scratch_bytes();
  }

  void run(void* scratch, const exec& on) const {
    check_in(cudaMemsetAsync(scratch, 0, zeroed_bytes(), on.stream()), "gemm");
    scratch_cursor next(scratch);
    const halves_loss loss{static_cast<unsigned long long*>(next.take(allocation_alignment)),
                           static_cast<unsigned long long>(halves_loss::budget_for(p_.k()))};
    const halves_scales rows = a_.scales_at(next.take(a_.scale_bytes()));
    const halves_scales cols = b_.scales_at(next.take(b_.scale_bytes()));
    const auto a = a_.split(rows, loss, next.take(a_.halves_bytes()), on);
    const auto b = b_.split(cols, loss, next.take(b_.halves_bytes()), on);
    kernel_.run({p_.with_operands(a, b.transposed()), rows, cols, loss},
                next.take(kernel_.scratch_bytes()), on);

    offer_cuda_cores<default_tile>(standby_problem<Problem>{p_, loss}, run_if_scratch{on});
  }

 private:
  /// The partial sums stay within half the size of the operands.
  static index_t most_splits(const Problem& p) {
    const index_t rows = p.a.stride() == 0 ? p.m() / p.batches() : p.m();
    const index_t cols = p.b.stride() == 0 ? p.n() / p.batches() : p.n();
    return (rows + cols) * p.k() / (2 * p.m() * p.n());
  }

  [[nodiscard]] std::size_t zeroed_bytes() const {
    return allocation_alignment + a_.scale_bytes() + b_.scale_bytes();
  }

  const Problem& p_;
  left a_;
  right b_;
  tensor_kernel<Tile, halved> kernel_;
};

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
