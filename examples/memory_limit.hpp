// Refuses a problem that cannot fit in memory, before anything is allocated for it. A host that
// overcommits would otherwise grant the memory, and kill the process once it was used.
#pragma once

#include <gridstride/core/error.hpp>

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <fstream>
#include <iomanip>
#include <sstream>
#include <stdexcept>
#include <string>

namespace memory_limit {

/// A number of bytes on each side. They are doubles, so that no size in a file can overflow them.
struct footprint {
  double host = 0;
  double device = 0;
};

/// The least of the machine's memory, the container's limit and the process's limits.
inline double host_bytes() {
  double bytes =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  if (double limit = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> limit)
    bytes = std::min(bytes, limit);
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0)
      bytes = std::min(bytes, static_cast<double>(limit.rlim_cur));
  }
  return bytes;
}

inline double free_device_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  gridstride::check(cudaMemGetInfo(&free, &total));
  return static_cast<double>(free);
}

/// Throws `std::runtime_error`, with the size and the limit, unless `what` fits.
inline void require(const std::string& what, footprint needed) {
  const auto compare = [&](double bytes, const char* side, double limit) {
    if (bytes <= limit) return;
    std::ostringstream text;
    text << std::fixed << std::setprecision(2) << what << " is too large: it needs " << bytes / 1e9
         << " GB of " << side << " memory, and the limit is " << limit / 1e9 << " GB";
    throw std::runtime_error(text.str());
  };
  // The emulator's device memory comes out of the host's.
  compare(needed.host + (gridstride::emulated ? needed.device : 0), "host", host_bytes());
  if (needed.device > 0) compare(needed.device, "device", free_device_bytes());
}

}  // namespace memory_limit
