// Copies of the operands in scratch, in a form that the tensor-core kernels can load.
#pragma once

#include <gridstride/core/batched.hpp>
#include <gridstride/device/detail/operand_layout.cuh>
#include <gridstride/linalg/detail/candidate.hpp>
#include <gridstride/runtime/detail/allocation.hpp>
#include <gridstride/runtime/detail/enqueue.cuh>

#include <cstddef>

namespace gridstride::detail {

struct operand_staging_tuning {
  static constexpr int threads = 256;

  // Rows of this many bytes are padded to whole cache lines, which load faster; shorter ones would
  // grow too much.
  static constexpr index_t long_row_bytes = 1024;
};

/// The matrices of a batch as they are stored, and a repeated one only once.
template <class T, layout L>
row_major_batch<T> distinct_matrices(batched_view<T, L> m) {
  return {as_stored(m.first()), m.stride() == 0 ? 1 : m.count(), m.stride()};
}

/// The shape of a copy of A, or of the transpose of B: `count` matrices of `extent` by `k`.
template <class T, bool KMajor>
class staged_operand {
 public:
  using view = batched_view<const T, KMajor ? layout::row_major : layout::col_major>;

  staged_operand(index_t count, bool is_repeated, index_t extent, index_t k)
      : count_(count),
        distinct_(is_repeated ? 1 : count),
        rows_(KMajor ? extent : k),
        cols_(KMajor ? k : extent),
        ld_(round_up(cols_, cols_ >= operand_staging_tuning::long_row_bytes / index_t{sizeof(T)}
                                ? per_swizzle_row<T>
                                : per_vector<T>)) {}

  [[nodiscard]] index_t distinct() const { return distinct_; }
  [[nodiscard]] std::size_t bytes() const {
    return round_up(bytes_of<T>(distinct_ * rows_ * ld_), allocation_alignment);
  }

  [[nodiscard]] gemm_request::operand describe() const {
    const std::size_t bits = bytes_of<T>(ld_) | cache_line_bytes;
    return {KMajor, distinct_ == 1, ld_ == cols_, static_cast<int>(bits & -bits)};
  }

  /// For the kernel that writes it.
  [[nodiscard]] row_major_batch<T> stored_at(void* memory) const {
    return {row_major(static_cast<T*>(memory), rows_, cols_, ld_), distinct_, rows_ * ld_};
  }

  /// For the kernel that multiplies it.
  [[nodiscard]] view view_at(const void* memory) const {
    return {{static_cast<const T*>(memory), KMajor ? rows_ : cols_, KMajor ? cols_ : rows_, ld_},
            count_,
            distinct_ == 1 ? 0 : rows_ * ld_};
  }

 private:
  index_t count_;
  index_t distinct_;
  index_t rows_;  // as it is stored
  index_t cols_;
  index_t ld_;
};

/// Charges the candidates from `first` on for staging. Its scratch comes before their own.
inline void count_staging(candidate_list& out, std::size_t first, const char* name, int launches,
                          double moved_bytes, std::size_t scratch_bytes) {
  for (std::size_t i = first; i < out.size(); ++i) {
    out[i].config.staging = name;
    out[i].scratch_bytes += scratch_bytes;
    out[i].terms[cost_term::staging_launches] = launches;
    out[i].terms[cost_term::staging_bytes] = moved_bytes;
  }
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

template <class PassA, class PassB>
__global__ void __launch_bounds__(operand_staging_tuning::threads)
    staging_kernel(const PassA a, const PassB b) {
  if (blockIdx.x < a.blocks) a(blockIdx.x);
  else b(blockIdx.x - a.blocks);
}

/// Makes a pass over each operand in one launch. A pass has `blocks` and `operator()(block)`, which
/// calls `begin_kernel` once it has found its place.
template <class PassA, class PassB>
void stage_both(const PassA& a, const PassB& b, const exec& on) {
  if (a.blocks + b.blocks == 0) return;
  enqueue_all("gemm", staging_kernel<PassA, PassB>, a.blocks + b.blocks,
              operand_staging_tuning::threads, 0, on, a, b);
}

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
