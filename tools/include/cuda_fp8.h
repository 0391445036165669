// The toolkit's header, as a host compiler sees it. That is plain C++ in place of PTX, and the
// emulator's built-ins supply the functions that it then omits.
#include <nv/target>

#pragma push_macro("__CUDACC__")
#pragma push_macro("__CUDA_ARCH__")
#undef __CUDACC__
#undef __CUDA_ARCH__
#include_next <cuda_fp8.h>
#pragma pop_macro("__CUDA_ARCH__")
#pragma pop_macro("__CUDACC__")
