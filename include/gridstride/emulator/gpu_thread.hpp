// The state of one emulated GPU thread.
#pragma once

#include <gridstride/emulator/fiber.hpp>
#include <gridstride/emulator/qualifiers.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

namespace gridstride::detail::emulator {

/// What each lane brought to a warp operation.
using lane_values = std::array<std::uint64_t, warpSize>;

/// An asynchronous copy that has been issued and has not landed.
struct pending_copy {
  void* to;
  const void* from;
  std::size_t bytes;
  std::size_t read;
  int group;
};

struct gpu_thread {
  enum class status { running, at_barrier, at_warp_operation, exited };

  explicit gpu_thread(int linear_rank) : stack(linear_rank), rank(linear_rank) {}

  /// What the thread is doing, for a report.
  [[nodiscard]] std::string activity() const {
    if (state == status::exited) return "returned from the kernel";
    if (state == status::running) return "running";
    std::string text = std::string("waiting at ") + operation;
    if (state == status::at_warp_operation) {
      std::array<char, 32> digits{};
      std::snprintf(digits.data(), digits.size(), " with mask 0x%08x", mask);
      text += digits.data();
    }
    return text;
  }

  fiber stack;
  int rank;
  uint3 index{};
  status state = status::exited;
  const char* operation = "";
  unsigned mask = 0;
  lane_values received{};
  std::array<std::uint64_t, 2> last_poll{};
  std::vector<pending_copy> copies;
  int copy_groups = 0;
};

}  // namespace gridstride::detail::emulator
