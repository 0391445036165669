// A GEMM on the tensor cores, from start to end: plan, repack what cannot be loaded, and multiply.
#pragma once

#include <gridstride/linalg/detail/problem.cuh>
#include <gridstride/linalg/detail/tensor_core/kernels.cuh>
#include <gridstride/linalg/detail/tensor_core/repack.cuh>
#include <gridstride/runtime/detail/allocation.hpp>

#include <cstddef>
#include <string>
#include <utility>

namespace gridstride::detail {
namespace GRIDSTRIDE_DETAIL_PER_TU {

/// For a `Problem` whose output is row-major.
template <class Tile, class Problem>
class tensor_core_gemm {
  using left = tensor_operand<decltype(Problem::a)>;
  using right = tensor_operand<decltype(std::declval<Problem>().b.transposed())>;

 public:
  tensor_core_gemm(const Problem& p, bool may_split)
      : p_(p), a_(p.a), b_(p.b.transposed()), kernel_(p.c, p.k(), may_split ? p.k() : 1) {}

  [[nodiscard]] bool exists() const { return kernel_.exists(); }
  [[nodiscard]] bool splits() const { return kernel_.splits(); }
  [[nodiscard]] bool repacks() const { return a_.scratch_bytes() + b_.scratch_bytes() != 0; }
  [[nodiscard]] std::string name() const { return kernel_.name() + (repacks() ? "_repacked" : ""); }

  [[nodiscard]] std::size_t scratch_bytes() const {
    return a_.scratch_bytes() + b_.scratch_bytes() + kernel_.scratch_bytes();
  }

  void run(void* scratch, const exec& on) const {
    scratch_cursor next(scratch);
    const auto a = a_.loadable(next.take(a_.scratch_bytes()), on);
    const auto b = b_.loadable(next.take(b_.scratch_bytes()), on);
    kernel_.run(p_.with_operands(a, b.transposed()), next.take(kernel_.scratch_bytes()), on);
  }

 private:
  const Problem& p_;
  left a_;
  right b_;
  tensor_kernel<Tile, repacked_problem<Problem, left, right>> kernel_;
};

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
