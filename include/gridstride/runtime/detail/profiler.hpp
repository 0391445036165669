// Names the library's calls in a profiler, if the whole program is built with -DGRIDSTRIDE_NVTX.
#pragma once

#include <gridstride/core/error.hpp>

#ifdef GRIDSTRIDE_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

namespace gridstride::detail {

/// An NVTX range round the launches, copies and waits of a scope. Only the outermost is shown.
class profiled_call {
 public:
  profiled_call(const profiled_call&) = delete;
  profiled_call& operator=(const profiled_call&) = delete;

#ifdef GRIDSTRIDE_NVTX
  explicit profiled_call(const char* call) {
    if (depth() == 0) nvtxRangePushA(message("gridstride::", call).c_str());
    ++depth();
  }
  ~profiled_call() {
    if (--depth() == 0) nvtxRangePop();
  }

 private:
  static int& depth() {
    thread_local int open = 0;
    return open;
  }
#else
  explicit profiled_call(const char* /*call*/) {}
#endif
};

}  // namespace gridstride::detail
