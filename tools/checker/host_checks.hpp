// Checks the accesses that are not a kernel's: the host's, and those of copies and host functions.
#pragma once

#include <checker/region.hpp>
#include <checker/timeline.hpp>

namespace gridstride::detail::checker {

void check_host_access(const access& one);
void check_work_access(const access& one);

/// Fails unless `work`, which is making the access `one`, comes after the allocation of `memory`.
/// In a kernel, `rank` is the thread.
void check_allocated(const region& memory, const access& one, const timeline::running_work& work,
                     unsigned rank = 0);

/// Fails if another stream may still be using an allocation that is freed in stream `in`.
void check_ordered_free(std::uintptr_t first, const queue& in);

}  // namespace gridstride::detail::checker
