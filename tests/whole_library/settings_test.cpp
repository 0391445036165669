// Each operation gives the same result wherever and however it runs. Tests tagged [again] would
// show ThreadSanitizer no more than the first ones have.
#include "operations.hpp"
#include "support/gpu.hpp"
#include "support/resource.hpp"

#include <gridstride/runtime/graph.hpp>

#include <algorithm>
#include <array>
#include <future>
#include <latch>
#include <map>

namespace {

/// The outputs of operations, by their place in the list.
using results = std::map<std::size_t, std::vector<double>>;

results all_quiet_outputs() {
  test::workbench w;
  results all;
  for (const test::operation& op : test::operations())
    all.emplace(all.size(), test::quiet_outputs(op, w));
  return all;
}

/// Runs every `step`-th operation from `first` on. It makes no assertion, since Catch2's are not
/// for other threads.
results outputs_on(const gs::exec& on, std::size_t first = 0, std::size_t step = 1) {
  test::workbench w;
  results all;
  for (std::size_t i = first; i < test::operations().size(); i += step) {
    w.reset();
    test::operations()[i].run(w, on);
    all.emplace(i, w.outputs());
  }
  return all;
}

std::string wrong_operations(const results& expected, const results& got) {
  std::string wrong;
  for (const auto& [i, outputs] : got) {
    if (outputs != expected.at(i)) wrong += test::operations()[i].name + std::string("; ");
  }
  return wrong;
}

/// What `work(0)` to `work(7)` return, when they start together on a thread each.
template <class Work>
auto on_eight_threads(Work work) {
#ifdef GRIDSTRIDE_EMULATE
  const gs::emulator::watch_host_threads watching;
#endif
  std::latch ready(8);
  std::array<std::future<decltype(work(0))>, 8> threads;
  for (std::size_t t = 0; t < threads.size(); ++t) {
    threads[t] = std::async(std::launch::async, [&, t] {
      ready.arrive_and_wait();
      return work(t);
    });
  }
  std::array<decltype(work(0)), 8> all;
  std::ranges::transform(threads, all.begin(), [](auto& thread) { return thread.get(); });
  return all;
}

/// Each operation is run by two threads at once, and beside different ones on six more. The threads
/// come first, so that it is they who fill the library's caches.
void check_eight_threads(bool share_a_stream) {
  const gs::stream shared;
  const auto got = on_eight_threads([&](std::size_t t) {
    const gs::stream own;
    return outputs_on(share_a_stream ? shared : own, t % 4, 4);
  });
  const results expected = all_quiet_outputs();
  for (const results& of_one : got) CHECK_THAT(wrong_operations(expected, of_one), test::is_empty);
}

}  // namespace

// In a whole operation, one table's lock can order the threads at another.
TEST_CASE("Eight host threads ask for the pool at once, and pin one array at once", "[many]") {
  const auto sizes = on_eight_threads(
      [](std::size_t) { return gs::device_buffer<int>(5, gs::uninitialized, nullptr).size(); });
  CHECK(std::ranges::count(sizes, 5) == 8);

  const std::vector<int> host(5000);
  const auto is_pinned = [&] { return gs::detail::is_known_to_cuda("test", host.data()); };
  const auto were_pinned = on_eight_threads([&](std::size_t) {
    const auto guard = gs::pin(host);
    return is_pinned();
  });
  CHECK(std::ranges::count(were_pinned, true) == 8);
  CHECK_FALSE(is_pinned());
}

TEST_CASE("Eight host threads run every operation on their own streams", "[many]") {
  check_eight_threads(false);
}

TEST_CASE("Eight host threads run every operation on one stream", "[many]") {
  check_eight_threads(true);
}

TEST_CASE("Eight host threads make large copies at once", "[many]") {
  const auto came_back = on_eight_threads([](std::size_t t) {
    const std::vector<std::size_t> host(gs::detail::staging_tuning::least_bytes / sizeof t, t);
    return gs::device_buffer(host, gs::stream()).to_host() == host;
  });
  CHECK(std::ranges::count(came_back, true) == 8);
}

