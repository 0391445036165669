// The emulator's headers, compiled once, so that a program's own files need not be C++20.
#include <gridstride/emulator/cuda.hpp>

#pragma GCC visibility push(default)
#include <gridstride/emulator/detail/this_thread_inline.hpp>
#pragma GCC visibility pop

namespace gridstride::detail::nvcc {

bool admit_host_memory() { return emulator::admit_host_memory(); }

}  // namespace gridstride::detail::nvcc
