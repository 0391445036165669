// Moves device memory between ranks by NCCL, in stream order.
#pragma once

#include <gridstride/interop/mpi/detail/transport.hpp>
#include <gridstride/interop/nccl/error.hpp>

#include <nccl.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

namespace gridstride::detail {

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

/// NCCL reports a failed transfer only when it is asked, and the transfer's kernel then runs until
/// the communicator is aborted. So every wait here polls, and the first error aborts.
class nccl_transport final : public transport {
 public:
  nccl_transport(const char* call, const rank_group& ranks, ncclUniqueId id) : ranks_(ranks) {
    check_nccl(ncclCommInitRank(&handle_, ranks.size(), id, ranks.rank()), call);
  }

  /// Waits for the transfers that it has enqueued, unless one fails.
  ~nccl_transport() override {
    const relaxed_capture_mode permit;
    while (poll().is_busy) sched_yield();
    if (failure_ == ncclSuccess) static_cast<void>(ncclCommDestroy(handle_));
  }

  [[nodiscard]] bool blocks_host() const override { return false; }

  void run(const char* call, const transfer_list& transfers, cudaStream_t stream) override {
    check_nccl(failure_, call);
    stream_ = stream;
    abort_on(enqueue(transfers));
    check_nccl(failure_, call);
  }

  void check_health(const char* call) override { static_cast<void>(any_rank_is_busy(call)); }

  void wait(const char* call) override {
    while (any_rank_is_busy(call)) sched_yield();
  }

 private:
  struct progress {
    ncclResult_t failure;
    bool is_busy;
  };

  ncclResult_t enqueue(const transfer_list& transfers) {
    ncclResult_t status = ncclGroupStart();
    if (status != ncclSuccess) return status;
    for (const auto& out : transfers.sends) {
      if (status == ncclSuccess)
        status = ncclSend(out.data, out.bytes, ncclChar, out.peer, handle_, stream_);
    }
    for (const auto& in : transfers.receives) {
      if (status == ncclSuccess)
        status = ncclRecv(in.data, in.bytes, ncclChar, in.peer, handle_, stream_);
    }
    const ncclResult_t ended = ncclGroupEnd();  // whatever happened, or later calls would join it
    return status != ncclSuccess ? status : ended;
  }

  void abort_on(ncclResult_t status) noexcept {
    if (status == ncclSuccess || failure_ != ncclSuccess) return;
    failure_ = status;
    static_cast<void>(ncclCommAbort(handle_));
  }

  /// The stream is asked first, so that an error in a transfer that has ended is not missed. A CUDA
  /// error counts as the end, and is reported by the next wait for a stream.
  progress poll() noexcept {
    if (failure_ != ncclSuccess) return {failure_, false};
    const cudaError_t state = stream_ != nullptr ? cudaStreamQuery(stream_) : cudaSuccess;
    discard(state);
    ncclResult_t reported = ncclSuccess;
    abort_on(ncclCommGetAsyncError(handle_, &reported));
    if (reported != ncclInProgress) abort_on(reported);
    return {failure_, failure_ == ncclSuccess && state == cudaErrorNotReady};
  }

  /// NCCL may tell only one rank of a failure, so the ranks share what they know by MPI.
  bool any_rank_is_busy(const char* call) {
    const relaxed_capture_mode permit;
    const std::vector<progress> all = ranks_.gather(call, poll());
    for (const progress& theirs : all) {
      if (theirs.failure == ncclSuccess) continue;
      abort_on(theirs.failure);
      throw nccl::error(
          theirs.failure,
          message("gridstride::", call, ": NCCL: ", ncclGetErrorString(theirs.failure),
                  " (on rank ", &theirs - all.data(), "); the communicator has been aborted"));
    }
    return std::ranges::any_of(all, &progress::is_busy);
  }

  const rank_group& ranks_;
  ncclComm_t handle_ = nullptr;
  cudaStream_t stream_ = nullptr;  // the communicator's side stream, once it has been used
  ncclResult_t failure_ = ncclSuccess;
};

}  // namespace gridstride::detail
