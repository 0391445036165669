// The cuBLAS calls that programs use as a reference for their own kernels. Each checks its
// arguments and submits a plain loop to the handle's stream.
#if __has_include(<cublas_v2.h>)  // a toolkit may be installed without cuBLAS

#include <gridstride/emulator/detail/copy.hpp>

#include <cublas_v2.h>

#include "blas_loops.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdlib>
#include <string>
#include <utility>

struct cublasContext {
  cudaStream_t stream = nullptr;
  cublasPointerMode_t pointer_mode = CUBLAS_POINTER_MODE_HOST;
  cublasMath_t math_mode = CUBLAS_DEFAULT_MATH;
};

namespace gridstride::detail::emulator::blas {
namespace {

/// Runs `body` as the cuBLAS call `name`. Its failure is not one that cudaGetLastError reports.
template <role Kind = role::ordinary, class Body>
cublasStatus_t serve_blas(const char* name, const Body& body) {
  const cudaError_t earlier = errors.last;
  const cudaError_t code = serve<Kind>(name, body);
  errors.last = earlier;
  switch (code) {
    case cudaSuccess: return CUBLAS_STATUS_SUCCESS;
    case cudaErrorInvalidValue:
    case cudaErrorInvalidPitchValue: return CUBLAS_STATUS_INVALID_VALUE;
    case cudaErrorNoDevice:
    case cudaErrorInvalidResourceHandle: return CUBLAS_STATUS_NOT_INITIALIZED;
    case cudaErrorMemoryAllocation: return CUBLAS_STATUS_ALLOC_FAILED;
    case cudaErrorNotSupported: return CUBLAS_STATUS_NOT_SUPPORTED;
    default: return CUBLAS_STATUS_EXECUTION_FAILED;
  }
}

cublasContext& context_of(cublasHandle_t handle) { return live(handle, "cuBLAS handle"); }

void require_at_least(const char* name, int value, int least) {
  if (value >= least) return;
  misuse(name + (" is " + std::to_string(value)) + ", but must be at least " +
         std::to_string(least));
}

/// An argument as the caller gave it: `step` is its leading dimension or its increment.
struct operand {
  const void* data;  // in a batch of pointers, their array
  cudaDataType type;
  int step;
};

std::byte* bytes_of(const void* data) {
  return const_cast<std::byte*>(static_cast<const std::byte*>(data));
}

/// The operand after `op`, which gives it `rows` and `columns`.
matrix matrix_of(const char* step_name, operand given, cublasOperation_t op, int rows,
                 int columns) {
  if (op == CUBLAS_OP_CONJG)
    misuse("the operation must be CUBLAS_OP_N, CUBLAS_OP_T or CUBLAS_OP_C");
  if (op != CUBLAS_OP_N) std::swap(rows, columns);
  require_at_least(step_name, given.step, std::max(rows, 1));
  const matrix stored{bytes_of(given.data), given.type, rows, columns, 1, given.step};
  return op == CUBLAS_OP_N ? stored : stored.transposed();
}

/// With a negative increment, a vector runs from its last element in memory to its first.
matrix vector_of(operand given, int count) {
  matrix vector{bytes_of(given.data), given.type, count, 1, given.step, 0};
  if (given.step < 0 && count > 0 && given.data != nullptr)
    vector.data = bytes_of(vector.at(1 - count, 0));
  return vector;
}

void require_on_device(const char* noun, const matrix& a) {
  if (a.rows <= 0 || a.columns <= 0) return;
  const std::ptrdiff_t last =
      (a.rows - 1) * std::abs(a.row_stride) + (a.columns - 1) * a.column_stride;
  const auto bytes = static_cast<size_t>(last + 1) * static_cast<size_t>(size_of(a.type));
  const void* const lowest = a.row_stride < 0 && a.data != nullptr ? a.at(a.rows - 1, 0) : a.data;
  require_usable(noun, lowest, bytes, {bytes}, side::device);
}

/// A scalar or a result is where the handle's pointer mode says.
void require_scalar(const char* noun, const cublasContext& context, const void* pointer,
                    cudaDataType type) {
  const auto bytes = static_cast<size_t>(size_of(type));
  require_usable(noun, pointer, bytes, {bytes},
                 context.pointer_mode == CUBLAS_POINTER_MODE_HOST ? side::host : side::device);
}

/// One on the host is read during the call, and one on the device when the work runs.
class scalar {
 public:
  scalar(const char* noun, const cublasContext& context, const void* pointer, cudaDataType type)
      : type_(type) {
    require_scalar(noun, context, pointer, type);
    if (context.pointer_mode == CUBLAS_POINTER_MODE_HOST) value_ = load(type, pointer);
    else on_device_ = pointer;
  }

