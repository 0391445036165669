#include "support/check.hpp"
#include "support/resource.hpp"

#include <gridstride/runtime/copy.hpp>
#include <gridstride/runtime/device_buffer.hpp>
#include <gridstride/runtime/graph.hpp>

namespace {

std::size_t free_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  gs::check(cudaMemGetInfo(&free, &total));
  return free;
}

}  // namespace

TEST_CASE("A scope of a device that does not exist throws, and changes nothing") {
  test::check_mentions(test::message_of<gs::cuda_error>([] { const gs::device_scope on(99); }),
                       {"device_scope of device 99"});
  CHECK(gs::device_buffer<int>(1).device() == 0);
}

TEST_CASE("trim_pool gives freed memory back", "[large]") {
  SKIP_UNLESS_GPU();
  const auto reserved = [] {
    const gs::device_buffer<char> probe(1, cudaStream_t{});
    return free_bytes();
  };
  constexpr std::size_t bytes = 1 << 30;
  gs::device_buffer<char>(bytes, gs::uninitialized, cudaStream_t{}).resize(0);
  gs::check(cudaDeviceSynchronize());
  const std::size_t while_kept = reserved();
  gs::trim_pool();
  CHECK(reserved() > while_kept + bytes / 2);
  CHECK_REFUSED(gs::trim_pool(-1), "trim_pool", "-1");
}

#ifdef GRIDSTRIDE_EMULATE

TEST_CASE("A buffer stays on its own device, and is freed there") {
  struct watched_resource : test::counting_resource {
    void deallocate(void* memory, std::size_t bytes, std::size_t alignment,
                    cudaStream_t stream) noexcept override {
      freed_elsewhere += cudaGetDevice(&device) != cudaSuccess || device != 1 ? 1 : 0;
      counting_resource::deallocate(memory, bytes, alignment, stream);
    }
    int device = 0;
    int freed_elsewhere = 0;
  } resource;

  const gs::emulator::use_devices two({}, 2);
  const gs::emulator::audit audit;
  const std::size_t free_on_first = free_bytes();
  {
    std::vector<gs::device_buffer<int>> buffers;
    {
      const gs::device_scope second(1);
      buffers.emplace_back(2, 7);
      buffers.emplace_back(2, 7, gs::stream());
      buffers.emplace_back(2, 7, gs::exec{gs::stream(), resource});
      buffers.emplace_back(0, gs::stream());
    }
    for (gs::device_buffer<int>& buffer : buffers) {
      const int first = buffer.empty() ? 0 : 7;
      buffer.resize(3);
      buffer = buffer.clone();
      CHECK(buffer.device() == 1);
      CHECK_THAT(buffer, test::equals(std::vector{first, first, 0}));
    }
    CHECK(free_bytes() == free_on_first);
  }
  CHECK(resource.peak > 0);
  CHECK(resource.freed_elsewhere == 0);
  CHECK_THAT(audit.report(), test::is_empty);
}

#endif

TEST_CASE("Ranges and matrices are copied between devices") {
#ifdef GRIDSTRIDE_EMULATE
  const gs::emulator::use_devices two({}, 2);
#endif
  int count = 0;
  gs::check(cudaGetDeviceCount(&count));
  if (count < 2) SKIP("needs two GPUs");
  const gs::device_buffer<int> near(std::vector{1, 2, 3, 4, 5, 6}, cudaStream_t{});
  gs::check(cudaDeviceSynchronize());

  const gs::device_scope second(1);
  const gs::stream stream;
  gs::device_buffer<int> far(6, stream);
  gs::copy_async(near, far, stream);
  gs::copy_async(gs::row_major(near, 2, 2, 4), gs::row_major(far, 2, 2, 3), stream);
  CHECK_THAT(far, test::equals({1, 2, 3, 5, 6, 6}));
  CHECK_REFUSED(gs::graph::capture(stream, [&] { gs::copy_async(near, far, stream); }),
                "copy_async", "cannot capture", "device 0 to device 1");
}
