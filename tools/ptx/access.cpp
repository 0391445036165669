#include "access.hpp"

#include <gridstride/emulator/detail/sanitizers.hpp>
#include <gridstride/emulator/detail/this_thread.hpp>

#include <cstring>

namespace gridstride::detail::ptx {
namespace {

namespace this_thread = emulator::this_thread;

/// Calls `function` with a pointer to the unsigned integer of that many `bytes`.
template <class Function>
auto with_word(std::byte* address, std::size_t bytes, Function function) {
  if (bytes == 1) return function(reinterpret_cast<std::uint8_t*>(address));
  if (bytes == 2) return function(reinterpret_cast<std::uint16_t*>(address));
  if (bytes == 4) return function(reinterpret_cast<std::uint32_t*>(address));
  return function(reinterpret_cast<std::uint64_t*>(address));
}

}  // namespace

bool take_shared_space(decoder& d) {
  // A cluster has one block here.
  if (d.take_any({"shared", "shared::cta", "shared::cluster"}) >= 0) return true;
  d.take_any({"global", "local", "const", "param"});
  return false;
}

void take_cache_hints(decoder& d) {
  d.take_any({"L1::evict_normal", "L1::evict_unchanged", "L1::evict_first", "L1::evict_last",
              "L1::no_allocate"});
  d.take_any({"L2::evict_normal", "L2::evict_first", "L2::evict_last"});
  d.take_any({"L2::64B", "L2::128B", "L2::256B"});
  if (d.take("L2::cache_hint")) d.source_or(u64, 0);
}

[[gnu::noinline]] void checked_copy(void* to, const void* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
}

std::byte* location::pointer(const frame& r) const {
  const std::uint64_t value = r[at.base] + at.offset;
  auto* const generic = reinterpret_cast<std::byte*>(value);
  // A GPU drops the high bits of a shared address, so programs get away with a generic one.
  if (!is_shared ||
      (value >> 32 != 0 && this_thread::space_of(generic) == emulator::address_space::shared))
    return generic;
  return static_cast<std::byte*>(this_thread::shared_pointer(static_cast<std::uint32_t>(value)));
}

std::byte* location::aligned_pointer(const frame& r, std::size_t bytes) const {
  std::byte* const found = pointer(r);
  this_thread::require_aligned(found, bytes);
  return found;
}

ordering ordering::take(decoder& d) {
  d.take_any({"weak", "mmio"});
  const int semantics = d.take_any({"release", "acq_rel", "sc", "acquire", "relaxed", "volatile"});
  const bool in_block = d.take_any({"cta", "cluster", "gpu", "gl", "sys"}) == 0;
  return {.is_strong = semantics >= 0,
          .releases = semantics >= 0 && semantics <= 2,
          .reach = in_block ? emulator::scope::block : emulator::scope::device};
}

atomic_access::atomic_access(std::byte* address, std::size_t bytes, ordering order)
    : address_(address),
      reach_(order.reach),
      releases_(this_thread::begin_atomic(address, bytes, order.reach) || order.releases) {
  std::byte probe[most_access_bytes];
  if (emulator::has_asan()) checked_copy(probe, address, bytes);
  if (emulator::is_checked() && order.releases) emulator::observer::fence(order.reach);
}

std::uint64_t atomic_access::load(std::size_t offset, std::size_t bytes) const {
  tell_checker(offset, bytes, emulator::observer::operation::load);
  return read(offset, bytes);
}

std::uint64_t atomic_access::read(std::size_t offset, std::size_t bytes) const {
  if (emulator::has_tsan()) __tsan_acquire(address_ + offset);
  return with_word(address_ + offset, bytes, [](auto* word) -> std::uint64_t {
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
  });
}

bool atomic_access::replace(std::size_t offset, std::size_t bytes, std::uint64_t expected,
                            std::uint64_t desired) {
  release(offset);
  return with_word(address_ + offset, bytes, [&]<class Word>(Word* word) {
    auto seen = static_cast<Word>(expected);
    const auto next = static_cast<Word>(desired);
    changed_memory_ = changed_memory_ || next != seen;
    return __atomic_compare_exchange_n(word, &seen, next, false, __ATOMIC_RELEASE,
                                       __ATOMIC_RELAXED);
  });
}

void atomic_access::store(std::size_t offset, std::size_t bytes, std::uint64_t value) {
  tell_checker(offset, bytes, emulator::observer::operation::store);
  release(offset);
  with_word(address_ + offset, bytes, [&]<class Word>(Word* word) {
    const auto next = static_cast<Word>(value);
    if (__atomic_exchange_n(word, next, __ATOMIC_RELEASE) != next) changed_memory_ = true;
  });
}

void atomic_access::release(std::size_t offset) const {
  if (releases_ && emulator::has_tsan()) __tsan_release(address_ + offset);
}

void atomic_access::tell_checker(std::size_t offset, std::size_t bytes,
                                 emulator::observer::operation what) const {
  if (emulator::is_checked()) emulator::observer::atomic(address_ + offset, bytes, reach_, what);
}

void atomic_access::finish(std::uint64_t operand) const {
  this_thread::end_atomic(address_, operand, changed_memory_);
}

}  // namespace gridstride::detail::ptx
