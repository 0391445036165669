// The smallest useful program: it makes a buffer and sums it.
#include <gridstride/gridstride.cuh>

#include <cstdio>

int main() try {
  const gridstride::device_buffer<float> ones(20000, 1.0F);
  return gridstride::sum(ones) == 20000 ? 0 : 1;
} catch (const gridstride::error& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
