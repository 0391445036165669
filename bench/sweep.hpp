// Times a GEMM of any shape as a program would meet it: in a graph, on operands that are not in L2.
#pragma once

#include "harness.cuh"
#include "subject.hpp"

#include <vector>

namespace bench {

struct sweep_shape {
  subject of;
  shape sizes;
};

enum class sweep_peer {
  best_cublas,  // the fastest of cublasGemmEx and of cuBLASLt's first eight heuristics
  copy,         // of as many bytes as the operands and the output have
  own_ieee,     // our product of the same floats in precision::ieee
};

/// Checks and times each shape, and prints it on standard error: the ratio, both times, the ratio
/// with no graph, the shape and our kernel. Returns the geometric means and the worst ratio.
timing sweep(const std::vector<sweep_shape>& shapes, sweep_peer peer);

}  // namespace bench
