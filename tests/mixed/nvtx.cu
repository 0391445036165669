// Stands where a profiler would, and checks the ranges that a few calls show it.
#define GRIDSTRIDE_NVTX
#include "objects.hpp"

#include <gridstride/algorithm/copy.cuh>
#include <gridstride/algorithm/reduce.cuh>

#include <cstdio>
#include <string>

namespace {

std::string shown;

int push(const char* name) {
  shown += std::string("(") + name;
  return 0;
}

int pop() {
  shown += ')';
  return 0;
}

int attach(NvtxGetExportTableFunc_t table_of) {
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(table_of(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable slots = nullptr;
  unsigned count = 0;
  if (callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &slots, &count) == 0) return 0;
  *slots[NVTX_CBID_CORE_RangePushA] = reinterpret_cast<NvtxFunctionPointer>(push);
  *slots[NVTX_CBID_CORE_RangePop] = reinterpret_cast<NvtxFunctionPointer>(pop);
  return 1;
}

}  // namespace

int main() try {
  InitializeInjectionNvtx2_fnptr = attach;
  gridstride::device_buffer<int> buffer(50000);
  gridstride::fill(buffer, 1);
  const bool is_right =
      gridstride::sum(buffer) == 50000 && buffer.to_host()[0] == 1 && read_pooled_buffer() == 7;
  std::puts(shown.c_str());
  return is_right &&
                 shown ==
                     "(gridstride::fill)(gridstride::sum)(gridstride::to_host)(gridstride::to_host)"
             ? 0
             : 1;
} catch (const std::exception& failure) {
  std::puts(failure.what());
  return 1;
}
