#include <checker/host_checks.hpp>
#include <checker/host_thread.hpp>
#include <checker/memory_map.hpp>
#include <checker/report.hpp>
#include <checker/timeline.hpp>

#include <algorithm>

namespace gridstride::detail::checker {
namespace {

struct conflict {
  std::uintptr_t address;
  stamp made;
  bool is_write;
  std::shared_ptr<const operation> by;
};

/// Calls `visit(cell, address, bytes)` for each word of `one` that is in `memory`.
template <class Visit>
void for_each_word(const region& memory, const access& one, Visit visit) {
  const std::uintptr_t first = std::max(one.address, memory.first);
  const std::uintptr_t end = std::min(one.address + one.bytes, memory.end());
  for (std::uintptr_t word = first - first % word_bytes; word < end; word += word_bytes)
    visit(memory.shadow_of(word), std::max(word, first), bytes_within(word, first, end));
}

/// Calls `report`, which does not return, if `one` conflicts with an access that is not before
/// `point`.
template <class Report>
void check_order(const region& memory, const access& one, const vantage& point, Report report) {
  instant last_ordered = 0;
  for_each_word(memory, one, [&](cell shadow, std::uintptr_t address, unsigned bytes) {
    const auto check = [&](history past, bool is_write) {
      for (const stamp made : {past.last, past.other}) {
        if (made.time < point.floor || made.time == last_ordered || (made.bytes() & bytes) == 0)
          continue;
        if (const std::shared_ptr<const operation> by = the<timeline>().unordered(made.time, point))
          report(conflict{address, made, is_write, by});
        last_ordered = made.time;
      }
    };
    check(shadow.writes, true);
    if (one.writes) check(shadow.reads, false);
  });
}

std::string describe(const conflict& found) {
  return describe_earlier(found.made, found.is_write, *found.by);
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

}  // namespace

void check_host_access(const access& one) {
  const bool may_be_thrust = the<memory_map>().admits_host_memory;
  for_each_region(one, [&](const region& memory) {
    const auto fail_with = [&](const std::string& problem) {
      fail(problem + ": " + describe(one) + " " + memory.describe(one.address) +
           describe_current(one, nullptr));
    };
    if (!memory.has_shadow()) fail_with("use of freed memory");
    if (memory.kind == space::device && !may_be_thrust) fail_with("device memory on the host");
    // Thrust would have run in the default stream, and then waited for it.
    if (may_be_thrust) the<timeline>().host_waits_for_default_streams();

    const vantage host{{}, the<timeline>().oldest_pending()};
    if (host.floor == end_of_time || one.atomic != atomicity::none) return;
    check_order(memory, one, host, [&](const conflict& found) {
      fail("race between the host and a stream " + memory.describe(found.address) +
           describe_current(one, nullptr) + describe(found));
    });
  });
}

void check_work_access(const access& one) {
  const timeline::running_work& work = the<timeline>().current();
  for_each_region(one, [&](const region& memory) {
    if (!memory.has_shadow()) {
      fail("use of freed memory: " + describe(one) + " " + memory.describe(one.address) +
           describe_current(one, work.what.get()));
    }
    if (work.from.floor < work.what->first) {
      check_order(memory, one, work.from, [&](const conflict& found) {
        fail("race between streams " + memory.describe(found.address) +
             describe_current(one, work.what.get()) + describe(found));
      });
    }
    const instant start = work.what->first;
    for_each_word(memory, one, [&](cell shadow, std::uintptr_t /*address*/, unsigned bytes) {
      const history past = one.writes ? shadow.writes : shadow.reads;
      if (past.last.time == start) bytes |= past.last.bytes();
      else if (past.last.time >= work.from.floor) past.other = past.last;
      past.last = {start, 0, 0, bytes, atomicity::none};
    });
  });
}

void check_ordered_free(std::uintptr_t first, const queue& in) {
  const std::shared_ptr<region> memory = the<memory_map>().find(first);
  const vantage point = the<timeline>().end_of(in);
  if (memory == nullptr || !memory->has_shadow() || point.floor == end_of_time) return;
  const access whole{memory->first, memory->bytes, nullptr, false, true};
  check_order(*memory, whole, point, [&](const conflict& found) {
    fail("race between streams " + memory->describe(found.address) + "\n  cudaFreeAsync at " +
         source_line(current_call_stack()) + describe(found));
  });
}

}  // namespace gridstride::detail::checker