  [[nodiscard]] double get() const {
    return on_device_ != nullptr ? load(type_, on_device_) : value_;
  }

 private:
  cudaDataType type_;
  const void* on_device_ = nullptr;
  double value_ = 0;
};

/// Copies between the host and the device. A vector is a matrix of one row.
cublasStatus_t transfer(const char* name, int rows, int columns, int element_bytes,
                        const void* from, int from_step, void* to, int to_step, cudaMemcpyKind kind,
                        cudaStream_t stream = nullptr) {
  return serve_blas(name, [&] {
    require_at_least("the size", std::min(rows, columns), 0);
    require_at_least("the size of an element", element_bytes, 1);
    require_at_least("a leading dimension or increment", std::min(from_step, to_step),
                     std::max(rows, 1));
    const auto bytes = [&](int count) {
      return static_cast<size_t>(count) * static_cast<size_t>(element_bytes);
    };
    copy(to, bytes(to_step), from, bytes(from_step), {bytes(rows), static_cast<size_t>(columns)},
         kind, stream);
  });
}

/// Sets each element of y to `combine(alpha, x, y)`.
cublasStatus_t update(const char* name, cublasHandle_t handle, int n, const void* alpha,
                      operand given_x, operand given_y, double (*combine)(double, double, double)) {
  return serve_blas(name, [&] {
    const cublasContext& context = context_of(handle);
    if (n <= 0) return;
    const scalar factor("scalar alpha", context, alpha, given_y.type);
    const matrix x = vector_of(given_x, n);
    const matrix y = vector_of(given_y, n);
    require_on_device("vector x", x);
    require_on_device("vector y", y);
    submit(context.stream, [=] {
      const double a = factor.get();
      for (int i = 0; i < n; ++i) y.set(i, 0, combine(a, x.get(i), y.get(i)));
    });
  });
}

double axpy(double alpha, double x, double y) { return alpha != 0 ? alpha * x + y : y; }
double scal(double alpha, double x, double /*y*/) { return alpha * x; }

cublasStatus_t copy_vector(const char* name, cublasHandle_t handle, int n, operand given_x,
                           operand given_y) {
  return serve_blas(name, [&] {
    const matrix x = vector_of(given_x, n);
    const matrix y = vector_of(given_y, n);
    require_on_device("vector x", x);
    require_on_device("vector y", y);
    submit(context_of(handle).stream, [=] {
      for (int i = 0; i < n; ++i) y.set(i, 0, x.get(i));
    });
  });
}

enum class reduction { dot, norm };

/// The sum is a long double, whose range holds the square of any double.
cublasStatus_t reduce(const char* name, cublasHandle_t handle, reduction kind, int n,
                      operand given_x, operand given_y, void* answer) {
  return serve_blas(name, [&] {
    const cublasContext& context = context_of(handle);
    const matrix x = vector_of(given_x, n);
    const matrix y = vector_of(given_y, n);
    require_on_device("vector x", x);
    require_on_device("vector y", y);
    require_scalar("result", context, answer, x.type);
    capture* const open = state_of(context.stream).capturing();
    if (open != nullptr && context.pointer_mode == CUBLAS_POINTER_MODE_HOST) invalidate(*open);
    submit(context.stream, [=] {
      long double sum = 0;
      for (int i = 0; i < n; ++i) sum += static_cast<long double>(x.get(i)) * y.get(i);
      store(x.type, answer, static_cast<double>(kind == reduction::norm ? std::sqrt(sum) : sum));
    });
    if (is_checked() && context.pointer_mode == CUBLAS_POINTER_MODE_HOST)
      observer::host_waits_for_stream(queue_of(context.stream));
  });
}

cublasStatus_t gemv(const char* name, cublasHandle_t handle, cublasOperation_t op, int m, int n,
                    const void* alpha, operand given_a, operand given_x, const void* beta,
                    operand given_y) {
  return serve_blas(name, [&] {
    const cublasContext& context = context_of(handle);
    require_at_least("m", m, 0);
    require_at_least("n", n, 0);
    if (given_x.step == 0 || given_y.step == 0) misuse("an increment is zero");
    if (op != CUBLAS_OP_N) std::swap(m, n);
    const matrix a = matrix_of("lda", given_a, op, m, n);
    if (m == 0 || n == 0) return;
    const matrix x = vector_of(given_x, n);
    const matrix y = vector_of(given_y, m);
    const scalar of_product("scalar alpha", context, alpha, a.type);
    const scalar of_y("scalar beta", context, beta, a.type);
    require_on_device("matrix A", a);
    require_on_device("vector x", x);
    require_on_device("vector y", y);
    submit(context.stream, [=] { multiply(of_product.get(), a, x, of_y.get(), y); });
  });
}

struct gemm_shape {
  cublasOperation_t op_a;
  cublasOperation_t op_b;
  int m;
  int n;
  int k;
};

/// How to find each product's matrices: by strides in elements, or in arrays of pointers.
struct batch {
  [[nodiscard]] matrix member(const char* noun, matrix first, long long stride, int index) const {
    if (has_pointers) {
      const size_t bytes = static_cast<size_t>(count) * sizeof(void*);
      require_usable("array of pointers", first.data, bytes, {bytes}, side::device);
      first.data = reinterpret_cast<std::byte* const*>(first.data)[index];
    } else if (first.data != nullptr) {
      first.data += index * stride * size_of(first.type);
    }
    require_on_device(noun, first);
    return first;
  }

