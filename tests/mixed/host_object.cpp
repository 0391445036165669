// Built with none of the library's macros; see objects.hpp.
#include <gridstride/runtime/device_buffer.hpp>

int read_pooled_buffer() {
  return gridstride::device_buffer<int>(1, 7, cudaStream_t{}).to_host()[0];
}
