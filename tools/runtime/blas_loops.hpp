// The arithmetic behind the cuBLAS calls. Every type is computed as double, and rounded once when
// it is stored, so a result is at least as accurate as cuBLAS's own.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <library_types.h>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace gridstride::detail::emulator::blas {

/// Zero for a type that is not supported.
inline std::ptrdiff_t size_of(cudaDataType type) {
  switch (type) {
    case CUDA_R_8I: return 1;
    case CUDA_R_16F:
    case CUDA_R_16BF: return 2;
    case CUDA_R_32I:
    case CUDA_R_32F: return 4;
    case CUDA_R_64F: return 8;
    default: return 0;
  }
}

inline double load(cudaDataType type, const void* address) {
  switch (type) {
    case CUDA_R_8I: return *static_cast<const std::int8_t*>(address);
    case CUDA_R_32I: return *static_cast<const std::int32_t*>(address);
    case CUDA_R_16F: return __half2float(*static_cast<const __half*>(address));
    case CUDA_R_16BF: return __bfloat162float(*static_cast<const __nv_bfloat16*>(address));
    case CUDA_R_32F: return *static_cast<const float*>(address);
    default: return *static_cast<const double*>(address);
  }
}

/// An integer wraps. No result has the type CUDA_R_8I.
inline void store(cudaDataType type, void* address, double value) {
  switch (type) {
    case CUDA_R_32I:
      *static_cast<std::int32_t*>(address) =
          static_cast<std::int32_t>(static_cast<__int128_t>(value));
      break;
    case CUDA_R_16F: *static_cast<__half*>(address) = __double2half(value); break;
    case CUDA_R_16BF: *static_cast<__nv_bfloat16*>(address) = __double2bfloat16(value); break;
    case CUDA_R_32F: *static_cast<float*>(address) = static_cast<float>(value); break;
    default: *static_cast<double*>(address) = value;
  }
}

/// A strided view. A vector is one column.
struct matrix {
  [[nodiscard]] void* at(std::ptrdiff_t row, std::ptrdiff_t column) const {
    return data + (row * row_stride + column * column_stride) * size_of(type);
  }
  [[nodiscard]] double get(int row, int column = 0) const { return load(type, at(row, column)); }
  void set(int row, int column, double value) const { store(type, at(row, column), value); }

  [[nodiscard]] matrix transposed() const {
    return {data, type, columns, rows, column_stride, row_stride};
  }

  std::byte* data;
  cudaDataType type;
  int rows;
  int columns;
  std::ptrdiff_t row_stride;  // in elements
  std::ptrdiff_t column_stride;
};

/// The rows of `a`, one after another.
inline std::vector<double> packed_rows(const matrix& a) {
  std::vector<double> packed;
  packed.reserve(static_cast<std::size_t>(a.rows) * static_cast<std::size_t>(a.columns));
  for (int i = 0; i < a.rows; ++i) {
    for (int j = 0; j < a.columns; ++j) packed.push_back(a.get(i, j));
  }
  return packed;
}

/// Four partial sums, so that an addition need not wait for the one before it.
inline double dot(const double* x, const double* y, std::ptrdiff_t count) {
  double sums[4]{};
  std::ptrdiff_t i = 0;
  for (; i + 4 <= count; i += 4) {
    sums[0] += x[i] * y[i];
    sums[1] += x[i + 1] * y[i + 1];
    sums[2] += x[i + 2] * y[i + 2];
    sums[3] += x[i + 3] * y[i + 3];
  }
  for (; i < count; ++i) sums[0] += x[i] * y[i];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/// c = alpha a b + beta c. An operand whose factor is zero is not read.
inline void multiply(double alpha, const matrix& a, const matrix& b, double beta, const matrix& c) {
  const std::ptrdiff_t k = alpha != 0 ? a.columns : 0;
  const std::vector<double> rows = k != 0 ? packed_rows(a) : std::vector<double>();
  const std::vector<double> columns = k != 0 ? packed_rows(b.transposed()) : std::vector<double>();
  for (int j = 0; j < c.columns; ++j) {
    for (int i = 0; i < c.rows; ++i) {
      const double product = alpha * dot(rows.data() + i * k, columns.data() + j * k, k);
      c.set(i, j, beta != 0 ? product + beta * c.get(i, j) : product);
    }
  }
}

}  // namespace gridstride::detail::emulator::blas
