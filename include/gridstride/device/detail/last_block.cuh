// Lets the last block of a grid to finish do the work that depends on all the others.
#pragma once

#include <gridstride/device/rank.cuh>

namespace gridstride::detail {

/// Takes a ticket for this block, and returns whether it was the grid's last. One thread of each
/// block calls this. The last caller sees everything that the others wrote before their calls.
/// `*tickets` must start at zero, and wraps back to zero, ready for the next launch.
__device__ __forceinline__ bool takes_last_ticket(unsigned* tickets) {
  __threadfence();
  const bool is_last = atomicInc(tickets, gridDim.x - 1) == gridDim.x - 1;
  if (is_last) __threadfence();
  return is_last;
}

}  // namespace gridstride::detail
