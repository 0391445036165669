// Receives what the emulator tells the checker, and passes it on to the part that it concerns.
#include <checker/heap.hpp>
#include <checker/host_checks.hpp>
#include <checker/host_thread.hpp>
#include <checker/host_variables.hpp>
#include <checker/memory_map.hpp>
#include <checker/observer.hpp>
#include <checker/resident_block.hpp>

#include <cstring>
#include <map>
#include <utility>

void gridstride::detail::checker::start() {
  const inside_checker hidden;
  static bool has_started = false;
  if (!std::exchange(has_started, true)) start_profile_from_environment();
}

namespace gridstride::detail::emulator::observer {

using checker::address_of;
using checker::atomicity;
using checker::host_variables;
using checker::inside_checker;
using checker::memory_map;
using checker::region;
using checker::resident_block;
using checker::running_grid;
using checker::self;
using checker::space;
using checker::the;
using checker::timeline;

actor act_as(actor next, const char* call) {
  if (call != nullptr) {
    self.call = call;
    self.last_poll.bytes = 0;
  }
  const actor before = self.running;
  self.running = next;
  return before;
}

void allocated(const void* first, std::size_t bytes, memory kind, const char* origin) {
  const inside_checker hidden;
  if (kind == memory::variable) {
    the<memory_map>().add_variables(address_of(first), bytes);
    return;
  }
  const space where = kind == memory::device    ? space::device
                      : kind == memory::managed ? space::managed
                                                : space::pinned;
  the<memory_map>().add_allocation(where, address_of(first), bytes, origin);
}

void allocated_in_order(const void* first) {
  const inside_checker hidden;
  the<memory_map>().find(address_of(first))->allocated = the<timeline>().current().what->first;
}

void freeing(const void* first, const queue& in) {
  const inside_checker hidden;
  checker::check_ordered_free(address_of(first), in);
}

void freed(const void* first) {
  const inside_checker hidden;
  the<memory_map>().mark_freed(address_of(first));
}

void forgotten(const void* first) {
  const inside_checker hidden;
  the<memory_map>().remove(address_of(first));
}

void passing(const void* pointer) {
  const inside_checker hidden;
  the<host_variables>().note_argument(address_of(pointer));
}

void located(const void* variable) {
  const inside_checker hidden;
  the<host_variables>().note_device_address(address_of(variable));
}

void admit_host_memory() {
  const inside_checker hidden;
  checker::admit_host_memory();
}

void thrust_policy_made(const void* policy, const queue& in) {
  const inside_checker hidden;
  the<timeline>().add_thrust_policy(policy, in);
}

void thrust_policy_destroyed(const void* policy) {
  const inside_checker hidden;
  the<timeline>().remove_thrust_policy(policy);
}

bool note_default_stream(bool is_per_thread) {
  const inside_checker hidden;
  the<timeline>().note_default_stream(is_per_thread);
  return true;
}

void begin_work(const queue& in) {
  const inside_checker hidden;
  the<timeline>().begin_work(in, self.call);
}

void end_work() {
  const inside_checker hidden;
  the<timeline>().end_work();
}

/// As CUDA documents it: no copy within the device waits, and an asynchronous one waits only if it
/// is to pageable memory or does not involve the device.
void copied(const void* to, const void* from, const queue& in) {
  if (in.is_captured) return;
  const inside_checker hidden;
  const auto space_of = [](const void* pointer) {
    const std::shared_ptr<region> found = the<memory_map>().find(address_of(pointer));
    return found != nullptr ? found->kind : space::unchecked;
  };
  const auto is_pageable = [](space one) {
    return one == space::unchecked || one == space::variables;
  };
  const auto is_on_host = [&](space one) { return is_pageable(one) || one == space::pinned; };
  const space destination = space_of(to);
  const space source = space_of(from);
  const bool waits =
      std::strstr(self.call, "Async") == nullptr
          ? destination != space::device || source != space::device
          : is_pageable(destination) || (is_on_host(destination) && is_on_host(source));
  if (waits) the<timeline>().host_waits_for_stream(in);
}

void record(const void* event, const queue& in) {
  const inside_checker hidden;
  the<timeline>().record(event, in);
}

void stream_waits(const void* event, const queue& in) {
  const inside_checker hidden;
  the<timeline>().stream_waits(event, in);
}

void host_waits_for_event(const void* event) {
  const inside_checker hidden;
  the<timeline>().host_waits_for_event(event);
}

void host_waits_for_stream(const queue& in) {
  const inside_checker hidden;
  if (!in.is_captured) the<timeline>().host_waits_for_stream(in);
}

void host_waits_for_device(int device) {
  const inside_checker hidden;
  the<timeline>().host_waits_for_device(device);
}

void begin_grid(extent blocks, extent threads, poll_function poll) {
  const inside_checker hidden;
  the<running_grid>().begin(blocks, threads);
  the<running_grid>().poll = poll;
}

std::size_t enqueue_child(const void* stream) {
  const inside_checker hidden;
  return self.block->launch_child(address_of(stream));
}

void begin_child(std::size_t ticket) {
  const inside_checker hidden;
  the<timeline>().current().grids.expect(ticket);
}

void children_wait() {
  const inside_checker hidden;
  the<timeline>().current().grids.note_event();
}

using blocks_by_slot = std::map<const void*, resident_block>;

void begin_block(const void* slot, extent index, void* shared, std::size_t bytes) {
  const inside_checker hidden;
  self.block = &the<blocks_by_slot>().try_emplace(slot, the<running_grid>()).first->second;
  self.block->begin(index, address_of(shared), bytes);
}

void add_to_cluster(const void* peer) {
  const inside_checker hidden;
  self.block->add_to_cluster(the<blocks_by_slot>().at(peer));
}

void end_block() {
  const inside_checker hidden;
  self.block->end();
}

void switch_to(int rank, const void* stack, std::size_t bytes) {
  const inside_checker hidden;
  self.stack = address_of(stack);
  self.stack_bytes = bytes;
  self.block->switch_to(static_cast<unsigned>(rank));
}

void block_synchronized() {
  const inside_checker hidden;
  self.block->synchronize_block();
}

void threads_synchronized(const std::uint32_t* arrived, const std::uint32_t* waiting) {
  const inside_checker hidden;
  self.block->synchronize_threads(arrived, waiting);
}

void lanes_synchronized(int warp, std::uint32_t lanes) {
  const inside_checker hidden;
  self.block->synchronize_lanes(static_cast<unsigned>(warp), lanes);
}

void release(const void* point) {
  const inside_checker hidden;
  self.block->release(address_of(point));
}

void acquire(const void* point) {
  const inside_checker hidden;
  self.block->acquire(address_of(point));
}

void allow_unwritten_shared() { self.block->allow_unwritten_shared(); }

void fence(scope reach) {
  const inside_checker hidden;
  self.block->fence(reach);
}

void atomic(const void* address, std::size_t bytes, scope reach, operation what) {
  const inside_checker hidden;
  if (address_of(address) - self.stack < self.stack_bytes) return;
  self.block->check_atomic({.address = address_of(address),
                            .bytes = bytes,
                            .code = self.block->origin(__builtin_return_address(0)),
                            .reads = what != operation::store && what != operation::exchange,
                            .writes = what != operation::load,
                            .atomic = reach == scope::block ? atomicity::block : atomicity::device,
                            .compares = what == operation::compare_and_swap},
                           what != operation::store);
}

void interpreting(const void* code) {
  const inside_checker hidden;
  if (self.block != nullptr) self.block->interpret(code);
}

}  // namespace gridstride::detail::emulator::observer
