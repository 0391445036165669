// The host's heap blocks that kernels may use: the emulator's own, which hold a kernel's arguments
// and the state of its threads, and those that may be Thrust's.
#pragma once

#include <checker/region.hpp>

#include <memory>

namespace gridstride::detail::checker {

/// Thrust's CPU back end keeps "device" data on the heap, and works on it from the host. So from
/// now on, a block of the host's becomes device memory when a kernel uses it.
void admit_host_memory();
bool admits_host_memory();

/// A region for the block that holds `address`, which a kernel on `device` is using. It is null if
/// kernels may use no such block.
std::shared_ptr<region> claim_heap_block(std::uintptr_t address, int device);

/// The same for a block of the host's that `address` is just outside, in the allocator's own bytes.
std::shared_ptr<region> find_heap_overrun(std::uintptr_t address);

}  // namespace gridstride::detail::checker