  int count = 1;
  long long stride_a = 0;
  long long stride_b = 0;
  long long stride_c = 0;
  bool has_pointers = false;
};

batch of_pointers(int count) { return {.count = count, .has_pointers = true}; }

/// The type of alpha and beta. Complex types are refused, as is any combination that cuBLAS lacks.
cudaDataType scale_type(cublasComputeType_t compute, cudaDataType a, cudaDataType b,
                        cudaDataType c) {
  const auto only = [&](bool supported, cudaDataType scale) {
    if (supported && a == b) return scale;
    misuse("the emulator has no GEMM for the data types " + std::to_string(a) + ", " +
               std::to_string(b) + " and " + std::to_string(c) + " with the compute type " +
               std::to_string(compute),
           cudaErrorNotSupported);
  };
  const bool is_16_bit = a == CUDA_R_16F || a == CUDA_R_16BF;
  switch (compute) {
    case CUBLAS_COMPUTE_16F:
    case CUBLAS_COMPUTE_16F_PEDANTIC: return only(a == CUDA_R_16F && c == a, CUDA_R_16F);
    case CUBLAS_COMPUTE_32I:
    case CUBLAS_COMPUTE_32I_PEDANTIC: return only(a == CUDA_R_8I && c == CUDA_R_32I, CUDA_R_32I);
    case CUBLAS_COMPUTE_64F:
    case CUBLAS_COMPUTE_64F_PEDANTIC: return only(a == CUDA_R_64F && c == a, CUDA_R_64F);
    case CUBLAS_COMPUTE_32F:
    case CUBLAS_COMPUTE_32F_PEDANTIC:
    case CUBLAS_COMPUTE_32F_FAST_16F:
    case CUBLAS_COMPUTE_32F_FAST_16BF:
    case CUBLAS_COMPUTE_32F_FAST_TF32:
      return only(c == CUDA_R_32F ? is_16_bit || a == CUDA_R_8I || a == c : is_16_bit && a == c,
                  CUDA_R_32F);
    default: return only(false, CUDA_R_32F);
  }
}

cublasStatus_t gemm(const char* name, cublasHandle_t handle, gemm_shape shape, const void* alpha,
                    operand given_a, operand given_b, const void* beta, operand given_c,
                    cublasComputeType_t compute, batch all = {}) {
  return serve_blas(name, [&] {
    const cublasContext& context = context_of(handle);
    require_at_least("m", shape.m, 0);
    require_at_least("n", shape.n, 0);
    require_at_least("k", shape.k, 0);
    require_at_least("batchCount", all.count, 0);
    const cudaDataType scale = scale_type(compute, given_a.type, given_b.type, given_c.type);
    const matrix a = matrix_of("lda", given_a, shape.op_a, shape.m, shape.k);
    const matrix b = matrix_of("ldb", given_b, shape.op_b, shape.k, shape.n);
    const matrix c = matrix_of("ldc", given_c, CUBLAS_OP_N, shape.m, shape.n);
    if (shape.m == 0 || shape.n == 0) return;
    const scalar of_product("scalar alpha", context, alpha, scale);
    const scalar of_c("scalar beta", context, beta, scale);
    // The matrices are checked as the work runs, because earlier work may write their pointers.
    submit(context.stream, [=] {
      const double factor = of_product.get();
      for (int i = 0; i < all.count; ++i) {
        multiply(factor, factor != 0 ? all.member("matrix A", a, all.stride_a, i) : a,
                 factor != 0 ? all.member("matrix B", b, all.stride_b, i) : b, of_c.get(),
                 all.member("matrix C", c, all.stride_c, i));
      }
    });
  });
}

struct status_text {
  cublasStatus_t status;
  const char* name;
  const char* meaning;
};

status_text text_of(cublasStatus_t status) {
#define GRIDSTRIDE_DETAIL_STATUS(code, meaning) {code, #code, meaning}
  static constexpr status_text texts[] = {
      GRIDSTRIDE_DETAIL_STATUS(CUBLAS_STATUS_SUCCESS, "success"),
      GRIDSTRIDE_DETAIL_STATUS(CUBLAS_STATUS_NOT_INITIALIZED, "the handle or stream is not valid"),
      GRIDSTRIDE_DETAIL_STATUS(CUBLAS_STATUS_ALLOC_FAILED, "out of memory"),
      GRIDSTRIDE_DETAIL_STATUS(CUBLAS_STATUS_INVALID_VALUE, "an argument is not valid"),
      GRIDSTRIDE_DETAIL_STATUS(CUBLAS_STATUS_ARCH_MISMATCH, "the device lacks a feature"),
      GRIDSTRIDE_DETAIL_STATUS(CUBLAS_STATUS_MAPPING_ERROR, "device memory could not be reached"),
      GRIDSTRIDE_DETAIL_STATUS(CUBLAS_STATUS_EXECUTION_FAILED, "the work could not be run"),
      GRIDSTRIDE_DETAIL_STATUS(CUBLAS_STATUS_INTERNAL_ERROR, "an internal error"),
      GRIDSTRIDE_DETAIL_STATUS(CUBLAS_STATUS_NOT_SUPPORTED, "the operation is not supported"),
      GRIDSTRIDE_DETAIL_STATUS(CUBLAS_STATUS_LICENSE_ERROR, "the operation needs a licence")};
#undef GRIDSTRIDE_DETAIL_STATUS
  for (const status_text& text : texts) {
    if (text.status == status) return text;
  }
  return {status, "an unknown status", "an unknown status"};
}

}  // namespace

// <cublas_v2.h> adds _v2 to most of these names.
extern "C" {

const char* cublasGetStatusName(cublasStatus_t status) { return text_of(status).name; }

const char* cublasGetStatusString(cublasStatus_t status) { return text_of(status).meaning; }

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  return serve_blas<role::allocates>("cublasCreate", [&] {
    cublasHandle_t& made = result(handle);
    made = make_handle("cublasCreate", cublasContext{});
  });
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  return serve_blas<role::releases>("cublasDestroy",
                                    [&] { destroy_handle(handle, "cuBLAS handle"); });
}

cublasStatus_t cublasGetVersion(cublasHandle_t /*handle*/, int* version) {
  return serve_blas("cublasGetVersion", [&] { result(version) = CUBLAS_VERSION; });
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t streamId) {
  return serve_blas("cublasSetStream", [&] {
    state_of(streamId);
    context_of(handle).stream = streamId;
  });
}

cublasStatus_t cublasGetStream(cublasHandle_t handle, cudaStream_t* streamId) {
  return serve_blas("cublasGetStream", [&] { result(streamId) = context_of(handle).stream; });
}

cublasStatus_t cublasSetPointerMode(cublasHandle_t handle, cublasPointerMode_t mode) {
  return serve_blas("cublasSetPointerMode", [&] { context_of(handle).pointer_mode = mode; });
}

cublasStatus_t cublasGetPointerMode(cublasHandle_t handle, cublasPointerMode_t* mode) {
  return serve_blas("cublasGetPointerMode",
                    [&] { result(mode) = context_of(handle).pointer_mode; });
}

/// A math mode permits less precision, but does not demand it.
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  return serve_blas(__func__, [&] { context_of(handle).math_mode = mode; });
}

