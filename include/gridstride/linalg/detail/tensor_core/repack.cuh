// Repacks an operand that the tensor-core kernels cannot load as it is.
#pragma once

#include <gridstride/algorithm/copy.cuh>
#include <gridstride/algorithm/detail/transpose/kernel.cuh>
#include <gridstride/device/detail/operand_layout.cuh>
#include <gridstride/device/grid_stride.cuh>
#include <gridstride/runtime/launch.cuh>

#include <cstddef>

namespace gridstride::detail {

struct repack_tuning {
  static constexpr int threads = 256;

  // Rows of this many bytes are padded to whole cache lines, which load faster; shorter ones would
  // grow too much.
  static constexpr index_t long_row_bytes = 1024;
};

/// Whether every row starts on a chunk, and TMA can express the strides.
template <class T>
bool is_loadable(row_major_batch<const T> m) {
  const auto fits_tma = [](index_t stride) {
    return stride % per_chunk<T> == 0 && bytes_of<T>(stride) >> 40 == 0;
  };
  return arch::is_aligned(m.first().data(), chunk_bytes) && fits_tma(m.first().ld()) &&
         (m.count() == 1 || fits_tma(m.stride()));
}

/// The leading dimension of a copy whose rows have `cols` elements.
template <class T>
index_t loadable_ld(index_t cols) {
  const bool is_long = cols >= repack_tuning::long_row_bytes / index_t{sizeof(T)};
  return round_up(cols, is_long ? per_line<T> : per_chunk<T>);
}

namespace GRIDSTRIDE_DETAIL_PER_TU {

/// Gathers each chunk of `out` from single elements, and zeroes the end of a row's last.
template <class T>
__global__ void __launch_bounds__(repack_tuning::threads)
    repack_kernel(row_major_batch<const T> in, row_major_batch<T> out, extents<3> chunks) {
  begin_kernel();
  for (const auto [batch, r, chunk] : grid_stride(chunks)) {
    const index_t c = chunk * per_chunk<T>;
    const T* const from = &in[batch](r, c);
    const auto count = static_cast<int>(lesser(in.cols() - c, per_chunk<T>));
    arch::word<sizeof(T)> elements[per_chunk<T>]{};
    GRIDSTRIDE_UNROLL
    for (int i = 0; i < per_chunk<T>; ++i) {
      if (i < count) arch::load<arch::space::global, sizeof(T)>(&elements[i], from + i);
    }
    arch::store<arch::space::global, chunk_bytes>(&out[batch](r, c), elements);
  }
}

/// A, or the transpose of B, so that its rows run along K.
template <class Batch>
class tensor_operand {
  using T = typename Batch::value_type;
  static constexpr bool transposes = !Batch::is_row_major && !loads_either_way<T>;

 public:
  using view = std::conditional_t<transposes, row_major_batch<const T>, Batch>;

  explicit tensor_operand(const Batch& given) : given_(given) {}

  /// The scratch that `loadable` needs, which may be none.
  [[nodiscard]] std::size_t scratch_bytes() const {
    if (!transposes && is_loadable(as_stored(given_))) return 0;
    return round_up(bytes_of<T>(distinct() * rows() * ld()), allocation_alignment);
  }

  /// The operand in a form that can be loaded, once the work on `on` so far is done.
  view loadable(void* scratch, const exec& on) const {
    if constexpr (!transposes) {
      if (scratch_bytes() == 0) return given_;
    }
    const auto in = batched(as_stored(given_.first()), distinct(), given_.stride());
    const auto out = batched(row_major(static_cast<T*>(scratch), rows(), cols(), ld()), distinct(),
                             rows() * ld());
    if constexpr (transposes) {
      run_transposing<default_tile>("gemm", in, out, identity{}, on);
    } else {
      const extents chunks{distinct(), rows(), ceil_div(cols(), per_chunk<T>)};
      enqueue("gemm", repack_kernel<T>, ceil_div(chunks.size(), repack_tuning::threads),
              repack_tuning::threads, 0, on, in, out, chunks);
    }
    return {{out.first().data(), given_.rows(), given_.cols(), ld()},
            given_.count(),
            distinct() == 1 ? 0 : out.stride()};
  }

 private:
  // The shape of the copy, as it is stored.
  [[nodiscard]] index_t distinct() const { return given_.stride() == 0 ? 1 : given_.count(); }
  [[nodiscard]] index_t rows() const { return view::is_row_major ? given_.rows() : given_.cols(); }
  [[nodiscard]] index_t cols() const { return view::is_row_major ? given_.cols() : given_.rows(); }
  [[nodiscard]] index_t ld() const { return loadable_ld<T>(cols()); }

  Batch given_;
};

}  // namespace GRIDSTRIDE_DETAIL_PER_TU
}  // namespace gridstride::detail
