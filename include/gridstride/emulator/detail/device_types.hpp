// The vocabulary that the built-ins share with the scheduler. It is C++17.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace gridstride::detail::emulator {

/// `std::type_identity_t`: a parameter of this type takes no part in deduction.
template <class T>
using exactly = std::enable_if_t<true, T>;

inline bool same_text(const char* a, const char* b) { return a == b || std::strcmp(a, b) == 0; }

/// A line of source. As a default argument, it is the caller's.
struct site {
  constexpr site(const char* in = __builtin_FILE(), int at = __builtin_LINE())
      : file(in), line(at) {}
  bool operator==(const site& other) const {
    return line == other.line && same_text(file, other.file);
  }

  const char* file;
  int line;
};

/// The value that each lane passed to a warp operation.
struct lane_values {
  const std::uint64_t& operator[](std::size_t lane) const { return of_lane[lane]; }

  std::uint64_t of_lane[32];
  unsigned lanes;  // those that took part; the other values mean nothing
};

/// The threads that an atomic operation or a fence is meant for. There is no host to tell from the
/// device while a kernel runs, so the system scope is that of the device.
enum class scope { block, device };

/// PTX's state spaces, as far as an address shows them.
enum class address_space { global, shared, local };

/// One of a block's 16 hardware barriers, and how many threads meet there. Zero means all.
struct barrier_id {
  int index = 0;
  int threads = 0;
};

}  // namespace gridstride::detail::emulator
