#include <gridstride/algorithm/reduce.cuh>
#include <gridstride/runtime/device_buffer.hpp>

gridstride::index_t ENTRY_POINT(const gridstride::device_buffer<int>& values) {
  return gridstride::sum(values);
}
