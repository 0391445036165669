// Which of a capture's work each of its streams has waited for.
#pragma once

#include <map>

namespace gridstride::detail::emulator {

class capture_order {
 public:
  using stream_id = unsigned long long;
  /// How many steps of each stream come before some point: a vector clock.
  using clock = std::map<stream_id, int>;

  void add_step(stream_id stream) { ++clocks_[stream][stream]; }
  clock now(stream_id stream) { return clocks_[stream]; }

  void wait(stream_id stream, const clock& event) {
    for (const auto& [other, steps] : event) {
      if (int& seen = clocks_[stream][other]; seen < steps) seen = steps;
    }
  }

  /// Whether `origin` comes after every step.
  bool is_joined(stream_id origin) {
    clock& last = clocks_[origin];
    for (auto& [stream, own] : clocks_) {
      if (last[stream] < own[stream]) return false;
    }
    return true;
  }

 private:
  std::map<stream_id, clock> clocks_;
};

}  // namespace gridstride::detail::emulator
