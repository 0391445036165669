// Thrust on raw pointers to device memory. Without a policy, it takes them for the host's.
#include "../planted.hpp"

#include <thrust/execution_policy.h>
#include <thrust/reduce.h>

int main() {
  const planted::ints memory(4);
  int* const first = memory.data();
#ifdef WITH_POLICY
  planted::expect(thrust::reduce(thrust::device, first, first + 4, 7) == 7);
#else
  planted::expect(thrust::reduce(first, first + 4, 7) == 7);
#endif
}
