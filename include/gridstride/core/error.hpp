// The exceptions, and the checks that throw them.
#pragma once

#include <gridstride/core/platform.hpp>

#include <stdexcept>
#include <string>
#include <type_traits>

namespace gridstride {

/// The base of everything that the library throws.
class error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A call's arguments cannot work. Thrown before anything is written.
class argument_error : public error {
 public:
  using error::error;
};

/// A CUDA call failed.
class cuda_error : public error {
 public:
  cuda_error(cudaError_t code, const std::string& message) : error(message), code_(code) {}
  [[nodiscard]] cudaError_t code() const noexcept { return code_; }

 private:
  cudaError_t code_;
};

/// An allocation failed. Existing buffers are intact, and later calls may succeed.
class out_of_memory : public cuda_error {
 public:
  explicit out_of_memory(const std::string& message)
      : cuda_error(cudaErrorMemoryAllocation, message) {}
};

namespace detail {

template <class Part>
void append(std::string& text, const Part& part) {
  if constexpr (std::is_arithmetic_v<Part>) {
    text += std::to_string(part);
  } else if constexpr (requires { part.describe(); }) {
    text += part.describe();
  } else {
    text += part;
  }
}

/// Joins strings, numbers and things that can `describe()` themselves.
template <class... Parts>
std::string message(const Parts&... parts) {
  std::string text;
  (append(text, parts), ...);
  return text;
}

template <class... Parts>
[[noreturn, gnu::cold]] void refuse(const char* call, Parts... reason) {
  throw argument_error(message("gridstride::", call, ": ", reason...));
}

/// Throws `argument_error` unless `holds`. Device code cannot throw, so there it checks nothing.
template <class... Parts>
__host__ __device__ constexpr void require([[maybe_unused]] bool holds,
                                           [[maybe_unused]] const char* call,
                                           [[maybe_unused]] Parts... reason) {
#ifndef __CUDA_ARCH__
  if (!holds) refuse(call, reason...);
#endif
}

/// For destructors, which cannot throw: clears CUDA's last error, so that no later call reports it.
inline void discard(cudaError_t status) noexcept {
  if (status != cudaSuccess) static_cast<void>(cudaGetLastError());
}

[[noreturn, gnu::cold]] inline void throw_cuda_error(cudaError_t status, const std::string& call) {
  std::string text =
      message(call, ": ", cudaGetErrorName(status), ": ", cudaGetErrorString(status));
  discard(status);
  if (status == cudaErrorMemoryAllocation) throw out_of_memory(text);
  if (status == cudaErrorInsufficientDriver || status == cudaErrorNoDevice ||
      status == cudaErrorStubLibrary) {
    text +=
        ". There is no usable GPU; to run on the CPU emulator, build with a C++ compiler and "
        "-DGRIDSTRIDE_EMULATE (in CMake, link gridstride::emulated)";
  }
  throw cuda_error(status, text);
}

/// `gridstride::check`, for a CUDA call that the library makes on behalf of `call`.
template <class... Parts>
void check_in(cudaError_t status, const char* call, Parts... context) {
  if (status != cudaSuccess) throw_cuda_error(status, message("gridstride::", call, context...));
}

}  // namespace detail

/// Throws `out_of_memory` or `cuda_error` unless `status` is `cudaSuccess`. `what` starts the
/// message.
inline void check(cudaError_t status, const char* what = "a CUDA call failed") {
  if (status != cudaSuccess) detail::throw_cuda_error(status, what);
}

}  // namespace gridstride
