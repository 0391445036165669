// Streams and the work in them. Work runs when it is enqueued, which is one of the orders that
// streams allow, unless its stream is being captured: then it goes into a graph.
#pragma once

#include <gridstride/emulator/detail/call.hpp>
#include <gridstride/emulator/detail/capture_order.hpp>
#include <gridstride/emulator/detail/ledger.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

namespace gridstride::detail::emulator {

/// The work of a graph, in the order in which it was captured.
struct recording {
  recording() = default;
  recording(const recording&) = delete;
  recording& operator=(const recording&) = delete;
  ~recording() {
    for (void* memory : temporaries) {
      try {
        the<ledger>().release(memory, false);
      } catch (const failure& failed) {
        record("a graph's cudaFreeAsync", failed);
      }
    }
  }

  std::vector<std::function<void()>> steps;
  std::vector<void*> allocations;
  std::vector<void*> temporaries;  // the allocations that it also frees
};

/// A capture, which every stream that has joined it shares.
struct capture {
  std::shared_ptr<recording> graph = std::make_shared<recording>();  // null once it has ended
  cudaStream_t origin = nullptr;
  cudaStreamCaptureMode mode{};
  std::thread::id thread = std::this_thread::get_id();
  std::atomic<bool> is_invalidated = false;
  std::optional<int> blocked_device;  // if one of its streams is a blocking one
  capture_order order;
};

struct open_captures {
  std::mutex mutex;
  std::vector<std::shared_ptr<capture>> all;
};

GRIDSTRIDE_DETAIL_PER_THREAD cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;

}  // namespace gridstride::detail::emulator

struct CUstream_st {
  [[nodiscard]] gridstride::detail::emulator::capture* capturing() const {
    return joined != nullptr && joined->graph != nullptr ? joined.get() : nullptr;
  }

  unsigned long long id;
  int device;
  unsigned flags = 0;
  std::shared_ptr<gridstride::detail::emulator::capture> joined = nullptr;
};

namespace gridstride::detail::emulator {

inline bool is_default(cudaStream_t stream) {
  return stream == nullptr || stream == cudaStreamLegacy || stream == cudaStreamPerThread;
}

inline unsigned long long new_stream_id() {
  struct stream_ids {
    std::atomic<unsigned long long> last = 0;
  };
  return ++the<stream_ids>().last;
}

GRIDSTRIDE_DETAIL_PER_THREAD unsigned long long per_thread_stream_id = 0;

inline CUstream_st state_of(cudaStream_t stream) {
  if (stream == cudaStreamPerThread) {
    if (per_thread_stream_id == 0) per_thread_stream_id = new_stream_id();
    return {per_thread_stream_id, current_device};
  }
  if (is_default(stream)) return {0, current_device};
  return live(stream, "stream");
}

/// Draws a stream into a capture. The caller holds the mutex of `open_captures`.
inline void join(CUstream_st& stream, const std::shared_ptr<capture>& open) {
  stream.joined = open;
  if ((stream.flags & cudaStreamNonBlocking) == 0) open->blocked_device = stream.device;
}

[[noreturn]] inline void invalidate(
    capture& open, const char* reason = "this call is not permitted while a stream is captured",
    cudaError_t code = cudaErrorStreamCaptureUnsupported) {
  open.is_invalidated = true;
  misuse(reason, code);
}

/// Work on the legacy default stream waits for every blocking stream, which a captured one forbids.
inline void require_no_blocking_capture() {
  const std::lock_guard lock(the<open_captures>().mutex);
  for (const auto& open : the<open_captures>().all) {
    if (open->blocked_device == current_device && checks_all()) {
      invalidate(*open,
                 "the legacy default stream would wait for a blocking stream that is captured",
                 cudaErrorStreamCaptureImplicit);
    }
  }
}

/// For a call that waits, or is not ordered on a stream. One that `waits_for_all` is refused
/// whatever the modes.
inline void require_no_capture(bool waits_for_all = false) {
  const std::lock_guard lock(the<open_captures>().mutex);
  for (const auto& open : the<open_captures>().all) {
    const bool forbids =
        open->thread == std::this_thread::get_id()
            ? open->mode != cudaStreamCaptureModeRelaxed &&
                  capture_mode != cudaStreamCaptureModeRelaxed
            : open->mode == cudaStreamCaptureModeGlobal && capture_mode == open->mode;
    if (forbids || waits_for_all) invalidate(*open);
  }
}

/// The graph that work on `stream` goes into, if any.
inline recording* graph_of(cudaStream_t stream) {
  const capture* const open = state_of(stream).capturing();
  if (open == nullptr) return nullptr;
  if (open->is_invalidated)
    throw failure{cudaErrorStreamCaptureInvalidated, "an earlier error invalidated the capture"};
  return open->graph.get();
}

/// What the threads of a grid have enqueued. It runs once that grid has finished.
struct child_work {
  [[nodiscard]] std::size_t pending() const { return steps.size() + tail.size() + ready.size(); }