cublasStatus_t cublasGetMathMode(cublasHandle_t handle, cublasMath_t* mode) {
  return serve_blas(__func__, [&] { result(mode) = context_of(handle).math_mode; });
}

/// The loops need no workspace.
cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* /*workspace*/,
                                  size_t /*workspaceSizeInBytes*/) {
  return serve_blas("cublasSetWorkspace", [&] { context_of(handle); });
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define GRIDSTRIDE_DETAIL_TRANSFERS(Verb, kind)                                                   \
  cublasStatus_t cublas##Verb##Vector(int n, int elemSize, const void* x, int incx, void* y,      \
                                      int incy) {                                                 \
    return transfer(__func__, 1, n, elemSize, x, incx, y, incy, kind);                            \
  }                                                                                               \
  cublasStatus_t cublas##Verb##VectorAsync(int n, int elemSize, const void* x, int incx, void* y, \
                                           int incy, cudaStream_t stream) {                       \
    return transfer(__func__, 1, n, elemSize, x, incx, y, incy, kind, stream);                    \
  }                                                                                               \
  cublasStatus_t cublas##Verb##Matrix(int rows, int cols, int elemSize, const void* A, int lda,   \
                                      void* B, int ldb) {                                         \
    return transfer(__func__, rows, cols, elemSize, A, lda, B, ldb, kind);                        \
  }                                                                                               \
  cublasStatus_t cublas##Verb##MatrixAsync(int rows, int cols, int elemSize, const void* A,       \
                                           int lda, void* B, int ldb, cudaStream_t stream) {      \
    return transfer(__func__, rows, cols, elemSize, A, lda, B, ldb, kind, stream);                \
  }
