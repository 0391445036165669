// A communicator for the algorithms of mpi.cuh whose bulk data travels by NCCL, in stream order.
#pragma once

#include <gridstride/interop/mpi.cuh>

#include <nccl.h>

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <string>

namespace gridstride {
namespace nccl {

/// An NCCL call failed.
class error : public gridstride::error {
 public:
  error(ncclResult_t code, const std::string& message) : gridstride::error(message), code_(code) {}
  [[nodiscard]] ncclResult_t code() const noexcept { return code_; }

 private:
  ncclResult_t code_;
};

}  // namespace nccl

namespace detail {

inline void check_nccl(ncclResult_t status, const char* call) {
  if (status != ncclSuccess)
    throw nccl::error(status,
                      message("gridstride::", call, ": NCCL: ", ncclGetErrorString(status)));
}

/// These can be compared, and nvcc 13.0 fails on a vector of NCCL's own unnamed struct.
template <class Id>
std::array<char, sizeof(Id)> bytes_in(const Id& id) {
  return std::bit_cast<std::array<char, sizeof(Id)>>(id);
}

class nccl_transport final : public transport {
 public:
  nccl_transport(const char* call, const rank_group& ranks, ncclUniqueId id) {
    check_nccl(ncclCommInitRank(&handle_, ranks.size(), id, ranks.rank()), call);
  }

  /// Waits for what it has enqueued.
  ~nccl_transport() override { static_cast<void>(ncclCommDestroy(handle_)); }

  [[nodiscard]] bool blocks_host() const override { return false; }

  void run(const char* call, const transfer_list& transfers, cudaStream_t stream) override {
    check_nccl(ncclGroupStart(), call);
    ncclResult_t status = ncclSuccess;
    for (const auto& out : transfers.sends) {
      if (status == ncclSuccess)
        status = ncclSend(out.data, out.bytes, ncclChar, out.peer, handle_, stream);
    }
    for (const auto& in : transfers.receives) {
      if (status == ncclSuccess)
        status = ncclRecv(in.data, in.bytes, ncclChar, in.peer, handle_, stream);
    }
    const ncclResult_t ended = ncclGroupEnd();  // whatever happened, or later calls would join it
    check_nccl(status != ncclSuccess ? status : ended, call);
  }

 private:
  ncclComm_t handle_ = nullptr;
};

}  // namespace detail

namespace nccl {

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

}  // namespace nccl
}  // namespace gridstride
