// Bugs in kernels whose memory belongs to Thrust's vectors, which the CPU back end keeps on the
// heap. `planted_thrust NAME` must be reported, and `planted_thrust NAME fixed` must pass.
#include "../planted.hpp"

#include <thrust/device_free.h>
#include <thrust/device_malloc.h>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>

using namespace planted;

namespace {

using vector = thrust::device_vector<int>;

int* data(vector& v) { return thrust::raw_pointer_cast(v.data()); }

__global__ void fill(int* out) {
  out[threadIdx.x] = 1;  // @vector_fill
}

__global__ void count(int* total, bool bug) {
  if (bug) ++*total;  // @vector_count
  else atomicAdd(total, 1);
}

struct stream {
  stream() { succeeds(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking)); }
  ~stream() { succeeds(cudaStreamDestroy(handle)); }

  cudaStream_t handle{};
};

void race_in_a_vector(bool bug) {
  vector total(1);
  count<<<2, 32>>>(data(total), bug);
  expect(total[0] == 64);
}

// With this size, the block's last byte is right before the next one's header.
void past_a_vector(bool bug) {
  vector out(62);
  const vector neighbour(62);
  fill<<<1, bug ? 63 : 62>>>(data(out));
  expect(thrust::reduce(out.begin(), out.end()) == 62);
}

void before_a_vector(bool bug) {
  const thrust::device_ptr<int> out = thrust::device_malloc<int>(1 << 20);
  fill<<<1, 4>>>(out.get() - (bug ? 1 : 0));
  thrust::device_free(out);
}

void far_from_a_vector(bool bug) {
  vector out(4);
  fill<<<1, 4>>>(data(out) + (bug ? 1L << 36 : 0));
}

void resized_vector(bool bug) {
  vector out(1 << 20);
  int* const before = data(out);
  fill<<<1, 4>>>(before);
  out.resize(1 << 21);
  fill<<<1, 4>>>(bug ? before : data(out));
}

void stack_beside_vectors(bool bug) {
  int local = 0;
  vector out(1);
  fill<<<1, 1>>>(bug ? &local : data(out));
}

// Thrust runs in the default stream, which does not wait for this one.
void vector_in_another_stream(bool bug) {
  const stream side;
  vector out(4);
  fill<<<1, 4, 0, side.handle>>>(data(out));
  if (!bug) succeeds(cudaStreamSynchronize(side.handle));
  expect(thrust::reduce(out.begin(), out.end()) == 4);
}

// A vector's destructor calls cudaFree, which waits for the device.
void read_before_a_vector_ends(bool bug) {
  const stream side;
  const ints result(1, kind::managed);
  vector scratch(1);
  fill<<<1, 1, 0, side.handle>>>(data(scratch));
  fill<<<1, 1, 0, side.handle>>>(result.data());
  if (!bug) vector().swap(scratch);
  expect(*result.data() == 1);
}

}  // namespace

int main(int count, char** arguments) {
  return run(count, arguments,
             {PLANTED(race_in_a_vector), PLANTED(past_a_vector), PLANTED(before_a_vector),
              PLANTED(far_from_a_vector), PLANTED(resized_vector), PLANTED(stack_beside_vectors),
              PLANTED(vector_in_another_stream), PLANTED(read_before_a_vector_ends)});
}
