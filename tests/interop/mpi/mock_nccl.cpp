// The few NCCL calls that the library makes, on MPI, for emulated ranks. It shows that sends and
// receives pair up within each group, and nothing about NCCL itself.
#include "mock_nccl.hpp"

#include <gridstride/interop/mpi/group.hpp>

#include <nccl.h>

#include <cstring>
#include <string_view>
#include <vector>

struct ncclComm {
  MPI_Comm ranks;
};

namespace {

constexpr std::string_view only_id = "the mock's id";
bool is_grouping = false;
std::vector<MPI_Request> grouped;

ncclResult_t result_of(int status) { return status == MPI_SUCCESS ? ncclSuccess : ncclSystemError; }

ncclResult_t release(ncclComm_t comm) {
  const int status = MPI_Comm_free(&comm->ranks);
  delete comm;
  return result_of(status);
}

}  // namespace

const char* ncclGetErrorString(ncclResult_t /*result*/) { return "the mock failed"; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* uniqueId) {
  *uniqueId = {};
  only_id.copy(uniqueId->internal, only_id.size());
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int /*nranks*/, ncclUniqueId commId, int rank) {
  if (only_id != commId.internal) return ncclInvalidArgument;
  *comm = new ncclComm;
  return result_of(MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &(*comm)->ranks));
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  ++test::mock_nccl.destroyed;
  return release(comm);
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  ++test::mock_nccl.aborted;
  return release(comm);
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t /*comm*/, ncclResult_t* asyncError) {
  *asyncError = test::mock_nccl.async_error;
  return ncclSuccess;
}

ncclResult_t ncclGroupStart() {
  is_grouping = true;
  return ncclSuccess;
}

ncclResult_t ncclSend(const void* sendbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t /*stream*/) {
  if (!is_grouping || datatype != ncclChar) return ncclInvalidUsage;
  return result_of(MPI_Isend(sendbuff, static_cast<int>(count), MPI_BYTE, peer, 0, comm->ranks,
                             &grouped.emplace_back()));
}

ncclResult_t ncclRecv(void* recvbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t /*stream*/) {
  if (!is_grouping || datatype != ncclChar) return ncclInvalidUsage;
  return result_of(MPI_Irecv(recvbuff, static_cast<int>(count), MPI_BYTE, peer, 0, comm->ranks,
                             &grouped.emplace_back()));
}

ncclResult_t ncclGroupEnd() {
  const int status =
      MPI_Waitall(static_cast<int>(grouped.size()), grouped.data(), MPI_STATUSES_IGNORE);
  grouped.clear();
  is_grouping = false;
  return result_of(status);
}
