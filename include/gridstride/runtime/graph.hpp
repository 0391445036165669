// An owned CUDA graph.
#pragma once

#include <gridstride/core/error.hpp>
#include <gridstride/runtime/detail/profiler.hpp>
#include <gridstride/runtime/exec.hpp>

#include <concepts>
#include <utility>

namespace gridstride {

/// Work that was recorded once and can be enqueued again and again, for the price of one launch. It
/// owns the scratch that the work took from the default resource, and no other memory: what a named
/// resource gave, and got back at once, is used again on every launch.
class graph {
 public:
  /// One with nothing to launch, as is one that has been moved from.
  graph() = default;
  graph(graph&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}

  graph& operator=(graph&& other) noexcept {
    graph taken(std::move(other));
    std::swap(handle_, taken.handle_);
    return *this;
  }

  /// Launches that have been enqueued still run.
  ~graph() {
    if (handle_ != nullptr) detail::discard(cudaGraphExecDestroy(handle_));
  }

  /// Records what `work()` enqueues on the stream of `on`, and runs none of it. If `work` throws,
  /// the stream is usable again. Throws `argument_error` for the default stream or one that is
  /// being captured, and `cuda_error` if `work` makes a call that CUDA cannot record.
  template <std::invocable Work>
  [[nodiscard]] static graph capture(const exec& on, Work&& work) {
    recorder recording(on.stream());
    std::forward<Work>(work)();
    graph result;
    detail::check_in(cudaGraphInstantiate(&result.handle_, recording.finish(), 0), capture_call);
    return result;
  }

  /// Enqueues the work, on any stream. Launches of one graph run one after another. Throws
  /// `argument_error` if the graph is empty or the stream is being captured.
  void launch(const exec& on = {}) const {
    constexpr const char* call = "graph::launch";
    const detail::profiled_call range(call);
    detail::require(handle_ != nullptr, call, "the graph has captured nothing");
    detail::require(!detail::is_capturing(on.stream()), call,
                    "CUDA cannot capture the launch of a graph; enqueue its work again instead");
    detail::check_in(cudaGraphLaunch(handle_, on.stream()), call);
  }

  [[nodiscard]] cudaGraphExec_t get() const noexcept { return handle_; }

 private:
  static constexpr const char* capture_call = "graph::capture";

  class recorder {
   public:
    explicit recorder(cudaStream_t stream) : stream_(stream) {
      detail::require(stream != nullptr && stream != cudaStreamLegacy, capture_call,
                      "the default stream cannot be captured; make a gs::stream");
      detail::require(!detail::is_capturing(stream), capture_call,
                      "the stream is already being captured");
      // In the global mode, other host threads could not allocate meanwhile.
      detail::check_in(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal),
                       capture_call);
    }
    recorder(const recorder&) = delete;
    recorder& operator=(const recorder&) = delete;

    ~recorder() {
      if (stream_ != nullptr) detail::discard(cudaStreamEndCapture(stream_, &recorded_));
      if (recorded_ != nullptr) detail::discard(cudaGraphDestroy(recorded_));
    }

    cudaGraph_t finish() {
      detail::check_in(cudaStreamEndCapture(std::exchange(stream_, nullptr), &recorded_),
                       capture_call);
      return recorded_;
    }

   private:
    cudaStream_t stream_;
    cudaGraph_t recorded_ = nullptr;
  };

  cudaGraphExec_t handle_ = nullptr;
};

}  // namespace gridstride
