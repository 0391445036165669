// Ordinary CUDA that knows nothing of gridstride.
__global__ void scale(int* values, int factor) { values[threadIdx.x] *= factor; }

int main() {
  int* values = nullptr;
  if (cudaMallocManaged(&values, 2 * sizeof(int)) != cudaSuccess) return 1;
  values[0] = 1;
  values[1] = 2;
  scale<<<1, 2>>>(values, 3);
  const bool is_right = cudaDeviceSynchronize() == cudaSuccess && values[0] == 3 && values[1] == 6;
  return cudaFree(values) == cudaSuccess && is_right ? 0 : 1;
}
