// Keeps the lanes of a warp in different banks of shared memory, when they have several rows of
// patches.
#pragma once

#include <gridstride/core/index.hpp>
#include <gridstride/device/rank.cuh>

#include <bit>
#include <cstdint>
#include <cstdlib>
#include <utility>

namespace gridstride::detail {

/// Threads take the `across` patches of a row in turn, and then the next row's. A lane has
/// `lane_bytes` of a row, and may read at any offset from there, the same for all.
struct patch_lanes {
  static constexpr int all_banks = 4 * warp_size;  // in bytes

  /// The share of warps with a conflict, if the rows of patches are `pitch` bytes apart. It is a
  /// closed form, since the search asks too often to go through the lanes.
  [[nodiscard]] double conflicting_warps(int pitch) const {
    const int width_bytes = across * lane_bytes;
    constexpr int slack = 3;  // a bank is a word wide
    if (across % warp_size == 0) return 0;
    const int last_lane = warp_size - 1 + (warp_size % across == 0 ? 0 : across - 1);
    for (int below = 1; below * across <= last_lane; ++below) {
      // In the row of patches that is `below` further down, a lane's bank comes again `later` bytes
      // on, counting along the warp. They conflict if that is inside both the warp and the row.
      const int later = ((below * (width_bytes - pitch) + slack) & (all_banks - 1)) - slack;
      if (later <= (warp_size - 1) * lane_bytes + slack &&
          std::abs(later - below * width_bytes) <= width_bytes - lane_bytes + slack)
        return lesser(1.0 * (last_lane + 1 - below * across) / across, 1);
    }
    return 0;
  }

  /// The least multiple of `step` that, added to `pitch`, leaves the fewest conflicts.
  [[nodiscard]] int padding_for(int pitch, int step) const {
    int best = 0;
    for (int more = step; more < all_banks && conflicting_warps(pitch + best) > 0; more += step) {
      if (conflicting_warps(pitch + more) < conflicting_warps(pitch + best)) best = more;
    }
    return best;
  }

  /// Rows that cannot be padded are taken in another order: after each, the one whose banks start
  /// soonest after its own end. Returns the share of warps that still have a conflict.
  double reorder(int pitch, int down, std::uint8_t* order) const {
    const int apart = across * lane_bytes + slack_bytes;
    for (int i = 0; i < down; ++i) order[i] = static_cast<std::uint8_t>(i);
    for (int i = 1; i < down; ++i) {
      const auto gap_before = [&](int next) {
        return ((order[next] - order[i - 1]) * pitch - apart) & (all_banks - 1);
      };
      int best = i;
      for (int next = i + 1; next < down; ++next)
        best = gap_before(next) < gap_before(best) ? next : best;
      std::swap(order[i], order[best]);
    }

    // A bit stands for two bytes of the banks.
    int conflicts = 0;
    for (int warp = 0; warp * warp_size < down * across; ++warp) {
      const int end = lesser((warp + 1) * warp_size, down * across);
      std::uint64_t taken = 0;
      std::uint64_t twice = 0;
      for (int lane = warp * warp_size; lane < end; lane += across - lane % across) {
        const int bytes = lesser(end - lane, across - lane % across) * lane_bytes + slack_bytes;
        const std::uint64_t mine =
            std::rotl((std::uint64_t{1} << bytes / 2) - 1,
                      (order[lane / across] * pitch + lane % across * lane_bytes) / 2);
        twice |= taken & mine;
        taken |= mine;
      }
      conflicts += twice != 0 ? 1 : 0;
    }
    return 1.0 * conflicts / ceil_div(down * across, warp_size);
  }

  int across;
  int lane_bytes;
  int slack_bytes = 2;  // that keep two rows out of the same word
};

}  // namespace gridstride::detail
