// What a communicator owns on one rank, and how that rank finds its device.
#pragma once

#include <gridstride/interop/mpi/detail/transport.hpp>
#include <gridstride/runtime/event.hpp>
#include <gridstride/runtime/stream.hpp>

#if defined(OPEN_MPI) && __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include <cstdlib>
#include <memory>
#include <optional>

namespace gridstride::detail {

class collective;

inline bool mpi_takes_device_pointers() {
#if defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT
  return MPIX_Query_cuda_support() == 1;
#else
  return false;
#endif
}

/// This process's local rank on its node. The launcher's environment variable is preferred because
/// it counts the whole job. With the rank in `comm`, every sub-communicator would start at GPU 0.
inline int local_rank(const char* call, MPI_Comm comm) {
  const int in_comm = rank_group(call, comm, rank_group::extent::this_node).rank();
  for (const char* const name : {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID"}) {
    if (const char* const given = std::getenv(name)) return std::atoi(given);
  }
  return in_comm;
}

/// A stream for transfers that run beside kernels. NCCL's are kernels too, and must not queue
/// behind a whole grid.
struct side_stream {
  stream transfers{high_priority{}};
  event forked;
  event joined;
};

/// What a communicator owns. It stays in one place, since its parts refer to each other.
struct rank_state {
  rank_state(const char* call, MPI_Comm of) : ranks(call, of) {}

  rank_group ranks;
  int device = 0;
  bool is_cuda_aware = false;
  std::optional<side_stream> side;
  std::unique_ptr<transport> bulk;
};

}  // namespace gridstride::detail
