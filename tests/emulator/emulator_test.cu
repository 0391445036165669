#include "support/data.hpp"

#include <gridstride/gridstride.cuh>

#include <sys/wait.h>
#include <unistd.h>

namespace {

namespace emulator = gs::detail::emulator;

/// Changes the emulated device for a scope.
class changed_device {
 public:
  explicit changed_device(const emulator::device_model& model)
      : before_(std::exchange(emulator::model, model)) {}
  changed_device(const changed_device&) = delete;
  changed_device& operator=(const changed_device&) = delete;
  ~changed_device() { emulator::model = before_; }

 private:
  emulator::device_model before_;
};

template <class F>
__global__ void run(F f) {
  f(static_cast<int>(threadIdx.x));
}

/// What each of `threads` threads returns from `f(rank)`.
template <class F>
std::vector<int> results_of(int threads, F f) {
  gs::device_buffer<int> out(threads);
  const auto store = [f, results = out.span()](int rank) {
    results[rank] = static_cast<int>(f(rank));
  };
  gs::launch(run<decltype(store)>, {.block = threads}, store);
  return out.to_host();
}

template <class F>
std::string fault_of(int threads, F f) {
  const std::string text = test::message_of<gs::cuda_error>(
      [&] { gs::launch(run<F>, {.grid = 2, .block = threads}, f); });
  CHECK(results_of(2, [](int) { return __syncthreads_count(1); }) ==
        std::vector{2, 2});  // it recovers
  return text;
}

}  // namespace

TEST_CASE("Emulated shuffles and votes honour their widths and masks") {
  CHECK(results_of(8, [](int i) { return __shfl_sync(0xff, i, 5, 4); }) ==
        std::vector{1, 1, 1, 1, 5, 5, 5, 5});
  CHECK(results_of(8, [](int i) { return __shfl_up_sync(0xff, i, 1, 4); }) ==
        std::vector{0, 0, 1, 2, 4, 4, 5, 6});
  CHECK(results_of(8, [](int i) { return __shfl_down_sync(0xff, i, 2, 4); }) ==
        std::vector{2, 3, 2, 3, 6, 7, 6, 7});
  CHECK(results_of(4, [](int i) { return __shfl_xor_sync(~0U, i * 1.0, 1); }) ==
        std::vector{1, 0, 3, 2});
  CHECK(results_of(4, [](int i) { return __ballot_sync(i % 2 == 0 ? 0x5 : 0xa, i > 0); }) ==
        std::vector{4, 10, 4, 10});
  CHECK(results_of(3, [](int i) { return __any_sync(7, i == 1) + 2 * __all_sync(7, i > 0); }) ==
        std::vector{1, 1, 1});
  CHECK(results_of(3, [](int i) { return __syncthreads_or(i) + 2 * __syncthreads_and(i); }) ==
        std::vector{1, 1, 1});
  CHECK(results_of(2, [](int i) { return i == 0 ? __shfl_sync(1, i, 1) : 1; })[0] != 1);
}

TEST_CASE("Emulated atomics return the old value") {
  int x = 5;
  unsigned ring = 0;
  results_of(1, [&](int) {
    const std::vector seen{atomicAdd(&x, 3),  atomicSub(&x, 10),    atomicMax(&x, 6),
                           atomicMin(&x, 9),  atomicCAS(&x, 6, 12), atomicCAS(&x, 6, 0),
                           atomicAnd(&x, 6),  atomicOr(&x, 1),      atomicXor(&x, 7),
                           atomicExch(&x, -1)};
    CHECK(seen == std::vector{5, 8, -2, 6, 6, 12, 12, 4, 5, 2});
    return 0;
  });
  CHECK(results_of(4, [&](int) { return atomicInc(&ring, 2); }) == std::vector{0, 1, 2, 0});
}

TEST_CASE("An emulated thread may spin on another of its block") {
  int turn = 2;
  CHECK(results_of(3, [&](int i) {
          while (atomicAdd(&turn, 0) != i) {
          }
          return atomicSub(&turn, 1);
        }) == std::vector{0, 1, 2});
}

TEST_CASE("An emulated block may wait for a later one, and keeps its own shared memory") {
  std::vector<unsigned> seen(3);
  unsigned turn = 2;
  constexpr auto in_reverse = [](unsigned* next, unsigned* out) {
    __shared__ unsigned mine;
    mine = blockIdx.x + 10;
    while (atomicAdd(next, 0U) != blockIdx.x) {
    }
    out[blockIdx.x] = mine;
    atomicSub(next, 1U);
  };
  const auto works = [&] {
    turn = 2;
    seen.assign(3, 0);
    gs::launch(+in_reverse, {.grid = 3, .block = 1}, &turn, seen.data());
    return seen == std::vector{10U, 11U, 12U};
  };
  CHECK(works());

  INFO("in a child process, as death tests make");
  const pid_t child = fork();
  if (child == 0) _exit(works() ? 0 : 1);
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(status == 0);
}

TEST_CASE("A block that cannot go on says why") {
  test::check_mentions(fault_of(64,
                                [](int i) {
                                  if (i < 40) __syncthreads();
                                }),
                       {"block (0, 0, 0)", "deadlock", "threads 0-39: waiting at __syncthreads",
                        "threads 40-63: returned"});
  test::check_mentions(fault_of(32, [](int i) { i < 16 ? __syncwarp() : __syncthreads(); }),
                       {"threads 0-15: waiting at __syncwarp with mask 0xffffffff"});
  test::check_mentions(
      fault_of(2, [](int i) { i == 0 ? __shfl_up_sync(3, i, 1) : __shfl_down_sync(3, i, 1); }),
      {"thread 0: waiting at __shfl_up_sync", "thread 1: waiting at __shfl_down_sync"});
  test::check_mentions(fault_of(2, [](int) { __syncwarp(1); }),
                       {"thread (1, 0, 0)", "omits the caller"});
  test::check_mentions(fault_of(1,
                                [](int) {
                                  if (blockIdx.x == 1) __trap();
                                }),
                       {"block (1, 0, 0)", "__trap"});

  int flag = 0;
  test::check_mentions(fault_of(2,
                                [&](int) {
                                  while (atomicAdd(&flag, 0) == 0) {
                                  }
                                }),
                       {"spins"});
  test::check_mentions(
      fault_of(1, [&](int) { static_cast<void>(gs::span(&flag, 1).subspan(2, 1)); }), {"subspan"});
}

TEST_CASE("Emulated memory starts dirty and is freed once") {
  int* memory = nullptr;
  REQUIRE(cudaMalloc(&memory, 4) == cudaSuccess);
  CHECK(*memory != 0);
  CHECK(cudaFreeHost(memory) == cudaErrorInvalidValue);
  int* const volatile stale = memory;
  CHECK(cudaFree(memory) == cudaSuccess);
  CHECK(cudaFree(stale) == cudaErrorInvalidValue);
  CHECK(cudaGetLastError() == cudaErrorInvalidValue);
  CHECK(cudaGetLastError() == cudaSuccess);
}

TEST_CASE("Buffers and reductions work on a device without pools") {
  const changed_device device({.memory_pools = false});
  const auto free_bytes = [] { return emulator::memory_map::instance().free_bytes(); };
  const std::size_t before = free_bytes();
  {
    const gs::stream stream;
    const gs::device_buffer<int> ones(50000, 1, stream);
    CHECK(gs::sum(ones, stream) == 50000);
  }
  CHECK(free_bytes() == before);
}
