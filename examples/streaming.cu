// Out-of-core processing of a pinned host array that is ten times the device memory budget. Chunks
// go round-robin to three streams, so that uploads, kernels and downloads overlap. The same chunks
// are also run on one stream, to measure what the overlap gains.
#include <gridstride/gridstride.cuh>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <numeric>
#include <span>
#include <vector>

namespace gs = gridstride;

namespace {

constexpr std::size_t items = gs::emulated ? 100003 : 250000003;
constexpr std::size_t allowed_bytes = items * sizeof(std::uint32_t) / 10;

/// A memory resource that throws when its budget is used up.
class limited_resource : public gs::memory_resource {
 public:
  explicit limited_resource(std::size_t bytes) : left_(bytes) {}

  void* allocate(std::size_t bytes, std::size_t alignment, cudaStream_t stream) override {
    if (bytes > left_) throw gs::out_of_memory("over the budget");
    void* const memory = gs::default_memory_resource().allocate(bytes, alignment, stream);
    left_ -= bytes;
    return memory;
  }

  void deallocate(void* memory, std::size_t bytes, std::size_t alignment,
                  cudaStream_t stream) noexcept override {
    gs::default_memory_resource().deallocate(memory, bytes, alignment, stream);
    left_ += bytes;
  }

 private:
  std::size_t left_;
};

/// Enough arithmetic that the kernel takes about as long as a chunk's transfer over PCIe.
struct scramble {
  __host__ __device__ std::uint32_t operator()(std::uint32_t x) const {
    for (int round = 0; round < (gs::emulated ? 4 : 400); ++round)
      x = (x ^ x >> 15) * 0x2c1b3c6dU + 1;
    return x;
  }
};

/// Scrambles `data`, which is pinned, and returns the milliseconds that took.
double stream_through(std::span<std::uint32_t> data, std::size_t stream_count) {
  constexpr std::size_t chunk = allowed_bytes / 3 / sizeof(std::uint32_t);
  limited_resource memory(allowed_bytes);
  const std::vector<gs::stream> streams(stream_count);
  std::vector<gs::device_buffer<std::uint32_t>> buffers;
  buffers.reserve(stream_count);
  for (const gs::stream& stream : streams)
    buffers.emplace_back(chunk, gs::uninitialized, gs::exec{stream, memory});

  const auto start = std::chrono::steady_clock::now();
  for (std::size_t first = 0; first < data.size(); first += chunk) {
    const std::size_t turn = first / chunk % stream_count;
    const auto on_host = data.subspan(first, std::min(chunk, data.size() - first));
    const auto on_device = buffers[turn].span().subspan(0, on_host.size());
    gs::copy_async(on_host, on_device, streams[turn]);
    gs::transform(on_device, on_device, scramble{}, streams[turn]);
    gs::copy_async(on_device, on_host, streams[turn]);
  }
  for (const gs::stream& stream : streams) stream.synchronize();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

}  // namespace

int main() try {
  std::vector<std::uint32_t> data(items);
  const auto pinned = gs::pin(data);
  // A warm-up, which loads the kernel and fills the pool.
  stream_through(std::span(data).first(1), 3);

  std::iota(data.begin(), data.end(), 0U);
  const double in_turn = stream_through(data, 1);
  const std::vector<std::uint32_t> expected = data;
  std::iota(data.begin(), data.end(), 0U);
  const double overlapped = stream_through(data, 3);

  bool is_right = data == expected;
  for (std::size_t back = 0; back < items; back += 997) {  // the host would take minutes over all
    const std::size_t i = items - 1 - back;
    is_right = is_right && data[i] == scramble{}(static_cast<std::uint32_t>(i));
  }

  std::printf("%zu bytes through %zu on the device: %s\n", items * sizeof(std::uint32_t),
              allowed_bytes, is_right ? "right" : "WRONG");
  if (gs::emulated) {
    std::puts("the emulator finishes each call before the next, so nothing overlaps");
  } else {
    std::printf("one stream %.1f ms, three %.1f ms: %.2f operations at once, on average\n", in_turn,
                overlapped, in_turn / overlapped);
  }
  return is_right ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "streaming: %s\n", failure.what());
  return 1;
}
