// Thrust's header, which every use of its device memory includes. That memory is ordinary host
// memory on the CPU back end, so the runtime must accept host memory where it expects the device's.
#pragma once

#include_next <thrust/device_ptr.h>

#include <gridstride_nvcc/launch.hpp>

#include <thrust/system_error.h>  // the CUDA back end brings it in

namespace gridstride::detail::nvcc {

inline const bool host_memory_is_admitted = admit_host_memory();

}  // namespace gridstride::detail::nvcc
