// Device code that is the first function of its program, but is not in the program's main file.
#pragma once

#ifndef __clang__
[[gnu::no_reorder]]  // g++ then emits it before any other function
#endif
__noinline__ __device__ void
store(int* out) {
  *out = 1;  // @header_store
}

__global__ void store_at(int* out, int index) { store(out + index); }
