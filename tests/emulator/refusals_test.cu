// The launches and captures that a GPU refuses, and the emulator too under GRIDSTRIDE_CHECKS=all.
#include "support/check.hpp"

#include <gridstride/gridstride.cuh>

#include <cstdlib>
#include <memory>
#include <string>

#ifdef GRIDSTRIDE_EMULATE
#include <gridstride/emulator/profile.hpp>

namespace {

class checking_all {
 public:
  explicit checking_all(const char* value = "all") { setenv(name, value, 1); }
  checking_all(const checking_all&) = delete;
  checking_all& operator=(const checking_all&) = delete;
  ~checking_all() { setenv(name, before_.c_str(), 1); }

 private:
  static constexpr const char* name = "GRIDSTRIDE_CHECKS";
  std::string before_ = std::getenv(name) != nullptr ? std::getenv(name) : "";
};

template <class F>
void check_refusal(F bug, const char* words) {
  test::check_mentions(test::message_of<gs::error>(bug), {words});
}

template <unsigned Bytes>
__global__ void with_static_shared(char* out) {
  __shared__ char first[Bytes / 2];
  __shared__ char second[Bytes / 2];
  first[threadIdx.x] = second[threadIdx.x] = 1;
  __syncthreads();
  *out = static_cast<char>(first[0] + second[0]);
}

__global__ void do_nothing() {}

void enqueue_on(cudaStream_t stream) { gs::launch(do_nothing, {.stream = stream}); }

}  // namespace

TEST_CASE("Static shared memory counts towards a kernel's limits") {
  const checking_all checks;
  const gs::emulator::use_devices device({.shared_bytes = 100 << 10});
  gs::device_buffer<char> out(1);
  const auto launch = [&](void (*kernel)(char*), int dynamic) {
    gs::launch(kernel, {.shared_bytes = dynamic}, out.data());
  };
  check_refusal([&] { launch(with_static_shared<49 << 10>, 0); }, "50176 bytes of static shared");
  check_refusal([&] { launch(with_static_shared<32 << 10>, (68 << 10) + 1); }, "over the 69632");
  launch(with_static_shared<48 << 10>, 0);
  launch(with_static_shared<32 << 10>, 68 << 10);
  CHECK(out.to_host()[0] == 2);
}

TEST_CASE("A capture must join the streams that it forks") {
  const gs::stream first;
  const gs::stream second;
  const gs::stream third;
  gs::event point;
  const auto capture = [&](bool joins_last_step) {
    return gs::graph::capture(first, [&] {
      point.record(first);
      second.wait(point);
      enqueue_on(second);
      point.record(second);
      if (!joins_last_step) enqueue_on(second);
      third.wait(point);
      point.record(third);
      first.wait(point);
    });
  };
  if (!gs::emulator::access_profile::is_available()) {  // the checker turns every refusal on
    const checking_all checks("");
    CHECK_NOTHROW(capture(false));
  }
  const checking_all checks;
  check_refusal([&] { capture(false); }, "cudaErrorStreamCaptureUnjoined");
  CHECK_NOTHROW(capture(true));
}

TEST_CASE("The host cannot wait for an event that is being captured") {
  const checking_all checks;
  const gs::stream stream;
  gs::event point;
  const auto record_and_wait = [&] {
    point.record(stream);
    point.synchronize();
  };
  check_refusal([&] { (void)gs::graph::capture(stream, record_and_wait); },
                "cudaErrorCapturedEvent");
  CHECK_NOTHROW(record_and_wait());
}

TEST_CASE("The legacy default stream cannot work beside the capture of a blocking stream") {
  const checking_all checks;
  const auto capture = [](unsigned flags, cudaStream_t beside) {
    cudaStream_t stream = nullptr;
    gs::check(cudaStreamCreateWithFlags(&stream, flags));
    const std::unique_ptr<CUstream_st, cudaError_t (*)(cudaStream_t)> owner(stream,
                                                                            cudaStreamDestroy);
    (void)gs::graph::capture(stream, [&] { enqueue_on(beside); });
  };
  check_refusal([&] { capture(cudaStreamDefault, nullptr); }, "cudaErrorStreamCaptureImplicit");
  CHECK_NOTHROW(capture(cudaStreamNonBlocking, nullptr));
  CHECK_NOTHROW(capture(cudaStreamDefault, cudaStreamPerThread));
}

TEST_CASE("A graph cannot run again while memory that it allocated lives") {
  const checking_all checks;
  const gs::stream stream;
  gs::device_buffer<int> kept;
  const gs::graph keeps =
      gs::graph::capture(stream, [&] { kept = gs::device_buffer<int>(4, stream); });
  const gs::graph frees = gs::graph::capture(stream, [&] { gs::device_buffer<int>(4, stream); });
  keeps.launch(stream);
  check_refusal([&] { keeps.launch(stream); }, "cannot run again until its 16 bytes");
  frees.launch(stream);
  CHECK_NOTHROW(frees.launch(stream));
}

TEST_CASE("GRIDSTRIDE_CHECKS takes only its one value") {
  const checking_all checks("some");
  gs::device_buffer<char> out(1);
  check_refusal([&] { gs::launch(with_static_shared<2>, {}, out.data()); },
                "must be all, or unset");
}

#endif
