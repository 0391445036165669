// CUB's header. Its device-wide algorithms use parts of Thrust's CUDA back end, which compile only
// in the order in which that back end would have included them.
#include <thrust/system/cuda/detail/execution_policy.h>
#include_next <cub/cub.cuh>
