// nvcc compiles a file twice, with and without `__CUDA_ARCH__`. Here one program holds both.
#pragma once

#include <nvcc/tokens.hpp>

namespace gridstride::detail::nvcc {

/// Device functions get their bodies from `device`, and host functions from `host`. A function for
/// both keeps both, and chooses when it is called. Anything else that differs follows `device`.
source merge_passes(const source& host, const source& device);

}  // namespace gridstride::detail::nvcc
