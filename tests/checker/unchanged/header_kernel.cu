// A report must name the header that holds a kernel. Some versions of addr2line name the main file
// instead, if the debug information is DWARF 5 and begins with that header.
#include "header_kernel.cuh"

int main(int count, char** /*arguments*/) {
  int* out = nullptr;
  cudaMalloc(&out, sizeof(int));
  store_at<<<1, 1>>>(out, count == 2 ? 1 : 0);
  return cudaFree(out) == cudaSuccess ? 0 : 2;
}
