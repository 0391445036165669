// The description of an emulated device.
#pragma once

#include <gridstride/emulator/qualifiers.hpp>
#include <gridstride/emulator/schedule.hpp>

#include <cstddef>

namespace gridstride::emulator {

/// What an emulated device reports and enforces.
struct device {
  int multiprocessors = 4;
  int shared_bytes = 227 << 10;  // the most that a block can opt in to
  std::size_t memory_bytes = std::size_t{8} << 30;
  bool memory_pools = true;
};

}  // namespace gridstride::emulator
