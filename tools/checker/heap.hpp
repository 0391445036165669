// The heap blocks that kernels may use: those that device code has allocated, and the emulator's
// own, which hold a kernel's arguments and the state of its threads.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gridstride::detail::checker {

struct heap_block {
  std::uintptr_t first = 0;
  std::size_t bytes = 0;
};

/// An empty block, if no such block holds `address`.
heap_block find_heap_block(std::uintptr_t address);

}  // namespace gridstride::detail::checker
