#include <checker/heap.hpp>
#include <checker/host_checks.hpp>
#include <checker/host_thread.hpp>
#include <checker/memory_map.hpp>
#include <checker/report.hpp>
#include <checker/timeline.hpp>

#include <algorithm>
#include <optional>
#include <utility>

namespace gridstride::detail::checker {
namespace {

struct conflict {
  std::uintptr_t address;
  stamp made;
  bool is_write;
  std::shared_ptr<const operation> by;
};

/// Calls `report` for each access that conflicts with `one` and is not before `point`.
template <class Report>
void check_order(region& memory, const access& one, const vantage& point, Report report) {
  for (const copy_log::entry& past : memory.copies.overlapping(one, point.floor)) {
    if (!past.writes && !one.writes) continue;
    if (const std::shared_ptr<const operation> by = the<timeline>().unordered(past.time, point))
      report(conflict{std::max(past.first, one.address), past.as_stamp(15), past.writes, by});
  }
  instant last_ordered = 0;
  const auto check = [&](const history::plane& past, bool is_write) {
    if (past.newest.is_before(point.floor)) return;
    const auto check_word = [&](std::size_t word, std::uintptr_t address, unsigned bytes) {
      const stamp made = past.stamps[word];
      if (made.time() < point.floor || made.time() == last_ordered || (made.bytes() & bytes) == 0)
        return;
      if (const std::shared_ptr<const operation> by = the<timeline>().unordered(made.time(), point))
        report(conflict{address, made, is_write, by});
      last_ordered = made.time();
    };
    memory.for_each_word(one.address, one.address + one.bytes, check_word);
  };
  check(memory.writes.last, true);
  check(memory.writes.other, true);
  if (!one.writes) return;
  check(memory.reads.last, false);
  check(memory.reads.other, false);
}

std::string describe(const conflict& found) {
  return describe_earlier(found.made, found.is_write, *found.by);
}

/// The operation that allocated `memory`, unless it comes before `point`.
std::optional<conflict> unordered_allocation(const region& memory, const vantage& point) {
  if (memory.allocated < point.floor) return std::nullopt;
  std::shared_ptr<const operation> by = the<timeline>().unordered(memory.allocated, point);
  if (by == nullptr) return std::nullopt;
  return conflict{memory.first, {memory.allocated, 0, 0, 15, atomicity::none}, true, std::move(by)};
}

/// Calls `visit` with the region in which `one` starts, and any more pages of variables that it
/// spans.
template <class Visit>
void for_each_region(const access& one, Visit visit) {
  for (std::uintptr_t at = one.address; at < one.address + one.bytes;) {
    const std::shared_ptr<region> memory = the<memory_map>().find(at);
    if (memory == nullptr) return;
    visit(*memory);
    if (memory->kind != space::variables) return;
    at = memory->end();
  }
}

void read_flag(region& memory, const access& one) {
  check_order(memory, one, {{}, host_floor()}, [&](const conflict& found) {
    if (found.is_write) the<timeline>().host_reads_flag(one, *found.by, found.made);
  });
}

/// A hook runs before its load. In between, another host thread's work may have set the flag.
void repeat_last_poll() {
  const access poll = std::exchange(self.last_poll, {});
  for_each_region(poll, [&](region& memory) {
    if (memory.has_shadow()) read_flag(memory, poll);
  });
}

}  // namespace

void check_host_access(const access& one) {
  repeat_last_poll();
  const bool may_be_thrust = admits_host_memory();
  for_each_region(one, [&](region& memory) {
    const auto fail_with = [&](const std::string& problem) {
      fail(problem + ": " + describe(one) + " " + memory.describe(one.address) +
           describe_current(one, nullptr));
    };
    if (!memory.has_shadow()) fail_with("use of freed memory");
    if (memory.kind == space::device && !may_be_thrust) fail_with("device memory on the host");
    if (may_be_thrust) the<timeline>().host_waits_for_thrust_streams();

    if (host_floor() == end_of_time) return;
    if (one.atomic != atomicity::none) {
      if (one.reads) read_flag(memory, one);
      return;
    }
    check_order(memory, one, {{}, host_floor()}, [&](const conflict& found) {
      fail("race between the host and a stream " + memory.describe(found.address) +
           describe_current(one, nullptr) + describe(found));
    });
  });
}

void check_allocated(const region& memory, const access& one, const timeline::running_work& work,
                     unsigned rank) {
  if (const std::optional<conflict> found = unordered_allocation(memory, work.from)) {
    fail("race between streams " + memory.describe(one.address) +
         describe_current(one, work.what.get(), rank) + describe(*found));
  }
}

void check_work_access(const access& one) {
  const timeline::running_work& work = the<timeline>().current();
  for_each_region(one, [&](region& memory) {
    if (!memory.has_shadow()) {
      fail("use of freed memory: " + describe(one) + " " + memory.describe(one.address) +
           describe_current(one, work.what.get()));
    }
    if (work.from.floor < work.what->first) {
      check_allocated(memory, one, work);
      memory.copies.stamp_since(memory, work.from.floor);
      check_order(memory, one, work.from, [&](const conflict& found) {
        fail("race between streams " + memory.describe(found.address) +
             describe_current(one, work.what.get()) + describe(found));
      });
    }
    memory.copies.add(memory, {one.address, one.address + one.bytes, one.writes, work.what->first,
                               work.from.floor});
  });
}

void check_ordered_free(std::uintptr_t first, const queue& in) {
  const std::shared_ptr<region> memory = the<memory_map>().find(first);
  const vantage point = the<timeline>().end_of(in);
  if (memory == nullptr || !memory->has_shadow() || point.floor == end_of_time) return;
  const auto report = [&](const conflict& found) {
    fail("race between streams " + memory->describe(found.address) + "\n  cudaFreeAsync at " +
         source_line(current_call_stack()) + describe(found));
  };
  check_order(*memory, {memory->first, memory->bytes, nullptr, false, true}, point, report);
  if (const std::optional<conflict> found = unordered_allocation(*memory, point)) report(*found);
}

}  // namespace gridstride::detail::checker