// Such a thread has no current context, which the runtime's calls make up for and the driver's do
// not.
TEST_CASE("Every operation works as a host thread's first CUDA call", "[again]") {
  test::workbench w;
  const gs::stream stream;
  for (const test::operation& op : test::operations()) {
    CAPTURE(op.name);
    const std::vector<double> expected = test::quiet_outputs(op, w);
    for (const gs::exec& on : {gs::exec{}, gs::exec{stream}}) {
      w.reset();
      std::async(std::launch::async, [&] { op.run(w, on); }).get();
      CHECK_THAT(test::unprinted{w.outputs()}, test::equals(expected));
    }
  }
}

TEST_CASE("Every operation works on dirty scratch, and gives it all back", "[again]") {
  test::counting_resource resource;
  CHECK_THAT(wrong_operations(all_quiet_outputs(), outputs_on({gs::stream(), resource})),
             test::is_empty);
  CHECK(resource.peak > 0);
  CHECK(resource.live == 0);
}

// CTest gives each test a process of its own, so there the captures are first calls.
TEST_CASE("Every operation can be captured, and two graphs replayed at once", "[again]") {
  test::workbench first;
  test::workbench second;
  const gs::stream one;
  const gs::stream other;
  for (const test::operation& op : test::operations()) {
    if (op.behaviour == test::operation::waits) continue;
    CAPTURE(op.name);
    const auto of_first = gs::graph::capture(one, [&] { op.run(first, one); });
    const auto of_second = gs::graph::capture(one, [&] { op.run(second, one); });
    const std::vector<double> expected = test::quiet_outputs(op, first);
    for (int replay = 0; replay < 3; ++replay) {
      first.reset();
      second.reset();
      of_first.launch(one);
      of_second.launch(other);
      CHECK_THAT(test::unprinted{first.outputs()}, test::equals(expected));
      CHECK_THAT(test::unprinted{second.outputs()}, test::equals(expected));
    }
  }
}

TEST_CASE("No operation that only enqueues waits for a busy stream", "[waits]") {
  SKIP_UNLESS_GPU();
  REQUIRE(test::waits_for_its_stream([](const gs::stream& on) { on.synchronize(); }));
  test::workbench w;
  for (const test::operation& op : test::operations()) {
    if (op.behaviour == test::operation::waits) continue;
    CAPTURE(op.name);
    const auto expected = test::quiet_outputs(op, w);  // CUDA may wait when it first loads a kernel
    CHECK_FALSE(test::waits_for_its_stream([&](const gs::exec& on) { op.run(w, on); }));
    CHECK_THAT(test::unprinted{w.outputs()}, test::equals(expected));
  }
}

#ifdef GRIDSTRIDE_EMULATE

TEST_CASE("Every operation works on small, large and old devices", "[again]") {
  const auto expected = all_quiet_outputs();
  for (const gs::emulator::device& model :
       {gs::emulator::device{.multiprocessors = 1, .shared_bytes = 65536, .memory_pools = false},
        {.multiprocessors = 132, .shared_bytes = 101376}}) {
    CAPTURE(model.shared_bytes);
    const gs::emulator::use_devices chosen(model);
    const gs::emulator::audit audit;
    CHECK_THAT(wrong_operations(expected, outputs_on(gs::stream())), test::is_empty);
    CHECK_THAT(audit.report(), test::is_empty);
  }
}

// The emulator refuses a pointer, a stream or an opt-in to shared memory that is another device's.
TEST_CASE("Nothing cached for one device is used for another", "[again]") {
  const auto expected = all_quiet_outputs();
  const gs::emulator::use_devices first_is_full(std::vector<gs::emulator::device>{
      {.memory_bytes = 0}, {.multiprocessors = 2, .shared_bytes = 65536}});
  const gs::emulator::audit audit;
  const gs::device_scope second(1);
  CHECK_THAT(wrong_operations(expected, outputs_on({})), test::is_empty);
  CHECK_THAT(wrong_operations(expected, outputs_on(gs::stream())), test::is_empty);
  CHECK_THAT(audit.report(), test::is_empty);
}

#endif
