// The definitions of what this_thread.hpp declares.
#pragma once

#include <gridstride/emulator/detail/block.hpp>
#include <gridstride/emulator/detail/program_state.hpp>
#include <gridstride/emulator/detail/this_thread.hpp>  // NOLINT(misc-header-include-cycle)

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <string>
#include <utility>

// A linked runtime or scheduler includes this file once. A program may link both.
#ifdef GRIDSTRIDE_DETAIL_LINKED_RUNTIME
#define GRIDSTRIDE_DETAIL_DEFINE
#elif defined(GRIDSTRIDE_DETAIL_LINKED_SCHEDULER)
#define GRIDSTRIDE_DETAIL_DEFINE __attribute__((weak))
#else
#define GRIDSTRIDE_DETAIL_DEFINE inline
#endif

// NOLINTBEGIN(misc-definitions-in-headers)
namespace gridstride::detail::emulator::this_thread {

GRIDSTRIDE_DETAIL_DEFINE bool is_on_device() { return running_block != nullptr; }

GRIDSTRIDE_DETAIL_DEFINE int rank() { return block::current().self().rank; }

GRIDSTRIDE_DETAIL_DEFINE int lane() { return block::current().self().lane(); }

GRIDSTRIDE_DETAIL_DEFINE int barrier(const char* operation, bool predicate, site where,
                                     barrier_id id) {
  return block::current().barrier(operation, predicate, where, id);
}

GRIDSTRIDE_DETAIL_DEFINE void arrive(barrier_id id, site where) {
  block::current().arrive(id, where);
}

GRIDSTRIDE_DETAIL_DEFINE void grid_barrier(site where) { block::current().grid_barrier(where); }

GRIDSTRIDE_DETAIL_DEFINE void warp_barrier(unsigned mask, site where) {
  block::current().warp_barrier(mask, where);
}

GRIDSTRIDE_DETAIL_DEFINE const lane_values& warp_gather(const char* operation, unsigned mask,
                                                        std::uint64_t value, site where) {
  return block::current().warp_gather(operation, mask, value, where);
}

GRIDSTRIDE_DETAIL_DEFINE std::uint64_t shuffle(const char* operation, unsigned mask,
                                               std::uint64_t value, int source, site where) {
  const lane_values& values = block::current().warp_gather(operation, mask, value, where);
  const bool took_part = (values.lanes >> source & 1U) != 0;
  return took_part ? values[static_cast<std::size_t>(source)] : 0xdbdbdbdbdbdbdbdbU;
}

GRIDSTRIDE_DETAIL_DEFINE unsigned active_mask(site where) {
  return block::current().active_mask(where);
}

GRIDSTRIDE_DETAIL_DEFINE void require_aligned(const void* address, std::size_t bytes) {
  if (reinterpret_cast<std::uintptr_t>(address) % bytes == 0) return;
  std::string reason = "misaligned " + std::to_string(bytes) + "-byte access";
  block::current().fail(std::move(reason), cudaErrorMisalignedAddress);
}

GRIDSTRIDE_DETAIL_DEFINE bool begin_atomic(const void* address, std::size_t bytes,
                                           scope /*reach*/) {
  require_aligned(address, bytes);
  return block::current().has_fenced();
}

GRIDSTRIDE_DETAIL_DEFINE void end_atomic(const void* address, std::uint64_t operand,
                                         bool changed_memory) {
  block& owner = block::current();
  owner.note_atomic(changed_memory);
  if (!changed_memory) owner.poll(reinterpret_cast<std::uintptr_t>(address), operand);
}

GRIDSTRIDE_DETAIL_DEFINE void fence(scope reach) {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  block::current().note_fence();
  if (is_checked()) observer::fence(reach);
}

GRIDSTRIDE_DETAIL_DEFINE void sleep() {
  block& owner = block::current();
  const auto [address, operand] = owner.self().last_poll;
  owner.poll(address, operand);
}

GRIDSTRIDE_DETAIL_DEFINE void start_copy(void* to, const void* from, std::size_t bytes,
                                         std::size_t read) {
  require_aligned(to, bytes);
  require_aligned(from, bytes);
  gpu_thread& me = block::current().self();
  std::memset(to, poison, bytes);
  const acting_as bookkeeper(observer::actor::emulator);  // the list is not on the device's heap
  me.copies.push_back({to, from, bytes, read, me.copy_groups});
}

GRIDSTRIDE_DETAIL_DEFINE void commit_copies() { ++block::current().self().copy_groups; }

GRIDSTRIDE_DETAIL_DEFINE void wait_copies(int pending) {
  gpu_thread& me = block::current().self();
  auto copy = me.copies.begin();
  for (; copy != me.copies.end() && copy->group < me.copy_groups - pending; ++copy) {
    std::memset(copy->to, 0, copy->bytes);
    if (copy->read != 0) std::memcpy(copy->to, copy->from, copy->read);
  }
  me.copies.erase(me.copies.begin(), copy);
}

GRIDSTRIDE_DETAIL_DEFINE void* dynamic_shared() { return block::current().shared().dynamic(); }

GRIDSTRIDE_DETAIL_DEFINE std::size_t dynamic_shared_bytes() {
  return block::current().shared().dynamic_bytes();
}

GRIDSTRIDE_DETAIL_DEFINE address_space space_of(const void* pointer) {
  const unobserved inside;
  block& owner = block::current();
  if (owner.self().stack->holds(pointer)) return address_space::local;
  return owner.shared().address_of(pointer) ? address_space::shared : address_space::global;
}

GRIDSTRIDE_DETAIL_DEFINE std::uint32_t shared_address(const void* pointer) {
  // A GPU converts any pointer, and faults only if the result is used.
  const unobserved inside;
  return block::current().shared().address_of(pointer).value_or(~0U << 24);
}

GRIDSTRIDE_DETAIL_DEFINE void* shared_pointer(std::uint32_t address) {
  {
    const unobserved inside;
    if (void* const pointer = block::current().shared().pointer_to(address)) return pointer;
  }
  fail("an address is outside shared memory", cudaErrorIllegalAddress);
}

GRIDSTRIDE_DETAIL_DEFINE void* grid_workspace() { return block::current().launch().workspace; }

GRIDSTRIDE_DETAIL_DEFINE void exit() { throw thread_exit(); }

GRIDSTRIDE_DETAIL_DEFINE void fail(const char* reason, cudaError_t code) {
  block::current().fail(reason, code);
}

GRIDSTRIDE_DETAIL_DEFINE void fail_assertion(const char* condition, site where,
                                             const char* function) {
  std::string reason = to_string(where);
  reason += std::string(": ") + function + ": assertion `" + condition + "` failed";
  block::current().fail(std::move(reason), cudaErrorAssert);
}

GRIDSTRIDE_DETAIL_DEFINE void unsupported(const char* feature, site where) {
  say(to_string(where) + ": the emulator does not support " + feature);
  std::fflush(nullptr);
  std::_Exit(EXIT_FAILURE);  // destructors would make runtime calls in the middle of a launch
}

}  // namespace gridstride::detail::emulator::this_thread
// NOLINTEND(misc-definitions-in-headers)

#undef GRIDSTRIDE_DETAIL_DEFINE