GRIDSTRIDE_DETAIL_TRANSFERS(Set, cudaMemcpyHostToDevice)
GRIDSTRIDE_DETAIL_TRANSFERS(Get, cudaMemcpyDeviceToHost)

// scal and nrm2 treat a vector whose increment is not positive as empty.
#define GRIDSTRIDE_DETAIL_VECTOR_CALLS(letter, Real, type)                                         \
  cublasStatus_t cublas##letter##axpy_v2(cublasHandle_t handle, int n, const Real* alpha,          \
                                         const Real* x, int incx, Real* y, int incy) {             \
    return update("cublas" #letter "axpy", handle, n, alpha, {x, type, incx}, {y, type, incy},     \
                  axpy);                                                                           \
  }                                                                                                \
  cublasStatus_t cublas##letter##scal_v2(cublasHandle_t handle, int n, const Real* alpha, Real* x, \
                                         int incx) {                                               \
    return update("cublas" #letter "scal", handle, incx > 0 ? n : 0, alpha, {x, type, incx},       \
                  {x, type, incx}, scal);                                                          \
  }                                                                                                \
  cublasStatus_t cublas##letter##copy_v2(cublasHandle_t handle, int n, const Real* x, int incx,    \
                                         Real* y, int incy) {                                      \
    return copy_vector("cublas" #letter "copy", handle, n, {x, type, incx}, {y, type, incy});      \
  }                                                                                                \
  cublasStatus_t cublas##letter##dot_v2(cublasHandle_t handle, int n, const Real* x, int incx,     \
                                        const Real* y, int incy, Real* result) {                   \
    return reduce("cublas" #letter "dot", handle, reduction::dot, n, {x, type, incx},              \
                  {y, type, incy}, result);                                                        \
  }                                                                                                \
  cublasStatus_t cublas##letter##nrm2_v2(cublasHandle_t handle, int n, const Real* x, int incx,    \
                                         Real* result) {                                           \
    return reduce("cublas" #letter "nrm2", handle, reduction::norm, incx > 0 ? n : 0,              \
                  {x, type, incx}, {x, type, incx}, result);                                       \
  }                                                                                                \
  cublasStatus_t cublas##letter##gemv_v2(                                                          \
      cublasHandle_t handle, cublasOperation_t trans, int m, int n, const Real* alpha,             \
      const Real* A, int lda, const Real* x, int incx, const Real* beta, Real* y, int incy) {      \
    return gemv("cublas" #letter "gemv", handle, trans, m, n, alpha, {A, type, lda},               \
                {x, type, incx}, beta, {y, type, incy});                                           \
  }
