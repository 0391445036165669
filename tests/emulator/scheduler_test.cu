#include "support/data.hpp"

#include <gridstride/gridstride.cuh>

#include <algorithm>

#include <sys/wait.h>
#include <unistd.h>

#ifdef GRIDSTRIDE_EMULATE

namespace {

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

TEST_CASE("An emulated thread may spin on another of its block") {
  gs::device_buffer<int> counter(1, 2);
  CHECK(results_of(3, [turn = counter.data()](int i) {
          while (atomicAdd(turn, 0) != i) {
          }
          return atomicSub(turn, 1);
        }) == std::vector{0, 1, 2});
}

TEST_CASE("An emulated block may wait for a later one, and keeps its own shared memory") {
  constexpr auto in_reverse = [](unsigned* next, unsigned* out) {
    __shared__ unsigned mine;
    mine = blockIdx.x + 10;
    while (atomicAdd(next, 0U) != blockIdx.x) {
    }
    out[blockIdx.x] = mine;
    atomicSub(next, 1U);
  };
  const auto works = [&] {
    gs::device_buffer<unsigned> turn(1, 2);
    gs::device_buffer<unsigned> seen(3);
    gs::launch(+in_reverse, {.grid = 3, .block = 1}, turn.data(), seen.data());
    return seen.to_host() == std::vector{10U, 11U, 12U};
  };
  CHECK(works());

  if (gs::detail::emulator::has_tsan()) return;  // which lets no child start threads
  INFO("in a child process, as death tests make");
  const pid_t child = fork();
  if (child == 0) _exit(works() ? 0 : 1);
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(status == 0);
}

TEST_CASE("A block that cannot go on says why") {
  test::check_mentions(
      fault_of(64,
               [](int i) {
                 if (i < 40) __syncthreads();
               }),
      {"block (", "deadlock", "threads 0-39: waiting at __syncthreads", "threads 40-63: returned"});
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
                       {"block (1, 0, 0), thread (0, 0, 0)", "__trap"});

  gs::device_buffer<int> zero(1);
  int* const flag = zero.data();
  test::check_mentions(fault_of(2,
                                [=](int) {
                                  while (atomicAdd(flag, 0) == 0) {
                                  }
                                }),
                       {"spins"});
  test::check_mentions(
      fault_of(1, [=](int) { static_cast<void>(gs::span(flag, 1).subspan(2, 1)); }), {"subspan"});
}

TEST_CASE("A schedule decides the order of blocks and threads, the same on every run") {
  const auto order_under = [](gs::emulator::schedule plan) {
    const gs::emulator::use_schedule chosen(plan);
    gs::device_buffer<unsigned> order(6 * 64);
    gs::device_buffer<unsigned> count(1);
    constexpr auto sign = [](unsigned* signatures, unsigned* next) {
      signatures[atomicAdd(next, 1U)] = blockIdx.x * 64 + threadIdx.x;
    };
    gs::launch(+sign, {.grid = 6, .block = 64}, order.data(), count.data());
    return order.to_host();
  };
  using gs::emulator::schedule;
  const auto forward = order_under(schedule::forward());
  const auto seeded = order_under(schedule::seeded(5));
  CHECK(forward.front() == 0);
  CHECK(order_under(schedule::reversed()).front() == 6 * 64 - 1);
  CHECK(seeded == order_under(schedule::seeded(5)));
  CHECK(seeded != order_under(schedule::seeded(6)));
  CHECK(std::is_permutation(seeded.begin(), seeded.end(), forward.begin()));
}

TEST_CASE("An emulated shuffle from an absent lane gives noise") {
  CHECK(results_of(2, [](int i) { return i == 0 ? __shfl_sync(1, i, 1) : 1; })[0] ==
        0xdbdbdbdb - (1LL << 32));
}

TEST_CASE("The mask of a warp operation may name threads that have exited") {
  const auto sums = results_of(32, [](int i) {
    if (i >= 4) return 0;
    __syncwarp();
    return __reduce_add_sync(~0U, i) + __popc(__ballot_sync(~0U, true)) + __shfl_sync(~0U, i, 3);
  });
  CHECK(sums[0] == 6 + 4 + 3);
}

TEST_CASE("The active mask holds the lanes that took one branch") {
  const auto masks = results_of(36, [](int i) {
    if (i % 4 == 0) return __activemask();
    return __activemask() & 0xff;
  });
  CHECK(masks[4] == 0x11111111);
  CHECK(masks[5] == 0xee);
  CHECK(masks[32] == 0x1);
  CHECK(masks[35] == 0xe);
}

#endif
