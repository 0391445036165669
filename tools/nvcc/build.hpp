// Runs the host compiler and the rewriter, to make what a command line asks for.
#pragma once

#include <nvcc/options.hpp>

namespace gridstride::detail::nvcc {

void build(const options& chosen);

}  // namespace gridstride::detail::nvcc