GRIDSTRIDE_DETAIL_VECTOR_CALLS(S, float, CUDA_R_32F)
GRIDSTRIDE_DETAIL_VECTOR_CALLS(D, double, CUDA_R_64F)

// NOLINTBEGIN(bugprone-multi-level-implicit-pointer-conversion): a batch's arrays of pointers
// `name` has the toolkit's _v2 added where it stands alone, and not where it is pasted or quoted.
#define GRIDSTRIDE_DETAIL_GEMM_CALLS(name, Real, type, compute)                                    \
  cublasStatus_t name(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb,   \
                      int m, int n, int k, const Real* alpha, const Real* A, int lda,              \
                      const Real* B, int ldb, const Real* beta, Real* C, int ldc) {                \
    return gemm(#name, handle, {transa, transb, m, n, k}, alpha, {A, type, lda}, {B, type, ldb},   \
                beta, {C, type, ldc}, compute);                                                    \
  }                                                                                                \
  cublasStatus_t name##Batched(                                                                    \
      cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m, int n,     \
      int k, const Real* alpha, const Real* const Aarray[], int lda, const Real* const Barray[],   \
      int ldb, const Real* beta, Real* const Carray[], int ldc, int batchCount) {                  \
    return gemm(__func__, handle, {transa, transb, m, n, k}, alpha, {Aarray, type, lda},           \
                {Barray, type, ldb}, beta, {Carray, type, ldc}, compute, of_pointers(batchCount)); \
  }                                                                                                \
  cublasStatus_t name##StridedBatched(                                                             \
      cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m, int n,     \
      int k, const Real* alpha, const Real* A, int lda, long long strideA, const Real* B, int ldb, \
      long long strideB, const Real* beta, Real* C, int ldc, long long strideC, int batchCount) {  \
    return gemm(__func__, handle, {transa, transb, m, n, k}, alpha, {A, type, lda},                \
                {B, type, ldb}, beta, {C, type, ldc}, compute,                                     \
                {batchCount, strideA, strideB, strideC});                                          \
  }
