// Makes a `subject`. Each file that does so compiles the kernels of one type.
#pragma once

#include "subject.hpp"

#include <gridstride/linalg/gemm.cuh>

namespace bench {
namespace {  // NOLINT(misc-anonymous-namespace-in-header): each file has its own kernels

template <class T, gridstride::layout B, class Precision = gridstride::precision::ieee_t>
struct subject_of {
  static Precision precision() {
    if constexpr (std::is_default_constructible_v<Precision>) return {};
    else return Precision(0);
  }

  /// Calls `use(a, b, c, options)`.
  template <class Use>
  static auto with_views(const operands& x, Use use) {
    const auto [m, n, k, count] = x.sizes;
    const auto batch = [count = count](auto first) {
      return gridstride::batched(first, count, first.size());
    };
    return use(batch(gridstride::row_major(static_cast<const T*>(x.a), m, k)),
               batch(gridstride::matrix_view<const T, B>(
                   static_cast<const T*>(x.b), k, n, B == gridstride::layout::row_major ? n : k)),
               batch(gridstride::row_major(static_cast<T*>(x.c), m, n)),
               gridstride::gemm_options<Precision>{.precision = precision()});
  }

  static auto dispatcher(const operands& x) {
    return with_views(x, [](const auto&... call) {
      return gridstride::detail::dispatcher_for<gridstride::default_tile, Precision>(
          gridstride::detail::checked_problem("gemm", call..., gridstride::detail::no_function{}),
          false);
    });
  }

  static subject make(const char* label, cudaDataType type, cublasComputeType_t compute) {
    return {label,
            type,
            compute,
            sizeof(T),
            B == gridstride::layout::col_major,
            [](const operands& x, cudaStream_t stream) {
              with_views(x, [&](const auto&... call) { gridstride::gemm(call..., stream); });
            },
            [](const operands& x) {
              return with_views(
                  x, [](const auto&... call) { return gridstride::gemm_kernel_name(call...); });
            },
            [](const operands& x) { return dispatcher(x).candidates(); },
            [](const operands& x, const gridstride::detail::gemm_choice& choice,
               cudaStream_t stream) { dispatcher(x).run(choice, stream); }};
  }
};

}  // namespace
}  // namespace bench
