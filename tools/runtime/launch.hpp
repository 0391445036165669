// A launch of a kernel that gridstride-nvcc has registered.
#pragma once

#include <gridstride/emulator/detail/grid.hpp>
#include <gridstride_nvcc/launch.hpp>

#include <functional>

namespace gridstride::detail::nvcc {

/// Checks a launch, and copies its arguments. Returns the work that runs it, as often as wanted.
std::function<void()> prepare_launch(const cudaLaunchConfig_t& config, const void* kernel,
                                     const kernel_type& type, void* const* arguments,
                                     bool is_cooperative = false);

/// Refuses an address that is not a kernel's.
const kernel_type& type_of_kernel(const void* kernel);

}  // namespace gridstride::detail::nvcc