GRIDSTRIDE_DETAIL_GEMM_CALLS(cublasHgemm, __half, CUDA_R_16F, CUBLAS_COMPUTE_16F)
GRIDSTRIDE_DETAIL_GEMM_CALLS(cublasSgemm, float, CUDA_R_32F, CUBLAS_COMPUTE_32F)
GRIDSTRIDE_DETAIL_GEMM_CALLS(cublasDgemm, double, CUDA_R_64F, CUBLAS_COMPUTE_64F)
// NOLINTEND(bugprone-multi-level-implicit-pointer-conversion)
// NOLINTEND(bugprone-macro-parentheses)

cublasStatus_t cublasDotEx(cublasHandle_t handle, int n, const void* x, cudaDataType xType,
                           int incx, const void* y, cudaDataType yType, int incy, void* result,
                           cudaDataType resultType, cudaDataType executionType) {
  const bool is_single = xType == CUDA_R_16F || xType == CUDA_R_16BF || xType == CUDA_R_32F;
  if (yType == xType && resultType == xType &&
      (is_single ? executionType == CUDA_R_32F : xType == CUDA_R_64F && executionType == xType))
    return reduce(__func__, handle, reduction::dot, n, {x, xType, incx}, {y, yType, incy}, result);
  return serve_blas(__func__, [] {
    misuse("the emulator has no dot product for these types", cudaErrorNotSupported);
  });
}

cublasStatus_t cublasSgemmEx(cublasHandle_t handle, cublasOperation_t transa,
                             cublasOperation_t transb, int m, int n, int k, const float* alpha,
                             const void* A, cudaDataType Atype, int lda, const void* B,
                             cudaDataType Btype, int ldb, const float* beta, void* C,
                             cudaDataType Ctype, int ldc) {
  return gemm(__func__, handle, {transa, transb, m, n, k}, alpha, {A, Atype, lda}, {B, Btype, ldb},
              beta, {C, Ctype, ldc}, CUBLAS_COMPUTE_32F);
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transa,
                            cublasOperation_t transb, int m, int n, int k, const void* alpha,
                            const void* A, cudaDataType Atype, int lda, const void* B,
                            cudaDataType Btype, int ldb, const void* beta, void* C,
                            cudaDataType Ctype, int ldc, cublasComputeType_t computeType,
                            cublasGemmAlgo_t /*algo*/) {
  return gemm(__func__, handle, {transa, transb, m, n, k}, alpha, {A, Atype, lda}, {B, Btype, ldb},
              beta, {C, Ctype, ldc}, computeType);
}

// NOLINTBEGIN(bugprone-multi-level-implicit-pointer-conversion)
cublasStatus_t cublasGemmBatchedEx(cublasHandle_t handle, cublasOperation_t transa,
                                   cublasOperation_t transb, int m, int n, int k, const void* alpha,
                                   const void* const Aarray[], cudaDataType Atype, int lda,
                                   const void* const Barray[], cudaDataType Btype, int ldb,
                                   const void* beta, void* const Carray[], cudaDataType Ctype,
                                   int ldc, int batchCount, cublasComputeType_t computeType,
                                   cublasGemmAlgo_t /*algo*/) {
  return gemm(__func__, handle, {transa, transb, m, n, k}, alpha, {Aarray, Atype, lda},
              {Barray, Btype, ldb}, beta, {Carray, Ctype, ldc}, computeType,
              of_pointers(batchCount));
}
// NOLINTEND(bugprone-multi-level-implicit-pointer-conversion)

cublasStatus_t cublasGemmStridedBatchedEx(
    cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m, int n, int k,
    const void* alpha, const void* A, cudaDataType Atype, int lda, long long strideA, const void* B,
    cudaDataType Btype, int ldb, long long strideB, const void* beta, void* C, cudaDataType Ctype,
    int ldc, long long strideC, int batchCount, cublasComputeType_t computeType,
    cublasGemmAlgo_t /*algo*/) {
  return gemm(__func__, handle, {transa, transb, m, n, k}, alpha, {A, Atype, lda}, {B, Btype, ldb},
              beta, {C, Ctype, ldc}, computeType, {batchCount, strideA, strideB, strideC});
}

}  // extern "C"
}  // namespace gridstride::detail::emulator::blas

#endif
