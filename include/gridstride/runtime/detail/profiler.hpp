// Names the library's calls in a profiler, if any part of the program is built with
// -DGRIDSTRIDE_NVTX. That macro only installs a hook, so every inline function has one definition.
#pragma once

#include <gridstride/core/error.hpp>

#ifdef GRIDSTRIDE_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

namespace gridstride::detail {

struct profiler_hooks {
  void (*push)(const char* call);
  void (*pop)();
};

inline const profiler_hooks* active_profiler = nullptr;

/// A profiler range round the launches, copies and waits of a scope.
class profiled_call {
 public:
  explicit profiled_call(const char* call) : profiler_(active_profiler) {
    if (profiler_ != nullptr) profiler_->push(call);
  }
  profiled_call(const profiled_call&) = delete;
  profiled_call& operator=(const profiled_call&) = delete;
  ~profiled_call() {
    if (profiler_ != nullptr) profiler_->pop();
  }

 private:
  const profiler_hooks* profiler_;
};

#ifdef GRIDSTRIDE_NVTX
/// Shows the outermost of nested calls as an NVTX range.
class nvtx_profiler {
 public:
  nvtx_profiler() noexcept { active_profiler = &hooks_; }
  nvtx_profiler(const nvtx_profiler&) = delete;
  nvtx_profiler& operator=(const nvtx_profiler&) = delete;
  ~nvtx_profiler() {  // this may be in a shared library that is being unloaded
    if (active_profiler == &hooks_) active_profiler = nullptr;
  }

 private:
  static int& depth() {
    thread_local int open = 0;
    return open;
  }
  static void push(const char* call) {
    if (depth() == 0) nvtxRangePushA(message("gridstride::", call).c_str());
    ++depth();
  }
  static void pop() {
    if (--depth() == 0) nvtxRangePop();
  }

  profiler_hooks hooks_{push, pop};
};

inline const nvtx_profiler installed_nvtx_profiler;
#endif

}  // namespace gridstride::detail
