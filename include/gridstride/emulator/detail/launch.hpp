// Checks a launch, binds its arguments, and submits it to its stream.
#pragma once

#include <gridstride/emulator/detail/grid.hpp>
#include <gridstride/emulator/detail/kernel_resources.hpp>
#include <gridstride/emulator/detail/peers.hpp>
#include <gridstride/emulator/detail/work.hpp>
#include <gridstride/emulator/stream_api.hpp>

#include <chrono>
#include <climits>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

namespace gridstride::detail::emulator {

/// What GRIDSTRIDE_SCHEDULE names, or nothing if it is not a schedule.
inline std::optional<schedule> read_schedule() {
  const char* const given = std::getenv("GRIDSTRIDE_SCHEDULE");
  const std::string text = given != nullptr ? given : "";
  if (text.empty() || text == "forward") return schedule::forward();
  if (text == "reversed") return schedule::reversed();
  if (text == "random") {
    const auto now = std::chrono::steady_clock::now().time_since_epoch().count();
    const schedule drawn =
        schedule::seeded(schedule_cursor(schedule::seeded(now & UINT_MAX)).roll());
    say("GRIDSTRIDE_SCHEDULE=" + drawn.name() + " replays this run");
    return drawn;
  }
  const schedule numbered = schedule::seeded(std::strtoull(text.c_str(), nullptr, 10));
  return numbered.name() == text ? std::optional(numbered) : std::nullopt;
}

inline std::optional<schedule> current_schedule() {
  struct environment {
    std::optional<schedule> plan = read_schedule();
  };
  return the<machine>().plan ? the<machine>().plan : the<environment>().plan;
}

inline std::string replay_hint() {
  const schedule plan = current_schedule().value_or(schedule::forward());
  return plan == schedule::forward() ? "" : "\n  with GRIDSTRIDE_SCHEDULE=" + plan.name();
}

inline int blocks_per_multiprocessor(int threads, std::size_t shared_bytes) {
  if (threads < 1) misuse("a block has at least one thread");
  const std::size_t by_memory = static_cast<std::size_t>(model_of(current_device).shared_bytes) /
                                (shared_bytes == 0 ? 1 : shared_bytes);
  const int by_threads = threads <= max_resident_threads / max_resident_blocks
                             ? max_resident_blocks
                             : max_resident_threads / threads;
  return std::cmp_less(by_memory, by_threads) ? static_cast<int>(by_memory) : by_threads;
}

inline const cudaLaunchConfig_t& given(const cudaLaunchConfig_t* config) {
  if (config == nullptr) misuse("the configuration is null");
  return *config;
}

/// How many blocks of a launch the current device holds at once.
inline std::size_t resident_blocks(const cudaLaunchConfig_t& config) {
  const auto threads = static_cast<int>(volume(config.blockDim));
  return static_cast<std::size_t>(model_of(current_device).multiprocessors) *
         static_cast<std::size_t>(blocks_per_multiprocessor(threads, config.dynamicSmemBytes));
}

inline int largest_cluster(const cudaLaunchConfig_t& config) {
  const std::size_t resident = resident_blocks(config);
  return resident < max_cluster_blocks ? static_cast<int>(resident) : max_cluster_blocks;
}

/// The other attributes of a launch are hints, or allow an overlap that need not happen.
inline launch_rules rules_for(const cudaLaunchConfig_t& config) {
  launch_rules rules;
  for (unsigned i = 0; i < config.numAttrs; ++i) {
    const cudaLaunchAttribute& one = config.attrs[i];
    if (one.id == cudaLaunchAttributeCooperative) rules.is_cooperative = one.val.cooperative != 0;
    if (one.id == cudaLaunchAttributeClusterDimension)
      rules.cluster = {one.val.clusterDim.x, one.val.clusterDim.y, one.val.clusterDim.z};
  }
  if (volume(rules.cluster) == 0) misuse("a cluster has no blocks", cudaErrorInvalidClusterSize);
  return rules;
}

/// Refuses a launch whose blocks cannot be resident together as its rules need.
inline void require_resident(const cudaLaunchConfig_t& config, const launch_rules& rules) {
  const dim3 blocks = config.gridDim;
  const dim3 size = rules.cluster;
  if (volume(size) > 1 && !is_hopper)
    misuse("the emulated architecture has no clusters", cudaErrorNotSupported);
  if (volume(size) > 1 && (std::cmp_greater(volume(size), largest_cluster(config)) ||
                           blocks.x % size.x + blocks.y % size.y + blocks.z % size.z != 0)) {
    misuse("the device cannot run the grid " + to_string(blocks) + " in clusters of " +
               to_string(size),
           cudaErrorInvalidClusterSize);
  }
  if (rules.is_cooperative && volume(blocks) > resident_blocks(config)) {
    misuse("the device holds " + std::to_string(resident_blocks(config)) +
               " of these blocks at once, not " + std::to_string(volume(blocks)),
           cudaErrorCooperativeLaunchTooLarge);
  }
}

inline void require_launchable(const cudaLaunchConfig_t& config, const void* kernel) {
  const auto within = [](unsigned long long n, int most) {
    return n >= 1 && n <= static_cast<unsigned>(most);
  };
  const dim3 blocks = config.gridDim;
  const dim3 shape = config.blockDim;
  if (!(within(blocks.x, INT_MAX) && within(blocks.y, max_grid_y_z) &&
        within(blocks.z, max_grid_y_z) && within(1ULL * shape.x * shape.y, max_block_threads) &&
        within(shape.z, max_block_z) &&
        within(1ULL * shape.x * shape.y * shape.z, max_block_threads))) {
    misuse("no GPU runs the grid " + to_string(blocks) + " of blocks " + to_string(shape),
           cudaErrorInvalidConfiguration);
  }
  auto& resources = the<kernel_resources>();
  if (const int most = resources.max_threads(kernel); !within(shape.x * shape.y * shape.z, most)) {
    misuse("the block " + to_string(shape) + " is past the kernel's __launch_bounds__ of " +
           std::to_string(most));
  }
  if (std::cmp_greater(config.dynamicSmemBytes, resources.max_dynamic_shared_bytes(kernel))) {
    misuse("the kernel has not opted in to " + std::to_string(config.dynamicSmemBytes) +
           " bytes of shared memory on this device");
  }
  require_current("stream", state_of(config.stream).device);
}

inline void require_reachable(const void* pointer) {
  if (is_checked() && running_block == nullptr) observer::passing(pointer);
  const std::optional<resource> found = the<ledger>().find(pointer);
  if (found && found->type == resource::device_memory) require_peer_access(*found);
  if (found && found->is_attached_to_host && !the<machine>().concurrent_managed_access)
    misuse("a kernel was given managed memory that is attached to the host",
           cudaErrorIllegalAddress);
}

/// Runs every descendant of a grid that the host launched. It is a loop and not a recursion,
/// because a chain of tail launches may be of any length.
inline void run_children() {
  struct running : scoped {
    running() { the<child_work>().is_running = true; }
    ~running() { the<child_work>() = {}; }
  };
  const running outermost;
  for (auto& ready = the<child_work>().ready; !ready.empty();) {
    const std::function<void()> next = std::move(ready.back());
    ready.pop_back();
    next();
  }
}

/// The first fault ends the launch, and is thrown as a `failure`.
inline void run_grid(const cudaLaunchConfig_t& config, kernel_call call, launch_rules rules) {
  const std::optional<schedule> plan = current_schedule();
  if (!plan) misuse("GRIDSTRIDE_SCHEDULE must be forward, reversed, random or a number");
  auto& children = the<child_work>();
  children.device = current_device;
  if (const fault found = schedule_grid(config, call, *plan, rules)) {
    const acting_as bookkeeper(observer::actor::emulator);
    children = {};
    if (is_checked()) observer::host_waits_for_device(current_device);  // nothing runs on
    the<ledger>().reset_counters();
    throw failure{found.code, found.reason + replay_hint()};
  }
  children.release();
  if (!children.is_running) run_children();
}

/// As on a GPU, the `bytes` of the arguments are copied, so a graph can keep them.
inline std::function<void()> bind_launch(const cudaLaunchConfig_t& config, kernel_call call,
                                         std::size_t bytes, launch_rules rules) {
  const auto arguments = std::make_shared<aligned_bytes>(bytes);
  std::memcpy(arguments->data(), call.closure, bytes);
  return [=] { run_grid(config, {call.invoke, arguments->data()}, rules); };
}

/// `pointers` and `views` hold the addresses among the arguments.
inline cudaError_t launch(const cudaLaunchConfig_t& config, const void* kernel, kernel_call call,
                          std::size_t bytes, std::initializer_list<const void*> pointers,
                          std::initializer_list<const void*> views) {
  return serve("cudaLaunchKernel", [&] {
    require_launchable(config, kernel);
    const launch_rules rules = rules_for(config);
    require_resident(config, rules);
    for (const void* pointer : pointers) require_reachable(pointer);
    if (checks_all()) {
      for (const void* first : views) require_reachable(first);
    }
    submit(config.stream, bind_launch(config, call, bytes, rules));
  });
}

template <class T>
const void* if_pointer(const T& argument) {
  if constexpr (std::is_convertible_v<T, const void*> && std::is_pointer_v<T>)
    return static_cast<const void*>(argument);
  else return nullptr;
}

/// Whether `T` is one of the library's views. A launch must call no member of a user's type.
template <class T>
inline constexpr bool is_view = false;

template <class T>
const void* if_view(const T& argument) {
  if constexpr (is_view<T>) return argument.empty() ? nullptr : if_pointer(argument.data());
  else return nullptr;
}

template <class Closure>
kernel_call call_of(const Closure& closure) {
  return {[](const void* bound) { (*static_cast<const Closure*>(bound))(); }, &closure};
}

/// Calls `kernel(args...)` on every thread of the grid, each with its own copy of the arguments.
template <class... Params>
cudaError_t launch(const cudaLaunchConfig_t& config, void (*kernel)(Params...),
                   const Params&... args) {
  const auto closure = [=] { kernel(args...); };
  return launch(config, reinterpret_cast<const void*>(kernel), call_of(closure), sizeof closure,
                {if_pointer(args)...}, {if_view(args)...});
}

}  // namespace gridstride::detail::emulator
