// How a test makes the mock of NCCL fail on this rank, and what the mock saw.
#pragma once

#include <nccl.h>

namespace test {

struct mock_nccl_state {
  ncclResult_t async_error = ncclSuccess;
  int aborted = 0;
  int destroyed = 0;
};

inline mock_nccl_state mock_nccl;

}  // namespace test
