// The order in which blocks start and threads take their turns.
#pragma once

#include <cstdint>
#include <string>

namespace gridstride::emulator {

/// A kernel with no race is right under every schedule. Each is the same on every run.
struct schedule {
  enum class kind { forward, reversed, seeded };

  /// The first block, warp and lane go first, each as far as it can.
  static constexpr schedule forward() { return {kind::forward, 0}; }
  /// The last go first.
  static constexpr schedule reversed() { return {kind::reversed, 0}; }
  /// They go in an order that `seed` decides.
  static constexpr schedule seeded(std::uint64_t seed) { return {kind::seeded, seed}; }

  /// The value of GRIDSTRIDE_SCHEDULE that replays it.
  [[nodiscard]] std::string name() const {
    if (order == kind::seeded) return std::to_string(seed);
    return order == kind::forward ? "forward" : "reversed";
  }

  bool operator==(const schedule&) const = default;

  kind order = kind::forward;
  std::uint64_t seed = 0;
};

}  // namespace gridstride::emulator
