// mixed_objects CHECK: checks that differently built objects keep their own behaviour in one
// program.
#include "objects.hpp"

#include <gridstride/runtime/device.hpp>

#include <array>
#include <cstdio>
#include <future>
#include <map>

namespace {

namespace gs = gridstride;

bool expect(bool holds, const char* what) {
  if (!holds) std::fprintf(stderr, "expected that %s\n", what);
  return holds;
}

bool kernels() {
  return expect(plain_object().launcher != tuned_object().launcher, "each has its own launchers");
}

bool streams() {
  const mixed_object plain = plain_object();
  const mixed_object tuned = tuned_object();
  const auto shares_workspace = [](const mixed_object& object) {
    return object.workspace() == std::async(std::launch::async, object.workspace).get();
  };
  return expect(shares_workspace(plain), "threads share the legacy stream's workspace") &&
         expect(!shares_workspace(tuned), "each thread's own stream has its own workspace") &&
         expect(tuned.stream_in(plain.default_exec()) == cudaStreamLegacy &&
                    plain.stream_in(tuned.default_exec()) == cudaStreamPerThread,
                "an exec keeps its meaning in the other object");
}

bool sums() {
  std::array<std::future<bool>, 8> threads;
  float value = 1;
  for (std::future<bool>& thread : threads) {
    value *= 2;
    thread = std::async(std::launch::async, [value] {
      bool is_right = true;
      for (int i = 0; i < (gs::emulated ? 2 : 200); ++i)
        is_right &= tuned_object().mean_of(value) == value;
      return is_right;
    });
  }
  bool is_right = plain_object().mean_of(1) == 1;
  for (std::future<bool>& thread : threads) is_right &= thread.get();
  return expect(is_right, "sums on eight threads' own streams are right");
}

#ifdef GRIDSTRIDE_EMULATE
bool caches() {
  const gs::emulator::audit audit;
  return expect(read_pooled_buffer() == 7 && audit.report().empty(), "the pool is no leak");
}
#else
bool math() {
  constexpr float denormal = 0x1p-140F;
  return expect(plain_object().mean_of(denormal) == denormal, "exact math keeps denormals") &&
         expect(tuned_object().mean_of(denormal) == 0, "fast math flushes them");
}

bool multiplies(bool on_new_thread) {
  return expect(plain_object().multiply(on_new_thread).starts_with("mma"), "sm_90 runs mma.sync") &&
         expect(tuned_object().multiply(on_new_thread).starts_with("wgmma"), "sm_90a runs wgmma");
}
#endif

}  // namespace

int main(int argc, char** argv) try {
  std::map<std::string, bool (*)()> checks{
      {"kernels", kernels}, {"streams", streams}, {"sums", sums}};
#ifdef GRIDSTRIDE_EMULATE
  checks["caches"] = caches;
#else
  constexpr int skipped = 77;
  if (gs::detail::device_attribute(cudaDevAttrComputeCapabilityMajor) != 9) return skipped;
  checks["math"] = math;
  checks["gemm"] = [] { return multiplies(false); };
  checks["context"] = [] { return multiplies(true); };
#endif
  return checks.at(argc == 2 ? argv[1] : "")() ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
