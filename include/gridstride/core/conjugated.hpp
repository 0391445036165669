// Marks an operand of a product as conjugated.
#pragma once

#include <gridstride/core/batched.hpp>

namespace gridstride {

/// The complex conjugate of a matrix or a batch, for `gemm` and `gemv`. Nothing moves.
template <matrix_or_batch M>
class conjugated_view {
 public:
  using value_type = typename M::value_type;

  __host__ __device__ constexpr explicit conjugated_view(M base) : base_(base) {}

  [[nodiscard]] __host__ __device__ constexpr M base() const { return base_; }
  [[nodiscard]] __host__ __device__ constexpr index_t rows() const { return base_.rows(); }
  [[nodiscard]] __host__ __device__ constexpr index_t cols() const { return base_.cols(); }
  [[nodiscard]] __host__ __device__ constexpr extents<2> shape() const { return base_.shape(); }

  [[nodiscard]] __host__ __device__ constexpr auto transposed() const {
    return conjugated_view<decltype(base_.transposed())>(base_.transposed());
  }

 private:
  M base_;
};

/// The conjugate of `m`, which for real numbers is `m` itself.
template <matrix_or_batch M>
__host__ __device__ constexpr auto conjugated(M m) {
  if constexpr (detail::complex_number<typename M::value_type>) return conjugated_view<M>(m);
  else return m;
}

template <matrix_or_batch M>
__host__ __device__ constexpr M conjugated(conjugated_view<M> m) {
  return m.base();
}

namespace detail {

template <class M>
inline constexpr bool is_conjugated = false;
template <class M>
inline constexpr bool is_conjugated<conjugated_view<M>> = true;

template <class M>
constexpr auto unconjugated(const M& m) {
  if constexpr (is_conjugated<M>) return m.base();
  else return m;
}

}  // namespace detail
}  // namespace gridstride
