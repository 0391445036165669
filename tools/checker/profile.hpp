// Groups the accesses of a warp's lanes into requests, and counts what each request would cost.
//
// Lanes run one after another here. So the n-th time that each lane runs an instruction, counted
// from the last barrier of its block or warp, is taken to be one request.
#pragma once

#include <checker/region.hpp>

#include <array>
#include <compare>
#include <deque>
#include <map>

namespace gridstride::detail::checker {

/// If GRIDSTRIDE_PROFILE asks for it, profiles the whole program and prints the result at exit.
void start_profile_from_environment();

class block_profile {
 public:
  void begin();
  [[nodiscard]] bool is_on() const { return is_on_; }

  void add(unsigned rank, std::uint16_t site, const access& one, space where);

  /// Counts the requests that still lack some lanes.
  void flush(unsigned warp);
  void flush();

  struct instruction {
    auto operator<=>(const instruction&) const = default;

    std::uint16_t site;
    std::uint8_t bytes;
    bool is_shared;
    bool is_store;
  };

  struct request {
    std::array<std::uintptr_t, warp_size> addresses;
    std::uint32_t lanes;
  };

 private:
  struct open_requests {
    std::deque<request> requests;
    std::size_t counted = 0;
    std::array<std::size_t, warp_size> executions{};
  };

  void add(unsigned rank, instruction what, std::uintptr_t address);

  bool is_on_ = false;
  std::array<std::map<instruction, open_requests>, max_warps> warps_;
};

}  // namespace gridstride::detail::checker