  /// Puts what a finished grid has enqueued ahead of what its ancestors have.
  void release() {
    for (; !tail.empty(); tail.pop_back()) ready.push_back(std::move(tail.back()));
    for (; !steps.empty(); steps.pop_back()) ready.push_back(std::move(steps.back()));
  }

  std::vector<std::function<void()>> steps;
  std::vector<std::function<void()>> tail;
  std::vector<std::function<void()>> ready;  // the last runs first
  bool is_running = false;
  int device = 0;
};

/// For a runtime call by a GPU thread, whose block may be on one of the scheduler's host threads.
inline void adopt_parents_device() { current_device = the<child_work>().device; }

inline observer::queue queue_of(cudaStream_t stream) {
  const CUstream_st state = state_of(stream);
  return {state.id, stream == nullptr ? state_of(cudaStreamPerThread).id : 0, state.device,
          (state.flags & cudaStreamNonBlocking) == 0, state.capturing() != nullptr};
}

/// Tells the checker that `stream` records or waits for `event`: now, or whenever its graph runs.
inline void note_event(void (*tell)(const void*, const observer::queue&), const void* event,
                       cudaStream_t stream) {
  if (!is_checked() || running_block != nullptr) return;
  const observer::queue in = queue_of(stream);
  if (in.is_captured) stream->capturing()->graph->steps.emplace_back([=] { tell(event, in); });
  else tell(event, in);
}

/// Thrust's CPU back end knows of no stream. While this lives, the checker is told of one.
struct thrust_stream : scoped {
  explicit thrust_stream(cudaStream_t stream) {
    if (!is_checked()) return;
    const inside_runtime hidden;
    try {
      observer::thrust_policy_made(this, queue_of(stream));
    } catch (const failure& failed) {
      record("thrust_policy", failed);
    }
  }
  ~thrust_stream() {
    if (is_checked()) observer::thrust_policy_destroyed(this);
  }
};

/// `work`, with accesses that the checker takes for those of `stream`.
inline std::function<void()> checked_work(cudaStream_t stream, std::function<void()> work) {
  struct running : scoped {
    explicit running(const observer::queue& in) { observer::begin_work(in); }
    ~running() { observer::end_work(); }
  };
  return [in = queue_of(stream), work = std::move(work)] {
    const running operation(in);
    const acting_as role(observer::actor::work);
    work();
  };
}

/// The same for work that the calling GPU thread enqueues.
inline std::function<void()> checked_child(cudaStream_t stream, std::function<void()> work) {
  return [ticket = observer::enqueue_child(stream), work = std::move(work)] {
    observer::begin_child(ticket);
    work();
  };
}

inline void submit(cudaStream_t stream, std::function<void()> work) {
  if (running_block != nullptr) {
    if (is_checked()) work = checked_child(stream, std::move(work));
    const bool is_tail_launch =
        reinterpret_cast<std::uintptr_t>(stream) == observer::tail_launch_stream;
    return (is_tail_launch ? the<child_work>().tail : the<child_work>().steps)
        .push_back(std::move(work));
  }
  if (is_checked()) work = checked_work(stream, std::move(work));
  if (recording* const graph = graph_of(stream)) {
    const std::lock_guard lock(the<open_captures>().mutex);
    stream->joined->order.add_step(stream->id);
    return graph->steps.push_back(std::move(work));
  }
  if (stream == cudaStreamLegacy || (stream == nullptr && !null_stream_may_be_per_thread))
    require_no_blocking_capture();
  const std::lock_guard lock(the<machine>().working);
  work();
}

}  // namespace gridstride::detail::emulator
