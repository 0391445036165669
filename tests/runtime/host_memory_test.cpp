// Host memory that is read-only, pinned only in part, or managed.
#include "support/calls.hpp"
#include "support/data.hpp"

#include <gridstride/runtime/copy.hpp>
#include <gridstride/runtime/managed_buffer.hpp>

#include <sys/mman.h>

#include <algorithm>
#include <numeric>
#include <span>

namespace {

constexpr std::size_t table_size = 4096;
alignas(4096) const int constant_table[table_size] = {1, 2, 3};

/// Pins `host` and copies from it, if the device can do that. Otherwise it must say why not.
void check_pinning_read_only(std::span<const int> host) {
  if (gs::detail::device_attribute(cudaDevAttrHostRegisterReadOnlySupported) == 0) {
    test::check_mentions(test::message_of<gs::cuda_error>([&] { const auto none = gs::pin(host); }),
                         {"gridstride::pin", "read-only", "pinned_buffer"});
    return;
  }
  gs::device_buffer<int> device(host.size(), 9);
  const auto guard = gs::pin(host);
  gs::copy_async(host, device);
  CHECK(std::ranges::equal(device.to_host(), host));
}

std::vector<int> counting_from(int first, std::size_t n) {
  std::vector<int> values(n);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// Pins memory as another library would, so that the guards know nothing of it.
class foreign_pin : std::span<int> {
 public:
  foreign_pin(int* first, std::size_t count) : std::span<int>(first, count) {
    gs::check(cudaHostRegister(data(), size_bytes(), cudaHostRegisterDefault));
  }
  foreign_pin(const foreign_pin&) = delete;
  foreign_pin& operator=(const foreign_pin&) = delete;
  ~foreign_pin() { gs::detail::discard(cudaHostUnregister(data())); }
};

#ifdef GRIDSTRIDE_EMULATE
/// Takes a feature away from the emulated machine, for a scope.
class without : gs::detail::emulator::scoped {
  using machine = gs::detail::emulator::machine;

 public:
  explicit without(bool machine::*feature) : has_(gs::detail::emulator::the<machine>().*feature) {
    has_ = false;
  }
  ~without() { has_ = true; }

 private:
  bool& has_;
};
#endif

}  // namespace

TEST_CASE("Read-only memory is pinned where the device can do that") {
  check_pinning_read_only(constant_table);

  void* const mapping =
      mmap(nullptr, sizeof constant_table, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(mapping != MAP_FAILED);
  check_pinning_read_only({static_cast<const int*>(mapping), table_size});
#ifdef GRIDSTRIDE_EMULATE
  CHECK(cudaHostRegister(mapping, sizeof constant_table, 0) == cudaErrorInvalidValue);
  CHECK(cudaGetLastError() == cudaErrorInvalidValue);
  const without old(&gs::detail::emulator::machine::read_only_pinning);
  check_pinning_read_only(constant_table);
#endif
  CHECK(munmap(mapping, sizeof constant_table) == 0);
}

TEST_CASE("Blocking copies take host memory that is pinned only in part") {
  constexpr std::size_t n = 1'200'000;  // more than one bounce buffer, and many pages in each part
  const std::vector<int> expected = counting_from(0, n);
  for (const unsigned pinned_thirds : {0b001U, 0b010U, 0b100U, 0b101U}) {
    CAPTURE(pinned_thirds);
    std::vector<int> host = expected;
    std::vector<gs::pin_guard> guards;
    for (unsigned third = 0; third < 3; ++third) {
      if ((pinned_thirds >> third & 1) != 0)
        guards.push_back(gs::pin(std::span(host).subspan(third * n / 3, n / 3)));
    }

    gs::device_buffer<int> device(host);
    CHECK((device.to_host() == expected));
    std::ranges::fill(host, -1);
    device.copy_to(host, gs::stream());
    CHECK((host == expected));

    std::vector<int> other(n);
    gs::copy_sync(host, other);
    CHECK((other == expected));

    gs::device_buffer<int> columns(2 * 1000);
    gs::copy_sync(gs::row_major(host.data(), 1000, 2, n / 1000), gs::row_major(columns, 1000, 2));
    CHECK(columns.to_host().back() == expected[n - n / 1000 + 1]);
    CHECK(cudaGetLastError() == cudaSuccess);
  }
}

TEST_CASE("Memory that is pinned only at its ends is not taken for pinned") {
  std::vector<int> host = counting_from(0, 100000);
  gs::device_buffer<int> device(host.size());
  const foreign_pin start(host.data(), 20000);
  const foreign_pin end(host.data() + 80000, 20000);
  test::check_mentions(test::message_of<gs::cuda_error>([&] { const auto none = gs::pin(host); }),
                       {"gridstride::pin", "only part"});
  CHECK_REFUSED(gs::copy_async(host, device), "copy_async", "not pinned as one range");
}

#ifdef GRIDSTRIDE_EMULATE
TEST_CASE("Without concurrent access, managed memory is filled before the device gets it") {
  using gs::detail::emulator::ledger;
  const auto make = [](const auto& watch) { watch([] { const gs::managed_buffer<int> made(3); }); };
  CHECK_FALSE(test::makes_call("cudaStreamAttachMemAsync", make));

  const without old(&gs::detail::emulator::machine::concurrent_managed_access);
  const gs::emulator::audit audit;
  CHECK(test::makes_call("cudaStreamAttachMemAsync", make));
  CHECK_THAT(audit.report(), test::is_empty);

  const auto is_attached_to_host = [](const void* memory) {
    const auto found = gs::detail::emulator::the<ledger>().find(memory);
    return found && found->is_attached_to_host;
  };
  void* fresh = nullptr;
  gs::check(gs::detail::managed_memory::allocate(&fresh, 4));
  CHECK(is_attached_to_host(fresh));
  gs::check(cudaFree(fresh));
  CHECK_FALSE(is_attached_to_host(gs::managed_buffer<int>(3).data()));
  CHECK_FALSE(is_attached_to_host(gs::managed_buffer<int>(3, 7).data()));
  CHECK_FALSE(is_attached_to_host(gs::managed_buffer<int>(3, gs::uninitialized).data()));
  CHECK_FALSE(is_attached_to_host(gs::managed_buffer(std::vector{1, 2}).data()));
}
#endif
