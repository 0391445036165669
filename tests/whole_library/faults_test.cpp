// Each runtime call of each operation fails in turn.
#include "operations.hpp"
#include "support/resource.hpp"

#include <gridstride/runtime/copy.hpp>
#include <gridstride/runtime/graph.hpp>

#include <functional>
#include <optional>

#ifdef GRIDSTRIDE_EMULATE

namespace {

/// What failing one call did to a piece of work.
struct outcome {
  std::string call;  // empty if the work made too few
  bool threw = false;
};

/// What must be as it was, however a call ends.
std::string host_thread_state() {
  int device = -1;
  cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal;
  gs::check(cudaGetDevice(&device));
  gs::check(cudaThreadExchangeStreamCaptureMode(&mode));
  return gs::detail::message("device ", device, ", capture mode ", +mode, ", ",
                             cudaGetErrorName(cudaGetLastError()));
}

outcome fail_nth(int n, const std::function<void()>& work) {
  const std::string state = host_thread_state();
  outcome result;
  std::optional<cudaError_t> code;
  bool is_out_of_memory = false;
  std::string text;
  {
    const gs::emulator::fail_call doom(n);
    try {
      work();
    } catch (const gs::cuda_error& thrown) {
      code = thrown.code();
      is_out_of_memory = dynamic_cast<const gs::out_of_memory*>(&thrown) != nullptr;
      text = thrown.what();
    }
    result = {doom.failed(), code.has_value()};
  }
  CAPTURE(result.call, text);
  if (result.threw) {
    const bool allocates = result.call.find("Malloc") != std::string::npos ||
                           result.call.find("Create") != std::string::npos ||
                           result.call == "cudaHostAlloc" || result.call == "cudaHostRegister" ||
                           result.call == "cudaGraphInstantiate";
    CHECK(is_out_of_memory == allocates);
    CHECK(code == (allocates ? cudaErrorMemoryAllocation : cudaErrorUnknown));
    CHECK((text.starts_with("gridstride::") && text.find(result.call) != std::string::npos));
  }
  CHECK(host_thread_state() == state);
  return result;
}

/// Calls `round(n)` for each n, until one has no call to fail. Returns how many threw.
int sweep(const std::function<outcome(int)>& round) {
  int thrown = 0;
  for (int n = 1;; ++n) {
    CAPTURE(n);
    const gs::emulator::audit audit;
    const outcome result = round(n);
    CAPTURE(result.call);
    CHECK_THAT(audit.report(), test::is_empty);
    if (result.call.empty()) return thrown;
    thrown += result.threw ? 1 : 0;
  }
}

enum class setting { default_stream, new_stream, own_resource, captured };

void sweep_operations(setting where) {
  test::workbench w;
  const std::vector<double> inputs = w.inputs();
  for (const test::operation& op : test::operations()) {
    if (where == setting::captured && op.behaviour == test::operation::waits) continue;
    CAPTURE(op.name);
    // The sweep comes before the quiet run, so that it meets what is set up only once.
    std::vector<std::vector<double>> results;
    const auto round = [&](int n) {
      const gs::stream stream;
      test::counting_resource resource;
      const gs::exec on = where == setting::default_stream ? gs::exec{}
                          : where == setting::own_resource ? gs::exec{stream, resource}
                                                           : gs::exec{stream};
      const auto work = [&] {
        if (where == setting::captured) gs::graph::capture(on, [&] { op.run(w, on); }).launch(on);
        else op.run(w, on);
      };
      w.reset();
      outcome result = fail_nth(n, work);
      if (result.threw) {
        w.reset();
        work();
      }
      CHECK(resource.live == 0);
      if (auto got = w.outputs(); results.empty() || got != results.back())
        results.push_back(std::move(got));
      return result;
    };
    CHECK(sweep(round) > 0);
    const std::vector<double> expected = test::quiet_outputs(op, w);
    for (const auto& got : results) CHECK_THAT(test::unprinted{got}, test::equals(expected));
    CHECK((w.inputs() == inputs));
  }
}

}  // namespace

TEST_CASE("Every operation survives each failed call on the default stream", "[faults]") {
  sweep_operations(setting::default_stream);
}

TEST_CASE("Every operation survives each failed call on a new stream", "[faults]") {
  sweep_operations(setting::new_stream);
}

TEST_CASE("Every operation survives each failed call with no pools", "[faults]") {
  const gs::emulator::use_devices old({.memory_pools = false});
  sweep_operations(setting::own_resource);
}

TEST_CASE("Every operation survives each failed call in a graph", "[faults]") {
  sweep_operations(setting::captured);
}

TEST_CASE("A buffer on another device survives each failed call", "[faults]") {
  const gs::emulator::use_devices two({}, 2);
  for (const bool has_stream : {false, true}) {
    CHECK(sweep([&](int n) {
            return fail_nth(n, [&] {
              gs::device_buffer<int> far;
              {
                const gs::device_scope second(1);
                far =
                    gs::device_buffer<int>(3, 7, has_stream ? gs::exec{gs::stream()} : gs::exec{});
              }
              far.resize(4);
              (void)far.to_host();  // waits for the stream on which it was resized
              gs::device_buffer<int> near(4);
              gs::copy_async(far, near);
              CHECK(far.device() == 1);
              const std::vector<int> copied = near.to_host();  // CHECK would catch its exception
              CHECK(copied == std::vector{7, 7, 7, 0});
            });
          }) > 0);
  }
}

TEST_CASE("A staged copy survives each failed call", "[faults]") {
  const std::vector<char> host(gs::detail::staging_tuning::least_bytes + 5, 7);
  std::vector<char> back(host.size());
  gs::device_buffer<char> buffer(host.size());
  for (const bool uploads : {true, false}) {
    const auto work = [&] { uploads ? buffer.copy_from(host) : buffer.copy_to(back); };
    CHECK(sweep([&](int n) {
            if (uploads) gs::check(cudaMemset(buffer.data(), 0, host.size()));
            else back.assign(host.size(), 0);
            outcome result = fail_nth(n, work);
            if (result.threw) work();
            if (uploads)
              gs::check(cudaMemcpy(back.data(), buffer.data(), host.size(), cudaMemcpyDefault));
            CHECK((back == host));
            return result;
          }) > 0);
  }
}

#endif
