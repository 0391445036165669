// The blocks that device code gets from `malloc` and `new`. They are checked as device memory.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gridstride::detail::checker::device_heap {

/// What the C library's block must have past the bytes that the kernel asked for.
inline constexpr std::size_t red_zone_bytes = 64;

void add(void* block, std::size_t bytes);

/// The size of `block`, or 0 if it is not one of these. It may have been freed.
std::size_t size_of(const void* block);

/// In a kernel, this counts as a write of the whole block by `code`. The block then waits in a
/// quarantine, where a use is reported, before it goes back to the C library.
void free(void* block, const void* code);

/// It changes whenever blocks leave the quarantine, since their addresses may then be reused.
std::uint64_t generation();

}  // namespace gridstride::detail::checker::device_heap
