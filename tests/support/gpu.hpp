// For the tests that need a GPU.
#pragma once

#include "support/check.hpp"

#include <gridstride/runtime/stream.hpp>

#include <cstddef>
#include <functional>

namespace test {

inline void skip_unless_free(double gibibytes) {
  SKIP_UNLESS_GPU();
  std::size_t free = 0;
  std::size_t total = 0;
  gs::check(cudaMemGetInfo(&free, &total));
  if (static_cast<double>(free) < gibibytes * 0x1p30)
    SKIP("needs " << gibibytes << " GiB of GPU memory");
}

class graph {
 public:
  graph(const gs::stream& stream, const std::function<void()>& work) {
    gs::check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    work();
    gs::check(cudaStreamEndCapture(stream, &graph_));
    gs::check(cudaGraphInstantiate(&executable_, graph_, 0));
  }
  graph(const graph&) = delete;
  graph& operator=(const graph&) = delete;
  ~graph() {
    CHECK(cudaGraphExecDestroy(executable_) == cudaSuccess);
    CHECK(cudaGraphDestroy(graph_) == cudaSuccess);
  }

  void launch(const gs::stream& stream) const { gs::check(cudaGraphLaunch(executable_, stream)); }

 private:
  cudaGraph_t graph_ = nullptr;
  cudaGraphExec_t executable_ = nullptr;
};

}  // namespace test
