// A communicator for the algorithms of mpi.cuh whose bulk data travels by NCCL, in stream order.
#pragma once

#include <gridstride/interop/mpi.cuh>
#include <gridstride/interop/nccl/detail/transport.hpp>

#include <nccl.h>

#include <algorithm>
#include <bit>
#include <memory>

namespace gridstride::nccl {

/// Whether each rank of `comm` has a GPU of its own, as NCCL demands. Every rank calls it.
inline bool suits(const mpi::communicator& comm) {
  constexpr const char* call = "nccl::suits";
  auto gpus = detail::rank_group(call, comm.get()).gather_or_throw(call, [&] {
    cudaDeviceProp properties{};
    detail::check_in(cudaGetDeviceProperties(&properties, comm.device()), call);
    return detail::bytes_in(properties.uuid);
  });
  std::sort(gpus.begin(), gpus.end());
  return std::adjacent_find(gpus.begin(), gpus.end()) == gpus.end();
}

/// An `mpi::communicator` whose halos, blocks and panels go by NCCL, so that the host does not wait
/// for them. Shapes, and the one value a rank of a reduction or a scan, still go by MPI.
///
/// If a transfer fails, the next call or `synchronize` aborts the communicator and throws
/// `nccl::error` on every rank, as does each call after that.
class communicator : public mpi::communicator {
 public:
  /// Has the ranks and devices of `comm`, and does not need it afterwards. Every rank makes one.
  /// Throws `argument_error` on all of them if two share a GPU.
  explicit communicator(const mpi::communicator& comm) : mpi::communicator(name, comm) {
    detail::require(suits(comm), name, "NCCL needs a GPU for each rank, and two of these ", size(),
                    " share one");
    const detail::rank_group& ranks = state().ranks;
    const auto ids = ranks.gather_or_throw(name, [&] {
      ncclUniqueId id{};
      if (rank() == 0) detail::check_nccl(ncclGetUniqueId(&id), name);
      return detail::bytes_in(id);
    });
    ranks.gather_or_throw(name, [&] {
      state().bulk = std::make_unique<detail::nccl_transport>(name, ranks,
                                                              std::bit_cast<ncclUniqueId>(ids[0]));
      return true;
    });
  }

 private:
  static constexpr const char* name = "nccl::communicator";
};

}  // namespace gridstride::nccl
