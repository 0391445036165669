// What the emulator tells the checker of -fsanitize=gridstride, whose source is in tools/checker.
// The functions are weak, so they are null in any other program: ask `is_checked` first. It is
// C++17.
#pragma once

#include <gridstride/emulator/detail/device_types.hpp>

#include <cstddef>
#include <cstdint>

// For a built-in that accesses memory, so that a report gives the line that calls it.
#ifdef GRIDSTRIDE_DETAIL_CHECKED
#define GRIDSTRIDE_DETAIL_AT_CALLER [[gnu::always_inline]] inline
#else
#define GRIDSTRIDE_DETAIL_AT_CALLER inline
#endif

#pragma GCC visibility push(default)
namespace gridstride::detail::emulator::observer {

/// Whose code a host thread is running. `work` is anything else in a stream, such as a copy.
enum class actor { host, host_function, work, kernel, emulator, checker };

/// A `variable` is one of the program's own. Nothing tells a `__device__` one from the others.
enum class memory { device, managed, pinned, variable };

/// An `exchange` does not depend on the old value, as an `update` does.
enum class operation { load, store, exchange, update, compare_and_swap };

/// A stream, with all that decides how it is ordered with others.
struct queue {
  unsigned long long id;             // zero for the legacy default stream
  unsigned long long per_thread_id;  // for a null stream, the one that it may mean instead
  int device;
  bool is_blocking;
  bool is_captured;  // it stands for a branch of the graph that is running
};

// The handles that `cudaStreamTailLaunch` and `cudaStreamFireAndForget` stand for in device code.
inline constexpr std::uintptr_t tail_launch_stream = 3;
inline constexpr std::uintptr_t fire_and_forget_stream = 4;

struct extent {
  unsigned x, y, z;
};

/// The unused bytes after each allocation, and after dynamic shared memory.
inline constexpr std::size_t red_zone_bytes = 1024;

/// A checked program gives its `__managed__` variables this alignment. The checker recognizes them
/// by it, since few other variables start on a page.
inline constexpr std::size_t managed_alignment = 4096;

/// Returns the actor before. `call` names the runtime call that is starting, if one is.
[[gnu::weak]] actor act_as(actor next, const char* call);

/// The memory is new, or is new again because its graph is running.
[[gnu::weak]] void allocated(const void* first, std::size_t bytes, memory kind, const char* origin);
/// The running work is this stream-ordered allocation. Any use of the memory must come after it.
[[gnu::weak]] void allocated_in_order(const void* first);
/// Goes before `freed`, for a free that is ordered in a stream.
[[gnu::weak]] void freeing(const void* first, const queue& in);
[[gnu::weak]] void freed(const void* first);
/// The addresses are ordinary host memory again.
[[gnu::weak]] void forgotten(const void* first);
/// The host passes `pointer` to a kernel.
[[gnu::weak]] void passing(const void* pointer);
/// The host has asked for the device's address of a variable.
[[gnu::weak]] void located(const void* variable);
/// From now on, any block of the heap may be the "device" memory of Thrust's CPU back end.
[[gnu::weak]] void admit_host_memory();
/// Between these two, what the host does may be an algorithm that would have run in that stream.
[[gnu::weak]] void thrust_policy_made(const void* policy, const queue& in);
[[gnu::weak]] void thrust_policy_destroyed(const void* policy);

/// Whether a null stream is the per-thread one in some file. It is only if it is in all of them.
[[gnu::weak]] bool note_default_stream(bool is_per_thread);
/// The work of a graph nests in that of its launch.
[[gnu::weak]] void begin_work(const queue& in);
[[gnu::weak]] void end_work();
/// Follows the work of a copy, which some calls wait for.
[[gnu::weak]] void copied(const void* to, const void* from, const queue& in);
[[gnu::weak]] void record(const void* event, const queue& in);
[[gnu::weak]] void stream_waits(const void* event, const queue& in);
[[gnu::weak]] void host_waits_for_event(const void* event);
[[gnu::weak]] void host_waits_for_stream(const queue& in);
[[gnu::weak]] void host_waits_for_device(int device);

/// Lets the other threads run, since the calling GPU thread has read `value` at `address` again.
using poll_function = void (*)(std::uint64_t address, std::uint64_t value);

[[gnu::weak]] void begin_grid(extent blocks, extent threads, poll_function poll);
/// The calling GPU thread enqueues work, which starts by passing the result to `begin_child`.
[[gnu::weak]] std::size_t enqueue_child(const void* stream);
[[gnu::weak]] void begin_child(std::size_t ticket);
/// The calling GPU thread makes a stream wait for an event.
[[gnu::weak]] void children_wait();
/// `slot` is the same for the blocks that take turns with one set of `__shared__` variables.
[[gnu::weak]] void begin_block(const void* slot, extent index, void* shared, std::size_t bytes);
/// The block in the slot `peer` has begun too, and the running one can reach its shared memory.
[[gnu::weak]] void add_to_cluster(const void* peer);
[[gnu::weak]] void end_block();
[[gnu::weak]] void switch_to(int rank, const void* stack, std::size_t bytes);
/// Every thread of the block that has not exited has reached a barrier.
[[gnu::weak]] void block_synchronized();
/// The same for some threads. Each argument is a mask of lanes for each of 32 warps.
[[gnu::weak]] void threads_synchronized(const std::uint32_t* arrived, const std::uint32_t* waiting);
[[gnu::weak]] void lanes_synchronized(int warp, std::uint32_t lanes);
/// What the calling GPU thread has done and learned comes before what any other does after it has
/// acquired the same `point`.
[[gnu::weak]] void release(const void* point);
[[gnu::weak]] void acquire(const void* point);
/// For the rest of the running block.
[[gnu::weak]] void allow_unwritten_shared();
[[gnu::weak]] void fence(scope reach);
[[gnu::weak]] void atomic(const void* address, std::size_t bytes, scope reach, operation what);
/// The calling GPU thread's accesses belong to the inline PTX at `code`, until that is null.
[[gnu::weak]] void interpreting(const void* code);

}  // namespace gridstride::detail::emulator::observer
#pragma GCC visibility pop

namespace gridstride::detail::emulator {

/// Decided at link time, so that a file that is not instrumented still tells the checker of its
/// calls.
[[gnu::always_inline]] inline bool is_checked() {
  return __builtin_expect(static_cast<long>(&observer::act_as != nullptr), 0) != 0;
}

inline std::size_t red_zone_bytes() { return is_checked() ? observer::red_zone_bytes : 0; }

/// Tells the checker whose code runs in a scope.
class acting_as {
 public:
  explicit acting_as(observer::actor who, const char* call = nullptr) {
    if (is_checked()) before_ = observer::act_as(who, call);
  }
  acting_as(const acting_as&) = delete;
  acting_as& operator=(const acting_as&) = delete;
  ~acting_as() {
    if (is_checked()) observer::act_as(before_, nullptr);
  }

 private:
  observer::actor before_{};
};

/// Until some file is built with per-thread default streams, a null stream is the legacy one.
inline bool null_stream_may_be_per_thread = false;
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
inline const bool is_per_thread_noted = null_stream_may_be_per_thread = true;
#endif

#if defined(GRIDSTRIDE_DETAIL_CHECKED) && defined(CUDA_API_PER_THREAD_DEFAULT_STREAM)
inline const bool has_per_thread_file = is_checked() && observer::note_default_stream(true);
#elif defined(GRIDSTRIDE_DETAIL_CHECKED)
inline const bool has_legacy_file = is_checked() && observer::note_default_stream(false);
#endif

}  // namespace gridstride::detail::emulator
