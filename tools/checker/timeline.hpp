// The order that streams, events, graphs and the host's waits give to kernels and copies.
//
// Each stream has a vector clock over the streams. The host needs none: what it has waited for
// comes before everything that follows, and so is simply forgotten. All host threads count as one.
#pragma once

#include <checker/access.hpp>
#include <checker/grid_family.hpp>
#include <checker/source_lines.hpp>

#include <compare>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

namespace gridstride::detail::checker {

inline constexpr instant end_of_time = std::numeric_limits<instant>::max();

/// Only the host thread that is running a stream's work advances the clock.
[[gnu::visibility("hidden")]] inline constinit instant now = 1;
instant tick();

/// The floor of the host's vantage. It is `end_of_time` if the host has waited for everything. The
/// hooks read it, so it cannot be a `std::atomic`, which may be instrumented.
[[gnu::visibility("hidden")]] inline constinit instant host_floor_value = end_of_time;
inline instant host_floor() { return __atomic_load_n(&host_floor_value, __ATOMIC_ACQUIRE); }

struct stream_key {
  auto operator<=>(const stream_key&) const = default;

  int device;
  unsigned long long id;
  std::vector<unsigned long long>
      branches;  // the captured streams of the graphs that it is running
};

/// For each stream, when the latest operation that comes before some point began.
using vector_clock = std::map<stream_key, instant>;

/// From `start` until the next turn, one block was running.
struct turn {
  instant start;
  extent block;
  extent threads;
  std::uint32_t linear_block;
  bool is_in_child;  // of the grid that the host launched
};

/// What an operation has done that decides whether a word that it wrote is a flag.
struct signals {
  instant first_fence = end_of_time;  // for the device
  bool has_atomic_store = false;      // or exchange, as opposed to an update
  std::size_t bytes_copied = 0;
};

/// A kernel, copy, memset, host function or graph.
struct operation {
  /// Null, if it was running no kernel then.
  [[nodiscard]] const turn* turn_at(instant time) const;

  stream_key stream;
  std::string stream_name;
  const char* call;
  call_stack caller;
  vector_clock before;
  instant first;
  instant last = end_of_time;
  signals made = {};
  std::vector<turn> turns = {};
};

/// A point in some stream. The default one is the host's.
struct vantage {
  vector_clock clock;
  instant floor = 0;  // all that was before this instant is known to come before the point
};

class timeline {
 public:
  struct running_work {
    std::shared_ptr<operation> what;
    vantage from;
    grid_family grids = {};
    // If it is a graph:
    std::map<unsigned long long, vector_clock> branches = {};
    std::map<const void*, vector_clock> events = {};
  };

  void note_default_stream(bool is_per_thread);

  void begin_work(const queue& in, const char* call);
  void end_work();
  running_work& current() { return *running_.back(); }

  void record(const void* event, const queue& in);
  void stream_waits(const void* event, const queue& in);
  void host_waits_for_event(const void* event);
  void host_waits_for_stream(const queue& in);
  void host_waits_for_device(int device);
  /// For the operation that is running, and all that comes before it.
  void host_waits_for_current_work();
  // These three are for the operation that is running.
  void note_fence();
  void note_atomic_store();
  void note_copied(std::size_t bytes);
  /// `reader` is an atomic access to a word that `writer` wrote, which may be a flag.
  void host_reads_flag(const access& reader, const operation& writer, stamp write);
  void current_work_reads_flag(const access& reader, const operation& writer, stamp write);

  /// Thrust's CPU back end runs on the host what would have run in a stream: the legacy default
  /// stream of any device, or that of a live policy.
  void add_thrust_policy(const void* policy, const queue& in);
  void remove_thrust_policy(const void* policy);
  void host_waits_for_thrust_streams();

  /// The point after all that has been enqueued in a stream.
  vantage end_of(const queue& in);
  /// The operation that was running at `time`, unless it comes before `point`.
  std::shared_ptr<const operation> unordered(instant time, const vantage& point);

 private:
  struct stream_state {
    vector_clock clock;
    bool is_blocking = false;
  };

  [[nodiscard]] unsigned long long id_of(const queue& in) const;
  [[nodiscard]] std::string name_of(const queue& in) const;
  vector_clock& clock_of(const queue& in);
  std::map<const void*, vector_clock>& events_of(const queue& in);
  [[nodiscard]] instant floor_of(const vector_clock& clock) const;
  void forget(const vector_clock& finished);
  void update_host_floor() const;

  std::mutex mutex_;
  std::map<stream_key, stream_state> streams_;
  std::map<const void*, vector_clock> events_;
  std::map<const void*, queue> thrust_policies_;
  std::vector<std::unique_ptr<running_work>> running_;  // a graph, and then its step
  // What the host has not waited for, by when it began.
  std::map<instant, std::shared_ptr<operation>> pending_;
  std::map<stream_key, std::set<instant>> pending_by_stream_;
  bool has_per_thread_file_ = false;
  bool has_legacy_file_ = false;
};

}  // namespace gridstride::detail::checker
