// The state of one emulated GPU thread.
#pragma once

#include <gridstride/emulator/detail/device_types.hpp>
#include <gridstride/emulator/detail/fiber.hpp>
#include <gridstride/emulator/detail/races.hpp>
#include <gridstride/emulator/qualifiers.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

namespace gridstride::detail::emulator {

inline std::string to_string(uint3 v) {
  return "(" + std::to_string(v.x) + ", " + std::to_string(v.y) + ", " + std::to_string(v.z) + ")";
}

inline std::string to_string(site where) { return where.file + (":" + std::to_string(where.line)); }

/// An asynchronous copy that has been issued and has not landed.
struct pending_copy {
  void* to;
  const void* from;
  std::size_t bytes;
  std::size_t read;
  int group;
};

/// The ordering that a reusable barrier gives. Phases alternate between two `sync_point`s. With
/// only one, a thread that leaves late would be ordered after what another did in the next phase.
class phased_barrier {
 public:
  sync_point& now() { return points_[phase_ % 2]; }
  void next_phase() { ++phase_; }

 private:
  std::array<sync_point, 2> points_{};
  std::size_t phase_ = 0;
};

struct gpu_thread {
  enum class status { running, at_barrier, at_warp_operation, at_active_mask, exited };

  explicit gpu_thread(int linear_rank) : rank(linear_rank) {}

  /// Becomes a thread of a new block.
  void start(uint3 place) {
    index = place;
    state = status::running;
    is_in_kernel = false;
    loop_turns = copy_groups = 0;
    last_poll = {};
    copies.clear();
  }

  void wait_at(status kind, const char* name, site line) {
    state = kind;
    operation = name;
    where = line;
  }

  [[nodiscard]] int warp() const { return rank >> 5; }
  [[nodiscard]] int lane() const { return rank & 31; }
  [[nodiscard]] unsigned lane_bit() const { return 1U << lane(); }

  /// What the thread is doing, for a report.
  [[nodiscard]] std::string activity() const {
    if (state == status::exited) return "returned from the kernel";
    if (state == status::running) return "running";
    std::array<char, 32> lanes{};
    if (state == status::at_warp_operation)
      std::snprintf(lanes.data(), lanes.size(), " with mask 0x%08x", mask);
    return std::string("waiting at ") + operation + lanes.data() + ", " + to_string(where);
  }

  fiber* stack = nullptr;  // while it has one
  int rank;
  uint3 index{};
  status state = status::exited;
  const char* operation = "";
  site where;
  unsigned mask = 0;
  bool is_in_kernel = false;              // so that calling a kernel is a launch
  int votes = 0;                          // at its last barrier
  int loop_turns = 0;                     // since it last yielded in a loop
  const lane_values* received = nullptr;  // from its last warp operation
  lane_values own_copy{};                 // of those, if only part of the warp took part
  phased_barrier warp_barrier;            // of the masks in which this is the first lane
  std::array<std::uint64_t, 2> last_poll{};
  std::vector<pending_copy> copies;
  int copy_groups = 0;
};

}  // namespace gridstride::detail::emulator
