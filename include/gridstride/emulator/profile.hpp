// How a test asks whether kernels coalesce their global accesses and avoid bank conflicts. It needs
// a program that is built with -fsanitize=gridstride. It is C++17.
#pragma once

#include <gridstride/emulator/detail/observer.hpp>

#include <array>
#include <cstdint>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

namespace gridstride::emulator {

/// The loads or the stores that one line of source makes, in global or in shared memory.
struct line_profile {
  [[nodiscard]] double sectors_per_request() const { return ratio(transactions, requests); }
  /// One, if there is no bank conflict.
  [[nodiscard]] double conflict_ways() const { return ratio(transactions, ideal_transactions); }

  /// A run of bytes that does not start on a sector takes one more sector, and is still coalesced.
  [[nodiscard]] bool is_uncoalesced() const {
    return !is_shared && transactions > ideal_transactions + requests;
  }
  [[nodiscard]] bool has_bank_conflicts() const {
    return is_shared && transactions > ideal_transactions;
  }

  [[nodiscard]] std::string describe() const {
    std::array<char, 64> cost{};
    if (is_shared) {
      std::snprintf(cost.data(), cost.size(), "%.1f-way bank conflict", conflict_ways());
    } else {
      std::snprintf(cost.data(), cost.size(), "%.1f sectors per request (ideal %.1f)",
                    sectors_per_request(), ratio(ideal_transactions, requests));
    }
    return line + (is_shared ? ": shared " : ": global ") + (is_store ? "store, " : "load, ") +
           (is_shared && !has_bank_conflicts() ? "no bank conflict" : cost.data()) + ", " +
           std::to_string(requests) + " requests";
  }

  std::string line;  // as "file:line"
  bool is_shared = false;
  bool is_store = false;
  std::uint64_t requests = 0;            // one for each instruction that a warp runs
  std::uint64_t transactions = 0;        // 32-byte sectors, or wavefronts of shared memory
  std::uint64_t ideal_transactions = 0;  // the fewest that could serve those requests

 private:
  static double ratio(std::uint64_t a, std::uint64_t b) {
    return static_cast<double>(a) / static_cast<double>(b);
  }
};

}  // namespace gridstride::emulator

#pragma GCC visibility push(default)
namespace gridstride::detail::emulator::observer {

[[gnu::weak]] void open_profile(const void* owner);
[[gnu::weak]] void close_profile(const void* owner);
[[gnu::weak]] std::vector<gridstride::emulator::line_profile> read_profile(const void* owner);

}  // namespace gridstride::detail::emulator::observer
#pragma GCC visibility pop

namespace gridstride::emulator {

/// Profiles the kernels that run while it exists. Throws `std::logic_error` in a program that is
/// not checked, where every kernel would seem perfect.
class access_profile {
 public:
  [[nodiscard]] static bool is_available() { return detail::emulator::is_checked(); }

  access_profile() {
    if (!is_available())
      throw std::logic_error("gridstride::emulator::access_profile needs -fsanitize=gridstride");
    detail::emulator::observer::open_profile(this);
  }
  access_profile(const access_profile&) = delete;
  access_profile& operator=(const access_profile&) = delete;
  ~access_profile() { detail::emulator::observer::close_profile(this); }

  /// Those that waste the most transactions come first.
  [[nodiscard]] std::vector<line_profile> lines() const {
    return detail::emulator::observer::read_profile(this);
  }

  /// A line of text for each.
  [[nodiscard]] std::string report() const { return text_of(nullptr); }
  /// Empty if every global access is coalesced.
  [[nodiscard]] std::string uncoalesced() const { return text_of(&line_profile::is_uncoalesced); }
  /// Empty if no shared access has a bank conflict.
  [[nodiscard]] std::string bank_conflicts() const {
    return text_of(&line_profile::has_bank_conflicts);
  }

 private:
  [[nodiscard]] std::string text_of(bool (line_profile::*is_wanted)() const) const {
    std::string text;
    for (const line_profile& one : lines()) {
      if (is_wanted == nullptr || (one.*is_wanted)()) text += one.describe() + "\n";
    }
    return text;
  }
};

}  // namespace gridstride::emulator
